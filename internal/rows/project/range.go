package project

import (
	"math"

	"bergfs/iceberg"
	"bergfs/internal/format/column"
)

type rangeFunc func(file column.File, group int) iceberg.Range

// Range returns what is known about a wanted primitive in one group of the file,
// in the wanted type. It knows nothing about fields inside lists and maps.
func (p *Projection) Range(file column.File, group int, fieldID int) iceberg.Range {
	if find, ok := p.ranges[fieldID]; ok {
		return find(file, group)
	}
	return iceberg.Range{}
}

// noteFilled records the ranges of a filled field, and of its struct's fields.
// A field under a stored struct is also null wherever that struct is.
func (p *Projection) noteFilled(field *iceberg.Field, filler *column.Vector, everyRow bool) {
	if field.Type.Kind == iceberg.Struct {
		for i, child := range filler.Children {
			p.noteFilled(&field.Type.Fields[i], child, everyRow)
		}
	}
	value, isNull := filler.Value(0), filler.IsNull(0)
	exact := iceberg.Range{NoNulls: everyRow && !isNull, OnlyNulls: isNull, NoNaNs: !math.IsNaN(value.Float)}
	if exact.NoNaNs {
		exact.Lower, exact.Upper = value, value
	}
	p.ranges[field.ID] = func(column.File, int) iceberg.Range { return exact }
}

func storedRange(stored *iceberg.Type, n *node, indexes []int) rangeFunc {
	return func(file column.File, group int) iceberg.Range {
		r := file.Range(group, indexes)
		r.Lower, r.Upper = n.convertBound(stored.Kind, r.Lower, 0), n.convertBound(stored.Kind, r.Upper, column.NanosPerMicro-1)
		return r
	}
}

// convertBound returns null for a bound with no counterpart. A column reported
// in microseconds may hold finer values, so its bound gains extraNanos.
func (n *node) convertBound(from iceberg.Kind, bound iceberg.Value, extraNanos int64) iceberg.Value {
	ok := bound.Valid
	switch to := n.want.Kind; {
	case !ok || to == iceberg.Geometry || to == iceberg.Geography:
		ok = false
	case n.convert.integer != nil:
		bound.Int, ok = n.convert.integer(bound.Int)
	case n.convert.decimal != nil:
		bound.Decimal, ok = n.convert.decimal(bound.Decimal)
	case to.HasNanos() && !from.HasNanos():
		ok = bound.Int > math.MinInt64/column.NanosPerMicro && bound.Int < math.MaxInt64/column.NanosPerMicro
		bound.Int = bound.Int*column.NanosPerMicro + extraNanos
	case from.HasNanos() && !to.HasNanos():
		bound.Int = column.FloorMicros(bound.Int)
	}
	if !ok {
		return iceberg.Value{}
	}
	return bound
}
