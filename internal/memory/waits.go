package memory

import (
	"context"
	"sync"
	"time"
)

// Waits measures how long some work has waited for memory, which tells its own cost from
// the delay that others cause. Waits that overlap count once.
type Waits struct {
	mu      sync.Mutex
	waiting int
	since   time.Time
	total   time.Duration
}

type waitsKey struct{}

// WithWaits returns a context under which pools and budgets add their waits to w.
func WithWaits(ctx context.Context, w *Waits) context.Context {
	return context.WithValue(ctx, waitsKey{}, w)
}

// Total includes a wait that is not over yet.
func (w *Waits) Total() time.Duration {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.waiting > 0 {
		return w.total + time.Since(w.since)
	}
	return w.total
}

// beginWait counts the time until end is called, if the context has Waits.
func beginWait(ctx context.Context) (end func()) {
	w, isMeasured := ctx.Value(waitsKey{}).(*Waits)
	if !isMeasured {
		return func() {}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.waiting == 0 {
		w.since = time.Now()
	}
	w.waiting++
	return w.end
}

func (w *Waits) end() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.waiting--
	if w.waiting == 0 {
		w.total += time.Since(w.since)
	}
}
