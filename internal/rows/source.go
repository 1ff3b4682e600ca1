package rows

import (
	"slices"

	"bergfs/iceberg"
	"bergfs/internal/rows/project"
)

// sourceOf returns what the table knows about a file that is to be read as want.
func (q *query) sourceOf(entry *iceberg.Entry, want *iceberg.Type) project.Source {
	if len(want.Fields) == 0 { // no column has to be found
		return project.Source{}
	}
	switch entry.Content {
	case iceberg.PositionDeletes:
		// The table's mapping does not apply: it may have a "pos" of its own.
		return project.Source{Fallback: project.AlwaysByName, Schemas: [][]iceberg.Field{iceberg.PositionDeleteType.Fields}}
	case iceberg.EqualityDeletes:
		// A delete file holds only some columns, so their positions say nothing.
		schemas := slices.Insert(q.schemaHistory(), 0, want.Fields)
		return project.Source{Mapping: q.mapping, Fallback: project.AlwaysByName, Schemas: schemas}
	}
	source := project.Source{
		Mapping:   q.mapping,
		Fallback:  project.ByName,
		Schemas:   append(q.schemaHistory(), want.Fields),
		Constants: entry.Partition.Constants(want),
	}
	if entry.Format == iceberg.Parquet {
		source.Fallback = project.ByPosition
	}
	return source
}

// schemaHistory returns the fields of the schema that is being read, and then those of
// the schemas before it, latest first. Later schemas are left out, so that a new one
// cannot change the rows of an old snapshot.
func (q *query) schemaHistory() [][]iceberg.Field {
	history := [][]iceberg.Field{q.Schema.Fields}
	for _, schema := range slices.Backward(q.Definitions.Schemas) {
		if schema.ID < q.Schema.ID {
			history = append(history, schema.Fields)
		}
	}
	return history
}

// storedFields returns the file's own fields. In a position delete file only the two
// reserved ids mean anything, so any others are taken off, and the names decide.
func (f *dataFile) storedFields() []iceberg.Field {
	if f.entry.Content != iceberg.PositionDeletes {
		return f.Fields()
	}
	fields := slices.Clone(f.Fields())
	for i, field := range fields {
		reserved := slices.ContainsFunc(iceberg.PositionDeleteType.Fields, func(known iceberg.Field) bool { return known.ID == field.ID })
		if !reserved {
			fields[i].ID = iceberg.NoID
		}
	}
	return fields
}
