package project

import (
	"bytes"
	"slices"

	"bergfs/iceberg"
	"bergfs/internal/format/column"
)

// planComparison arranges for a stored column to be compared with the partition value
// that replaces it. It reports false if the column need not be read: when statistics
// show that the two agree, as they do in most files, or when the types do not compare.
func (p *Projection) planComparison(n *node, stored *iceberg.Type, at place) (column.Pick, bool) {
	convert, err := planConversion(stored, n.want, at.path)
	if err != nil || convert.variant {
		return column.Pick{}, false
	}
	n.convert = convert
	if p.statistics != nil && holdsOnly(p.statistics, storedRange(stored, n, at.indexes), n.filler.Value(0)) {
		return column.Pick{}, false
	}
	n.compared = true
	p.compared = append(p.compared, at.path)
	return pickOf(n, stored, at), true
}

// holdsOnly reports whether statistics prove that every row has one value.
func holdsOnly(file column.File, rangeOf rangeFunc, value iceberg.Value) bool {
	for group, rows := range file.Groups() {
		r := rangeOf(file, group)
		proven := r.OnlyNulls
		if value.Valid {
			proven = r.NoNulls && r.NoNaNs && r.Lower == value && r.Upper == value
		}
		if rows > 0 && !proven {
			return false
		}
	}
	return true
}

// agrees reports whether a stored column holds the node's partition value wherever
// its parent is not null.
func (n *node) agrees(stored, parent *column.Vector) bool {
	values := column.New(n.want)
	if err := n.convert.apply(values, stored); err != nil {
		return false
	}
	for row := range values.Len {
		if !parent.IsNull(row) && !equalsFirst(values, row, n.filler) {
			return false
		}
	}
	return true
}

// equalsFirst compares a row with the first row of another vector of its type.
func equalsFirst(v *column.Vector, row int, other *column.Vector) bool {
	if v.IsNull(row) || other.IsNull(0) {
		return v.IsNull(row) == other.IsNull(0)
	}
	switch v.Type.Kind.Layout() {
	case iceberg.IntLayout:
		return v.Ints[row] == other.Ints[0]
	case iceberg.FloatLayout:
		return iceberg.FloatBits(v.Floats[row]) == iceberg.FloatBits(other.Floats[0])
	case iceberg.DecimalLayout:
		return v.Decimals[row] == other.Decimals[0]
	}
	return bytes.Equal(v.Bytes(row), other.Bytes(0))
}

// Compares reports whether a column is read only to compare it with its partition
// value. The path is dotted, in the wanted names.
func (p *Projection) Compares(path string) bool { return slices.Contains(p.compared, path) }
