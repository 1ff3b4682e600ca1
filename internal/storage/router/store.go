package router

import (
	"context"
	"sync"

	"bergfs/internal/fault"
	"bergfs/internal/storage"
	"bergfs/internal/storage/remote"
	"bergfs/internal/storage/wire"
)

// store is a storage.Store for one Access.
type store struct {
	router *Router
	access *storage.Access
	// routes holds a function for each kind, which makes its store when first called.
	routes map[*kind]func() storage.Store
}

func (r *Router) newStore(access *storage.Access) *store {
	s := &store{router: r, access: access, routes: map[*kind]func() storage.Store{}}
	for _, k := range kinds {
		s.routes[k] = sync.OnceValue(func() storage.Store {
			route := &route{store: s, kind: k}
			return remote.New(route, r.options.Shared, route.identity())
		})
	}
	return s
}

func (s *store) pick(location string) (_ storage.Store, err error) {
	defer wire.Locate(&err, location)
	l := storage.Parse(location)
	for _, k := range kinds {
		if k.name == l.Kind() {
			return s.routes[k](), s.router.admit(k, l)
		}
	}
	return nil, fault.Unsupported.Errorf("the scheme %q is not supported", l.Scheme).
		WithRemedy("if s3, gs, abfss or hdfs reaches the same files, say so with --remap OLD=NEW")
}

func (s *store) Stat(ctx context.Context, location string) (storage.Info, error) {
	target, err := s.pick(location)
	if err != nil {
		return storage.Info{}, err
	}
	return target.Stat(ctx, location)
}

func (s *store) List(ctx context.Context, dir string) ([]storage.Entry, error) {
	target, err := s.pick(dir)
	if err != nil {
		return nil, err
	}
	return target.List(ctx, dir)
}

func (s *store) ReadAll(ctx context.Context, object storage.Object, limit int64) ([]byte, error) {
	target, err := s.pick(object.Location)
	if err != nil {
		return nil, err
	}
	return target.ReadAll(ctx, object, limit)
}

func (s *store) Open(ctx context.Context, object storage.Object) (storage.File, error) {
	target, err := s.pick(object.Location)
	if err != nil {
		return nil, err
	}
	return target.Open(ctx, object)
}
