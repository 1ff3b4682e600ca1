package parallel

import (
	"context"
	"sync"
)

// Turns lets workers that finish in any order act in the order of their numbers,
// which start at 0. The zero value is ready for use.
type Turns struct {
	mu      sync.Mutex
	now     int
	waiting map[int]chan struct{}
}

// Take acts once all lower numbers have. After an error no higher number gets a
// turn, so the caller must cancel the context.
func (t *Turns) Take(ctx context.Context, number int, act func() error) error {
	if signal := t.queue(number); signal != nil {
		select {
		case <-signal:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	if err := act(); err != nil {
		return err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.now++
	if signal := t.waiting[t.now]; signal != nil {
		delete(t.waiting, t.now)
		close(signal)
	}
	return nil
}

// queue returns nil if it is the number's turn already.
func (t *Turns) queue(number int) <-chan struct{} {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.now == number {
		return nil
	}
	if t.waiting == nil {
		t.waiting = map[int]chan struct{}{}
	}
	t.waiting[number] = make(chan struct{})
	return t.waiting[number]
}
