package render

import (
	"context"
	"sync"

	"bergfs/internal/fault"
)

// background is the work that no request waits for. Closing it ends that work, so that
// none of it writes to the disk cache afterwards.
type background struct {
	ctx    context.Context
	cancel context.CancelFunc
	// running is held for reading by each piece of work.
	running sync.RWMutex
}

func newBackground() *background {
	ctx, cancel := context.WithCancel(context.Background())
	return &background{ctx: ctx, cancel: cancel}
}

// Go starts work whose outcome does not matter. It does nothing after close.
func (b *background) Go(ctx context.Context, work func(context.Context)) {
	go func() {
		_ = b.run(ctx, func(ctx context.Context) error {
			work(ctx)
			return nil
		})
	}()
}

// run does some work that close may cancel, and waits for.
func (b *background) run(ctx context.Context, work func(context.Context) error) (err error) {
	defer fault.Recover(&err)
	if !b.running.TryRLock() {
		return context.Canceled
	}
	defer b.running.RUnlock()
	if err := b.ctx.Err(); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(b.ctx, cancel)()
	return work(ctx)
}

func (b *background) close() {
	b.cancel()
	b.running.Lock()
	defer b.running.Unlock()
}
