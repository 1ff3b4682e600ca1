package iceberg

import (
	"math"
	"slices"
	"strings"
)

// This file knows where Java's transforms put a row in another partition than exact
// arithmetic would. Pruning must look there too.

// overflow is a run of values whose partition values do not fit their type, and wrap
// round to its other end.
type overflow struct {
	values, partitions Range
}

func intRange(lower, upper int64) Range {
	return Range{Lower: IntValue(lower), Upper: IntValue(upper), NoNulls: true, NoNaNs: true}
}

// overflows returns the runs in which a transform wraps for a column of some kind.
func (t Transform) overflows(source Kind) []overflow {
	switch {
	case t.kind == truncate && (source == Int || source == Long):
		return truncateOverflows(t.parameter)
	case t.kind == hour && source.IsTimestamp() && !source.HasNanos():
		return hourOverflows
	}
	return nil
}

// truncateOverflows covers both widths, as a long column may have been an int.
func truncateOverflows(width int64) []overflow {
	var runs []overflow
	if _, rest := floorDiv(math.MinInt32, width); rest > 0 {
		wrapped := int64(int32(math.MinInt32 - rest))
		runs = append(runs, overflow{values: intRange(math.MinInt32, math.MinInt32-rest+width-1), partitions: intRange(wrapped, wrapped)})
	}
	if _, rest := floorDiv(math.MinInt64, width); rest > 0 {
		wrapped := math.MinInt64 - rest
		runs = append(runs, overflow{values: intRange(math.MinInt64, wrapped+width-1), partitions: intRange(wrapped, wrapped)})
	}
	// Java adds the width to the remainder, and with so great a width that overflows too.
	if width > 1<<30 {
		runs = append(runs, overflow{values: intRange(1<<31-width, math.MaxInt32), partitions: intRange(math.MinInt32, math.MaxInt32)})
	}
	return runs
}

// hourOverflows begin 245,000 years from 1970. Some systems store infinity out there.
var hourOverflows = []overflow{
	{
		values:     intRange((math.MaxInt32+1)*microsPerHour, math.MaxInt64),
		partitions: intRange(math.MinInt32, math.MaxInt64/microsPerHour-1<<32),
	},
	{
		values:     intRange(math.MinInt64, math.MinInt32*microsPerHour-1),
		partitions: intRange(math.MinInt64/microsPerHour-1+1<<32, math.MaxInt32),
	},
}

// mayMatchOverflow reports whether a matching row can have wrapped into a range of
// partition values.
func (f *Filter) mayMatchOverflow(t Transform, r Range) bool {
	return !r.OnlyNulls && slices.ContainsFunc(t.overflows(f.Column.Type.Kind), func(run overflow) bool {
		isBelow := r.Upper.Valid && r.Upper.Int < run.partitions.Lower.Int
		isAbove := r.Lower.Valid && r.Lower.Int > run.partitions.Upper.Int
		return !isBelow && !isAbove && f.mayMatchRange(run.values)
	})
}

// placements returns the partition values that writers give to a value, in order. It
// returns none if they cannot be known.
func (t Transform) placements(source Type, v Value) []Value {
	exact, ok := t.apply(source, v)
	switch {
	case !ok:
		return nil
	case t.kind == bucket && source.Kind == String && strings.ContainsFunc(v.Bytes, needsSurrogates):
		// Before version 0.12, Java hashed some such strings wrongly.
		return nil
	case mayBeJulian(source.Kind, v):
		// An ORC file's partition may go by the stored day, which reading moves.
		return nil
	case !t.isTemporal() || exact.Int >= 0:
		return []Value{exact}
	}
	// Before version 0.11, Java put times before 1970 one partition too high.
	values := []Value{exact, IntValue(exact.Int + 1)}
	// Since then, it puts the end of a partition's first second one too low.
	second := int64(microsPerSecond)
	if source.Kind.HasNanos() {
		second *= nanosPerMicro
	}
	if source.Kind.IsTimestamp() && v.Int >= math.MinInt64+second {
		if earlier, _ := t.apply(source, IntValue(v.Int-second)); earlier != exact {
			values = slices.Insert(values, 0, earlier)
		}
	}
	return values
}

func mayBeJulian(kind Kind, v Value) bool {
	return kind == Date && v.Int < julianEndDay || kind.IsTimestamp() && !kind.HasNanos() && v.Int < julianEndDay*microsPerDay
}

func needsSurrogates(r rune) bool { return r > math.MaxUint16 }

// Admits reports whether a row can be in the partition, given its value in the
// column that one of the partition's fields is made from. It is false only if a filter
// would miss the row, or a reader would replace the value.
func (p *Partition) Admits(field int, column Column, value Value) bool {
	transform := p.Spec.Fields[field].Transform
	recorded, ok := p.valueAs(field, transform.resultType(column.Type))
	if !ok {
		return true
	}
	filter := Filter{Op: IsNull, Column: column}
	if value.Valid {
		if exact, ok := transform.apply(column.Type, value); ok && exact == recorded {
			return true
		}
		filter = Filter{Op: In, Column: column, Values: []Value{value}}
	}
	return filter.mayMatchField(transform, exactRange(recorded))
}
