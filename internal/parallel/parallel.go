// Package parallel runs numbered jobs side by side.
package parallel

import (
	"context"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"bergfs/internal/fault"
)

// Requests is how many jobs to run when each mostly waits for a remote store.
const Requests = 32

// Each starts job for 0 to count-1 in order, at most workers at a time, and stops
// at the first error. A panic is an error.
func Each(ctx context.Context, count, workers int, job func(ctx context.Context, i int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	var next atomic.Int64
	for range min(count, max(workers, 1)) {
		group.Go(func() (err error) {
			defer fault.Recover(&err)
			for i := int(next.Add(1)) - 1; i < count; i = int(next.Add(1)) - 1 {
				if err := ctx.Err(); err != nil {
					return err
				}
				if err := job(ctx, i); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return group.Wait()
}

// InOrder prepares up to ahead jobs side by side, and finishes each in turn.
func InOrder[T any](ctx context.Context, count, ahead int, prepare func(ctx context.Context, i int) (T, error), finish func(ctx context.Context, i int, prepared T) error) error {
	var turns Turns
	return Each(ctx, count, ahead, func(ctx context.Context, i int) error {
		prepared, err := prepare(ctx, i)
		// An error waits its turn too, so that all that comes before it is finished.
		return turns.Take(ctx, i, func() error {
			if err != nil {
				return err
			}
			return finish(ctx, i, prepared)
		})
	})
}
