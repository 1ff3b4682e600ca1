package rows

import (
	"bytes"
	"cmp"
	"slices"

	"bergfs/iceberg"
	"bergfs/internal/format/column"
)

// match narrows rows, which are in order, to those that a filter accepts. It
// reuses their memory.
func match(filter *iceberg.Filter, batch *column.Vector, rows []int32) []int32 {
	switch filter.Op {
	case iceberg.And:
		for _, child := range filter.Children {
			rows = match(child, batch, rows)
		}
		return rows
	case iceberg.Or:
		accepted := make([]bool, batch.Len)
		for _, child := range filter.Children {
			for _, row := range match(child, batch, slices.Clone(rows)) {
				accepted[row] = true
			}
		}
		return slices.DeleteFunc(rows, func(row int32) bool { return !accepted[row] })
	}
	v := batch.Descend(filter.Column.Indexes)
	if filter.Field != nil {
		return slices.DeleteFunc(rows, func(row int32) bool { return !filter.Accepts(filter.Field.Of(v.Value(int(row)))) })
	}
	accepts := predicate(filter, v)
	return slices.DeleteFunc(rows, func(row int32) bool {
		if v.IsNull(int(row)) {
			return filter.Op != iceberg.IsNull
		}
		return !accepts(int(row))
	})
}

// predicate returns the test for values that are not null.
func predicate(filter *iceberg.Filter, v *column.Vector) func(row int) bool {
	op := filter.Op
	order := comparer(v)
	switch op {
	case iceberg.IsNull, iceberg.NotNull:
		return func(int) bool { return op == iceberg.NotNull }
	case iceberg.In, iceberg.NotIn:
		return func(row int) bool {
			_, found := slices.BinarySearchFunc(filter.Values, row, func(value iceberg.Value, row int) int { return -order(row, &value) })
			return found == (op == iceberg.In)
		}
	case iceberg.Like, iceberg.NotLike:
		prefix := []byte(filter.Values[0].Bytes)
		return func(row int) bool {
			text := v.Bytes(row)
			return (bytes.HasPrefix(text, prefix) && (filter.Pattern == nil || filter.Pattern.Match(text))) == (op == iceberg.Like)
		}
	}
	return func(row int) bool { return op.Holds(order(row, &filter.Values[0])) }
}

// comparer orders a row against a value, as Value.Compare would.
func comparer(v *column.Vector) func(row int, value *iceberg.Value) int {
	switch v.Type.Kind.Layout() {
	case iceberg.IntLayout:
		return func(row int, value *iceberg.Value) int { return cmp.Compare(v.Ints[row], value.Int) }
	case iceberg.FloatLayout:
		return func(row int, value *iceberg.Value) int { return iceberg.CompareFloats(v.Floats[row], value.Float) }
	case iceberg.DecimalLayout:
		return func(row int, value *iceberg.Value) int { return v.Decimals[row].Compare(value.Decimal) }
	}
	return func(row int, value *iceberg.Value) int { return bytes.Compare(v.Bytes(row), []byte(value.Bytes)) }
}
