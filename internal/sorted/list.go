package sorted

import (
	"encoding/binary"
	"math/bits"
	"runtime"
	"sync/atomic"
)

// A block is records and then, in 4 bytes each, the offsets of its restarts. A record is
// a key and then a value. Each of those is the length that it shares with the one before,
// the length of the rest, and the rest. A restart is a record that shares nothing.
const (
	// blockBytes keeps a list's table of blocks under a hundredth of its records.
	blockBytes = 32 << 10
	// restartEvery is the most records that are decoded to reach one.
	restartEvery = 32
	offsetBytes  = 4
	// These are about what a block and a list take beside their records and keys.
	blockOverhead, listOverhead = 100, 200
)

// List is records in the order of their keys. It never changes, and is safe for
// concurrent use.
type List struct {
	store  *Store
	blocks []block
	length int
	weight int64
}

type block struct {
	firstKey string
	// first is the index of the block's first record in the list.
	first int
	// The bytes are in data, or else in scratch at offset.
	data     []byte
	scratch  *scratchFile
	offset   int64
	length   int32
	checksum uint32
}

// Len returns the number of records.
func (l *List) Len() int { return l.length }

// Weight is what a cache should count for the list: the memory that it keeps alive, and
// a little for what it has on disk, so that the cache's limit bounds that too.
func (l *List) Weight() int64 { return l.weight }

// Writer makes a list of records that are already in order.
type Writer struct {
	list *List
	// held is the memory to give back to the store when the list is collected.
	held       *atomic.Int64
	data       []byte
	restarts   []byte
	filling    block
	key, value []byte
}

// NewWriter starts an empty list.
func (s *Store) NewWriter() *Writer {
	w := &Writer{list: &List{store: s, weight: listOverhead}, held: new(atomic.Int64)}
	runtime.AddCleanup(w.list, func(held *atomic.Int64) { s.held.Add(-held.Load()) }, w.held)
	return w
}

// Add copies a record. Its key must not be less than the last one.
func (w *Writer) Add(key, value []byte) {
	if len(w.data) == 0 {
		w.filling = block{firstKey: string(key), first: w.list.length}
	}
	if (w.list.length-w.filling.first)%restartEvery == 0 {
		w.restarts = binary.LittleEndian.AppendUint32(w.restarts, uint32(len(w.data)))
		w.key = w.key[:0]
		w.value = w.value[:0]
	}
	w.key = w.appendField(w.key, key)
	w.value = w.appendField(w.value, value)
	w.list.length++
	// The margin lets a block of ordinary records fit an allocation of blockBytes.
	const margin = 512
	if len(w.data)+len(w.restarts) >= blockBytes-margin {
		w.flush()
	}
}

// appendField writes what a field does not share with the last one, and returns a copy.
func (w *Writer) appendField(last, field []byte) []byte {
	shared := sharedLength(last, field)
	w.data = binary.AppendUvarint(w.data, uint64(shared))
	w.data = binary.AppendUvarint(w.data, uint64(len(field)-shared))
	w.data = append(w.data, field[shared:]...)
	return append(last[:shared], field[shared:]...)
}

func sharedLength(a, b []byte) int {
	limit := min(len(a), len(b))
	n := 0
	for ; n+8 <= limit; n += 8 {
		difference := binary.LittleEndian.Uint64(a[n:]) ^ binary.LittleEndian.Uint64(b[n:])
		if difference != 0 {
			return n + bits.TrailingZeros64(difference)/8
		}
	}
	for n < limit && a[n] == b[n] {
		n++
	}
	return n
}

func (w *Writer) flush() {
	list := w.list
	w.data = append(w.data, w.restarts...)
	list.store.put(&w.filling, w.data)
	held := int64(cap(w.filling.data))
	w.held.Add(held)
	list.weight += blockOverhead + int64(len(w.filling.firstKey)) + held
	if w.filling.scratch != nil {
		list.weight += int64(len(w.data)) / list.store.diskRatio()
	}
	list.blocks = append(list.blocks, w.filling)
	w.data = w.data[:0]
	w.restarts = w.restarts[:0]
}

// Finish returns the list. The writer must not be used again.
func (w *Writer) Finish() *List {
	if len(w.data) > 0 {
		w.flush()
	}
	return w.list
}
