package project

import (
	"slices"
	"strings"

	"bergfs/iceberg"
	"bergfs/internal/fault"
)

// applyMapping gives ids to the siblings that lack them. An id that a field already
// has outranks a mapped one, and an exact name outranks one in another case. Two
// fields can end up with one id, which is an error if that column is read.
func applyMapping(fields []iceberg.Field, mapping iceberg.NameMapping, at place) error {
	if len(mapping) == 0 || indexOf(fields, iceberg.NoID) < 0 {
		return nil
	}
	var unmatched []*iceberg.Field
	taken := idsOf(fields)
	for i := range fields {
		field := &fields[i]
		if field.ID != iceberg.NoID {
			continue
		}
		mapped, found := mapping.Find(field.Name)
		if !found {
			unmatched = append(unmatched, field)
		} else if mapped.ID != nil && !taken[*mapped.ID] {
			field.ID = *mapped.ID
		}
	}

	// Hive keeps names in lower case, whatever the files that it was given call them.
	taken = idsOf(fields)
	for _, field := range unmatched {
		for _, mapped := range mapping {
			if mapped.ID == nil || taken[*mapped.ID] || !hasNameInAnyCase(mapped, field.Name) {
				continue
			}
			if field.ID != iceberg.NoID && field.ID != *mapped.ID {
				return fault.Damaged.Errorf("the stored column %q has no field id, and differs only in case from two of the table's",
					at.child(field.Name).path).WithRemedy(mappingRemedy)
			}
			field.ID = *mapped.ID
		}
	}
	return nil
}

func idsOf(fields []iceberg.Field) map[int]bool {
	ids := make(map[int]bool, len(fields))
	for _, field := range fields {
		ids[field.ID] = true
	}
	return ids
}

func hasNameInAnyCase(mapped iceberg.MappedField, name string) bool {
	return slices.ContainsFunc(mapped.Names, func(known string) bool { return strings.EqualFold(known, name) })
}

// mappingOf maps the names of a struct's own fields.
func mappingOf(fields []iceberg.Field) iceberg.NameMapping {
	mapping := make(iceberg.NameMapping, len(fields))
	for i := range fields {
		mapping[i] = iceberg.MappedField{ID: &fields[i].ID, Names: []string{fields[i].Name}}
	}
	return mapping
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
