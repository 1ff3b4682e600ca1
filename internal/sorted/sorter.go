package sorted

import (
	"bytes"
	"cmp"
	"slices"
	"sync"
)

const (
	// runBytes is how much a sorter collects before it makes a run. A few sorters are at
	// work for each core.
	runBytes = 2 << 20
	// itemBytes is the size of an item.
	itemBytes = 12
)

// Sorter takes records in any order, and makes sorted runs of them for Merge. Records
// with equal keys stay in the order in which they came.
type Sorter struct {
	store *Store
	// buffer is nil while the sorter holds no records.
	buffer *sortBuffer
	runs   []Range
}

type sortBuffer struct {
	data  []byte
	items []item
	// encoded is lent to the writer of each run.
	encoded []byte
}

// item locates a record in a buffer's data.
type item struct{ key, value, end uint32 }

var spareBuffers = sync.Pool{New: func() any { return new(sortBuffer) }}

// NewSorter returns an empty sorter, for one goroutine at a time.
func (s *Store) NewSorter() *Sorter { return &Sorter{store: s} }

// Add copies a record.
func (s *Sorter) Add(key, value []byte) {
	if s.buffer == nil {
		s.buffer = spareBuffers.Get().(*sortBuffer)
	}
	b := s.buffer
	start := len(b.data)
	b.data = append(b.data, key...)
	b.data = append(b.data, value...)
	b.items = append(b.items, item{key: uint32(start), value: uint32(start + len(key)), end: uint32(len(b.data))})
	if len(b.data)+itemBytes*len(b.items) >= runBytes {
		s.flush()
	}
}

func (s *Sorter) flush() {
	b := s.buffer
	slices.SortFunc(b.items, func(x, y item) int {
		order := bytes.Compare(b.data[x.key:x.value], b.data[y.key:y.value])
		if order != 0 {
			return order
		}
		return cmp.Compare(x.key, y.key)
	})
	writer := s.store.NewWriter()
	writer.data = b.encoded[:0]
	for _, it := range b.items {
		writer.Add(b.data[it.key:it.value], b.data[it.value:it.end])
	}
	s.runs = append(s.runs, writer.Finish().All())
	b.encoded = writer.data
	b.data = b.data[:0]
	b.items = b.items[:0]
	spareBuffers.Put(b)
	s.buffer = nil
}

// Runs returns all that was added.
func (s *Sorter) Runs() []Range {
	if s.buffer != nil {
		s.flush()
	}
	return s.runs
}
