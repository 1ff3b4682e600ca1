package spool

import (
	"context"
	"sync/atomic"

	"golang.org/x/sync/semaphore"
)

// window holds the latest bytes of a run, in a ring.
type window struct {
	ring []byte
	// start is the offset of the first byte that was ever added, and head that of the next.
	start, head int64
}

// tail returns the offset of the oldest byte that the window holds.
func (w *window) tail() int64 { return max(w.start, w.head-int64(len(w.ring))) }

func (w *window) at(offset int64) []byte { return w.ring[(offset-w.start)%int64(len(w.ring)):] }

// add appends bytes in place of the oldest.
func (w *window) add(p []byte) {
	for len(p) > 0 {
		n := copy(w.at(w.head), p)
		w.head += int64(n)
		p = p[n:]
	}
}

// read copies what the window has from an offset, which is not before its tail.
func (w *window) read(p []byte, offset int64) int {
	p = p[:max(0, min(int64(len(p)), w.head-offset))]
	for done := 0; done < len(p); {
		done += copy(p[done:], w.at(offset+int64(done)))
	}
	return len(p)
}

// windowBudget shares out the memory of windows.
type windowBudget struct {
	shares  *semaphore.Weighted
	waiters atomic.Int64
}

func newWindowBudget(total int64) *windowBudget {
	return &windowBudget{shares: semaphore.NewWeighted(total)}
}

func (b *windowBudget) tryTake(bytes int64) bool { return b.shares.TryAcquire(bytes) }

func (b *windowBudget) take(ctx context.Context, bytes int64) error {
	if b.tryTake(bytes) {
		return nil
	}
	b.waiters.Add(1)
	defer b.waiters.Add(-1)
	return b.shares.Acquire(ctx, bytes)
}

func (b *windowBudget) release(bytes int64) { b.shares.Release(bytes) }

func (b *windowBudget) hasWaiters() bool { return b.waiters.Load() > 0 }
