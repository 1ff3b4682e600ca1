package rows

import (
	"context"

	"bergfs/iceberg"
	"bergfs/internal/fault"
	"bergfs/internal/format/avro"
	"bergfs/internal/rows/project"
	"bergfs/internal/storage"
)

// RenamedColumns returns a phrase, such as `"cust" is now "customer"`, for each column
// that a data file stores under another name than the schema gives it, or under a name
// that the schema has since given to a new column. It reads only the file's footer, or
// in Avro its header.
func (e *Engine) RenamedColumns(ctx context.Context, table Table, entry *iceberg.Entry) ([]string, error) {
	q, err := e.newQuery(table, nil)
	if err != nil {
		return nil, err
	}
	stored, err := q.Files.OpenEntry(ctx, entry)
	if err != nil {
		return nil, err
	}
	defer stored.Close()
	fields, err := storedFields(ctx, entry, stored)
	if err != nil {
		return nil, q.Files.Blame(entry, err)
	}
	phrases, err := project.Renamed(fields, q.sourceOf(entry, q.rowType))
	if err != nil {
		return nil, q.Files.Blame(entry, err)
	}
	return phrases, nil
}

func storedFields(ctx context.Context, entry *iceberg.Entry, stored storage.File) (_ []iceberg.Field, err error) {
	defer fault.Recover(&err)
	if entry.Format == iceberg.Avro {
		fields, err := avro.ReadFields(storage.ReaderAt(ctx, stored), stored.Size())
		return fields, explainEncrypted(ctx, entry, err)
	}
	file, err := openFormat(ctx, entry, stored)
	if err != nil {
		return nil, err
	}
	return file.Fields(), nil
}
