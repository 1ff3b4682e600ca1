package remote

import (
	"container/list"
	"sync"
	"time"
)

const (
	// blockSize is the unit of fetching and caching. It takes a fraction of a round
	// trip to arrive, and a footer read that the kernel widens to 1 MiB still costs
	// under 2 MiB. It is part of the disk cache's keys.
	blockSize = 512 << 10
	// blockOverhead is the bookkeeping, which matters when objects are tiny.
	blockOverhead = 512
)

var buffers = sync.Pool{New: func() any { return new([blockSize]byte) }}

func newBuffer(length int) []byte {
	if length < blockSize {
		return make([]byte, length)
	}
	return buffers.Get().(*[blockSize]byte)[:]
}

func freeBuffer(data []byte) {
	if len(data) == blockSize {
		buffers.Put((*[blockSize]byte)(data))
	}
}

// blocksIn counts the blocks that the first length bytes of an object touch.
func blocksIn(length int64) int64 { return length/blockSize + min(length%blockSize, 1) }

type blockID struct {
	version string
	index   int64
}

func (v *version) blockID(index int64) blockID { return blockID{v.key, index} }

func (v *version) blockLength(index int64) int { return int(min(blockSize, v.Size-index*blockSize)) }

func (id blockID) offset() int64 { return id.index * blockSize }

// block is a piece of an object in memory, perhaps still arriving. Whoever pins it
// may read data[:filled] without the lock; its fetch writes the rest.
type block struct {
	id     blockID
	length int
	data   []byte
	filled int
	// err says why the rest will not arrive, having been awaited from stuckSince.
	err        error
	stuckSince time.Time

	pins int
	// wanted is set once a reader has asked for the block. Until then it is a
	// guess, made for stream.
	wanted bool
	stream *stream
	// served counts the bytes that readers have had, and saved says that the disk
	// cache has them all.
	served int
	saved  bool

	// arrived, if not nil, is closed when filled reaches wakeAt or err is set.
	arrived chan struct{}
	wakeAt  int

	// An unpinned block is an element of one of the pool's queues.
	queue   *list.List
	element *list.Element
}

// cost is capped, so that a budget of whole blocks holds that many.
func (b *block) cost() int64 { return min(int64(b.length)+blockOverhead, blockSize) }

func (b *block) isArriving() bool { return b.filled < b.length && b.err == nil }

// waitFor returns a channel to wait on until filled bytes have arrived, or nil if
// there is no need. It may be closed early, for another reader's sake.
func (b *block) waitFor(filled int) <-chan struct{} {
	if b.filled >= filled || b.err != nil {
		return nil
	}
	if b.arrived == nil {
		b.arrived, b.wakeAt = make(chan struct{}), filled
	}
	b.wakeAt = min(b.wakeAt, filled)
	return b.arrived
}

func (b *block) wake() {
	if b.arrived != nil && (b.filled >= b.wakeAt || b.err != nil) {
		close(b.arrived)
		b.arrived = nil
	}
}
