package render

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/dustin/go-humanize/english"

	"bergfs/iceberg"
	"bergfs/internal/render/encode"
	"bergfs/internal/rows"
)

const (
	previewRows = 20
	// A preview stays quick also where few rows match, by starting on no part past these.
	previewParts = 200
	previewBytes = 64 << 20
)

// errPreviewFull ends the reading early, and is no failure.
var errPreviewFull = errors.New("the preview is full")

// Preview writes the first rows in aligned columns, and reads no further.
type Preview struct{}

// Key implements Encoder.
func (Preview) Key() string { return "preview" }

// Extension implements Encoder.
func (Preview) Extension() string { return "txt" }

// Header implements Encoder.
func (Preview) Header(*iceberg.Type) ([]byte, error) { return nil, nil }

// Concatenates implements Encoder.
func (Preview) Concatenates() bool { return false }

// Encode implements Encoder.
func (Preview) Encode(ctx context.Context, w io.Writer, source rows.Source) error {
	grid := encode.NewGrid(source.Schema().Fields)
	partsRead, err := fillGrid(ctx, grid, source)
	footer := english.Plural(grid.Len(), "row", "")
	switch {
	case errors.Is(err, errPreviewFull):
		footer = "first " + footer + "; all.csv has the rest"
	case err != nil:
		return err
	case partsRead < source.Len():
		footer += fmt.Sprintf(" in the first %d of %d data files; all.csv has any others", partsRead, source.Len())
	}
	if err := grid.Write(w); err != nil {
		return err
	}
	_, err = fmt.Fprintf(w, "(%s)\n", footer)
	return err
}

// fillGrid returns errPreviewFull if it finds more rows than a preview shows.
func fillGrid(ctx context.Context, grid *encode.Grid, source rows.Source) (partsRead int, err error) {
	consumer := rows.InOrder(func(_ context.Context, batch *rows.Batch) error {
		room := previewRows - grid.Len()
		if err := grid.Add(batch.Rows, batch.Selected[:min(room, len(batch.Selected))]); err != nil {
			return err
		}
		if len(batch.Selected) > room {
			return errPreviewFull
		}
		return nil
	})
	var bytes int64
	for partsRead < min(source.Len(), previewParts) && bytes < previewBytes {
		part := source.Part(partsRead)
		if err := part.Read(ctx, consumer); err != nil {
			return partsRead, err
		}
		bytes += part.Estimate().Bytes
		partsRead++
	}
	return partsRead, nil
}
