package rows

import (
	"context"
	"errors"
	"io"

	"bergfs/iceberg"
	"bergfs/internal/fault"
	"bergfs/internal/format/column"
)

// Decode reads a data or delete file to its end, and returns how many records it has.
func (e *Engine) Decode(ctx context.Context, table Table, entry *iceberg.Entry) (records int64, err error) {
	q, err := e.newQuery(table, nil)
	if err != nil {
		return 0, err
	}
	if entry.IsVector() {
		positions, err := q.readVector(ctx, entry)
		if err != nil {
			return 0, err
		}
		return int64(positions.GetCardinality()), nil
	}
	err = q.withFile(ctx, entry, &iceberg.Type{Kind: iceberg.Struct}, readCost(entry, q.rowType), func(f *dataFile) error {
		if records, err = decodeStored(ctx, f.File); err != nil {
			return f.blame(err)
		}
		return nil
	})
	return records, err
}

// decodeStored reads every column as it is stored, whatever the table's schema.
func decodeStored(ctx context.Context, file column.File) (records int64, err error) {
	defer fault.Recover(&err)
	fields := file.Fields()
	batch := column.New(&iceberg.Type{Kind: iceberg.Struct, Fields: fields})
	for group := range file.Groups() {
		reader, err := file.Read(group, column.PickAll(fields))
		if err != nil {
			return 0, err
		}
		for err = reader.Next(batch); err == nil && ctx.Err() == nil; err = reader.Next(batch) {
			records += int64(batch.Len)
		}
		if reader.Close(); err != io.EOF { //nolint:errorlint // a wrapped EOF is a failure
			return 0, errors.Join(err, ctx.Err())
		}
	}
	return records, nil
}
