// Package retry repeats a catalog's read after a fault that may pass.
package retry

import (
	"context"
	"errors"
	"net"
	"syscall"
	"time"

	"github.com/cenkalti/backoff/v5"

	"bergfs/internal/fault"
)

const (
	// firstWait is short, as the commonest fault is an idle connection that the
	// server closed.
	firstWait = 25 * time.Millisecond
	// longestWait lets a read go on soon after the service does.
	longestWait = time.Second
	// patience outlasts throttling and a failover, yet reports a real outage
	// well before the default timeout.
	patience = 5 * time.Second
	// longestRequestedWait bounds the total wait that a server can ask for.
	longestRequestedWait = time.Minute
	// briefAttempts is for faults that seldom pass within seconds.
	briefAttempts = 3
)

// hinter is implemented by errors that know how they should be retried.
type hinter interface {
	error
	// RetryHint returns the wait that the server asked for, and whether the
	// fault deserves only a few attempts.
	RetryHint() (wait time.Duration, brief bool)
}

// Do calls attempt until its error is not fault.Unavailable, or time runs out.
func Do[T any](ctx context.Context, attempt func() (T, error)) (T, error) {
	waits := newSchedule(ctx)
	operation := func() (T, error) {
		result, err := attempt()
		waits.failure = err
		if !fault.Is(err, fault.Unavailable) {
			return result, backoff.Permanent(err)
		}
		return result, err
	}
	result, err := backoff.Retry(ctx, operation, backoff.WithBackOff(waits))
	if ctx.Err() != nil && fault.Is(waits.failure, fault.Unavailable) {
		return result, ended(ctx, waits.failure)
	}
	return result, err
}

// schedule is an exponential backoff that heeds the last failure's hint, and
// starts no wait that would outlast the context.
type schedule struct {
	*backoff.ExponentialBackOff
	start time.Time
	// deadline is zero if there is none.
	deadline time.Time
	attempts int
	failure  error
}

func newSchedule(ctx context.Context) *schedule {
	waits := backoff.NewExponentialBackOff()
	waits.InitialInterval = firstWait
	waits.MaxInterval = longestWait
	waits.Multiplier = 2
	deadline, _ := ctx.Deadline()
	return &schedule{ExponentialBackOff: waits, start: time.Now(), deadline: deadline}
}

func (s *schedule) NextBackOff() time.Duration {
	s.attempts++
	requested, isBrief := hint(s.failure)
	wait := max(s.ExponentialBackOff.NextBackOff(), requested)
	limit := patience
	if requested > 0 {
		limit = longestRequestedWait
	}
	switch {
	case isBrief && s.attempts >= briefAttempts,
		wait > limit-time.Since(s.start),
		!s.deadline.IsZero() && wait >= time.Until(s.deadline):
		return backoff.Stop
	}
	return wait
}

// ended lets callers tell an interrupt from an outage.
func ended(ctx context.Context, err error) error {
	if errors.Is(err, ctx.Err()) {
		return err
	}
	return fault.Unavailable.Errorf("%w: %w", err, ctx.Err())
}

func hint(err error) (wait time.Duration, brief bool) {
	if h, ok := errors.AsType[hinter](err); ok {
		return h.RetryHint()
	}
	dns, isDNS := errors.AsType[*net.DNSError](err)
	return 0, isDNS && !dns.IsTimeout ||
		errors.Is(err, syscall.ECONNREFUSED) || errors.Is(err, syscall.ENOENT) ||
		errors.Is(err, syscall.EHOSTUNREACH) || errors.Is(err, syscall.ENETUNREACH)
}

// Briefly marks a fault that deserves only a few attempts.
func Briefly(err error) error { return brief{err} }

type brief struct{ error }

func (b brief) Unwrap() error                  { return b.error }
func (brief) RetryHint() (time.Duration, bool) { return 0, true }
