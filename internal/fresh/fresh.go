// Package fresh decides how old an answer about a moving name may be.
package fresh

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"bergfs/cache"
	"bergfs/internal/fault"
)

const (
	// patience is how long a caller that could use the last answer waits for a new one.
	// It keeps cached snapshots quick to reach while the catalog hangs.
	patience = 250 * time.Millisecond
	// refreshPatience is how long after a Refresh such callers may go on waiting. The
	// kernel would keep a directory that has gone, if the last answer stood.
	refreshPatience = 5 * time.Second
)

// Keeper holds a source's answers, by these rules:
//
//  1. An answer is reused until it is as old as the caller allows, or until Refresh.
//  2. Callers who need a new answer at the same time share one request. A request that
//     went out before a Refresh does not count as made after it.
//  3. "Not found" and "denied" are verdicts, which erase the last answer. Any other
//     failure leaves it in place, but does not make it fresh again.
//  4. A caller that asks about a moving name gets a fresh answer or an error.
//  5. A caller that only passes through a name, on the way to something that never
//     changes, waits briefly and then takes the last answer. Once such a wait has run
//     out, nobody waits again until the source has answered.
//  6. A caller that knows of a change can demand an answer from after that moment.
type Keeper struct {
	memory   *cache.Memory
	requests cache.Flights[request, any]
	// refreshed is the time of the last Refresh, or nil. Its address names the period
	// since then.
	refreshed atomic.Pointer[time.Time]
	isHanging atomic.Bool
}

type request struct {
	key    any
	period *time.Time
}

// NewKeeper returns a Keeper that stores its answers in a cache.
func NewKeeper(memory *cache.Memory) *Keeper { return &Keeper{memory: memory} }

// Refresh makes every answer too old.
func (k *Keeper) Refresh() { k.refreshed.Store(new(time.Now())) }

// Stamp says when something was last confirmed.
type Stamp struct {
	at     time.Time
	period *time.Time
}

// Now returns the stamp of something that has just been confirmed.
func (k *Keeper) Now() Stamp { return Stamp{at: time.Now(), period: k.refreshed.Load()} }

// IsFresh applies rule 1.
func (k *Keeper) IsFresh(stamp Stamp, maxAge time.Duration) bool {
	return stamp.period == k.refreshed.Load() && time.Since(stamp.at) < maxAge
}

// TryBriefly applies rule 5 to any work. It reports whether the work succeeded or
// reached a verdict. If not, the caller uses what it had, and the failure is left to
// whoever asks about a moving name.
func (k *Keeper) TryBriefly(ctx context.Context, work func(context.Context) error) (isAnswered bool) {
	wait := patience
	if refreshed := k.refreshed.Load(); refreshed != nil {
		wait = max(wait, refreshPatience-time.Since(*refreshed))
	}
	if k.isHanging.Load() {
		// The request still goes out, to learn when the outage is over.
		wait = 0
	}
	brief, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	err := work(brief)
	if wait > 0 && ctx.Err() == nil && errors.Is(err, context.DeadlineExceeded) {
		k.isHanging.Store(true)
	}
	return err == nil || IsVerdict(err)
}

// IsVerdict tells an answer that overrules the last one from a failure to answer.
func IsVerdict(err error) bool {
	return fault.Is(err, fault.NotFound) || fault.Is(err, fault.Denied)
}

// Question is one thing that a Keeper can be asked.
type Question[T any] struct {
	Keeper *Keeper
	// Key is comparable, and of a type that is private to the caller.
	Key any
	// Fetch asks the source. It is given the last answer, or the zero value, and
	// returns the new one with its size in bytes.
	Fetch func(ctx context.Context, last T) (value T, size int64, err error)
}

// Answer is what the source last said.
type Answer[T any] struct {
	Value T
	Stamp Stamp
	// asked is when the request went out.
	asked time.Time
}

// Last returns the last answer, however old, or nil.
func (q Question[T]) Last() *Answer[T] { return cache.Get[Answer[T]](q.Keeper.memory, q.Key) }

// Ask applies rule 4.
func (q Question[T]) Ask(ctx context.Context, maxAge time.Duration) (T, error) {
	var lastValue T
	if last := q.Last(); last != nil {
		if q.Keeper.IsFresh(last.Stamp, maxAge) {
			return last.Value, nil
		}
		lastValue = last.Value
	}
	period := q.Keeper.refreshed.Load()
	value, err := q.Keeper.requests.Do(ctx, request{key: q.Key, period: period}, func(ctx context.Context) (any, error) {
		return q.fetch(ctx, lastValue, period)
	})
	if err != nil {
		var none T
		return none, err
	}
	return value.(T), nil
}

func (q Question[T]) fetch(ctx context.Context, last T, period *time.Time) (T, error) {
	asked := time.Now()
	value, size, err := q.Fetch(ctx, last)
	switch {
	case err == nil:
		stamp := Stamp{at: time.Now(), period: period}
		cache.Put(q.Keeper.memory, q.Key, &Answer[T]{Value: value, Stamp: stamp, asked: asked}, size)
	case IsVerdict(err):
		q.Keeper.memory.Remove(q.Key)
	default:
		return value, err
	}
	q.Keeper.isHanging.Store(false)
	return value, err
}

// AskOrLast applies rule 5.
func (q Question[T]) AskOrLast(ctx context.Context, maxAge time.Duration) (value T, err error) {
	last := q.Last()
	if last == nil {
		return q.Ask(ctx, maxAge)
	}
	if q.Keeper.IsFresh(last.Stamp, maxAge) {
		return last.Value, nil
	}
	isAnswered := q.Keeper.TryBriefly(ctx, func(ctx context.Context) error {
		value, err = q.Ask(ctx, maxAge)
		return err
	})
	if !isAnswered {
		return last.Value, nil
	}
	return value, err
}

// AskSince applies rule 6. That can take two requests, because the first may be one
// that was already under way.
func (q Question[T]) AskSince(ctx context.Context, moment time.Time) (value T, err error) {
	for range 2 {
		last := q.Last()
		if last != nil && last.asked.After(moment) {
			return last.Value, nil
		}
		value, err = q.Ask(ctx, 0)
		if err != nil {
			break
		}
	}
	return value, err
}
