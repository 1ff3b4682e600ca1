package rest

import (
	"context"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"bergfs/internal/fault"
)

const (
	// renewEarly covers a slow download and clocks that disagree.
	renewEarly = 5 * time.Minute
	// earlyTimeout bounds a renewal while the old value would still do.
	earlyTimeout = 2 * time.Second
	// renewalPause spares a server that fails, or that sends the same expiry again.
	renewalPause = 10 * time.Second
)

// renewing holds something that expires. Its users share one renewal, and do not
// wait for it while the old value is good.
type renewing[T any] struct {
	fetch   func(context.Context) (value T, expires time.Time, err error)
	turn    *semaphore.Weighted
	current atomic.Pointer[term[T]]
}

// term is never modified. Its times are zero when the value does not expire.
type term[T any] struct {
	value        T
	due, expires time.Time
	// postponed marks an old value whose renewal failed.
	postponed bool
}

func newRenewing[T any](fetch func(context.Context) (T, time.Time, error)) *renewing[T] {
	return &renewing[T]{fetch: fetch, turn: semaphore.NewWeighted(1)}
}

// set renews a short-lived value half way through its life.
func (r *renewing[T]) set(value T, expires time.Time) {
	t := &term[T]{value: value, expires: expires}
	if left := time.Until(expires); !expires.IsZero() {
		t.due = expires.Add(-min(renewEarly, left/2))
		if left <= 0 {
			// It came fresh, so the clocks disagree, or the server has no better.
			t.due = time.Now().Add(renewalPause)
			t.expires = t.due
		}
	}
	r.current.Store(t)
}

func hasPassed(t time.Time) bool { return !t.IsZero() && !time.Now().Before(t) }

// get returns a good value. It renews the current one if isRefused says so.
func (r *renewing[T]) get(ctx context.Context, isRefused func(T) bool) (value T, err error) {
	old := r.current.Load()
	if old != nil && !hasPassed(old.expires) && !isRefused(old.value) {
		if hasPassed(old.due) && r.turn.TryAcquire(1) {
			defer r.turn.Release(1)
			r.renewAhead(ctx, old)
		}
		return r.current.Load().value, nil
	}
	if err := r.turn.Acquire(ctx, 1); err != nil {
		return value, fault.Unavailable.Errorf("waiting for new credentials: %w", err)
	}
	defer r.turn.Release(1)
	if newer := r.current.Load(); newer != old && !newer.postponed {
		return newer.value, nil
	}
	value, expires, err := r.fetch(ctx)
	if err == nil {
		r.set(value, expires)
	}
	return value, err
}

func (r *renewing[T]) renewAhead(ctx context.Context, old *term[T]) {
	if r.current.Load() != old {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, earlyTimeout)
	defer cancel()
	if value, expires, err := r.fetch(ctx); err == nil {
		r.set(value, expires)
		return
	}
	// A failure is reported only once the old value has expired.
	r.current.CompareAndSwap(old, &term[T]{value: old.value, due: time.Now().Add(renewalPause), expires: old.expires, postponed: true})
}
