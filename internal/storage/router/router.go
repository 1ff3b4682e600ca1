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
