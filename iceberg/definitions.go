package iceberg

import (
	"bytes"
	"slices"
	"strings"
)

// Definitions are a table's schemas and partition specs: all that is needed of
// its metadata to read a snapshot.
type Definitions struct {
	Schemas []*Schema
	Specs   []*Spec

	partitions partitionPool
}

// Schema finds a schema by id, or returns nil.
func (d *Definitions) Schema(id int) *Schema {
	for _, schema := range d.Schemas {
		if schema.ID == id {
			return schema
		}
	}
	return nil
}

// Spec finds a partition spec by id, or returns nil.
func (d *Definitions) Spec(id int) *Spec {
	for _, spec := range d.Specs {
		if spec.ID == id {
			return spec
		}
	}
	return nil
}

// Column finds a field in the newest schema that has it, so also a dropped one.
func (d *Definitions) Column(id int) (Column, *Schema, bool) {
	var newest *Schema
	for _, schema := range d.Schemas {
		if _, ok := schema.Column(id); ok && (newest == nil || schema.ID > newest.ID) {
			newest = schema
		}
	}
	if newest == nil {
		return Column{}, nil, false
	}
	return newest.columns[id], newest, true
}

// SameDefinitions reports whether two versions of a table define the same things.
func (d *Definitions) SameDefinitions(other *Definitions) bool {
	return slices.EqualFunc(d.Schemas, other.Schemas, func(a, b *Schema) bool { return bytes.Equal(a.JSON, b.JSON) }) &&
		slices.EqualFunc(d.Specs, other.Specs, func(a, b *Spec) bool { return a.ID == b.ID && slices.Equal(a.Fields, b.Fields) })
}

// ReusesFieldNames reports whether the specs give one name, in either letter case, to
// partition fields that have different values.
func (d *Definitions) ReusesFieldNames() bool {
	named := map[string]PartitionField{}
	for _, spec := range d.Specs {
		for _, field := range spec.Fields {
			if field.Transform.kind == void {
				continue
			}
			name := strings.ToLower(field.Name)
			other, isTaken := named[name]
			if isTaken && (other.SourceID != field.SourceID || other.Transform != field.Transform) {
				return true
			}
			named[name] = field
		}
	}
	return false
}
