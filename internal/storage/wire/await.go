package wire

import (
	"context"

	"bergfs/internal/fault"
)

// Await runs a call that knows no context, and stops waiting when ctx ends.
func Await[T any](ctx context.Context, call func() (T, error)) (T, error) {
	var (
		value, none T
		err         error
	)
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer fault.Recover(&err)
		value, err = call()
	}()
	select {
	case <-done:
		return value, err
	case <-ctx.Done():
		return none, Failure(ctx.Err())
	}
}
