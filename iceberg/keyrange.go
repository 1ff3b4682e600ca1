package iceberg

import (
	"math"
	"strings"
	"unicode/utf8"
)

const (
	// cutBoundBytes is the length from which a string's bound may have been cut short.
	cutBoundBytes = 16
	nanosPerMilli = 1_000_000
)

// KeyRange returns what is known about the values by which an equality delete compares a
// column of a data file or a delete file. Where writers' statistics are doubtful it
// knows less than a filter would, since an error here brings back a deleted row.
func (d *Details) KeyRange(entry *Entry, column Column) Range {
	if value, isConstant := entry.constant(column); isConstant {
		r := exactRange(value)
		// The field of a struct is also null wherever the struct is.
		r.NoNulls = r.NoNulls && len(column.Indexes) == 1
		return r
	}
	r := d.Range(column)
	kind := column.Type.Kind
	switch {
	case r.OnlyNulls && column.InitialDefault != nil:
		// The writer may have counted a column that the file lacks, which has its default.
		return Range{}
	case kind.Layout() == FloatLayout && !r.NoNaNs:
		// NaN equals NaN, and spoils the bounds of some writers.
		return Range{NoNulls: r.NoNulls, OnlyNulls: r.OnlyNulls}
	case kind == String:
		return withLooseText(r)
	case entry.Format == ORC:
		return inWholeMillis(inEitherCalendar(r, kind), kind)
	}
	return r
}

// constant returns the partition value that a data file's rows show for a column. A
// delete file is read as it is stored.
func (e *Entry) constant(column Column) (Value, bool) {
	if e.Content != Data {
		return Value{}, false
	}
	alone := Type{Kind: Struct, Fields: []Field{*column.Field}}
	value, isConstant := e.Partition.Constants(&alone)[column.ID]
	return value, isConstant
}

// withLooseText allows for bounds in which invalid bytes were replaced, and for an upper
// bound that was cut short without being rounded up.
func withLooseText(r Range) Range {
	if strings.ContainsRune(r.Lower.Bytes, utf8.RuneError) {
		r.Lower = Value{}
	}
	if strings.ContainsRune(r.Upper.Bytes, utf8.RuneError) {
		r.Upper = Value{}
	}
	if len(r.Upper.Bytes) >= cutBoundBytes {
		r.Upper.Bytes += "\xff"
	}
	return r
}

// inWholeMillis widens the bounds of timestamps, which older ORC files keep in milliseconds.
func inWholeMillis(r Range, kind Kind) Range {
	if !kind.IsTimestamp() {
		return r
	}
	milli := int64(nanosPerMilli)
	if !kind.HasNanos() {
		milli /= nanosPerMicro
	}
	if r.Lower.Valid {
		r.Lower.Int = max(r.Lower.Int, math.MinInt64+milli) - milli
	}
	if r.Upper.Valid {
		r.Upper.Int = min(r.Upper.Int, math.MaxInt64-milli) + milli
	}
	return r
}
