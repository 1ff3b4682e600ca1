package rowdiff

import (
	"context"
	"encoding/binary"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/bits-and-blooms/bitset"
	"github.com/cespare/xxhash/v2"

	"bergfs/iceberg"
	"bergfs/internal/format/column"
	"bergfs/internal/parallel"
	"bergfs/internal/rows"
	"bergfs/internal/rows/extsort"
	"bergfs/internal/rows/rowkey"
)

const (
	// maxListedValues is the most values of a key column that a census looks for one by one.
	maxListedValues = 200
	// bitsPerKey lets about one in so many of the keys that did not change into the sort.
	bitsPerKey = 32
	minKeyBits = 1 << 20
)

// Census gives the keys of the right side, also of the rows that a comparison leaves out.
type Census interface {
	// Key tells the right side from all others.
	Key() string
	// Keys returns rows that have just the key's columns. It may leave out those in which
	// a column is outside its span.
	Keys(ctx context.Context, spans []*Span) (rows.Source, error)
}

// Span encloses the values that one column has in the keys that changed.
type Span struct {
	lower, upper iceberg.Value
	// listed has all the values, or is nil if they are too many.
	listed map[iceberg.Value]bool
	// isOpen is set if a filter might miss one of them.
	isOpen bool
}

func newSpan(t iceberg.Type) *Span {
	// Filters do not tell floats apart as keys do, and writers order UUIDs in two ways.
	isOrdered := t.Kind.Layout() == iceberg.IntLayout || t.Kind == iceberg.Decimal || t.Kind == iceberg.String
	return &Span{listed: map[iceberg.Value]bool{}, isOpen: !isOrdered}
}

func (s *Span) add(value iceberg.Value) {
	// Bytes that are not UTF-8 are replaced in a row, but not for a filter.
	s.isOpen = s.isOpen || !value.Valid || strings.ContainsRune(value.Bytes, utf8.RuneError)
	if s.isOpen {
		return
	}
	if !s.lower.Valid || value.Compare(s.lower) < 0 {
		s.lower = value
	}
	if !s.upper.Valid || value.Compare(s.upper) > 0 {
		s.upper = value
	}
	if len(s.listed) >= maxListedValues {
		s.listed = nil
	}
	if s.listed != nil {
		s.listed[value] = true
	}
}

// Filters returns conditions that the span's values meet. There may be none, as for a nil span.
func (s *Span) Filters(key iceberg.Column) []*iceberg.Filter {
	switch {
	case s == nil || s.isOpen:
		return nil
	case s.listed != nil:
		values := slices.SortedFunc(maps.Keys(s.listed), iceberg.Value.Compare)
		return []*iceberg.Filter{{Op: iceberg.In, Column: key, Values: values}}
	}
	return []*iceberg.Filter{
		{Op: iceberg.GreaterOrEqual, Column: key, Values: []iceberg.Value{s.lower}},
		{Op: iceberg.LessOrEqual, Column: key, Values: []iceberg.Value{s.upper}},
	}
}

// changedKeys is a set of fixed size that has every key that changed, and some others.
type changedKeys struct {
	hashes *bitset.BitSet
	spans  []*Span
}

func newChangedKeys(by []iceberg.Column, maxKeys, maxBytes int64) *changedKeys {
	const bitsInByte = 8
	size := max(min(maxKeys*bitsPerKey, maxBytes*bitsInByte), minKeyBits)
	keys := &changedKeys{hashes: bitset.New(uint(size))}
	for _, key := range by {
		keys.spans = append(keys.spans, newSpan(key.Type))
	}
	return keys
}

func (k *changedKeys) bitOf(key []byte) uint { return uint(xxhash.Sum64(key) % uint64(k.hashes.Len())) }

// add is given a key as bytes, and as the one row of a vector.
func (k *changedKeys) add(key []byte, values *column.Vector) {
	k.hashes.Set(k.bitOf(key))
	for i, span := range k.spans {
		if !span.isOpen {
			span.add(values.Children[i].Value(0))
		}
	}
}

func (k *changedKeys) isEmpty() bool { return k.hashes.None() }

// takeCensus sorts a record without a row for each of the right side's keys that is in the set.
func (k *changedKeys) takeCensus(ctx context.Context, census Census, buffers chan *extsort.Buffer) error {
	source, err := census.Keys(ctx, k.spans)
	if err != nil {
		return err
	}
	counter := &keyCounter{wanted: k, buffers: buffers}
	return parallel.Each(ctx, source.Len(), source.Workers(), func(ctx context.Context, i int) error {
		return source.Part(i).Read(ctx, counter)
	})
}

// keyCounter is the Consumer of a census.
type keyCounter struct {
	wanted  *changedKeys
	buffers chan *extsort.Buffer
}

func (c *keyCounter) Needs() rows.Needs { return rows.Needs{Parallel: true} }

func (c *keyCounter) Finish() error { return nil }

func (c *keyCounter) NewVisitor() rows.Visitor {
	var encoder rowkey.Encoder
	var record []byte
	var bits []uint
	encode := func(batch *rows.Batch, row int32) {
		record = record[:0]
		for _, values := range batch.Rows.Children {
			record = encoder.Append(record, values, int(row))
		}
	}
	return func(ctx context.Context, batch *rows.Batch) error {
		// With the hashing in a loop of its own, the processor fetches many bits at once.
		bits = bits[:0]
		for _, row := range batch.Selected {
			encode(batch, row)
			bits = append(bits, c.wanted.bitOf(record))
		}
		if encoder.Err != nil {
			return batch.Blame(encoder.Err)
		}
		buffer := <-c.buffers
		defer func() { c.buffers <- buffer }()
		for i, bit := range bits {
			if !c.wanted.hashes.Test(bit) {
				continue
			}
			encode(batch, batch.Selected[i])
			record = binary.BigEndian.AppendUint32(record, uint32(len(record)))
			if err := buffer.Add(ctx, record, 1); err != nil {
				return err
			}
		}
		return nil
	}
}
