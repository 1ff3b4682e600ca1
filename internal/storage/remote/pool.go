package remote

import (
	"container/list"
	"sync"
	"time"
)

// pool holds the blocks of all files within one budget. Except for adopt, its
// methods are called with mu held.
type pool struct {
	budget int64
	// aheadBudget is the most that may be pinned or unread when read-ahead takes a
	// block. The rest is kept for readers that are waiting.
	aheadBudget int64

	mu     sync.Mutex
	blocks map[blockID]*block
	// Unpinned blocks, oldest first, by whether a reader has had any of them.
	read, unread list.List
	// used is the cost of all blocks, readCost that of the read queue, and
	// savingCost that of the blocks on their way to the disk.
	used, readCost, savingCost int64
	// unpinned, if not nil, is closed when there may be room again.
	unpinned chan struct{}
	// streams are those that have read ahead lately.
	streams map[*stream]struct{}
}

func newPool(budget int64) *pool {
	return &pool{
		budget:      budget,
		aheadBudget: budget / 4 * 3,
		blocks:      map[blockID]*block{},
		streams:     map[*stream]struct{}{},
	}
}

// pin returns a block for a reader, or nil if it is not in memory.
func (p *pool) pin(id blockID) *block {
	b := p.blocks[id]
	if b != nil {
		p.dequeue(b)
		b.pins++
		b.wanted, b.stream = true, nil
	}
	return b
}

func (p *pool) unpin(b *block) {
	if b.pins--; b.pins > 0 {
		return
	}
	switch {
	// A block that has been read through is best reused while the processor's
	// cache still holds it. The disk serves anyone who comes back.
	case p.blocks[b.id] != b, b.saved && b.served >= b.length:
		p.drop(b)
	case b.wanted:
		b.queue, b.element = &p.read, p.read.PushBack(b)
		p.readCost += b.cost()
	default:
		b.queue, b.element = &p.unread, p.unread.PushBack(b)
	}
	if p.unpinned != nil {
		close(p.unpinned)
		p.unpinned = nil
	}
}

func (p *pool) dequeue(b *block) {
	if b.queue == &p.read {
		p.readCost -= b.cost()
	}
	if b.queue != nil {
		b.queue.Remove(b.element)
		b.queue, b.element = nil, nil
	}
}

// forget keeps new readers away from a block.
func (p *pool) forget(b *block) {
	if p.blocks[b.id] == b {
		delete(p.blocks, b.id)
	}
}

// drop frees an unpinned block.
func (p *pool) drop(b *block) {
	p.dequeue(b)
	p.forget(b)
	p.used -= b.cost()
	freeBuffer(b.data)
	b.data = nil
}

// admit adds a block, pinned once, if evicting can make room for it.
func (p *pool) admit(b *block) bool {
	for p.used+b.cost() > p.budget {
		victim := p.read.Front()
		if victim == nil {
			victim = p.unread.Back() // the furthest from being read
		}
		if victim == nil {
			return false
		}
		p.drop(victim.Value.(*block))
	}
	p.blocks[b.id] = b
	p.used += b.cost()
	b.pins = 1
	return true
}

// admitAhead is admit for a guess, which may displace only what has been read or
// was fetched for a reader that has gone quiet.
func (p *pool) admitAhead(b *block, now time.Time) bool {
	for element := p.unread.Back(); p.used-p.readCost+b.cost() > p.aheadBudget; {
		if element == nil {
			return false
		}
		victim := element.Value.(*block)
		element = element.Prev()
		if victim.stream.isIdle(now) {
			p.drop(victim)
		}
	}
	return p.admit(b)
}

// adopt takes over a whole block that was fetched outside the pool.
func (p *pool) adopt(id blockID, data []byte, saved bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	b := &block{id: id, length: len(data), data: data, filled: len(data), wanted: true, saved: saved}
	if p.blocks[id] == nil && p.admit(b) {
		p.unpin(b)
	}
}

// whenUnpinned returns a channel to wait on after admit has failed.
func (p *pool) whenUnpinned() <-chan struct{} {
	if p.unpinned == nil {
		p.unpinned = make(chan struct{})
	}
	return p.unpinned
}
