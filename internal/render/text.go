package render

import (
	"context"
	"io"

	"bergfs/iceberg"
	"bergfs/internal/format/column"
	"bergfs/internal/memory"
	"bergfs/internal/parallel"
	"bergfs/internal/render/encode"
	"bergfs/internal/rows"
)

// CSV writes a line of column names, and then a record for each row.
type CSV struct{}

// Key implements Encoder.
func (CSV) Key() string { return "csv" }

// Extension implements Encoder.
func (CSV) Extension() string { return "csv" }

// Header implements Encoder.
func (CSV) Header(schema *iceberg.Type) ([]byte, error) { return encode.CSVHeader(schema.Fields), nil }

// Concatenates implements Encoder.
func (CSV) Concatenates() bool { return true }

// Encode implements Encoder.
func (CSV) Encode(ctx context.Context, w io.Writer, source rows.Source) error {
	return writeLines(ctx, w, source, encode.CSV)
}

// JSONL writes a JSON object for each row.
type JSONL struct{}

// Key implements Encoder.
func (JSONL) Key() string { return "jsonl" }

// Extension implements Encoder.
func (JSONL) Extension() string { return "jsonl" }

// Header implements Encoder.
func (JSONL) Header(*iceberg.Type) ([]byte, error) { return nil, nil }

// Concatenates implements Encoder.
func (JSONL) Concatenates() bool { return true }

// Encode implements Encoder.
func (JSONL) Encode(ctx context.Context, w io.Writer, source rows.Source) error {
	return writeLines(ctx, w, source, encode.JSONLines)
}

// writeLines is Encode for any format in which a row's text depends on that row alone.
func writeLines(ctx context.Context, w io.Writer, source rows.Source, newLines func() encode.Lines) error {
	for i := range source.Len() {
		if err := source.Part(i).Read(ctx, &lineWriter{output: w, newLines: newLines}); err != nil {
			return err
		}
	}
	return nil
}

var spareText memory.Spares[[]byte]

// recycleText keeps a buffer for the next batch, unless most of it was of no use.
func recycleText(text *[]byte) {
	if cap(*text) <= 4*len(*text)+column.BatchBytes {
		spareText.Put(text)
	}
}

// lineWriter encodes the batches of one part side by side, and writes them in order.
type lineWriter struct {
	output   io.Writer
	newLines func() encode.Lines
	turns    parallel.Turns
}

func (w *lineWriter) Needs() rows.Needs { return rows.Needs{Parallel: true} }

func (w *lineWriter) Finish() error { return nil }

func (w *lineWriter) NewVisitor() rows.Visitor {
	lines := w.newLines()
	return func(ctx context.Context, batch *rows.Batch) (err error) {
		text := spareText.Get()
		defer recycleText(text)
		*text, err = lines.Append((*text)[:0], batch.Rows, batch.Selected)
		if err != nil {
			return batch.Blame(err)
		}
		if err := batch.Hold(len(*text)); err != nil {
			return err
		}
		return w.turns.Take(ctx, batch.Number, func() error {
			_, err := w.output.Write(*text)
			return err
		})
	}
}
