package render

import (
	"context"
	"io"

	"bergfs/iceberg"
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
func (CSV) Header(schema *iceberg.Type) ([]byte, error) { return encode.CSVHeader(schema.Fields) }

// Concatenates implements Encoder.
func (CSV) Concatenates() bool { return true }

// Encode implements Encoder.
func (CSV) Encode(ctx context.Context, w io.Writer, source rows.Source) error {
	return writeLines(ctx, w, source, CSV{})
}

func (CSV) newLines() encode.Lines { return encode.CSV() }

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
	return writeLines(ctx, w, source, JSONL{})
}

func (JSONL) newLines() encode.Lines { return encode.JSONLines() }
