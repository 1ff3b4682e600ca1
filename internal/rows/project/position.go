package project

import (
	"regexp"
	"slices"
	"strings"

	"bergfs/iceberg"
)

// hivePlaceholder is what Hive wrote into ORC files in place of a column's name.
var hivePlaceholder = regexp.MustCompile(`^_col\d+$`)

// goesByPosition reports whether a file's top-level columns are numbered from 1.
func goesByPosition(stored []iceberg.Field, origin Origin) bool {
	if len(origin.Mapping) > 0 || !unlabelled(stored) {
		return false
	}
	if origin.Fallback == ByPosition {
		// Numbering must not leave a column null whose values the file plainly has.
		return !slices.ContainsFunc(misplaced(stored, origin.Schemas), func(f iceberg.Field) bool { return f.ID > len(stored) })
	}
	allInSchema := true
	for _, field := range stored {
		if !hivePlaceholder.MatchString(field.Name) {
			return false
		}
		allInSchema = allInSchema && indexOfName(origin.Schemas[0], field.Name) >= 0
	}
	return !allInSchema
}

// misplaced returns the table's columns whose names a file has at another position than
// their ids say, where no rename or drop in the table's past accounts for that.
func misplaced(stored []iceberg.Field, schemas versions) []iceberg.Field {
	var columns []iceberg.Field
	for i, field := range stored {
		named := func(f iceberg.Field) bool { return strings.EqualFold(f.Name, field.Name) }
		fitsPosition := slices.ContainsFunc(schemas, func(schema []iceberg.Field) bool {
			index := indexOf(schema, i+1)
			return index >= 0 && named(schema[index])
		})
		if fitsPosition {
			continue
		}
		if index := slices.IndexFunc(schemas[0], named); index >= 0 {
			columns = append(columns, schemas[0][index])
		}
	}
	return columns
}

// Misplaced returns the columns that are read by position although the file has their
// names elsewhere, so that they may well hold one another's values.
func (p *Projection) Misplaced() []iceberg.Field { return p.misplaced }
