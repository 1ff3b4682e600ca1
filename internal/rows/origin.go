package rows

import (
	"slices"

	"bergfs/iceberg"
	"bergfs/internal/rows/project"
)

// originOf returns what the table knows about a file that is to be read as want.
func (o *fileOpener) originOf(entry *iceberg.Entry, want *iceberg.Type) project.Origin {
	if len(want.Fields) == 0 { // No column has to be found.
		return project.Origin{}
	}
	switch entry.Content {
	case iceberg.PositionDeletes:
		// The table's mapping does not apply: it may have a "pos" of its own.
		return project.Origin{Fallback: project.AlwaysByName, Schemas: [][]iceberg.Field{iceberg.PositionDeleteType.Fields}}
	case iceberg.EqualityDeletes:
		// A delete file holds only some columns, so their positions say nothing.
		schemas := slices.Insert(o.schemaHistory(), 0, want.Fields)
		return project.Origin{Mapping: o.mapping, Fallback: project.AlwaysByName, Schemas: schemas}
	}
	origin := project.Origin{
		Mapping:   o.mapping,
		Fallback:  project.ByName,
		Schemas:   append(o.schemaHistory(), want.Fields),
		Constants: entry.Partition.Constants(want),
	}
	if entry.Format == iceberg.Parquet {
		origin.Fallback = project.ByPosition
	}
	return origin
}

// schemaHistory returns the fields of the schema that is being read, and then those of
// the schemas before it, latest first. Later schemas are left out, so that a new one
// cannot change the rows of an old snapshot.
func (o *fileOpener) schemaHistory() [][]iceberg.Field {
	history := [][]iceberg.Field{o.dataset.Schema.Fields}
	for _, schema := range slices.Backward(o.dataset.Definitions.Schemas) {
		if schema.ID < o.dataset.Schema.ID {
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
