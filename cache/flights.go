package cache

import (
	"context"
	"sync"
	"time"

	"bergfs/internal/fault"
)

const (
	// abandonAfter is how long work goes on with nobody waiting. An interrupted
	// call comes back well within it; a reader who pressed Ctrl-C does not.
	abandonAfter = 2 * time.Second
	// A slow failure is repeated to whoever asks right after it, because the
	// kernel asks twice, and one outage should cost one timeout.
	slowFailure, failureMemory = 500 * time.Millisecond, 200 * time.Millisecond
)

// Flights shares work between the callers that want the same key at the same
// time. The zero value is ready for use.
type Flights[K comparable, V any] struct {
	mu      sync.Mutex
	running map[K]*flight[V]
}

type flight[V any] struct {
	done    chan struct{}
	cancel  context.CancelFunc
	waiters int
	// idle counts the times that the last waiter left.
	idle  int
	value V
	err   error
}

// Do returns the result of work, which it starts unless it is running already.
// The work has a context of its own, so a caller that gives up fails no other,
// and finds the work further along when it tries again.
func (g *Flights[K, V]) Do(ctx context.Context, key K, work func(context.Context) (V, error)) (V, error) {
	f := g.join(key, work)
	select {
	case <-f.done:
		return f.value, f.err
	case <-ctx.Done():
		g.leave(key, f)
		var none V
		return none, ctx.Err()
	}
}

func (g *Flights[K, V]) join(key K, work func(context.Context) (V, error)) *flight[V] {
	g.mu.Lock()
	defer g.mu.Unlock()
	f := g.running[key]
	if f == nil {
		ctx, cancel := context.WithCancel(context.Background())
		f = &flight[V]{done: make(chan struct{}), cancel: cancel}
		if g.running == nil {
			g.running = map[K]*flight[V]{}
		}
		g.running[key] = f
		go g.run(ctx, key, f, work)
	}
	f.waiters++
	return f
}

func (g *Flights[K, V]) run(ctx context.Context, key K, f *flight[V], work func(context.Context) (V, error)) {
	started := time.Now()
	func() {
		defer fault.Recover(&f.err)
		f.value, f.err = work(ctx)
	}()
	f.cancel()
	always := func() bool { return true }
	if f.err != nil && time.Since(started) >= slowFailure {
		time.AfterFunc(failureMemory, func() { g.endIf(key, f, always) })
	} else {
		g.endIf(key, f, always)
	}
	close(f.done)
}

func (g *Flights[K, V]) leave(key K, f *flight[V]) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if f.waiters--; f.waiters > 0 {
		return
	}
	f.idle++
	idle := f.idle
	time.AfterFunc(abandonAfter, func() {
		g.endIf(key, f, func() bool { return f.waiters == 0 && f.idle == idle })
	})
}

// endIf cancels a flight and lets a new one start, both under the lock, so that
// nobody joins work that is about to be cancelled.
func (g *Flights[K, V]) endIf(key K, f *flight[V], condition func() bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.running[key] == f && condition() {
		delete(g.running, key)
		f.cancel()
	}
}
