package iceberg

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"bergfs/internal/fault"
)

// firstPartitionFieldID is where version 1 starts counting unnumbered fields.
const firstPartitionFieldID = 1000

// Spec says how a table's files are partitioned.
type Spec struct {
	ID     int
	Fields []PartitionField
}

// PartitionField is one level of a spec.
type PartitionField struct {
	ID   int
	Name string
	// SourceID may name a column that has been dropped. It is NoID for a
	// transform of several columns.
	SourceID  int
	Transform Transform
}

// UnmarshalJSON reads the spec's JSON form.
func (s *Spec) UnmarshalJSON(data []byte) error {
	var stored struct {
		ID     int `json:"spec-id"`
		Fields []struct {
			ID        *int   `json:"field-id"`
			Name      string `json:"name"`
			SourceID  *int   `json:"source-id"`
			SourceIDs []int  `json:"source-ids"`
			Transform string `json:"transform"`
		} `json:"fields"`
	}
	if err := json.Unmarshal(data, &stored); err != nil {
		return err
	}
	*s = Spec{ID: stored.ID}
	for i, f := range stored.Fields {
		field := PartitionField{ID: firstPartitionFieldID + i, Name: f.Name, Transform: parseTransform(f.Transform)}
		if f.ID != nil {
			field.ID = *f.ID
		}
		switch {
		case len(f.SourceIDs) > 1:
			field.SourceID, field.Transform.kind = NoID, unknownTransform
		case len(f.SourceIDs) == 1:
			field.SourceID = f.SourceIDs[0]
		case f.SourceID != nil:
			field.SourceID = *f.SourceID
		default:
			return fmt.Errorf("partition field %q has no source-id", f.Name)
		}
		s.Fields = append(s.Fields, field)
	}
	return nil
}

// IsUnpartitioned follows Java in not counting void fields.
func (s *Spec) IsUnpartitioned() bool {
	return !slices.ContainsFunc(s.Fields, func(f PartitionField) bool { return f.Transform.kind != void })
}

// PartitionType returns the type of a field's values, or Unknown if only a manifest
// can tell: the column is gone, or REPLACE TABLE gave its id to another type.
func (d *Definitions) PartitionType(field PartitionField) Type {
	newest, _, ok := d.Column(field.SourceID)
	if !ok {
		return field.Transform.resultType(Type{})
	}
	for _, schema := range d.Schemas {
		if old, ok := schema.Column(field.SourceID); ok && !holdsAlike(old.Type, newest.Type) {
			return field.Transform.resultType(Type{})
		}
	}
	return field.Transform.resultType(newest.Type)
}

// holdsAlike reports whether a Value means the same in two types.
func holdsAlike(a, b Type) bool {
	switch layout := a.Kind.Layout(); {
	case layout != b.Kind.Layout():
		return false
	case layout == IntLayout && a.Kind.IsTimestamp():
		return b.Kind.IsTimestamp() && a.Kind.HasNanos() == b.Kind.HasNanos()
	case layout == IntLayout:
		return a.Kind == b.Kind || isNumeric(a.Kind) && isNumeric(b.Kind)
	}
	return a.Scale == b.Scale
}

// Partition is the partition of a file. It is never modified, and the entries of
// one manifest share it.
type Partition struct {
	Spec  *Spec
	Types []Type
	// Values also has a null where a value is not known: see IsKnown.
	Values []Value
	// Key is equal for two complete partitions of one table if, and only if, they are.
	Key string

	// unknown marks the values that the manifest leaves out. It is nil if there are none.
	unknown []bool
}

func newPartition(spec *Spec, types []Type, values []Value) *Partition {
	return newPartialPartition(spec, types, values, nil)
}

