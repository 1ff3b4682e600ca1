package memory

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"

	"bergfs/internal/fault"
)

const (
	// A value is held as stored, inflated, decoded and as text, which may be twice as long.
	valueCopies = 5
	// besideValueBytes is for the other columns of a file with a value past the limit.
	besideValueBytes = 16 << 20
)

// ErrOverLimit is wrapped by the error of work that needs more than a pool's limit.
var ErrOverLimit = errors.New("the most that --memory allows for reading one file")

// Work describes what a lease is for.
type Work struct {
	// Request is a comparable value that is the same for all the work of one request.
	// Work without one is a request by itself.
	Request any
	// Small is set for work that is likely to be over in a moment.
	Small bool
}

// Lease is the memory of one piece of work, such as the reading of a file. It is charged
// through meters, and is safe for concurrent use. A nil Lease has no bounds.
//
// Work that holds a lease must not wait for other work that needs one.
type Lease struct {
	pool *Pool
	// ctx ends the waits. Readers have no context of their own, as with io.ReaderAt.
	ctx  context.Context
	work Work

	// The pool's lock guards these. Limited is the part of held that counts towards limit.
	held, limited, limit int64
}

// Open returns a lease that holds nothing yet.
func (p *Pool) Open(ctx context.Context, work Work) *Lease {
	lease := &Lease{pool: p, ctx: ctx, work: work, limit: p.limit}
	if work.Request == nil {
		lease.work.Request = lease
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.requests[lease.work.Request] = append(p.requests[lease.work.Request], lease)
	return lease
}

// Close gives back all that the lease holds. Its meters must not be used afterwards.
func (l *Lease) Close() {
	p := l.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	p.takeBack(l, l.held)
	wasOldest := p.isOldest(l)
	others := slices.DeleteFunc(p.requests[l.work.Request], func(other *Lease) bool { return other == l })
	p.requests[l.work.Request] = others
	if len(others) == 0 {
		delete(p.requests, l.work.Request)
	} else if wasOldest {
		// The request has had its turn.
		p.sendToBack(others[0])
	}
	p.wake()
}

// Limit returns the pool's limit for one lease.
func (l *Lease) Limit() int64 { return l.pool.limit }

// Err returns the error of the lease's context, for work that has no context of its own.
func (l *Lease) Err() error { return l.ctx.Err() }

// AllowValue raises the limit, if need be, so that one value of a size can be read. Only
// the largest value counts.
func (l *Lease) AllowValue(bytes int64) {
	if l == nil || valueCopies*bytes+besideValueBytes <= l.pool.limit {
		return
	}
	l.pool.mu.Lock()
	defer l.pool.mu.Unlock()
	l.limit = max(l.limit, valueCopies*bytes+besideValueBytes)
}

// countTowardsLimit refuses bytes that would take the lease past its limit.
func (l *Lease) countTowardsLimit(what string, bytes int64) error {
	l.pool.mu.Lock()
	defer l.pool.mu.Unlock()
	if bytes > l.limit-l.limited {
		const mebibyte = 1 << 20
		needed := (l.limited + bytes + mebibyte - 1) / mebibyte
		cause := fmt.Errorf("holding %s takes at least %d MiB, and %d MiB is %w", what, needed, l.limit/mebibyte, ErrOverLimit)
		return fault.TooLarge.Errorf("%w", cause).
			WithRemedy("raise --memory, rewrite the file with smaller pages and row groups, or read it as stored, under data/")
	}
	l.limited += bytes
	return nil
}

// Meter charges a lease for one thing that grows, such as a reader's pages. It is for one
// goroutine at a time. The zero Meter has no bounds.
type Meter struct {
	lease *Lease
	// what names the thing in a refusal. It is empty if the meter never refuses.
	what string
	held int64
}

// Meter returns a meter for memory whose size a file dictates. It refuses what would take
// the lease past its limit, with an error that says what the memory was for.
func (l *Lease) Meter(what string) *Meter { return &Meter{lease: l, what: what} }

// WaitingMeter returns a meter for memory whose size the program itself bounds. It waits
// like any other but never refuses, so a refusal does not depend on how workers are timed.
func (l *Lease) WaitingMeter() *Meter { return &Meter{lease: l} }

// Held returns what the meter has charged.
func (m *Meter) Held() int64 { return m.held }

// Grow charges for more bytes, and may wait for them.
func (m *Meter) Grow(bytes int64) error { return m.Reach(m.held + bytes) }

// Reach charges for as much as makes the meter hold total, unless it does already.
func (m *Meter) Reach(total int64) error {
	if total <= m.held {
		return nil
	}
	if m.lease != nil {
		if err := m.charge(total - m.held); err != nil {
			return err
		}
	}
	m.held = total
	return nil
}

func (m *Meter) charge(bytes int64) error {
	if m.what != "" {
		if err := m.lease.countTowardsLimit(m.what, bytes); err != nil {
			return err
		}
	}
	pool := m.lease.pool
	if err := pool.grant(m.lease, bytes); err != nil {
		return err // The lease's context is done, so its limit no longer matters.
	}
	if pool.owesCollection(m.lease, bytes) {
		runtime.GC()
	}
	return nil
}

// Release gives back all that the meter holds. It can then be used again.
func (m *Meter) Release() {
	held := m.held
	m.held = 0
	if m.lease == nil || held == 0 {
		return
	}
	pool := m.lease.pool
	pool.mu.Lock()
	defer pool.mu.Unlock()
	if m.what != "" {
		m.lease.limited -= held
	}
	pool.takeBack(m.lease, held)
	pool.wake()
}
