package inventory

import (
	"context"
	"encoding/binary"
	"math"
	"runtime"
	"slices"
	"sync"

	"bergfs/iceberg"
	"bergfs/internal/parallel"
	"bergfs/internal/sorted"
)

// Selection is some of a batch's entries.
type Selection struct {
	// Batch is nil if none is selected.
	Batch *Batch
	// Keeps has an element for each entry, in the order of their adding. Nil keeps all.
	Keeps []bool
}

// Sequence is entries in the order of iceberg.CompareEntries. It never changes, and is
// safe for concurrent use.
type Sequence struct {
	list *sorted.List
	// readers are kept between calls, as callers mostly ask for one entry after another.
	readers sync.Pool
}

type sequenceReader struct {
	cursor  *sorted.Cursor
	decoder decoder
}

// Order sorts the selected entries. Those that compare equal stay in the order given.
func (p *Packer) Order(ctx context.Context, selections []Selection) (*Sequence, error) {
	// Each core takes consecutive batches, so that small ones share a run.
	workers := runtime.GOMAXPROCS(0)
	shares := slices.Collect(slices.Chunk(selections, len(selections)/workers+1))
	runs := make([][]sorted.Range, len(shares))
	err := parallel.Each(ctx, len(shares), workers, func(ctx context.Context, i int) (err error) {
		runs[i], err = p.reorder(ctx, shares[i])
		return err
	})
	if err != nil {
		return nil, err
	}
	list, err := p.store.Join(ctx, slices.Concat(runs...))
	if err != nil {
		return nil, err
	}
	sequence := &Sequence{list: list}
	sequence.readers.New = func() any {
		return &sequenceReader{cursor: list.Cursor(), decoder: decoder{shapes: &p.shapes}}
	}
	return sequence, nil
}

func (p *Packer) reorder(ctx context.Context, selections []Selection) ([]sorted.Range, error) {
	sorter := p.store.NewSorter()
	encoder := encoder{shapes: &p.shapes}
	decoder := decoder{shapes: &p.shapes}
	var orderKey []byte
	for _, selection := range selections {
		if selection.Batch == nil {
			continue
		}
		for _, run := range selection.Batch.runs {
			err := run.Each(ctx, func(key, value []byte) error {
				entry, position := decoder.decode(key, value)
				if selection.Keeps == nil || selection.Keeps[position] {
					orderKey = appendOrder(orderKey[:0], entry)
					sorter.Add(orderKey, encoder.encode(entry, entry.Path, 0))
				}
				return nil
			})
			if err != nil {
				return nil, err
			}
		}
	}
	return sorter.Runs(), nil
}

// appendOrder spells an entry as bytes that compare as iceberg.CompareEntries does.
func appendOrder(key []byte, entry *iceberg.Entry) []byte {
	key = appendSigned(key, entry.Sequence)
	key = appendSigned(key, int64(entry.Partition.Spec.ID))
	for _, value := range entry.Partition.Values {
		if !value.Valid {
			key = append(key, 0)
			continue
		}
		key = append(key, 1)
		key = appendSigned(key, value.Int)
		key = appendFloat(key, value.Float)
		key = appendSigned(key, value.Decimal.High)
		key = binary.BigEndian.AppendUint64(key, value.Decimal.Low)
		key = appendEnded(key, value.Bytes)
	}
	key = appendEnded(key, entry.Partition.Key)
	return append(key, entry.Path...)
}

const signBit = 1 << 63

func appendSigned(key []byte, n int64) []byte {
	return binary.BigEndian.AppendUint64(key, uint64(n)^signBit)
}

// appendFloat makes the two zeros equal, and puts NaN above every number.
func appendFloat(key []byte, f float64) []byte {
	bits := math.Float64bits(f)
	switch {
	case math.IsNaN(f):
		bits = math.MaxUint64
	case f < 0:
		bits = ^bits
	default:
		bits |= signBit
	}
	return binary.BigEndian.AppendUint64(key, bits)
}

// appendEnded marks the end of a text, so that it sorts before all that it is a prefix of.
func appendEnded(key []byte, text string) []byte {
	for _, c := range []byte(text) {
		key = append(key, c)
		if c == 0 {
			key = append(key, 1)
		}
	}
	return append(key, 0, 0)
}

// Len returns the number of entries.
func (s *Sequence) Len() int { return s.list.Len() }

// Weight is what a cache should count for the sequence.
func (s *Sequence) Weight() int64 { return s.list.Weight() }

// At returns a copy of the entry at an index.
func (s *Sequence) At(i int) (*iceberg.Entry, error) {
	reader := s.readers.Get().(*sequenceReader)
	defer s.readers.Put(reader)
	if err := reader.cursor.Read(i); err != nil {
		return nil, err
	}
	entry, _ := reader.decoder.decode(reader.cursor.Key, reader.cursor.Value)
	return entry, nil
}
