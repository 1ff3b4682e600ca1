package remote

import (
	"context"
	"errors"
	"fmt"
	"net"
	"syscall"
	"time"

	"github.com/cenkalti/backoff/v5"

	"bergfs/internal/fault"
	"bergfs/internal/storage/wire"
)

const (
	// The pause between attempts starts near one round trip, and stops growing
	// while recovery is still noticed promptly.
	firstPause = 50 * time.Millisecond
	lastPause  = 2 * time.Second
	// maxStall is a silence after which a new connection is the better bet.
	maxStall = 5 * time.Second
	// maxRefusal rides out a server's restart, yet reports a wrong port soon.
	maxRefusal = 2 * time.Second
)

var errStalled = fault.Unavailable.Errorf("the store did not answer")

func errStalledAt(location string) error {
	return fmt.Errorf("%s: %w", wire.Show(location), errStalled)
}

// patience is how long a call goes without progress before it acts.
type patience struct {
	// limit ends the call, and refusal does so if nobody is listening.
	limit, refusal time.Duration
	// stall ends an attempt. It doubles each time, in case the store is just slow.
	stall time.Duration
	// brief ends a call that starts soon after another has given up. The kernel
	// repeats a failed read, and ls -l asks about each file, yet one outage should
	// cost one timeout. A call with no brief says nothing about outages.
	brief time.Duration
}

func patienceFor(timeout time.Duration) patience {
	return patience{
		limit:   timeout * 17 / 20, // so that after a brief repeat, the error still arrives within the timeout
		refusal: min(timeout/4, maxRefusal),
		stall:   min(timeout/4, maxStall),
		brief:   timeout / 20,
	}
}

// call is one operation on a backend, in steps that are retried. An attempt lasts
// from one failed step to the next, so a step may leave a body open for another.
type call struct {
	patience
	store    *store
	ctx      context.Context
	location string

	// since is the start of the call or its last progress.
	since    time.Time
	advanced bool // in this attempt
	// cutoff is when a brief call ends, unless the store has answered by then.
	cutoff time.Time
	pauses backoff.ExponentialBackOff

	attempt  context.Context
	abandon  context.CancelCauseFunc
	watchdog *time.Timer
}

func (s *store) newCall(ctx context.Context, location string, p patience) *call {
	c := &call{
		patience: p, store: s, ctx: ctx, location: location, since: time.Now(),
		pauses: backoff.ExponentialBackOff{
			InitialInterval:     firstPause,
			MaxInterval:         lastPause,
			Multiplier:          2,
			RandomizationFactor: backoff.DefaultRandomizationFactor,
		},
	}
	// An outage is forgotten in time, in case the store has only become slow.
	if p.brief > 0 && s.health.isDown(p.limit) {
		c.cutoff = c.since.Add(p.brief)
	}
	return c
}

func (c *call) timeLeft() time.Duration {
	left := c.limit - time.Since(c.since)
	if c.cutoff.IsZero() {
		return left
	}
	return min(left, time.Until(c.cutoff))
}

// noteAnswer ends an outage. Headers alone do not count, as the body may never come.
func (c *call) noteAnswer() {
	c.cutoff = time.Time{}
	c.store.health.answered()
}

// progressed renews the call's patience.
func (c *call) progressed() {
	c.since, c.advanced = time.Now(), true
	c.pauses.Reset()
	c.noteAnswer()
}

// do repeats step until it succeeds, fails for good, or patience runs out.
func (c *call) do(step func(context.Context) error) error {
	for {
		err := c.try(step)
		if err == nil {
			return nil
		}
		if c.ctx.Err() != nil {
			return c.ctx.Err()
		}
		if !fault.Is(err, fault.Unavailable) {
			return err
		}
		if err := c.pause(err); err != nil {
			return err
		}
		c.store.shared.retries.Add(1)
	}
}

func (c *call) try(step func(context.Context) error) error {
	wait := min(c.stall, c.timeLeft())
	if wait <= 0 || c.ctx.Err() != nil {
		return errStalledAt(c.location)
	}
	if c.attempt == nil {
		attempt, abandon := context.WithCancelCause(c.ctx)
		c.attempt, c.abandon, c.advanced = attempt, abandon, false
		c.watchdog = time.AfterFunc(wait, func() { abandon(errStalled) })
	} else {
		c.watchdog.Reset(wait)
	}
	err := step(c.attempt)
	c.watchdog.Stop()
	if err == nil {
		return nil
	}
	if errors.Is(context.Cause(c.attempt), errStalled) {
		err, c.stall = errStalledAt(c.location), min(2*c.stall, c.limit)
	}
	c.end()
	return err
}

// pause waits before the next attempt, or explains why there will be none.
func (c *call) pause(cause error) error {
	var pause time.Duration
	if !c.advanced {
		pause = c.pauses.NextBackOff()
	}
	if pause >= c.timeLeft() || isRefusal(cause) && time.Since(c.since)+pause >= c.refusal {
		if c.brief > 0 && c.cutoff.IsZero() {
			c.store.health.gaveUp(time.Since(c.since))
		}
		return errGaveUp(cause)
	}
	select {
	case <-time.After(pause):
		return nil
	case <-c.ctx.Done():
		return c.ctx.Err()
	}
}

// errGaveUp adds only a remedy, so that one outage reads the same each time, and
// the log can leave out the repeats.
func errGaveUp(cause error) error {
	if fault.Remedy(cause) != "" {
		return cause
	}
	return fault.Unavailable.Errorf("%w", cause).WithRemedy("check that the store is up and its endpoint is right, or raise --timeout")
}

// isRefusal reports an answer that nobody is there, as opposed to no answer.
func isRefusal(err error) bool {
	if dns, ok := errors.AsType[*net.DNSError](err); ok {
		return dns.IsNotFound
	}
	return errors.Is(err, syscall.ECONNREFUSED) || errors.Is(err, syscall.ENETUNREACH) || errors.Is(err, syscall.EHOSTUNREACH)
}

// end releases the current attempt.
func (c *call) end() {
	if c.attempt != nil {
		c.watchdog.Stop()
		c.abandon(nil)
		c.attempt = nil
	}
}
