package keyfile

import (
	"bytes"
	"slices"

	"github.com/cespare/xxhash/v2"

	"bergfs/internal/rows/extsort"
)

const (
	// LookupBytes is the most memory that a Lookup takes, unless one key is huge.
	LookupBytes = 4 << 20
	// BytesPerKey is about what a Lookup takes for each key, until it has LookupBytes.
	BytesPerKey = 64
	// Buckets that are at most gapBytes apart are read together, up to windowBytes.
	gapBytes    = 4 << 10
	windowBytes = 128 << 10
)

// Index is safe for concurrent use.
type Index struct {
	file            extsort.Spill
	shards          int
	bucketsPerShard int
	// starts has the offset of each bucket, and then the file's size.
	starts []int64
}

// Footprint returns the memory that the index takes.
func (x *Index) Footprint() int64 { return int64(8 * cap(x.starts)) }

// Close removes the file.
func (x *Index) Close() error { return x.file.Close() }

func (x *Index) appendShard(records []byte, ends []int) error {
	start := x.starts[len(x.starts)-1]
	for _, end := range ends {
		x.starts = append(x.starts, start+int64(end))
	}
	_, err := x.file.Write(records)
	return err
}

func (x *Index) bucketOf(key []byte) int {
	hash := xxhash.Sum64(key)
	return scale(uint32(hash>>32), x.shards)*x.bucketsPerShard + scale(uint32(hash), x.bucketsPerShard)
}

// Lookup gathers keys, and finds them in the order of the file, so that many share a read.
type Lookup struct {
	index *Index
	found func(tag uint64, number int32)

	// waiting are records whose numbers are the tags.
	waiting []byte
	// order has a bucket in the high half of each item, and an offset into waiting in the low.
	order  []uint64
	window []byte
}

// NewLookup returns a lookup that calls found, in no order, for each key that the index has.
func (x *Index) NewLookup(found func(tag uint64, number int32)) *Lookup {
	return &Lookup{index: x, found: found}
}

// Add asks about a key. The answer may wait for Flush.
func (l *Lookup) Add(key []byte, tag uint64) error {
	l.order = append(l.order, uint64(l.index.bucketOf(key))<<32|uint64(len(l.waiting)))
	l.waiting = appendRecord(l.waiting, key, tag)
	// The slices may have as much room again to spare.
	if len(l.waiting)+8*len(l.order) < LookupBytes/2 {
		return nil
	}
	return l.Flush()
}

// Flush answers all that was asked.
func (l *Lookup) Flush() error {
	slices.Sort(l.order)
	for rest := l.order; len(rest) > 0; {
		count := l.countNear(rest)
		if err := l.answer(rest[:count]); err != nil {
			return err
		}
		rest = rest[count:]
	}
	l.order = l.order[:0]
	l.waiting = l.waiting[:0]
	return nil
}

// extentOf returns where the bucket of an item of order starts and ends.
func (l *Lookup) extentOf(item uint64) (start, end int64) {
	return l.index.starts[item>>32], l.index.starts[item>>32+1]
}

// countNear returns how many of the first items one read serves.
func (l *Lookup) countNear(items []uint64) int {
	first, last := l.extentOf(items[0])
	for i, item := range items {
		start, end := l.extentOf(item)
		if end > last && (start-last > gapBytes || end-first > windowBytes) {
			return i
		}
		last = end
	}
	return len(items)
}

func (l *Lookup) answer(items []uint64) error {
	first, _ := l.extentOf(items[0])
	_, last := l.extentOf(items[len(items)-1])
	l.window = slices.Grow(l.window[:0], int(last-first))[:last-first]
	if _, err := l.index.file.ReadAt(l.window, first); err != nil {
		return err
	}
	for _, item := range items {
		key, tag, _ := splitRecord(l.waiting[uint32(item):])
		start, end := l.extentOf(item)
		if number := greatestOf(key, l.window[start-first:end-first]); number >= 0 {
			l.found(tag, number)
		}
	}
	return nil
}

// greatestOf returns -1 if no record has the key.
func greatestOf(wanted, records []byte) int32 {
	greatest := int32(-1)
	for len(records) > 0 {
		key, number, rest := splitRecord(records)
		if bytes.Equal(key, wanted) {
			greatest = max(greatest, int32(number))
		}
		records = rest
	}
	return greatest
}
