package rows

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/dustin/go-humanize/english"

	"bergfs/iceberg"
	"bergfs/internal/progress"
	"bergfs/internal/rows/encode"
)

const (
	previewRows = 20
	// A preview stays quick also where few rows match, by starting on no file past these.
	previewFiles, previewBytes = 200, 64 << 20
)

// Preview writes the first rows as an aligned table, and reads no further.
func (s *Scan) Preview(ctx context.Context, w io.Writer) error {
	table := encode.NewTable(s.rowType.Fields)
	files := 0
	for bytes := int64(0); files < min(len(s.tasks), previewFiles) && bytes < previewBytes; files++ {
		bytes += s.tasks[files].Data.Size
	}
	err := s.each(ctx, s.tasks[:files], func(b *batch) error {
		room := previewRows - table.Len()
		if err := table.Add(b.rows, b.selected[:min(room, len(b.selected))]); err != nil || len(b.selected) <= room {
			return err
		}
		return errEnough
	})
	footer := english.Plural(table.Len(), "row", "")
	switch {
	case errors.Is(err, errEnough):
		footer = "first " + footer + "; all.csv has the rest"
	case err != nil:
		return err
	case files < len(s.tasks):
		footer += fmt.Sprintf(" in the first %d of %d data files; all.csv has any others", files, len(s.tasks))
	}
	if err := table.Write(w); err != nil {
		return err
	}
	_, err = fmt.Fprintf(w, "(%s)\n", footer)
	return err
}

// Workbook returns all rows as an Excel file. Too many are fault.TooLarge.
func (s *Scan) Workbook() Output {
	return Output{Stream: s.writeWorkbook, measure: s.keepJoined(digest("xlsx", s.key()), s.Footprint, func(ctx context.Context) (*joined, error) {
		files, err := s.fingerprint(ctx, s.DataFiles()...)
		if err != nil {
			return nil, err
		}
		whole, err := s.rendering(ctx, digest("xlsx", s.key(), files), s.writeWorkbook)
		return join(whole), err
	})}
}

// checkFitsSheet refuses at once where the manifests can tell, and otherwise
// counts, which is far quicker than filling a sheet in vain.
func (s *Scan) checkFitsSheet(ctx context.Context) error {
	if s.StoredRows <= encode.MaxWorkbookRows {
		return nil
	}
	if s.filter == nil && !slices.ContainsFunc(s.tasks, (*iceberg.Task).MayHaveDeletes) {
		return encode.ErrWorkbookFull
	}
	rows := 0
	return s.each(ctx, s.tasks, func(b *batch) error {
		if rows += len(b.selected); rows > encode.MaxWorkbookRows {
			return encode.ErrWorkbookFull
		}
		return nil
	})
}

func (s *Scan) writeWorkbook(ctx context.Context, w io.Writer) error {
	if err := s.checkFitsSheet(ctx); err != nil {
		return err
	}
	workbook, err := encode.NewWorkbook(s.rowType.Fields)
	if err != nil {
		return err
	}
	defer workbook.Close()
	progress.From(ctx).Expect(s.StoredRows)
	err = s.each(ctx, s.tasks, func(b *batch) error {
		progress.From(ctx).Add(int64(b.rows.Len))
		return workbook.Add(b.rows, b.selected)
	})
	if err != nil {
		return err
	}
	return workbook.Write(w)
}
