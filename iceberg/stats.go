package iceberg

import (
	"bytes"
	"maps"
	"math"
	"slices"
)

// Details are the parts of an entry that are only decoded on request. They die
// with the call that receives them.
type Details struct {
	Columns      []ColumnStats
	SplitOffsets []int64
	// SortOrderID and FirstRowID may be Absent. FirstRowID is as stored; the entry has
	// the one that is inherited.
	SortOrderID, FirstRowID int64

	// places maps a column id to its index in Columns.
	places map[int]int
}

// ColumnStats are a file's statistics for one column. A count may be Absent, and
// a bound nil.
type ColumnStats struct {
	ID                        int
	Size, Values, Nulls, NaNs int64
	Lower, Upper              []byte
}

func (d *Details) reset() {
	if len(d.places) > 0 {
		clear(d.places)
	}
	d.Columns = d.Columns[:0]
	d.SplitOffsets = d.SplitOffsets[:0]
	d.SortOrderID = Absent
	d.FirstRowID = Absent
}

// column returns a column's statistics, which it adds if they are new.
func (d *Details) column(id int) *ColumnStats {
	place, ok := d.places[id]
	if !ok {
		if d.places == nil {
			d.places = map[int]int{}
		}
		place, d.places[id] = len(d.Columns), len(d.Columns)
		d.Columns = append(d.Columns, ColumnStats{ID: id, Size: Absent, Values: Absent, Nulls: Absent, NaNs: Absent})
	}
	return &d.Columns[place]
}

// Range returns what the statistics tell about a column.
func (d *Details) Range(column Column) Range {
	place, ok := d.places[column.ID]
	if !ok {
		return Range{}
	}
	stats := d.Columns[place]
	r := boundedRange(column.Type, stats.Lower, stats.Upper)
	r.NoNaNs = stats.NaNs == 0
	// Writers disagree on whether a null struct counts as a null in its fields.
	if len(column.Indexes) == 1 && !column.Type.Kind.IsNested() {
		r.NoNulls = stats.Nulls == 0
		r.OnlyNulls = stats.Nulls > 0 && stats.Nulls == stats.Values && stats.Lower == nil
	}
	return r
}

// boundedRange decodes the bounds that can be trusted.
func boundedRange(t Type, lower, upper []byte) Range {
	// Java orders UUIDs as signed numbers, and everyone else as bytes.
	if t.Kind == UUID && !bytes.Equal(lower, upper) {
		return Range{}
	}
	decode := func(bound []byte) Value {
		if value, ok := DecodeBound(t, bound); ok && bound != nil && !math.IsNaN(value.Float) {
			return value
		}
		return Value{}
	}
	r := Range{Lower: decode(lower), Upper: decode(upper)}
	if r.Lower.Valid && r.Upper.Valid && r.Lower.Compare(r.Upper) > 0 {
		return Range{}
	}
	return r
}

// exactRange describes a column that holds one value.
func exactRange(v Value) Range {
	switch {
	case !v.Valid:
		return Range{OnlyNulls: true, NoNaNs: true}
	case math.IsNaN(v.Float):
		return Range{NoNulls: true}
	}
	return Range{Lower: v, Upper: v, NoNulls: true, NoNaNs: true}
}

func (r Range) mayHold(v Value) bool {
	if math.IsNaN(v.Float) {
		return !r.OnlyNulls && !r.NoNaNs
	}
	return !r.OnlyNulls && (!r.Lower.Valid || r.Lower.Compare(v) <= 0) && (!r.Upper.Valid || r.Upper.Compare(v) >= 0)
}

// Clone returns the column statistics in a form that outlives the call.
func (d *Details) Clone() *Details {
	clone := &Details{Columns: slices.Clone(d.Columns), SortOrderID: d.SortOrderID, FirstRowID: d.FirstRowID, places: maps.Clone(d.places)}
	for i, stats := range clone.Columns {
		clone.Columns[i].Lower = bytes.Clone(stats.Lower)
		clone.Columns[i].Upper = bytes.Clone(stats.Upper)
	}
	return clone
}
