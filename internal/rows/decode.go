package rows

import (
	"context"
	"errors"

	"bergfs/iceberg"
	"bergfs/internal/fault"
	"bergfs/internal/format/column"
)

// Decode reads a data or delete file to its end, and returns how many records it has.
func (e *Engine) Decode(ctx context.Context, dataset Dataset, entry *iceberg.Entry) (records int64, err error) {
	files, err := e.newFileOpener(dataset)
	if err != nil {
		return 0, err
	}
	if entry.IsVector() {
		positions, err := readVector(ctx, files, entry)
		if err != nil {
			return 0, err
		}
		return int64(positions.GetCardinality()), nil
	}
	err = files.withFile(ctx, entry, &iceberg.Type{Kind: iceberg.Struct}, 0, func(f *dataFile) error {
		records, err = decodeStored(ctx, f)
		if err != nil {
			return f.blame(err)
		}
		return nil
	})
	return records, err
}

// decodeStored reads every column as it is stored, whatever the table's schema.
func decodeStored(ctx context.Context, file *dataFile) (records int64, err error) {
	defer fault.Recover(&err)
	fields := file.Fields()
	batch := column.New(&iceberg.Type{Kind: iceberg.Struct, Fields: fields})
	batch.Room = newBatchMemory(file.lease)
	for group := range file.Groups() {
		reader := file.readGroup(group, column.PickAll(fields), 0)
		for err = reader.Next(batch); err == nil && ctx.Err() == nil; err = reader.Next(batch) {
			records += int64(batch.Len)
		}
		reader.Close()
		if !isEnd(err) {
			return 0, errors.Join(err, ctx.Err())
		}
	}
	return records, nil
}
