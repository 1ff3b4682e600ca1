package search

import (
	"cmp"
	"fmt"
	"slices"

	"bergfs/iceberg"
	"bergfs/resolver"
)

// family is some of a table's schemas that agree on what each field id holds. A table has
// one, unless REPLACE TABLE gave an id to another type.
type family struct {
	// schemas start with the one whose names are shown.
	schemas []*iceberg.Schema
	// fields has every column of them all, in its widest type.
	fields []iceberg.Field
}

// familiesOf puts the current schema first, and then goes from the newest to the oldest.
func familiesOf(table *resolver.Table) []*family {
	schemas := slices.SortedFunc(slices.Values(table.Schemas), func(a, b *iceberg.Schema) int { return cmp.Compare(b.ID, a.ID) })
	var families []*family
	for _, schema := range slices.Insert(schemas, 0, table.CurrentSchema) {
		if !slices.ContainsFunc(families, func(f *family) bool { return f.admit(schema) }) {
			families = append(families, &family{schemas: []*iceberg.Schema{schema}, fields: schema.Fields})
		}
	}
	return families
}

func (f *family) admit(schema *iceberg.Schema) bool {
	fields, agree := mergeFields(f.fields, schema.Fields)
	if agree {
		f.fields = fields
		f.schemas = append(f.schemas, schema)
	}
	return agree
}

// mergeFields adds the fields that only an older schema has. One whose name has been given
// to another is called name#id.
func mergeFields(fields, older []iceberg.Field) (merged []iceberg.Field, agree bool) {
	merged = slices.Clone(fields)
	for _, old := range older {
		i := slices.IndexFunc(merged, func(f iceberg.Field) bool { return f.ID == old.ID })
		if i >= 0 {
			merged[i].Type, agree = mergeTypes(merged[i].Type, old.Type)
			if !agree {
				return nil, false
			}
			continue
		}
		if slices.ContainsFunc(merged, func(f iceberg.Field) bool { return f.Name == old.Name }) {
			old.Name = fmt.Sprintf("%s#%d", old.Name, old.ID)
		}
		merged = append(merged, old)
	}
	return merged, true
}

func mergeTypes(t, older iceberg.Type) (merged iceberg.Type, agree bool) {
	switch {
	case t.Kind.IsNested() && t.Kind == older.Kind:
		count := len(t.Fields)
		t.Fields, agree = mergeFields(t.Fields, older.Fields)
		// A list or a map has no room for another member.
		return t, agree && (t.Kind == iceberg.Struct || len(t.Fields) == count)
	case older.Kind == iceberg.Unknown || t.String() == older.String():
		return t, true
	case t.Kind.IsNested() || older.Kind.IsNested():
		return t, false
	case t.Holds(older):
		return t, true
	}
	return older, older.Holds(t)
}

// rowType returns the columns that a test keeps, inside kept structs. None is required,
// since any file may be from before a column was added or after it was dropped.
func (f *family) rowType(keep func(id int) bool) *iceberg.Type {
	all := iceberg.Type{Kind: iceberg.Struct, Fields: f.fields}
	return new(narrow(all, keep))
}

func narrow(t iceberg.Type, keep func(id int) bool) iceberg.Type {
	fields := t.Fields
	t.Fields = nil
	for _, field := range fields {
		if t.Kind == iceberg.Struct && !keep(field.ID) {
			continue
		}
		field.Required = field.Required && t.Kind != iceberg.Struct
		field.Type = narrow(field.Type, keep)
		t.Fields = append(t.Fields, field)
	}
	return t
}

// typeFor returns as little of the columns as has some ids, with all inside them.
func (f *family) typeFor(ids []int) *iceberg.Type {
	kept := map[int]bool{}
	var mark func(fields []iceberg.Field, isInside bool) bool
	mark = func(fields []iceberg.Field, isInside bool) (keepsAny bool) {
		for _, field := range fields {
			isWanted := isInside || slices.Contains(ids, field.ID)
			kept[field.ID] = mark(field.Type.Fields, isWanted) || isWanted
			keepsAny = keepsAny || kept[field.ID]
		}
		return keepsAny
	}
	mark(f.fields, false)
	return f.rowType(func(id int) bool { return kept[id] })
}

// findColumn looks for a field outside lists and maps.
func findColumn(t *iceberg.Type, id int) (iceberg.Column, bool) {
	if t.Kind != iceberg.Struct {
		return iceberg.Column{}, false
	}
	for i := range t.Fields {
		field := &t.Fields[i]
		if field.ID == id {
			return iceberg.Column{Field: field, Path: field.Name, Indexes: []int{i}}, true
		}
		if inner, found := findColumn(&field.Type, id); found {
			inner.Path = field.Name + "." + inner.Path
			inner.Indexes = slices.Insert(inner.Indexes, 0, i)
			return inner, true
		}
	}
	return iceberg.Column{}, false
}
