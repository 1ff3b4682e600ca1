package iceberg

import (
	"slices"
	"strings"
)

// This file has the predicates that test a partition field, and not its column.

// Equals returns the filter for the rows that have a value, which may be null.
func (d *Dimension) Equals(value Value) *Filter {
	if !value.Valid {
		return d.bind(&Filter{Op: IsNull})
	}
	return d.bind(&Filter{Op: In, Values: []Value{value}})
}

// bind makes the predicates of a new filter test the dimension.
func (d *Dimension) bind(f *Filter) *Filter {
	for _, child := range f.Children {
		d.bind(child)
	}
	if f.Op <= Or {
		return f
	}
	f.Column = d.Column
	if !d.IsColumn() {
		f.Field = d
		f.implied = d.imply(f)
	}
	return f
}

// imply returns predicates on the column that hold wherever one on the field does.
func (d *Dimension) imply(f *Filter) []*Filter {
	switch {
	case d.Transform.kind == void:
		return nil
	case f.Op == IsNull:
		return []*Filter{{Op: IsNull, Column: d.Column}}
	}
	implied := []*Filter{{Op: NotNull, Column: d.Column}}
	if len(f.Values) == 0 || d.Transform.kind == bucket {
		return implied
	}
	op := f.Op
	operands := f.Values
	if op == In || op == Greater || op == GreaterOrEqual {
		implied = append(implied, d.notBefore(operands[0])...)
	}
	if op == In || op == Less || op == LessOrEqual {
		implied = append(implied, d.notAfter(operands[len(operands)-1])...)
	}
	return implied
}

// notBefore bounds the column from below, if it can, by the least value of the field.
func (d *Dimension) notBefore(least Value) []*Filter {
	// Truncation makes no value larger, but for the lowest longs, which wrap.
	isKnown := d.Column.Type.Kind != Long
	if d.Transform.isTemporal() {
		least, isKnown = d.periodStart(least.Int)
	}
	if !isKnown {
		return nil
	}
	return []*Filter{{Op: GreaterOrEqual, Column: d.Column, Values: []Value{least}}}
}

// notAfter bounds the column from above, if it can, by the greatest value of the field.
func (d *Dimension) notAfter(greatest Value) []*Filter {
	if !d.Transform.isTemporal() {
		return nil
	}
	end, isKnown := d.periodStart(greatest.Int + 1)
	if !isKnown {
		return nil
	}
	return []*Filter{{Op: Less, Column: d.Column, Values: []Value{end}}}
}

// Accepts reports whether a predicate holds for a value of its field, or else of its column.
func (f *Filter) Accepts(value Value) bool {
	if !value.Valid {
		return f.Op == IsNull
	}
	switch f.Op {
	case IsNull, NotNull:
		return f.Op == NotNull
	case In, NotIn:
		_, found := slices.BinarySearchFunc(f.Values, value, Value.Compare)
		return found == (f.Op == In)
	case Like, NotLike:
		matches := strings.HasPrefix(value.Bytes, f.Values[0].Bytes) && (f.Pattern == nil || f.Pattern.MatchString(value.Bytes))
		return matches == (f.Op == Like)
	}
	return f.Op.Holds(value.Compare(f.Values[0]))
}

// InPartition returns what is left of a filter, which may be nil, for the rows of one
// partition. It is nil if the partition's values show that every row matches.
func (f *Filter) InPartition(p *Partition) *Filter {
	if f == nil {
		return nil
	}
	if f.Op > Or {
		return f.predicateIn(p)
	}
	rest := &Filter{Op: f.Op}
	for _, child := range f.Children {
		left := child.InPartition(p)
		if left != nil {
			rest.Children = append(rest.Children, left)
		} else if f.Op == Or {
			return nil
		}
	}
	if f.Op == And && len(rest.Children) == 0 {
		return nil
	}
	return rest
}

func (f *Filter) predicateIn(p *Partition) *Filter {
	tested := f.Field
	if tested == nil {
		// A column inside a struct is null where the struct is, whatever the partition says.
		if f.Column.Field == nil || f.Column.Path != f.Column.Name {
			return f
		}
		tested = &Dimension{Column: f.Column, Transform: Transform{kind: identity}}
	}
	value, isSettled := tested.In(p)
	switch {
	case !isSettled:
		return f
	case f.Accepts(value):
		return nil
	}
	return &Filter{Op: Or}
}

// testedRange turns a range of the column's values into one of those that a predicate tests.
func (f *Filter) testedRange(r Range) Range {
	if f.Field == nil {
		return r
	}
	return f.Field.rangeOf(r)
}

// fieldMayMatchManifest is MayMatchManifest for a predicate on a field.
func (f *Filter) fieldMayMatchManifest(m *ManifestFile, spec *Spec) bool {
	place := f.Field.placeIn(spec)
	if place >= 0 {
		return f.mayMatchRange(m.partitionRange(spec, place, f.Field.Type()))
	}
	return !slices.ContainsFunc(f.implied, func(p *Filter) bool { return !p.columnMayMatchManifest(m, spec) })
}

// fieldMayMatchFile is MayMatchFile for a predicate on a field.
func (f *Filter) fieldMayMatchFile(entry *Entry, details *Details) bool {
	value, isSettled := f.Field.In(entry.Partition)
	if isSettled {
		return f.Accepts(value)
	}
	return f.mayMatchRange(f.testedRange(details.shownRange(entry, f.Column))) &&
		!slices.ContainsFunc(f.implied, func(p *Filter) bool { return !p.columnMayMatchFile(entry, details) })
}
