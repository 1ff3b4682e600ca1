package rowdiff

import (
	"context"

	"bergfs/internal/format/column"
	"bergfs/internal/rows"
	"bergfs/internal/rows/rowkey"
)

// batcher gathers rows into batches, and gives each to a visitor.
type batcher struct {
	visit rows.Visitor
	batch rows.Batch
	// bytes is how much of records the batch holds.
	bytes int
}

// addRow adds a row whose bytes have all of the batch's columns.
func (b *batcher) addRow(ctx context.Context, row []byte) error {
	b.countRow(row)
	for _, vector := range b.batch.Rows.Children {
		row = rowkey.Decode(vector, row)
	}
	return b.flushIfFull(ctx)
}

// countRow selects one more row. The caller fills its columns.
func (b *batcher) countRow(row []byte) {
	b.batch.Selected = append(b.batch.Selected, int32(b.batch.Rows.Len))
	b.batch.Rows.EndRow(false)
	b.bytes += len(row)
}

func (b *batcher) flushIfFull(ctx context.Context) error {
	if b.batch.Rows.Len < column.BatchRows && b.bytes < column.BatchBytes {
		return nil
	}
	return b.flush(ctx)
}

func (b *batcher) flush(ctx context.Context) error {
	if b.batch.Rows.Len == 0 {
		return nil
	}
	err := b.visit(ctx, &b.batch)
	b.batch.Rows.Reset()
	b.batch.Selected = b.batch.Selected[:0]
	b.batch.Number++
	b.bytes = 0
	return err
}
