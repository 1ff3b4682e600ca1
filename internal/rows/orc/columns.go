package orc

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"bergfs/iceberg"
	"bergfs/internal/fault"
	"bergfs/internal/rows/column"
)

// The bits of a column's encoding.
const dictionaryEncoded, version2Encoded = 1, 2

// slots are the rows of one read. Streams hold values only for those present.
type slots struct {
	rows, present int
	// nulls has a flag for each row, or none when all are present.
	nulls []bool
}

// valueReader appends the slots' values to a vector's slices and children.
type valueReader func(v *column.Vector, s slots) error

type columnReader struct {
	path   string
	nulls  *runs[bool]
	values valueReader
	budget *budget
	flags  []bool
}

// columnError names the innermost column that failed.
type columnError struct {
	path  string
	cause error
}

func (e *columnError) Error() string { return fmt.Sprintf("column %q: %v", e.path, e.cause) }
func (e *columnError) Unwrap() error { return e.cause }

func inColumn(path string, err error) error {
	if _, named := errors.AsType[*columnError](err); err == nil || named || path == "" {
		return err
	}
	return &columnError{path, err}
}

func (r *reader) newColumn(n *node, pick column.Pick, parent string) (c *columnReader, err error) {
	c = &columnReader{path: strings.TrimPrefix(parent+"."+n.field.Name, "."), budget: &r.batch}
	if n.index >= len(r.encodings) || r.encodings[n.index].number(encodingKind) > dictionaryEncoded|version2Encoded {
		return nil, inColumn(c.path, errors.New("its encoding is missing or unknown"))
	}
	if present := r.open(n, presentStream); present.unread.length > 0 {
		c.nulls = newBits(present, true, false)
	}
	children := make([]*columnReader, len(pick.Children))
	for i, child := range pick.Children {
		if children[i], err = r.newColumn(n.children[child.Index], child, c.path); err != nil {
			return nil, err
		}
	}
	c.values, err = r.newValues(n, pick.Nanos, children)
	return c, inColumn(c.path, err)
}

func (r *reader) integers(n *node, kind streamKind, signed bool) *runs[int64] {
	return newIntegers(r.open(n, kind), signed, r.encodings[n.index].number(encodingKind)&version2Encoded != 0)
}

func (r *reader) newValues(n *node, nanos bool, children []*columnReader) (valueReader, error) {
	switch t := n.field.Type; {
	case t.Kind == iceberg.Unrecognized:
		return nil, fault.Unsupported.Errorf("%s has no Iceberg type", t).WithRemedy(rewriteRemedy)
	case t.Kind.Layout() == iceberg.BytesLayout:
		return r.newText(n), nil
	case r.encodings[n.index].number(encodingKind)&dictionaryEncoded != 0:
		return nil, fmt.Errorf("it has a dictionary, which %s cannot", t.Kind)
	}
	switch n.kind {
	case kindStruct:
		return structValues(children), nil
	case kindList, kindMap:
		return listValues(r.integers(n, lengthStream, false), children), nil
	case kindBoolean:
		return intValues(newBits[int64](r.open(n, dataStream), 0, 1).read), nil
	case kindByte:
		return intValues(newTinyInts(r.open(n, dataStream)).read), nil
	case kindFloat, kindDouble:
		return floatValues(r.open(n, dataStream), n.kind), nil
	case kindDecimal:
		d := &decimals{data: r.open(n, dataStream), scales: r.integers(n, secondaryStream, true), scale: int64(n.field.Type.Scale)}
		return d.values, nil
	case kindTimestamp, kindInstant:
		t, err := r.newTimestamps(n, nanos)
		return intValues(t.read), err
	}
	data := r.integers(n, dataStream, true)
	if n.kind == kindDate && r.file.julian {
		return intValues(julianDates(data)), nil
	}
	return intValues(data.read), nil
}

// read appends rows to v. A column stores nothing for the rows where its parent
// is null, not even a null.
func (c *columnReader) read(v *column.Vector, rows int, parentNulls []bool) error {
	s, err := c.readNulls(rows, parentNulls)
	if err == nil {
		err = c.budget.spend(int64(rows) * slotBytes)
	}
	if err == nil {
		err = c.values(v, s)
	}
	if s.nulls != nil || len(v.Nulls) > 0 {
		v.Nulls = append(v.Nulls, make([]bool, v.Len+rows-len(v.Nulls))...)
		copy(v.Nulls[v.Len:], s.nulls)
	}
	v.Len += rows
	return inColumn(c.path, err)
}

func (c *columnReader) readNulls(rows int, parentNulls []bool) (slots, error) {
	s := slots{rows: rows, present: rows - count(parentNulls), nulls: parentNulls}
	if c.nulls != nil {
		c.flags = resize(c.flags, rows)
		if err := c.nulls.read(c.flags[:s.present]); err != nil {
			return s, err
		}
		spread(c.flags, s, true)
		s.present, s.nulls = rows-count(c.flags), c.flags
	}
	if s.present == rows {
		s.nulls = nil
	}
	return s, nil
}

func count(flags []bool) (n int) {
	for _, flag := range flags {
		if flag {
			n++
		}
	}
	return n
}

// spread moves the present values from the front of a slice out to their rows.
func spread[T any](values []T, s slots, null T) {
	for row, from := s.rows-1, s.present-1; row > from; row-- {
		if s.nulls[row] {
			values[row] = null
		} else {
			values[row] = values[from]
			from--
		}
	}
}

// appendSlots appends a value for each slot, with zero for a null.
func appendSlots[T any](dst []T, s slots, read func([]T) error) ([]T, error) {
	start := len(dst)
	dst = slices.Grow(dst, s.rows)[:start+s.rows]
	err := read(dst[start : start+s.present])
	var zero T
	spread(dst[start:], s, zero)
	return dst, err
}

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

func listValues(lengths *runs[int64], members []*columnReader) valueReader {
	offsets := offsetReader{lengths: lengths}
	return func(v *column.Vector, s slots) error {
		items, err := offsets.read(v, s)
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
	buffer  []int64
}

// read appends the slots' offsets, and returns the sum of their lengths.
func (o *offsetReader) read(v *column.Vector, s slots) (total int, err error) {
	if o.buffer, err = appendSlots(o.buffer[:0], s, o.lengths.read); err != nil {
		return 0, err
	}
	start := v.Offsets[len(v.Offsets)-1]
	for _, length := range o.buffer {
		if length < 0 || length > int64(math.MaxInt32-start-total) {
			return 0, fmt.Errorf("a value claims the length %d", length)
		}
		total += int(length)
		v.Offsets = append(v.Offsets, start+total)
	}
	return total, nil
}
