package memory

import (
	"sync"
	"weak"
)

// Spares keeps values for reuse, like sync.Pool, but keeps none alive: the next collection
// frees them. So a buffer that is no longer charged to anyone is garbage like any other,
// which the collector's limit bounds. The zero value is ready for use.
type Spares[T any] struct{ pool sync.Pool }

// Get returns a value that was put back, or else a new zero value.
func (s *Spares[T]) Get() *T {
	for {
		spare, found := s.pool.Get().(weak.Pointer[T])
		if !found {
			return new(T)
		}
		if value := spare.Value(); value != nil {
			return value
		}
	}
}

// Put offers a value for reuse.
func (s *Spares[T]) Put(value *T) {
	s.pool.Put(weak.Make(value)) //nolint:staticcheck // A weak pointer is one word, and the values are large.
}
