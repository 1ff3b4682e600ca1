// Package keyed reads rows and changes as bytes that can be sorted by a key. Blame and undo
// are built on it: both join the rows of a version to what transactions did to them.
package keyed

import (
	"bytes"
	"context"
	"encoding/binary"
	"strconv"
	"strings"

	"bergfs/iceberg"
	"bergfs/internal/fault"
	"bergfs/internal/format/column"
	"bergfs/internal/rows"
	"bergfs/internal/rows/rowkey"
)

// Shape is a table's columns, and those of them that tell its rows apart.
type Shape struct {
	Fields []iceberg.Field
	By     []iceberg.Column
}

// Row is cells as rowkey spells them, each after its length. An empty Row stands for none.
type Row []byte

// AppendCell adds a cell.
func (r Row) AppendCell(cell []byte) Row {
	return append(binary.AppendUvarint(r, uint64(len(cell))), cell...)
}

// Cut returns the first cell, and the others.
func (r Row) Cut() (cell []byte, rest Row) {
	length, size := binary.Uvarint(r)
	end := size + int(length)
	return r[size:end], r[end:]
}

// Cells appends the cells to a slice. They share the row's memory.
func (r Row) Cells(cells [][]byte) [][]byte {
	for len(r) > 0 {
		cell, rest := r.Cut()
		cells = append(cells, cell)
		r = rest
	}
	return cells
}

// Differing returns the columns in which two rows differ.
func Differing(a, b Row) (columns Columns) {
	for i := 0; len(a) > 0; i++ {
		cellOfA, restOfA := a.Cut()
		cellOfB, restOfB := b.Cut()
		if !bytes.Equal(cellOfA, cellOfB) {
			columns = columns.With(i)
		}
		a = restOfA
		b = restOfB
	}
	return columns
}

// speller spells the keys and the rows of batches.
type speller struct {
	shape   Shape
	encoder rowkey.Encoder
	cell    []byte
}

func (s *speller) appendKey(key []byte, vectors []*column.Vector, row int) []byte {
	for _, by := range s.shape.By {
		key = s.encoder.Append(key, vectors[by.Indexes[0]].Descend(by.Indexes[1:]), row)
	}
	return key
}

func (s *speller) appendRow(spelled Row, vectors []*column.Vector, row int) Row {
	for _, vector := range vectors[:len(s.shape.Fields)] {
		s.cell = s.encoder.Append(s.cell[:0], vector, row)
		spelled = spelled.AppendCell(s.cell)
	}
	return spelled
}

// Stored is a row of a scan. It is valid during one visit.
type Stored struct {
	Key []byte
	Row Row
	// Position is the row's in its data file.
	Position int64
}

// EachRow visits the rows of a part whose first columns are the shape's. It passes over
// those whose keys are not wanted. A nil set wants all.
func (s Shape) EachRow(ctx context.Context, part rows.Part, wanted *Sieve, visit func(*Stored)) error {
	speller := speller{shape: s}
	var stored Stored
	return part.Read(ctx, rows.InOrder(func(_ context.Context, batch *rows.Batch) error {
		for _, row := range batch.Selected {
			stored.Key = speller.appendKey(stored.Key[:0], batch.Rows.Children, int(row))
			if !wanted.MayHave(stored.Key) {
				continue
			}
			stored.Row = speller.appendRow(stored.Row[:0], batch.Rows.Children, int(row))
			stored.Position = batch.Position + int64(row)
			visit(&stored)
		}
		if speller.encoder.Err != nil {
			return batch.Blame(speller.encoder.Err)
		}
		return nil
	}))
}

// KeyVectors returns an empty vector for each of the key's columns.
func (s Shape) KeyVectors() []*column.Vector {
	vectors := make([]*column.Vector, len(s.By))
	for i, by := range s.By {
		decoded := rowkey.Decoded(by.Type)
		vectors[i] = column.New(&decoded)
	}
	return vectors
}

// Describe spells a key for a message, as in order_id=7.
func (s Shape) Describe(key []byte) string {
	terms := make([]string, len(s.By))
	for i, vector := range s.KeyVectors() {
		key = rowkey.Decode(vector, key)
		terms[i] = s.By[i].Path + "=" + describeValue(vector, 0)
	}
	return strings.Join(terms, ", ")
}

func describeValue(vector *column.Vector, row int) string {
	const maxBytes = 200
	if vector.IsNull(row) {
		return "null"
	}
	var text string
	if vector.Type.Kind.IsNested() {
		text = describeNested(vector, row)
	} else {
		text = string(vector.Value(row).AppendText(nil, *vector.Type))
	}
	if len(text) > maxBytes {
		text = strings.ToValidUTF8(text[:maxBytes], "") + "…"
	}
	if vector.Type.Kind == iceberg.String {
		return strconv.Quote(text)
	}
	return text
}

// describeNested spells a struct's fields, a list's elements, or a map's keys and values.
func describeNested(vector *column.Vector, row int) string {
	first := row
	end := row + 1
	if vector.Type.Kind != iceberg.Struct {
		first = vector.Offsets[row]
		end = vector.Offsets[row+1]
	}
	var terms []string
	for item := first; item < end; item++ {
		for _, child := range vector.Children {
			terms = append(terms, describeValue(child, item))
		}
	}
	return "(" + strings.Join(terms, ", ") + ")"
}

// NotUnique is the error for a key that several rows have. Where says which rows.
func (s Shape) NotUnique(key []byte, where string) error {
	return fault.Invalid.Errorf("the key is not unique: more than one row %s has %s", where, s.Describe(key)).
		WithRemedy("name more columns in the key, separated by commas")
}
