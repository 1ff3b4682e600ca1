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
func (e *Engine) RenamedColumns(ctx context.Context, dataset Dataset, entry *iceberg.Entry) ([]string, error) {
	files, err := e.newFileOpener(dataset)
	if err != nil {
		return nil, err
	}
	stored, err := dataset.Store.OpenEntry(ctx, entry)
	if err != nil {
		return nil, err
	}
	defer stored.Close()
	fields, err := files.readFields(ctx, entry, stored)
	if err != nil {
		return nil, files.blame(entry, err)
	}
	phrases, err := project.Renamed(fields, files.originOf(entry, dataset.RowType()))
	if err != nil {
		return nil, files.blame(entry, err)
	}
	return phrases, nil
}

func (o *fileOpener) readFields(ctx context.Context, entry *iceberg.Entry, stored storage.File) (_ []iceberg.Field, err error) {
	defer fault.Recover(&err)
	if entry.Format == iceberg.Avro {
		fields, err := avro.ReadFields(storage.ReaderAt(ctx, stored), stored.Size())
		return fields, explainEncrypted(ctx, entry, err)
	}
	lease := o.openLease(ctx, entry)
	defer lease.Close()
	file, err := openFormat(ctx, entry, stored, lease)
	if err != nil {
		return nil, err
	}
	return file.Fields(), nil
}
