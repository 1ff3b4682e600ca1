// Package router sends each remote location to the store that serves it, with
// the credentials that were given for it.
package router

import (
	"context"
	"runtime"
	"slices"
	"sync"
	"weak"

	lru "github.com/hashicorp/golang-lru/v2"

	"bergfs/internal/fault"
	"bergfs/internal/storage"
	"bergfs/internal/storage/remote"
	"bergfs/internal/storage/wire"
)

// maxBackends bounds the clients kept, one for each set of credentials. They
// share their connections, so a dropped one is cheap to make again.
const maxBackends = 256

// Options are what the user said about storage.
type Options struct {
	Properties storage.Properties
	Shared     *remote.Shared
	// Source is what the user mounted.
	Source string
	// Named are other locations that the user gave, such as --remap targets.
	Named []string
	// OnlyConfigured refuses a location, without touching the network, unless the
	// user set a property of its kind of store, or named its bucket or host.
	OnlyConfigured bool
}

// Router makes stores. It contacts nothing until one of them is read.
type Router struct {
	options  Options
	named    []storage.Location
	own      *store
	backends *lru.Cache[string, storage.Backend]
	// making keeps parallel first reads from each fetching credentials.
	making sync.Mutex

	mu sync.Mutex
	// stores is weak on both sides: a store holds its Access, and only tables and
	// open files hold a store.
	stores map[weak.Pointer[storage.Access]]weak.Pointer[store]
}

// New returns a router.
func New(options Options) *Router {
	r := &Router{options: options, stores: map[weak.Pointer[storage.Access]]weak.Pointer[store]{}}
	for _, location := range append([]string{options.Source}, options.Named...) {
		r.named = append(r.named, storage.Parse(location))
	}
	r.backends, _ = lru.New[string, storage.Backend](maxBackends) // fails only on a size below 1
	r.own = r.newStore(&storage.Access{})
	return r
}

// Store returns the store for a table's Access, or for the user's own settings
// if that is nil. It serves every remote scheme, and no local path.
func (r *Router) Store(access *storage.Access) storage.Store {
	if access == nil {
		return r.own
	}
	key := weak.Make(access)
	r.mu.Lock()
	defer r.mu.Unlock()
	s := r.stores[key].Value()
	if s == nil {
		s = r.newStore(access)
		r.stores[key] = weak.Make(s)
		runtime.AddCleanup(s, r.forget, key)
	}
	return s
}

func (r *Router) forget(key weak.Pointer[storage.Access]) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.stores[key].Value() == nil {
		delete(r.stores, key)
	}
}

// backend returns the client for a kind of store and a set of properties.
func (r *Router) backend(ctx context.Context, k *kind, properties storage.Properties) (storage.Backend, error) {
	key := k.name + fingerprint(properties)
	if backend, ok := r.backends.Get(key); ok {
		return backend, nil
	}
	r.making.Lock()
	defer r.making.Unlock()
	if backend, ok := r.backends.Get(key); ok {
		return backend, nil
	}
	named := slices.DeleteFunc(slices.Clone(r.named), func(l storage.Location) bool { return l.Kind() != k.name })
	backend, err := k.open(ctx, properties, named)
	if err != nil {
		return nil, err
	}
	r.backends.Add(key, backend)
	return backend, nil
}

// admit applies OnlyConfigured.
func (r *Router) admit(k *kind, l storage.Location) error {
	isNamed := func(named storage.Location) bool { return named.Kind() == k.name && named.Authority == l.Authority }
	if !r.options.OnlyConfigured || slices.ContainsFunc(r.named, isNamed) || k.settings.All().AnyIn(r.options.Properties) {
		return nil
	}
	return fault.Denied.Errorf("a local source does not read from %s unless told to", k.title).
		WithRemedy("point to a copy with --remap OLD=NEW, or configure the store with -p, such as -p %s", k.example)
}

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

func (s *store) route(location string) (_ storage.Store, err error) {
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
	target, err := s.route(location)
	if err != nil {
		return storage.Info{}, err
	}
	return target.Stat(ctx, location)
}

func (s *store) List(ctx context.Context, dir string) ([]storage.Entry, error) {
	target, err := s.route(dir)
	if err != nil {
		return nil, err
	}
	return target.List(ctx, dir)
}

func (s *store) ReadAll(ctx context.Context, object storage.Object, limit int64) ([]byte, error) {
	target, err := s.route(object.Location)
	if err != nil {
		return nil, err
	}
	return target.ReadAll(ctx, object, limit)
}

func (s *store) Open(ctx context.Context, object storage.Object) (storage.File, error) {
	target, err := s.route(object.Location)
	if err != nil {
		return nil, err
	}
	return target.Open(ctx, object)
}
