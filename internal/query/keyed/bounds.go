package keyed

import (
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"bergfs/iceberg"
	"bergfs/internal/format/column"
	"bergfs/internal/rows/rowkey"
)

// maxListedValues is the most values of a column that a filter lists. Each is tried against
// the bounds of every file. Beyond that, the filter has only the least and the greatest.
const maxListedValues = 512

// Bounds makes a filter that accepts some keys, and as few others as it cheaply can.
type Bounds struct{ columns []*columnBounds }

// NewBounds returns the bounds of no keys.
func (s Shape) NewBounds() *Bounds {
	bounds := &Bounds{}
	for i, vector := range s.KeyVectors() {
		bounds.columns = append(bounds.columns, &columnBounds{
			column:      s.By[i],
			vector:      vector,
			values:      map[iceberg.Value]struct{}{},
			isUnbounded: !isOrdered(vector.Type.Kind),
		})
	}
	return bounds
}

// isOrdered reports whether filters compare a kind's values just as keys do.
func isOrdered(kind iceberg.Kind) bool {
	switch kind {
	case iceberg.String, iceberg.UUID, iceberg.Binary, iceberg.Fixed, iceberg.Decimal:
		return true
	case iceberg.Unknown:
		return false
	}
	return kind.Layout() == iceberg.IntLayout
}

// Add widens the bounds to a key.
func (b *Bounds) Add(key []byte) {
	for _, bounds := range b.columns {
		key = bounds.add(key)
	}
}

// HasNull reports whether any of the keys has a null.
func (b *Bounds) HasNull() bool {
	return slices.ContainsFunc(b.columns, func(bounds *columnBounds) bool { return bounds.hasNull })
}

// Filter also requires what another filter does. Either may be nil, for all rows.
func (b *Bounds) Filter(other *iceberg.Filter) *iceberg.Filter {
	all := &iceberg.Filter{Op: iceberg.And}
	for _, bounds := range b.columns {
		if !bounds.isUnbounded {
			all.Children = append(all.Children, bounds.filter())
		}
	}
	if len(all.Children) == 0 {
		return other
	}
	if other != nil {
		all.Children = append(all.Children, other)
	}
	return all
}

type columnBounds struct {
	column      iceberg.Column
	vector      *column.Vector
	isUnbounded bool
	hasNull     bool
	// values is nil once there have been too many.
	values          map[iceberg.Value]struct{}
	least, greatest iceberg.Value
}

// add takes the value at the start of a key, and returns the rest of the key.
func (c *columnBounds) add(key []byte) []byte {
	c.vector.Reset()
	rest := rowkey.Decode(c.vector, key)
	switch {
	case c.vector.IsNull(0):
		c.hasNull = true
	case !c.isUnbounded:
		c.addValue(c.vector.Value(0))
	}
	return rest
}

func (c *columnBounds) addValue(value iceberg.Value) {
	// Text that is not UTF-8 is shown mended, and a file's bounds are of the stored bytes.
	if c.column.Type.Kind == iceberg.String && strings.Contains(value.Bytes, string(utf8.RuneError)) {
		c.isUnbounded = true
	}
	if !c.least.Valid || value.Compare(c.least) < 0 {
		c.least = value
	}
	if !c.greatest.Valid || value.Compare(c.greatest) > 0 {
		c.greatest = value
	}
	if c.values != nil {
		c.values[value] = struct{}{}
	}
	if len(c.values) > maxListedValues {
		c.values = nil
	}
}

func (c *columnBounds) filter() *iceberg.Filter {
	either := &iceberg.Filter{Op: iceberg.Or}
	if c.hasNull {
		either.Children = append(either.Children, c.predicate(iceberg.IsNull))
	}
	switch {
	case c.values == nil:
		ends := []*iceberg.Filter{c.predicate(iceberg.GreaterOrEqual, c.least), c.predicate(iceberg.LessOrEqual, c.greatest)}
		either.Children = append(either.Children, &iceberg.Filter{Op: iceberg.And, Children: ends})
	case len(c.values) > 0:
		values := slices.SortedFunc(maps.Keys(c.values), iceberg.Value.Compare)
		either.Children = append(either.Children, c.predicate(iceberg.In, values...))
	}
	if len(either.Children) == 1 {
		return either.Children[0]
	}
	return either
}

func (c *columnBounds) predicate(op iceberg.Op, values ...iceberg.Value) *iceberg.Filter {
	return &iceberg.Filter{Op: op, Column: c.column, Values: values}
}
