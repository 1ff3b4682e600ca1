package access

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"bergfs/cache"
	"bergfs/internal/fault"
	"bergfs/internal/vfs"
)

const (
	// renderPatience lets a burst of small files through, and still refuses quickly.
	renderPatience = 2 * time.Second
	// lingering is how long sizing goes on after its last client has left. Clients give up
	// after some seconds of silence, and then ask again.
	lingering = time.Minute
)

// renders bounds how many files are being made for one user.
type renders struct {
	limit    int
	patience time.Duration
	slots    *semaphore.Weighted
	sizings  cache.Flights[sizingKey, *vfs.Item]

	mu sync.Mutex
	// holders counts the work on each file, which shares one slot.
	holders map[string]int
}

type sizingKey struct {
	path, etag   string
	isForReading bool
}

func newRenders(limit int) *renders {
	return &renders{limit: limit, patience: renderPatience, slots: semaphore.NewWeighted(int64(limit)), holders: map[string]int{}}
}

// take gets the slot for a file, which give must return.
func (r *renders) take(ctx context.Context, file string) error {
	if r.join(file) {
		return nil
	}
	patient, cancel := context.WithTimeout(ctx, r.patience)
	defer cancel()
	if r.slots.Acquire(patient, 1) != nil {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		return fault.Unavailable.Errorf("%w files are being rendered for you; the most is %d", ErrBusy, r.limit).
			WithRemedy("read fewer at once, and try again")
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.holders[file]++
	if r.holders[file] > 1 {
		r.slots.Release(1)
	}
	return nil
}

func (r *renders) join(file string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.holders[file] == 0 {
		return false
	}
	r.holders[file]++
	return true
}

func (r *renders) isFull() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.holders) >= r.limit
}

// hasSpare reports whether work that nobody waits for would leave slots for other work.
func (r *renders) hasSpare() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.holders) < r.limit/2
}

func (r *renders) give(file string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.holders[file]--
	if r.holders[file] == 0 {
		delete(r.holders, file)
		r.slots.Release(1)
	}
}

// Render runs work on rows, such as a page's own query, as one of the user's renders.
// Work with the same name shares one. Past the limit, the error wraps ErrBusy.
func (v *View) Render(ctx context.Context, name string, work func() error) error {
	if err := v.renders.take(ctx, name); err != nil {
		return err
	}
	defer v.renders.give(name)
	return work()
}

// size is Stat for a costly file.
func (v *View) size(ctx context.Context, item *vfs.Item, isForReading bool) (*vfs.Item, error) {
	key := sizingKey{path: item.Path(), etag: v.ETag(item), isForReading: isForReading}
	return v.renders.sizings.Do(ctx, key, func(wanted context.Context) (*vfs.Item, error) {
		if !v.IsSized(item) {
			if err := v.renders.take(wanted, key.etag); err != nil {
				return nil, err
			}
			defer v.renders.give(key.etag)
		}
		ctx, cancel := v.linger(wanted)
		defer cancel()
		sized, err := v.stat(ctx, item, isForReading)
		if err == nil && !sized.HasFailed() {
			v.gate.history.Add(key.etag, wasSized)
		}
		return sized, err
	})
}

// linger returns a context that ends a while after another does, or with the user's access.
func (v *View) linger(wanted context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(v.life)
	stop := context.AfterFunc(wanted, func() { time.AfterFunc(lingering, cancel) })
	return ctx, func() {
		stop()
		cancel()
	}
}
