package rows

import (
	"context"

	"bergfs/iceberg"
	"bergfs/internal/format/column"
)

// BatchWriter gathers rows that come one at a time into batches.
type BatchWriter struct {
	// Columns take one value each for every row.
	Columns []*column.Vector

	batch Batch
	bytes int
	visit Visitor
}

// WriteBatches is the Read of a part whose rows come from no data file. Write must not read
// another part, as the consumer's memory is held meanwhile.
func (e *Engine) WriteBatches(ctx context.Context, schema *iceberg.Type, consumer Consumer, write func(*BatchWriter) error) error {
	if bytes := consumer.Needs().Bytes; bytes > 0 {
		release, err := e.options.Budgets.Reading.Take(ctx, bytes)
		if err != nil {
			return err
		}
		defer release()
	}
	rows := column.New(schema)
	writer := &BatchWriter{Columns: rows.Children, batch: Batch{Rows: rows}, visit: consumer.NewVisitor()}
	if err := write(writer); err != nil {
		return err
	}
	if err := writer.flush(ctx); err != nil {
		return err
	}
	return consumer.Finish()
}

// EndRow counts a row of about so many bytes, whose values were just appended.
func (w *BatchWriter) EndRow(ctx context.Context, bytes int) error {
	w.batch.Selected = append(w.batch.Selected, int32(w.batch.Rows.Len))
	w.batch.Rows.EndRow(false)
	w.bytes += bytes
	if w.batch.Rows.Len < column.BatchRows && w.bytes < column.BatchBytes {
		return nil
	}
	return w.flush(ctx)
}

func (w *BatchWriter) flush(ctx context.Context) error {
	if w.batch.Rows.Len == 0 {
		return nil
	}
	err := w.visit(ctx, &w.batch)
	w.batch.Rows.Reset()
	w.batch.Selected = w.batch.Selected[:0]
	w.batch.Number++
	w.bytes = 0
	return err
}
