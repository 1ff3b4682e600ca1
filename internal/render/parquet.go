package render

import (
	"context"
	"io"

	"bergfs/iceberg"
	"bergfs/internal/format/column"
	"bergfs/internal/format/parquet"
	"bergfs/internal/rows"
)

// parquetWriterBytes is the most that a Parquet writer holds.
const parquetWriterBytes = 48 << 20

// Parquet writes one Parquet file.
type Parquet struct{}

var _ Passthrough = Parquet{}

// Key implements Encoder.
func (Parquet) Key() string { return "parquet" }

// Extension implements Encoder.
func (Parquet) Extension() string { return "parquet" }

// Header implements Encoder.
func (Parquet) Header(*iceberg.Type) ([]byte, error) { return nil, nil }

// Concatenates implements Encoder.
func (Parquet) Concatenates() bool { return false }

// StoredFormat implements Passthrough.
func (Parquet) StoredFormat() iceberg.Format { return iceberg.Parquet }

// Accepts implements Passthrough.
func (Parquet) Accepts(file column.File) bool { return parquet.Portable(file) }

// Encode implements Encoder.
func (Parquet) Encode(ctx context.Context, w io.Writer, source rows.Source) error {
	consumer := &parquetConsumer{output: w, schema: source.Schema(), partsLeft: source.Len(), bytes: parquetWriterBytes}
	if estimate := source.Estimate(); estimate.Accuracy != rows.Unknown {
		consumer.bytes = min(estimate.DecodedBytes(), parquetWriterBytes)
	}
	for i := range source.Len() {
		if err := source.Part(i).Read(ctx, consumer); err != nil {
			return err
		}
	}
	return nil
}

// parquetConsumer takes each part of a source in turn. It starts and closes its writer
// during the reads, while its memory is granted.
type parquetConsumer struct {
	output    io.Writer
	schema    *iceberg.Type
	bytes     int64
	partsLeft int

	writer *parquet.Writer
	// selected holds a copy of the selected rows of a batch that has others too.
	selected *column.Vector
}

func (c *parquetConsumer) Needs() rows.Needs { return rows.Needs{Bytes: c.bytes} }

func (c *parquetConsumer) NewVisitor() rows.Visitor { return c.write }

func (c *parquetConsumer) start() (err error) {
	if c.writer != nil {
		return nil
	}
	c.selected = column.New(c.schema)
	c.writer, err = parquet.NewWriter(c.output, c.schema)
	return err
}

func (c *parquetConsumer) write(_ context.Context, batch *rows.Batch) error {
	if err := c.start(); err != nil {
		return err
	}
	if len(batch.Selected) == batch.Rows.Len {
		return c.writer.Write(batch.Rows)
	}
	c.selected.Reset()
	for _, row := range batch.Selected {
		c.selected.AppendRow(batch.Rows, int(row))
	}
	return c.writer.Write(c.selected)
}

func (c *parquetConsumer) Finish() error {
	c.partsLeft--
	if c.partsLeft > 0 {
		return nil
	}
	if err := c.start(); err != nil {
		return err
	}
	return c.writer.Close()
}
