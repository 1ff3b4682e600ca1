// Package cache keeps what is costly to make: decoded metadata in memory, and
// rendered or fetched bytes on disk. Both caches are bounded in bytes, and
// concurrent misses share one load.
package cache

import (
	"context"
	"math"
	"runtime"
	"sync"
	"weak"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

const (
	// itemOverhead is about what the list, the map and a key add to an item.
	itemOverhead = 400
	// minRecalled is the size from which an evicted value is worth tracking.
	minRecalled = 16 << 10
)

// Memory holds values by any comparable key, and evicts the least recently
// used. Callers keep apart by giving their keys private types.
//
// The newest value stays even if it alone is over the limit, and an evicted
// value is found again for as long as something else keeps it alive. So a table
// larger than the cache is still not decoded once for each of its files.
type Memory struct {
	limit int64
	loads Flights[any, any]

	mu    sync.Mutex
	items *simplelru.LRU[any, item]
	// recalls has every large value that is alive, evicted or not.
	recalls map[any]*recall
	used    int64
	// ceded is the part of limit that is in other use for now.
	ceded int64
}

type item struct {
	value any
	size  int64
}

// recall leads to a value without keeping it alive.
type recall struct {
	value func() any
	size  int64
}

// NewMemory returns a cache that holds about limit bytes.
func NewMemory(limit int64) *Memory {
	m := &Memory{limit: limit, recalls: map[any]*recall{}}
	m.items, _ = simplelru.NewLRU(math.MaxInt, func(_ any, gone item) { m.used -= gone.size })
	return m
}

// Used returns the number of bytes held.
func (m *Memory) Used() int64 {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.used
}

// Cede holds so many bytes less than the limit, until the next call. The cache keeps an
// eighth of its limit in any case.
func (m *Memory) Cede(bytes int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.ceded = min(max(bytes, 0), m.limit-m.limit/8)
	m.evict()
}

// Get returns the value under a key, or nil.
func Get[T any](m *Memory, key any) *T {
	m.mu.Lock()
	defer m.mu.Unlock()
	if found, ok := m.items.Get(key); ok {
		return found.value.(*T)
	}
	if trace := m.recalls[key]; trace != nil {
		if value := trace.value().(*T); value != nil {
			m.add(key, item{value, trace.size})
			return value
		}
	}
	return nil
}

// Put stores a value of about size bytes, in place of any other under its key.
func Put[T any](m *Memory, key any, value *T, size int64) {
	size += itemOverhead
	m.mu.Lock()
	defer m.mu.Unlock()
	m.items.Remove(key)
	delete(m.recalls, key)
	m.add(key, item{value, size})
	if size >= minRecalled {
		pointer := weak.Make(value)
		trace := &recall{value: func() any { return pointer.Value() }, size: size}
		m.recalls[key] = trace
		runtime.AddCleanup(value, func(trace *recall) { m.forget(key, trace) }, trace)
	}
}

// Remove drops the value under a key.
func (m *Memory) Remove(key any) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.items.Remove(key)
	delete(m.recalls, key)
}

// Load returns the value under a key. On a miss it calls load, once for all who
// wait, as Flights.Do does. Errors are not stored.
func Load[T any](ctx context.Context, m *Memory, key any, load func(context.Context) (value *T, size int64, err error)) (*T, error) {
	if value := Get[T](m, key); value != nil {
		return value, nil
	}
	loaded, err := m.loads.Do(ctx, key, func(ctx context.Context) (any, error) {
		if value := Get[T](m, key); value != nil {
			return value, nil
		}
		value, size, err := load(ctx)
		if err == nil {
			Put(m, key, value, size)
		}
		return value, err
	})
	if err != nil {
		return nil, err
	}
	return loaded.(*T), nil
}

func (m *Memory) add(key any, added item) {
	m.items.Add(key, added)
	m.used += added.size
	m.evict()
}

func (m *Memory) evict() {
	for m.used > m.limit-m.ceded && m.items.Len() > 1 {
		m.items.RemoveOldest()
	}
}

func (m *Memory) forget(key any, trace *recall) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.recalls[key] == trace {
		delete(m.recalls, key)
	}
}
