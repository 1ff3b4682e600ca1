package resolver

import (
	"context"
	"errors"
	"time"

	"bergfs/cache"
	"bergfs/internal/fault"
)

const (
	// patience is how long a question that the last answer can serve waits for a new
	// one. It keeps cached snapshots quick to reach while the catalog hangs.
	patience = 250 * time.Millisecond
	// refreshPatience is how long after a Refresh such questions may go on waiting.
	// The kernel would keep a directory that has gone, if the last answer stood.
	refreshPatience = 5 * time.Second
)

// stamp says when something was last confirmed.
type stamp struct {
	at    time.Time
	epoch *time.Time
}

func (r *Resolver) isFresh(s stamp, maxAge time.Duration) bool {
	return s.epoch == r.epoch.Load() && time.Since(s.at) < maxAge
}

type answer[T any] struct {
	value T
	stamp stamp
	// asked is when the question went out.
	asked time.Time
}

// A question asks the source. It is given the last answer, or the zero value.
type question[T any] func(ctx context.Context, previous T) (value T, size int64, err error)

// moving returns an answer that is at most maxAge old, or an error.
func moving[T any](ctx context.Context, r *Resolver, key any, maxAge time.Duration, ask question[T]) (T, error) {
	var previous T
	if last := cache.Get[answer[T]](r.options.Memory, key); last != nil {
		if previous = last.value; r.isFresh(last.stamp, maxAge) {
			return previous, nil
		}
	}
	// A question that was asked before a Refresh does not count.
	epoch := r.epoch.Load()
	value, err := r.checks.Do(ctx, [2]any{key, epoch}, func(ctx context.Context) (any, error) {
		asked := time.Now()
		value, size, err := ask(ctx, previous)
		if err == nil || isVerdict(err) {
			r.hanging.Store(false)
		}
		if err == nil {
			cache.Put(r.options.Memory, key, &answer[T]{value, stamp{time.Now(), epoch}, asked}, size)
		} else if isVerdict(err) {
			r.options.Memory.Remove(key)
		}
		return value, r.explainTimeout(err)
	})
	if err != nil {
		var none T
		return none, err
	}
	return value.(T), nil
}

// steady is moving for the answers that lead to snapshots: when the source fails
// or is slow, the last answer stands.
func steady[T any](ctx context.Context, r *Resolver, key any, ask question[T]) (T, error) {
	last := cache.Get[answer[T]](r.options.Memory, key)
	switch {
	case last == nil:
		return moving(ctx, r, key, r.options.MaxAge, ask)
	case r.isFresh(last.stamp, r.options.MaxAge):
		return last.value, nil
	}
	return orLast(ctx, r, last.value, func(ctx context.Context) (T, error) { return moving(ctx, r, key, r.options.MaxAge, ask) })
}

func orLast[T any](ctx context.Context, r *Resolver, last T, get func(context.Context) (T, error)) (T, error) {
	wait := patience
	if refreshed := r.epoch.Load(); refreshed != nil {
		wait = max(wait, refreshPatience-time.Since(*refreshed))
	}
	if r.hanging.Load() {
		wait = 0 // still ask, to learn when it is over
	}
	brief, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	value, err := get(brief)
	if wait > 0 && errors.Is(err, context.DeadlineExceeded) {
		r.hanging.Store(true)
	}
	if err != nil && !isVerdict(err) {
		return last, nil // the failure is reported to whoever asks for a moving name
	}
	return value, err
}

// isVerdict tells an answer that overrules the last one from a failure to answer.
func isVerdict(err error) bool { return fault.Is(err, fault.NotFound) || fault.Is(err, fault.Denied) }