func newPartialPartition(spec *Spec, types []Type, values []Value, unknown []bool) *Partition {
	key := binary.AppendVarint(nil, int64(spec.ID))
	for i, v := range values {
		if unknown != nil && unknown[i] {
			key = append(key, keyOfUnknown)
			continue
		}
		if !v.Valid {
			key = append(key, keyOfNull)
			continue
		}
		key = append(key, keyOfValue)
		switch types[i].Kind.Layout() {
		case IntLayout:
			key = binary.AppendVarint(key, v.Int)
		case FloatLayout:
			key = binary.AppendUvarint(key, FloatBits(v.Float))
		case DecimalLayout:
			key = binary.AppendUvarint(binary.AppendVarint(key, v.Decimal.High), v.Decimal.Low)
		default:
			key = append(binary.AppendUvarint(key, uint64(len(v.Bytes))), v.Bytes...)
		}
	}
	return &Partition{Spec: spec, Types: types, Values: values, Key: string(key), unknown: unknown}
}

// IsKnown reports whether the manifest records a field's value. If it does not, the
// file's rows may have any values, and need not all have the same.
func (p *Partition) IsKnown(field int) bool { return p.unknown == nil || !p.unknown[field] }

// IsComplete reports whether all of the values are known.
func (p *Partition) IsComplete() bool { return p.unknown == nil }

// CheckStored fails if a struct type has a column that neither the data file stores nor
// the partition gives, because its identity field is unknown. Null would be a guess.
func (p *Partition) CheckStored(of *Type, stores func(id int) bool) error {
	if p.IsComplete() {
		return nil
	}
	for i := range of.Fields {
		column := &of.Fields[i]
		if err := p.CheckStored(&column.Type, stores); err != nil {
			return err
		}
		for place, field := range p.Spec.Fields {
			if field.SourceID == column.ID && field.Transform.kind == identity && !p.IsKnown(place) && !stores(column.ID) {
				return fault.Damaged.Errorf("it does not store the column %q, and its manifest leaves out that partition value", column.Name).
					WithRemedy("add the file to the table again, with its partition values")
			}
		}
	}
	return nil
}

// Human spells the value of a field, which must not be null, as in a path.
func (p *Partition) Human(field int) string {
	return p.Spec.Fields[field].Transform.human(p.Types[field], p.Values[field])
}

// Compare orders partitions by spec and then by value, nulls first.
func (p *Partition) Compare(other *Partition) int {
	if p.Key == other.Key {
		return 0
	}
	byValue := slices.CompareFunc(p.Values, other.Values, func(a, b Value) int {
		switch {
		case a.Valid && b.Valid:
			return a.Compare(b)
		case a.Valid:
			return 1
		case b.Valid:
			return -1
		}
		return 0
	})
	return cmp.Or(cmp.Compare(p.Spec.ID, other.Spec.ID), byValue, cmp.Compare(p.Key, other.Key))
}

// valueAs returns a field's value in a type, if it can be had in that.
func (p *Partition) valueAs(field int, t Type) (Value, bool) {
	if !p.IsKnown(field) {
		return Value{}, false
	}
	value, stored := p.Values[field], p.Types[field]
	if value.Valid && stored.Kind == Date && t.Kind.IsTimestamp() {
		moment, ok := DateToTimestamp(value.Int, t.Kind)
		return IntValue(moment), ok
	}
	// A manifest that does not annotate its numbers leaves their meaning open.
	bare := stored.Kind == Long && t.Kind.Layout() == IntLayout
	return value, !value.Valid || bare || holdsAlike(stored, t)
}

// Constants returns, by column id, the values that identity fields give to every row
// of the partition, for the columns of a struct type.
func (p *Partition) Constants(of *Type) map[int]Value {
	constants := map[int]Value{}
	for i := range of.Fields {
		column := &of.Fields[i]
		if column.Type.Kind == Struct {
			maps.Copy(constants, p.Constants(&column.Type))
		}
		for place, field := range p.Spec.Fields {
			if field.SourceID != column.ID || field.Transform.kind != identity {
				continue
			}
			if value, ok := p.valueAs(place, column.Type); ok {
				constants[column.ID] = value
			}
		}
	}
	return constants
}
