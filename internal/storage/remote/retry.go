package remote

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

// patience is how long a call goes without progress before it acts.
type patience struct {
	// limit ends the call, and refusal does so if nobody is listening.
	limit, refusal time.Duration
	// stall ends an attempt. It doubles each time, in case the store is just slow.
	stall time.Duration
}

func patienceFor(timeout time.Duration) patience {
	return patience{
		limit:   timeout - timeout/20, // so that the error, too, arrives within the timeout
		refusal: min(timeout/4, maxRefusal),
		stall:   min(timeout/4, maxStall),
	}
}

// call is one operation on a backend, in steps that are retried. An attempt lasts
// from one failed step to the next, so a step may leave a body open for another.
type call struct {
	patience
	shared   *Shared
	ctx      context.Context
	location string

	// since is the start of the call or its last progress.
	since    time.Time
	advanced bool // in this attempt
	pauses   backoff.ExponentialBackOff

	attempt  context.Context
	abandon  context.CancelCauseFunc
	watchdog *time.Timer
}

func (s *Shared) newCall(ctx context.Context, location string, p patience) *call {
	return &call{
		patience: p, shared: s, ctx: ctx, location: location, since: time.Now(),
		pauses: backoff.ExponentialBackOff{
			InitialInterval:     firstPause,
			MaxInterval:         lastPause,
			Multiplier:          2,
			RandomizationFactor: backoff.DefaultRandomizationFactor,
		},
	}
}

// progressed renews the call's patience.
func (c *call) progressed() {
	c.since, c.advanced = time.Now(), true
	c.pauses.Reset()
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
		c.shared.retries.Add(1)
	}
}

func (c *call) try(step func(context.Context) error) error {
	wait := min(c.stall, c.limit-time.Since(c.since))
	if wait <= 0 || c.ctx.Err() != nil {
		return errStalled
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
		err, c.stall = errStalled, min(2*c.stall, c.limit)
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
	limit := c.limit
	if isRefusal(cause) {
		limit = c.refusal
	}
	if time.Since(c.since)+pause >= limit {
		return errGaveUp(c.location, c.since, cause)
	}
	select {
	case <-time.After(pause):
		return nil
	case <-c.ctx.Done():
		return c.ctx.Err()
	}
}

func errGaveUp(location string, since time.Time, cause error) error {
	err := fault.Unavailable.Errorf("%s: gave up after %s: %w", location, time.Since(since).Round(time.Millisecond), cause)
	if fault.Remedy(cause) != "" {
		return err
	}
	return err.WithRemedy("check that the store is up and its endpoint is right, or raise --timeout")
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
