package extsort

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"slices"
)

const (
	// chunkBytes is the step in which a buffer's memory grows.
	chunkBytes = 256 << 10
	// itemBytes is an item, and the room that its slice may have to spare.
	itemBytes = 48
)

// Buffer is one worker's way into a sorter.
type Buffer struct {
	sorter      *Sorter
	limit, used int
	chunks      [][]byte
	// filling is the index of the chunk that has room.
	filling int
	items   []item
	// cutoff is nil, or the greatest of the keys that the sorter wants to keep.
	cutoff []byte
}

// item has no pointer, so that the collector does not scan millions of them.
type item struct {
	// head is the key's first bytes, which decide most comparisons.
	head                  uint64
	chunk, offset, length uint32
	count                 int32
}

// NewBuffer returns a buffer that holds about limit bytes before it spills.
func (s *Sorter) NewBuffer(limit int) *Buffer {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.buffers = append(s.buffers, &Buffer{sorter: s, limit: limit})
	return s.buffers[len(s.buffers)-1]
}

// Add adds count, which may be negative, to a key's total.
func (b *Buffer) Add(ctx context.Context, key []byte, count int32) error {
	if b.hasSurplus() {
		b.dropSurplus()
	}
	if b.used+len(key)+itemBytes > b.limit && len(b.items) > 0 {
		if err := b.spill(ctx); err != nil {
			return err
		}
	}
	b.store(key, count)
	return nil
}

func (b *Buffer) store(key []byte, count int32) {
	b.used += len(key) + itemBytes
	index := b.chunkFor(len(key))
	chunk := &b.chunks[index]
	b.items = append(b.items, item{headOf(key), uint32(index), uint32(len(*chunk)), uint32(len(key)), count})
	*chunk = append(*chunk, key...)
}

// chunkFor returns the index of a chunk with room for size bytes.
func (b *Buffer) chunkFor(size int) int {
	// A huge key gets a chunk of its own. Searching would pass over every empty one.
	if size > chunkBytes {
		b.chunks = append(b.chunks, make([]byte, 0, size))
		return len(b.chunks) - 1
	}
	for b.filling < len(b.chunks) && cap(b.chunks[b.filling])-len(b.chunks[b.filling]) < size {
		b.filling++
	}
	if b.filling == len(b.chunks) {
		b.chunks = append(b.chunks, make([]byte, 0, chunkBytes))
	}
	return b.filling
}

func (b *Buffer) key(it item) []byte { return b.chunks[it.chunk][it.offset : it.offset+it.length] }

// sort puts the items in order, and cuts off those that are not wanted.
func (b *Buffer) sort() {
	slices.SortFunc(b.items, func(x, y item) int {
		if x.head != y.head {
			return cmp.Compare(x.head, y.head)
		}
		return bytes.Compare(b.key(x), b.key(y))
	})
	if keep := b.sorter.keep; keep > 0 && len(b.items) >= keep {
		b.items = b.items[:keep]
		b.cutoff = append(b.cutoff[:0], b.key(b.items[keep-1])...)
	}
}

// sorted returns the buffer's contents as a source.
func (b *Buffer) sorted() source {
	b.sort()
	rest := b.items
	return func() ([]byte, int64, error) {
		if len(rest) == 0 {
			return nil, 0, io.EOF
		}
		next := rest[0]
		rest = rest[1:]
		return b.key(next), int64(next.count), nil
	}
}

func (b *Buffer) spill(ctx context.Context) error {
	err := b.sorter.addRun(ctx, 0, b.sorted())
	b.reset()
	return err
}

func (b *Buffer) reset() {
	// A chunk that was made for one huge key is not kept.
	b.chunks = slices.DeleteFunc(b.chunks, func(chunk []byte) bool { return cap(chunk) > chunkBytes })
	for i := range b.chunks {
		b.chunks[i] = b.chunks[i][:0]
	}
	b.items = b.items[:0]
	b.filling = 0
	b.used = 0
}
