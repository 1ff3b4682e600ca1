package keyed

import (
	"bergfs/iceberg"
	"bergfs/internal/format/column"
)

// Columns is a set of a shape's columns, with a bit for each. It has no bytes if it is empty.
type Columns []byte

// With adds a column.
func (c Columns) With(index int) Columns {
	for len(c) <= index/8 {
		c = append(c, 0)
	}
	c[index/8] |= 1 << (index % 8)
	return c
}

// Union adds the columns of another set.
func (c Columns) Union(other Columns) Columns {
	for i, bits := range other {
		if i == len(c) {
			c = append(c, 0)
		}
		c[i] |= bits
	}
	return c
}

// Has reports whether a column is in the set.
func (c Columns) Has(index int) bool {
	return index/8 < len(c) && c[index/8]&(1<<(index%8)) != 0
}

// AppendNames adds a row to a list of text: the names of some columns, or null for none.
func (s Shape) AppendNames(list *column.Vector, columns Columns) {
	if len(columns) == 0 {
		list.Append(iceberg.Value{})
		return
	}
	for i, field := range s.Fields {
		if columns.Has(i) {
			list.Children[0].Append(iceberg.BytesValue(field.Name))
		}
	}
	list.EndRow(false)
}
