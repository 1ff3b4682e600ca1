package project

import (
	"slices"

	"bergfs/iceberg"
	"bergfs/internal/fault"
)

const mappingRemedy = "give the file's column names field ids in the table property schema.name-mapping.default"

// Fallback says how to find the columns that have no id, in the file or in a name
// mapping.
type Fallback uint8

const (
	// ByPosition numbers the top-level columns from 1, as Java does in Parquet.
	ByPosition Fallback = iota
	// ByName goes by the names in the table's schemas, as Java does in Avro and ORC.
	ByName
	// AlwaysByName also does so for the columns that a name mapping leaves out, or
	// that stand beside columns with ids. It suits delete files, which cannot do
	// without a column.
	AlwaysByName
)

// versions holds the fields that one struct, list or map has in each of a table's
// schemas. The first is the schema that is being read.
type versions [][]iceberg.Field

// inside returns the versions of the field that is stored at an index.
func (v versions) inside(parent iceberg.Kind, index int, field *iceberg.Field) versions {
	inner := make(versions, len(v))
	for i, fields := range v {
		match := index
		if parent == iceberg.Struct {
			match = indexOf(fields, field.ID)
		}
		if match >= 0 && match < len(fields) && fields[match].Type.Kind == field.Type.Kind {
			inner[i] = fields[match].Type.Fields
		}
	}
	return inner
}

// label returns a copy of a file's fields, with ids for those that lack them.
func label(stored []iceberg.Field, origin Origin) ([]iceberg.Field, error) {
	if goesByPosition(stored, origin) {
		stored = slices.Clone(stored)
		for i := range stored {
			stored[i].ID = i + 1
		}
	}
	root := level{kind: iceberg.Struct, schemas: origin.Schemas, mapping: origin.Mapping, fallback: origin.Fallback}
	fields, err := root.label(stored)
	if err != nil || !unlabelled(fields) {
		return fields, err
	}
	names := "the name mapping"
	if len(origin.Mapping) == 0 {
		names = "the schema"
	}
	return nil, fault.Damaged.Errorf("the file has no field ids, and %s has none of its columns, such as %q", names, fields[0].Name).
		WithRemedy(mappingRemedy)
}

func unlabelled(fields []iceberg.Field) bool {
	return len(fields) > 0 && !slices.ContainsFunc(fields, func(f iceberg.Field) bool { return f.ID != iceberg.NoID })
}

// level is what the table knows about one stored struct, list or map.
type level struct {
	kind     iceberg.Kind
	schemas  versions
	mapping  iceberg.NameMapping
	fallback Fallback
	at       place
}

func (l level) label(stored []iceberg.Field) ([]iceberg.Field, error) {
	fields := slices.Clone(stored)
	if err := applyMapping(fields, l.mapping, l.at); err != nil {
		return nil, err
	}
	hasOnlyNames := len(l.mapping) == 0 && unlabelled(stored)
	if l.kind == iceberg.Struct && (hasOnlyNames || l.fallback == AlwaysByName) {
		if err := l.labelByName(fields); err != nil {
			return nil, err
		}
	}
	for i := range fields {
		field := &fields[i]
		if !field.Type.Kind.IsNested() {
			continue
		}
		inner := level{
			kind:     field.Type.Kind,
			schemas:  l.schemas.inside(l.kind, i, field),
			mapping:  childMapping(l.mapping, field),
			fallback: l.fallback,
			at:       l.at.child(field.Name),
		}
		children, err := inner.label(field.Type.Fields)
		if err != nil {
			return nil, err
		}
		field.Type.Fields = children
	}
	return fields, nil
}

// labelByName tries the names of each schema in turn, so that a column which was
// renamed after the file came is still found.
func (l level) labelByName(fields []iceberg.Field) error {
	for _, schema := range l.schemas {
		if indexOf(fields, iceberg.NoID) < 0 {
			return nil
		}
		if err := applyMapping(fields, mappingOf(schema), l.at); err != nil {
			return err
		}
	}
	// Java leaves out a name that the table never had, where it goes by name at all.
	// But a struct with no known name would be all nulls. For the top level, label says so.
	spare := indexOf(fields, iceberg.NoID)
	if spare < 0 {
		return nil
	}
	if l.fallback != ByPosition && (l.at.path == "" || !unlabelled(fields)) {
		return nil
	}
	for _, wanted := range l.schemas[0] {
		if indexOf(fields, wanted.ID) < 0 {
			return fault.Damaged.Errorf("the file lacks field ids, so nothing tells whether its %q is the table's %q",
				l.at.child(fields[spare].Name).path, l.at.child(wanted.Name).path).WithRemedy(mappingRemedy)
		}
	}
	return nil
}

func indexOf(fields []iceberg.Field, id int) int {
	return slices.IndexFunc(fields, func(f iceberg.Field) bool { return f.ID == id })
}

func indexOfName(fields []iceberg.Field, name string) int {
	return slices.IndexFunc(fields, func(f iceberg.Field) bool { return f.Name == name })
}
