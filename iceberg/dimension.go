package iceberg

import (
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"bergfs/internal/fault"
)

// Dimension is a value that every row has: that of a column, or of a partition field that
// is made from the column. A row has the value that its file's partition records. If that
// records none, as under another spec, the transform is applied to the row.
type Dimension struct {
	Name      string
	Column    Column
	Transform Transform
}

// DimensionOf returns a column as it is.
func DimensionOf(column Column) *Dimension {
	return &Dimension{Name: column.Path, Column: column, Transform: parseTransform("identity")}
}

// FindDimension returns the column of a name, or else the partition field. If several specs
// have the name, the last wins. Its errors are fault.Invalid.
func FindDimension(name string, schema *Schema, specs []*Spec) (*Dimension, error) {
	column, err := schema.Find(name)
	if err == nil {
		return DimensionOf(column), nil
	}
	field, isField := findPartitionField(name, specs)
	if !isField {
		return nil, unknownColumn(name, schema.paths(), partitionFieldNames(schema, specs))
	}
	column, isKept := schema.Column(field.SourceID)
	dimension := &Dimension{Name: field.Name, Column: column, Transform: field.Transform}
	switch {
	case !isKept && field.SourceID != NoID:
		return nil, fault.Invalid.Errorf("the partition field %s is made from a column that schema %d lacks", field.Name, schema.ID).
			WithRemedy("add +schema<N> to the revision, with a schema from metadata.json that has the field id %d", field.SourceID)
	case !isKept || !dimension.isComputable():
		return nil, fault.Invalid.Errorf("the partition field %s has the transform %s, which bergfs cannot apply", field.Name, field.Transform).
			WithRemedy("use the column that it is made from")
	}
	return dimension, nil
}

// findPartitionField prefers a real field to the void one that version 1 leaves of it. As
// with columns, letter case matters only where it tells two names apart.
func findPartitionField(name string, specs []*Spec) (PartitionField, bool) {
	var exact, similar []PartitionField
	for _, spec := range slices.Backward(specs) {
		for _, field := range spec.Fields {
			if field.Name == name {
				exact = append(exact, field)
			} else if strings.EqualFold(field.Name, name) {
				similar = append(similar, field)
			}
		}
	}
	if len(exact) > 0 {
		firstReal := slices.IndexFunc(exact, func(f PartitionField) bool { return f.Transform.kind != void })
		return exact[max(firstReal, 0)], true
	}
	if len(similar) == 0 || slices.ContainsFunc(similar, func(f PartitionField) bool { return f.Name != similar[0].Name }) {
		return PartitionField{}, false
	}
	return findPartitionField(similar[0].Name, specs)
}

// partitionFieldNames returns those that no column hides.
func partitionFieldNames(schema *Schema, specs []*Spec) []string {
	var names []string
	for _, spec := range specs {
		for _, field := range spec.Fields {
			_, notAColumn := schema.Find(field.Name)
			if notAColumn != nil && !slices.Contains(names, field.Name) {
				names = append(names, field.Name)
			}
		}
	}
	return names
}

func (d *Dimension) isComputable() bool {
	_, suitsType := d.Transform.apply(d.Column.Type, Value{Valid: true})
	return !d.Column.Repeated && (suitsType || d.Transform.kind == void)
}

// IsColumn reports whether the values are the column's own.
func (d *Dimension) IsColumn() bool { return d.Transform.kind == identity }

// Type returns the type of the values. Years, months and hours are counted from 1970.
func (d *Dimension) Type() Type { return d.Transform.resultType(d.Column.Type) }

// Of returns the value for one of the column's values.
func (d *Dimension) Of(source Value) Value {
	if !source.Valid {
		return Value{}
	}
	// The only failure left is a truncation that overflows, and it wraps as writers do.
	value, _ := d.Transform.apply(d.Column.Type, source)
	return value
}

// placeIn returns the index of the spec's field that records the values, or -1. Names do
// not matter, as a field can be renamed.
func (d *Dimension) placeIn(spec *Spec) int {
	return slices.IndexFunc(spec.Fields, func(f PartitionField) bool {
		return f.SourceID == d.Column.ID && f.Transform.kind == d.Transform.kind && f.Transform.parameter == d.Transform.parameter
	})
}

// IsRecordedBy reports whether a spec has a field with these values.
func (d *Dimension) IsRecordedBy(spec *Spec) bool { return d.placeIn(spec) >= 0 }

// In returns the value of all of a partition's rows, if the partition settles it.
func (d *Dimension) In(p *Partition) (value Value, isSettled bool) {
	place := d.placeIn(p.Spec)
	if place >= 0 {
		return p.valueAs(place, d.Type())
	}
	whole := Dimension{Column: d.Column, Transform: Transform{kind: identity}}
	place = whole.placeIn(p.Spec)
	if place < 0 {
		return Value{}, false
	}
	source, isSettled := p.valueAs(place, d.Column.Type)
	return d.Of(source), isSettled
}

// rangeOf returns what a range of the column's values tells about the dimension's.
func (d *Dimension) rangeOf(source Range) Range {
	if d.Transform.kind == void {
		return exactRange(Value{})
	}
	r := Range{NoNulls: source.NoNulls, OnlyNulls: source.OnlyNulls, NoNaNs: true}
	keepsOrder := d.Transform.kind != bucket || source.Lower == source.Upper
	if !keepsOrder || !d.isWholeBound(source.Lower) || !d.isWholeBound(source.Upper) {
		return r
	}
	lower, isExact := d.Transform.apply(d.Column.Type, source.Lower)
	if isExact {
		r.Lower = lower
		r.Upper = d.Of(source.Upper)
	}
	return r
}

// isWholeBound is false for an unknown bound, and for text that was cut inside a character.
func (d *Dimension) isWholeBound(bound Value) bool {
	return bound.Valid && (d.Column.Type.Kind != String || utf8.ValidString(bound.Bytes))
}

// String tells dimensions apart by their values, whatever their names.
func (d *Dimension) String() string {
	return strings.ToLower(d.Transform.String()) + "#" + strconv.Itoa(d.Column.ID)
}
