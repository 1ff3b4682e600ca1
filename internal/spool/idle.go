package spool

import (
	"context"
	"time"

	"bergfs/internal/memory"
)

// A paused stream holds memory, and starting it again costs work. These say how long it
// waits for its next read.
const (
	// longPatience holds while nothing else needs the memory.
	longPatience = time.Minute
	// steadyPatience holds otherwise, for a stream that has been read in order for a while.
	steadyPatience = 500 * time.Millisecond
	// shortPatience holds for any other.
	shortPatience = 40 * time.Millisecond
	// failurePatience covers the kernel's second try of a failed read, so that one outage
	// costs one timeout.
	failurePatience = 200 * time.Millisecond

	// A stream whose reader is slow, but never idle, gives way after a turn. The turn is
	// long beside the cost of starting again.
	minTurn          = 5 * time.Second
	startupsEachTurn = 20

	checkInterval = 20 * time.Millisecond
)

// usage is when a stream was read.
type usage struct {
	started, finished, lastRead time.Time
	// caughtUp is when the stream first had all that it had been asked for.
	caughtUp time.Time
	// startup is the work that it took to get there. Starting again would take about as long.
	// Waits for memory are left out, or each stream in a queue would hold up the next for as
	// long as all those before it together.
	startup time.Duration
	waits   memory.Waits
}

func (u *usage) noteCaughtUp() {
	if u.caughtUp.IsZero() {
		u.caughtUp = time.Now()
		u.startup = time.Since(u.started) - u.waits.Total()
	}
}

// pause waits for a change. It returns errStreamGone if the stream should end.
func (s *stream) pause(ctx context.Context) error {
	if !s.isGone && len(s.pending) == 0 && s.shouldGiveWay() {
		s.isGone = true
		s.signal()
	}
	if s.isGone {
		return errStreamGone
	}
	return s.wait(ctx, time.After(checkInterval))
}

func (s *stream) shouldGiveWay() bool {
	if s.err != nil {
		return time.Since(s.usage.finished) > failurePatience
	}
	idle := time.Since(s.usage.lastRead)
	isContended := s.budget.hasWaiters() || !s.isFinished && s.spool.streams.isContended()
	if !isContended {
		return idle > max(longPatience, s.usage.startup)
	}
	// However costly a stream was to start, others wait at most a turn for an idle reader.
	earned := min(s.usage.startup, minTurn)
	if s.served < s.windowBytes/4 {
		return idle > max(shortPatience, earned)
	}
	hasHadTurn := time.Since(s.usage.caughtUp) > max(minTurn, startupsEachTurn*s.usage.startup)
	return hasHadTurn || idle > max(steadyPatience, earned)
}
