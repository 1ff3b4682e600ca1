package render

import (
	"context"
	"io"

	"bergfs/iceberg"
	"bergfs/internal/progress"
	"bergfs/internal/render/encode"
	"bergfs/internal/rows"
)

// Workbook writes an Excel file. More rows than a sheet holds are fault.TooLarge.
type Workbook struct{}

// Key implements Encoder.
func (Workbook) Key() string { return "xlsx" }

// Extension implements Encoder.
func (Workbook) Extension() string { return "xlsx" }

// Header implements Encoder.
func (Workbook) Header(*iceberg.Type) ([]byte, error) { return nil, nil }

// Concatenates implements Encoder.
func (Workbook) Concatenates() bool { return false }

// Encode implements Encoder.
func (Workbook) Encode(ctx context.Context, w io.Writer, source rows.Source) error {
	if err := checkFitsSheet(ctx, source); err != nil {
		return err
	}
	workbook, err := encode.NewWorkbook(source.Schema().Fields)
	if err != nil {
		return err
	}
	defer workbook.Close()
	err = rows.Each(ctx, source, func(_ context.Context, batch *rows.Batch) error {
		return workbook.Add(batch.Rows, batch.Selected)
	})
	if err != nil {
		return err
	}
	return workbook.Write(w)
}

// checkFitsSheet refuses at once where the estimate can tell, and otherwise counts,
// which is far quicker than filling a sheet in vain.
func checkFitsSheet(ctx context.Context, source rows.Source) error {
	estimate := source.Estimate()
	if estimate.Rows <= encode.MaxWorkbookRows {
		return nil
	}
	if estimate.Accuracy == rows.Exact {
		return encode.ErrWorkbookFull
	}
	// Counting reads every row one more time.
	progress.From(ctx).Expect(estimate.Rows)
	count := 0
	return rows.Each(ctx, source, func(_ context.Context, batch *rows.Batch) error {
		count += len(batch.Selected)
		if count > encode.MaxWorkbookRows {
			return encode.ErrWorkbookFull
		}
		return nil
	})
}
