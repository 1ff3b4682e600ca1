package iceberg

import (
	"math"
	"slices"
	"strings"
)

// MayMatch reports whether any row can match, given the range of each column.
func (f *Filter) MayMatch(ranges func(Column) Range) bool {
	return f.evaluate(func(p *Filter) bool { return p.mayMatchRange(p.testedRange(ranges(p.Column))) })
}

// MayMatchManifest reports whether any file of a manifest can hold a match.
func (f *Filter) MayMatchManifest(m *ManifestFile, table *Definitions) bool {
	spec := table.Spec(m.SpecID)
	return spec == nil || f.evaluate(func(p *Filter) bool {
		if p.Field != nil {
			return p.fieldMayMatchManifest(m, spec)
		}
		return p.columnMayMatchManifest(m, spec)
	})
}

func (f *Filter) columnMayMatchManifest(m *ManifestFile, spec *Spec) bool {
	return f.mayMatchSpec(spec, func(field int) Range {
		return m.partitionRange(spec, field, spec.Fields[field].Transform.resultType(f.Column.Type))
	})
}

// MayMatchFile reports whether a file can hold a match, by its partition and its
// column statistics.
func (f *Filter) MayMatchFile(entry *Entry, details *Details) bool {
	return f.evaluate(func(p *Filter) bool {
		if p.Field != nil {
			return p.fieldMayMatchFile(entry, details)
		}
		return p.columnMayMatchFile(entry, details)
	})
}

func (f *Filter) columnMayMatchFile(entry *Entry, details *Details) bool {
	partition := entry.Partition
	return f.mayMatchRange(details.shownRange(entry, f.Column)) && f.mayMatchSpec(partition.Spec, func(field int) Range {
		value, ok := partition.valueAs(field, partition.Spec.Fields[field].Transform.resultType(f.Column.Type))
		if !ok {
			return Range{}
		}
		return exactRange(value)
	})
}

// mayMatchSpec tries a predicate on each partition field made from its column.
func (f *Filter) mayMatchSpec(spec *Spec, ranges func(field int) Range) bool {
	for i, field := range spec.Fields {
		if field.SourceID == f.Column.ID && !f.mayMatchField(field.Transform, ranges(i)) {
			return false
		}
	}
	return true
}

// mayMatchField tries a predicate on a range of one partition field's values.
func (f *Filter) mayMatchField(t Transform, r Range) bool {
	projected := f.project(t)
	return projected == nil || projected.mayMatchRange(r) || f.mayMatchOverflow(t, r)
}

func (f *Filter) mayMatchRange(r Range) bool {
	switch {
	case f.Op == IsNull:
		return !r.NoNulls
	case r.OnlyNulls:
		return false
	}
	// Bounds leave NaN out, and it is above every number.
	mayHoldNaN := f.Column.Type.Kind.Layout() == FloatLayout && !r.NoNaNs
	switch f.Op {
	case In:
		return slices.ContainsFunc(f.Values, r.mayHold)
	case NotIn:
		single := r.Lower.Valid && r.Lower == r.Upper && !mayHoldNaN
		return !single || !slices.Contains(f.Values, r.Lower)
	case Less, LessOrEqual:
		return !r.Lower.Valid || f.Op.Holds(r.Lower.Compare(f.Values[0]))
	case Greater, GreaterOrEqual:
		return !r.Upper.Valid || mayHoldNaN || f.Op.Holds(r.Upper.Compare(f.Values[0]))
	case Like:
		prefix := f.Values[0].Bytes
		return (!r.Lower.Valid || r.Lower.Bytes <= prefix || strings.HasPrefix(r.Lower.Bytes, prefix)) &&
			(!r.Upper.Valid || r.Upper.Bytes >= prefix)
	case NotLike:
		prefix := f.Values[0].Bytes
		return f.Pattern != nil || !r.Lower.Valid || !r.Upper.Valid ||
			!strings.HasPrefix(r.Lower.Bytes, prefix) || !strings.HasPrefix(r.Upper.Bytes, prefix)
	}
	return true
}

// project returns a predicate that the partition value of every matching row
// satisfies, or nil if there is none worth trying.
func (f *Filter) project(t Transform) *Filter {
	switch {
	case t.kind == identity:
		return f
	case t.kind == void || t.kind == unknownTransform:
		return nil
	case f.Op == IsNull || f.Op == NotNull:
		return f
	case f.Op == NotIn || f.Op == NotLike || t.kind == bucket && f.Op != In:
		return &Filter{Op: NotNull, Column: f.Column}
	}
	op, operands := f.closed()
	projected := &Filter{Op: op, Column: f.Column}
	for _, operand := range operands {
		values := t.placements(f.Column.Type, operand)
		switch {
		case len(values) == 0:
			return nil
		case op == LessOrEqual:
			values = values[len(values)-1:]
		case op == GreaterOrEqual:
			values = values[:1]
		}
		projected.Values = append(projected.Values, values...)
	}
	return projected
}

// closed turns a strict comparison into one that includes its operand, so that
// "before midnight" does not reach into the next day.
func (f *Filter) closed() (Op, []Value) {
	var op Op
	var step int64
	switch f.Op {
	case Less:
		op, step = LessOrEqual, -1
	case Greater:
		op, step = GreaterOrEqual, 1
	default:
		return f.Op, f.Values
	}
	if n := f.Values[0].Int; f.Column.Type.Kind.Layout() == IntLayout && n != math.MinInt64 && n != math.MaxInt64 {
		return op, []Value{IntValue(n + step)}
	}
	return op, f.Values
}

// MustMatch reports whether every row is sure to match, given the range of each
// column.
func (f *Filter) MustMatch(ranges func(Column) Range) bool {
	return f.evaluate(func(p *Filter) bool {
		r := p.testedRange(ranges(p.Column))
		opposite := *p
		opposite.Op = p.Op.negatedIf(true)
		return (r.NoNulls || p.Op == IsNull) && !opposite.mayMatchRange(r)
	})
}
