package memory

import (
	"context"
	"slices"
	"sync"
)

const (
	// smallWorkBytes is the most that small work may hold and still use the reserve.
	smallWorkBytes = 2 << 20
	// minReserveBytes lets two pieces of small work run under the smallest --memory.
	minReserveBytes = 2 * smallWorkBytes
)

// Pool is the memory for work that learns what it needs as it goes. Each piece of work
// has a Lease, which grows before the work allocates.
//
// Leases grow freely while together they fit in the pool's share. Past that they wait,
// except for one at a time, which overdraws, up to the limit, and never waits. So however
// many grow at once, one can always finish. The overdraft is passed on in the order of
// asking, so large work is not starved, and whatever fits in the share goes ahead of it.
//
// Only the oldest lease of a request may overdraw, or use the share's last quarter. So a
// request with many files takes turns with the others. Small work also has a reserve.
type Pool struct {
	share, limit int64
	onOverdraft  func(bytes int64)

	mu sync.Mutex
	// used is what all leases hold, except for the overdrawn one.
	used      int64
	overdrawn *Lease
	// garbage is what overdrawn leases have given back since the last collection.
	garbage int64
	peak    int64
	// requests has the open leases of each request, oldest first.
	requests map[any][]*Lease
	waiters  []*waiter
}

type waiter struct {
	lease   *Lease
	bytes   int64
	granted chan struct{}
}

// NewPool returns a pool whose leases have a share between them, and one of which may
// hold up to limit.
func NewPool(share, limit int64) *Pool {
	return &Pool{
		share:       share,
		limit:       limit,
		onOverdraft: func(int64) {},
		requests:    map[any][]*Lease{},
	}
}

// OnOverdraft names a function that is told the size of the overdraft whenever it changes,
// so that a cache can make room. It must be called before the pool is used.
func (p *Pool) OnOverdraft(tell func(bytes int64)) { p.onOverdraft = tell }

// Total returns the share.
func (p *Pool) Total() int64 { return p.share }

// Used returns what all leases hold.
func (p *Pool) Used() int64 {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.used + p.overdraft()
}

// Peak returns the most that all leases have held at once.
func (p *Pool) Peak() int64 {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.peak
}

// HasWaiters reports whether work is waiting for memory. Work that pauses while it holds
// a lease must ask this, and then close the lease.
func (p *Pool) HasWaiters() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.waiters) > 0
}

// Take waits for a lease of a fixed size, which is never refused.
func (p *Pool) Take(ctx context.Context, bytes int64) (release func(), err error) {
	lease := p.Open(ctx, Work{Small: true})
	if err := lease.WaitingMeter().Reach(bytes); err != nil {
		lease.Close()
		return nil, err
	}
	return lease.Close, nil
}

func (p *Pool) overdraft() int64 {
	if p.overdrawn == nil {
		return 0
	}
	return p.overdrawn.held
}

func (p *Pool) isOldest(lease *Lease) bool { return p.requests[lease.work.Request][0] == lease }

// roomFor returns how high a lease that asks for more bytes may take used.
func (p *Pool) roomFor(lease *Lease, bytes int64) int64 {
	room := min(p.share, p.limit-p.overdraft())
	switch {
	case !p.isOldest(lease):
		return room - room/4
	case lease.work.Small && lease.held+bytes <= smallWorkBytes:
		return p.share + max(p.share/8, minReserveBytes)
	}
	return room
}

// tryGrant adds bytes to a lease, unless it has to wait.
func (p *Pool) tryGrant(lease *Lease, bytes int64) bool {
	switch {
	case lease == p.overdrawn:
	case p.used+bytes <= p.roomFor(lease, bytes):
		p.used += bytes
	case p.overdrawn == nil && p.isOldest(lease):
		p.overdrawn = lease
		p.used -= lease.held
	default:
		return false
	}
	lease.held += bytes
	p.peak = max(p.peak, p.used+p.overdraft())
	if lease == p.overdrawn {
		p.onOverdraft(lease.held)
	}
	return true
}

// grant waits until it can add bytes to a lease.
func (p *Pool) grant(lease *Lease, bytes int64) error {
	p.mu.Lock()
	before := p.overdrawn
	if p.tryGrant(lease, bytes) {
		if p.overdrawn != before {
			p.wake()
		}
		p.mu.Unlock()
		return nil
	}
	w := &waiter{lease: lease, bytes: bytes, granted: make(chan struct{})}
	p.waiters = append(p.waiters, w)
	p.mu.Unlock()

	defer beginWait(lease.ctx)()
	select {
	case <-w.granted:
		return nil
	case <-lease.ctx.Done():
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	i := slices.Index(p.waiters, w)
	if i < 0 {
		return nil // It was granted in the meantime.
	}
	p.waiters = slices.Delete(p.waiters, i, i+1)
	return lease.ctx.Err()
}

// sendToBack puts a lease's waiters behind all others.
func (p *Pool) sendToBack(lease *Lease) {
	var others, own []*waiter
	for _, w := range p.waiters {
		if w.lease == lease {
			own = append(own, w)
		} else {
			others = append(others, w)
		}
	}
	p.waiters = slices.Concat(others, own)
}

// takeBack takes bytes from a lease, which gives up the overdraft if it now fits the share.
func (p *Pool) takeBack(lease *Lease, bytes int64) {
	lease.held -= bytes
	if lease != p.overdrawn {
		p.used -= bytes
		return
	}
	p.garbage += bytes
	if lease.held == 0 || p.used+lease.held <= p.share {
		p.overdrawn = nil
		p.used += lease.held
	}
	p.onOverdraft(p.overdraft())
}

// wake grants all that can be granted, to the longest waiting first.
func (p *Pool) wake() {
	for i := 0; i < len(p.waiters); {
		w := p.waiters[i]
		before := p.overdrawn
		if !p.tryGrant(w.lease, w.bytes) {
			i++
			continue
		}
		p.waiters = slices.Delete(p.waiters, i, i+1)
		close(w.granted)
		if p.overdrawn != before {
			i = 0 // The lease has left the share, which may make room for those before it.
		}
	}
}

// owesCollection reports whether a lease should run the collector before it allocates so
// many bytes. The collector starts only after an allocation, which is too late for a huge one.
func (p *Pool) owesCollection(lease *Lease, bytes int64) bool {
	if bytes < p.limit/16 {
		return false
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if lease != p.overdrawn || p.garbage < p.limit/8 || p.garbage+lease.held < p.limit/2 {
		return false
	}
	p.garbage = 0
	return true
}
