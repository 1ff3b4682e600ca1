// Package column holds the typed column batches that every data format is read
// into, and that every output format is written from.
package column

import (
	"slices"

	"bergfs/iceberg"
)

// Vector is a run of values of one type. Every row has a slot, null or not, in
// the slice that the type's Layout names; a null's slot holds anything.
//
// A struct has one child a field, each as long as the struct, and each null
// wherever the struct is. A list has one child and a map two, and row i owns
// their rows Offsets[i] to Offsets[i+1].
type Vector struct {
	Type *iceberg.Type
	Len  int
	// Nulls has Len flags, or none when no row is null.
	Nulls []bool

	Ints     []int64
	Floats   []float64
	Decimals []iceberg.Int128
	// Offsets has Len+1 entries, from 0, for bytes, lists and maps.
	Offsets  []int
	Data     []byte
	Children []*Vector

	// Room may be set on a batch that a Reader fills.
	Room Room
}

// New returns an empty vector, with empty children.
func New(t *iceberg.Type) *Vector {
	v := &Vector{Type: t}
	for i := range t.Fields {
		v.Children = append(v.Children, New(&t.Fields[i].Type))
	}
	v.Reset()
	return v
}

// Reset empties the vector and its children, and keeps their memory.
func (v *Vector) Reset() {
	v.Len, v.Nulls, v.Data = 0, v.Nulls[:0], v.Data[:0]
	v.Ints, v.Floats, v.Decimals = v.Ints[:0], v.Floats[:0], v.Decimals[:0]
	v.Offsets = append(v.Offsets[:0], 0)
	for _, child := range v.Children {
		child.Reset()
	}
}

// Descend returns the vector that some indexes lead to, through nested structs.
func (v *Vector) Descend(indexes []int) *Vector {
	for _, i := range indexes {
		v = v.Children[i]
	}
	return v
}

// IsNull reports whether a row is null.
func (v *Vector) IsNull(row int) bool { return len(v.Nulls) > 0 && v.Nulls[row] }

// Bytes returns a row of BytesLayout. It is valid until the vector changes.
func (v *Vector) Bytes(row int) []byte { return v.Data[v.Offsets[row]:v.Offsets[row+1]] }

// Value copies one primitive out. Loops over many rows use the slices instead.
func (v *Vector) Value(row int) iceberg.Value {
	if v.IsNull(row) {
		return iceberg.Value{}
	}
	switch v.Type.Kind.Layout() {
	case iceberg.IntLayout:
		return iceberg.IntValue(v.Ints[row])
	case iceberg.FloatLayout:
		return iceberg.FloatValue(v.Floats[row])
	case iceberg.DecimalLayout:
		return iceberg.DecimalValue(v.Decimals[row])
	case iceberg.BytesLayout:
		return iceberg.BytesValue(string(v.Bytes(row)))
	}
	return iceberg.Value{}
}

// Append adds a primitive value, or a null of any type.
func (v *Vector) Append(value iceberg.Value) {
	switch v.Type.Kind.Layout() {
	case iceberg.IntLayout:
		v.Ints = append(v.Ints, value.Int)
	case iceberg.FloatLayout:
		v.Floats = append(v.Floats, value.Float)
	case iceberg.DecimalLayout:
		v.Decimals = append(v.Decimals, value.Decimal)
	case iceberg.BytesLayout:
		v.Data = append(v.Data, value.Bytes...)
	default:
		if v.Type.Kind == iceberg.Struct {
			for _, child := range v.Children {
				child.Append(iceberg.Value{})
			}
		}
	}
	v.EndRow(!value.Valid)
}

// EndRow counts a row whose slot, bytes or children were just appended.
func (v *Vector) EndRow(null bool) {
	switch kind := v.Type.Kind; {
	case kind.Layout() == iceberg.BytesLayout:
		v.Offsets = append(v.Offsets, len(v.Data))
	case kind == iceberg.List || kind == iceberg.Map:
		v.Offsets = append(v.Offsets, v.Children[0].Len)
	}
	if null && len(v.Nulls) == 0 {
		v.Nulls = slices.Grow(v.Nulls, v.Len+1)[:v.Len]
		clear(v.Nulls)
	}
	if null || len(v.Nulls) > 0 {
		v.Nulls = append(v.Nulls, null)
	}
	v.Len++
}

// AppendRow copies a row from a vector of the same type.
func (v *Vector) AppendRow(from *Vector, row int) {
	switch v.Type.Kind.Layout() {
	case iceberg.IntLayout:
		v.Ints = append(v.Ints, from.Ints[row])
	case iceberg.FloatLayout:
		v.Floats = append(v.Floats, from.Floats[row])
	case iceberg.DecimalLayout:
		v.Decimals = append(v.Decimals, from.Decimals[row])
	case iceberg.BytesLayout:
		v.Data = append(v.Data, from.Bytes(row)...)
	default:
		first, end := row, row+1
		if v.Type.Kind == iceberg.List || v.Type.Kind == iceberg.Map {
			first, end = from.Offsets[row], from.Offsets[row+1]
		}
		for i, child := range v.Children {
			for item := first; item < end; item++ {
				child.AppendRow(from.Children[i], item)
			}
		}
	}
	v.EndRow(from.IsNull(row))
}
