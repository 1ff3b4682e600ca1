package orc

import (
	"encoding/binary"
	"fmt"
	"math"

	"bergfs/internal/format/column"
)

// valueReader appends the slots' values to a vector's slices and children.
type valueReader func(v *column.Vector, s slots) error

func intValues(read func([]int64) error) valueReader {
	return func(v *column.Vector, s slots) (err error) {
		v.Ints, err = appendSlots(v.Ints, s, read)
		return err
	}
}

func floatValues(data *stream, k kind) valueReader {
	read := func(dst []float64) error {
		stored, err := data.take(8 * len(dst))
		for i := range len(stored) / 8 {
			dst[i] = math.Float64frombits(binary.LittleEndian.Uint64(stored[8*i:]))
		}
		return err
	}
	if k == kindFloat {
		read = func(dst []float64) error {
			stored, err := data.take(4 * len(dst))
			for i := range len(stored) / 4 {
				dst[i] = float64(math.Float32frombits(binary.LittleEndian.Uint32(stored[4*i:])))
			}
			return err
		}
	}
	return func(v *column.Vector, s slots) (err error) {
		v.Floats, err = appendSlots(v.Floats, s, read)
		return err
	}
}

func structValues(children []*columnReader) valueReader {
	return func(v *column.Vector, s slots) error {
		for i, child := range children {
			if err := child.read(v.Children[i], s.rows, s.nulls); err != nil {
				return err
			}
		}
		return nil
	}
}

func listValues(lengths *runs[int64], members []*columnReader, b *budget) valueReader {
	offsets := offsetReader{lengths: lengths, budget: b}
	return func(v *column.Vector, s slots) error {
		items, err := offsets.read(v, s)
		if !b.allows(int64(items) * int64(len(members)) * slotBytes) {
			return b.exceeded()
		}
		// A piece at a time, so that a false length fails before it is allocated.
		for ; items > 0 && err == nil; items -= column.BatchRows {
			for i := 0; i < len(members) && err == nil; i++ {
				err = members[i].read(v.Children[i], min(items, column.BatchRows), nil)
			}
		}
		return err
	}
}

type offsetReader struct {
	lengths *runs[int64]
	budget  *budget
	buffer  []int64
}

// read appends the slots' offsets, and returns the sum of their lengths.
func (o *offsetReader) read(v *column.Vector, s slots) (total int, err error) {
	o.buffer, err = appendSlots(o.buffer[:0], s, o.lengths.read)
	if err != nil {
		return 0, err
	}
	start := v.Offsets[len(v.Offsets)-1]
	for _, length := range o.buffer {
		if length < 0 {
			return 0, fmt.Errorf("a value claims the length %d", length)
		}
		if length > int64(math.MaxInt32-start-total) {
			return 0, o.budget.exceeded()
		}
		total += int(length)
		v.Offsets = append(v.Offsets, start+total)
	}
	return total, nil
}
