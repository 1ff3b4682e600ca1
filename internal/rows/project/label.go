package project

import (
	"slices"

	"bergfs/iceberg"
	"bergfs/internal/fault"
)

const mappingRemedy = "give the file's column names field ids in the table property schema.name-mapping.default"

// label returns a copy of a file's fields, with ids for those that lack them.
func label(stored, want []iceberg.Field, mapping iceberg.NameMapping) ([]iceberg.Field, error) {
	if len(mapping) == 0 && unlabelled(stored) {
		stored = slices.Clone(stored)
		for i := range stored {
			stored[i].ID = i + 1
		}
	}
	fields, err := labelFields(iceberg.Struct, stored, want, mapping, place{})
	if err == nil && unlabelled(fields) {
		err = fault.Damaged.Errorf("the file has no field ids, and the name mapping has none of its columns, such as %q", fields[0].Name).
			WithRemedy(mappingRemedy)
	}
	return fields, err
}

func unlabelled(fields []iceberg.Field) bool {
	return len(fields) > 0 && !slices.ContainsFunc(fields, func(f iceberg.Field) bool { return f.ID != iceberg.NoID })
}

func labelFields(parent iceberg.Kind, stored, want []iceberg.Field, mapping iceberg.NameMapping, at place) ([]iceberg.Field, error) {
	fields := slices.Clone(stored)
	if parent == iceberg.Struct && len(mapping) == 0 && unlabelled(fields) {
		if err := labelByName(fields, want, at); err != nil {
			return nil, err
		}
	}
	for i := range fields {
		field := &fields[i]
		// An id in the file outranks a mapped one.
		if field.ID == iceberg.NoID {
			if mapped, ok := mapping.Find(field.Name); ok && mapped.ID != nil && indexOf(stored, *mapped.ID) < 0 {
				field.ID = *mapped.ID
			}
		}
		if !field.Type.Kind.IsNested() {
			continue
		}
		match := i
		if parent == iceberg.Struct {
			match = indexOf(want, field.ID)
		}
		var wantChildren []iceberg.Field
		if match >= 0 && match < len(want) && want[match].Type.Kind == field.Type.Kind {
			wantChildren = want[match].Type.Fields
		}
		var err error
		field.Type.Fields, err = labelFields(field.Type.Kind, field.Type.Fields, wantChildren, childMapping(mapping, field), at.child(field.Name))
		if err != nil {
			return nil, err
		}
	}
	return fields, nil
}

// labelByName is the last resort for a nested struct with neither ids nor a
// mapping. It refuses when a field may have been renamed.
func labelByName(fields, want []iceberg.Field, at place) error {
	var missing []string
	for _, wanted := range want {
		if i := slices.IndexFunc(fields, func(f iceberg.Field) bool { return f.Name == wanted.Name }); i >= 0 {
			fields[i].ID = wanted.ID
		} else {
			missing = append(missing, wanted.Name)
		}
	}
	if spare := indexOf(fields, iceberg.NoID); spare >= 0 && len(missing) > 0 {
		return fault.Damaged.Errorf("column %q is stored without field ids, so nothing tells whether its %q is the table's %q",
			at.path, fields[spare].Name, missing[0]).WithRemedy(mappingRemedy)
	}
	return nil
}

// childMapping prefers the id, as a labelled field may be stored under any name.
func childMapping(mapping iceberg.NameMapping, field *iceberg.Field) iceberg.NameMapping {
	for _, mapped := range mapping {
		if mapped.ID != nil && *mapped.ID == field.ID {
			return mapped.Fields
		}
	}
	mapped, _ := mapping.Find(field.Name)
	return mapped.Fields
}

func indexOf(fields []iceberg.Field, id int) int {
	return slices.IndexFunc(fields, func(f iceberg.Field) bool { return f.ID == id })
}
