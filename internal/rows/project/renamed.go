package project

import (
	"fmt"

	"bergfs/iceberg"
)

// Renamed returns a phrase for each stored column whose name would mislead someone
// who reads the file without the table, going by the first of the origin's Schemas.
func Renamed(stored []iceberg.Field, origin Origin) ([]string, error) {
	labelled, err := label(stored, origin)
	if err != nil {
		return nil, err
	}
	return renamedIn(iceberg.Struct, labelled, origin.Schemas[0], place{}, place{}), nil
}

func renamedIn(parent iceberg.Kind, stored, schema []iceberg.Field, storedAt, schemaAt place) []string {
	var phrases []string
	for i, field := range stored {
		from := storedAt.child(field.Name)
		match := i
		if parent == iceberg.Struct {
			match = indexOf(schema, field.ID)
		}
		if match < 0 {
			if indexOfName(schema, field.Name) >= 0 {
				phrases = append(phrases, fmt.Sprintf("%q was dropped, and another column now has its name", from.path))
			}
			continue
		}
		current := schema[match]
		to := schemaAt.child(current.Name)
		if field.Name != current.Name {
			phrases = append(phrases, fmt.Sprintf("%q is now %q", from.path, to.path))
		}
		if field.Type.Kind.IsNested() && field.Type.Kind == current.Type.Kind {
			phrases = append(phrases, renamedIn(field.Type.Kind, field.Type.Fields, current.Type.Fields, from, to)...)
		}
	}
	return phrases
}
