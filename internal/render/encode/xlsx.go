package encode

import (
	"errors"
	"io"
	"strconv"

	"github.com/klauspost/compress/zip"
	"github.com/xuri/excelize/v2"

	"bergfs/iceberg"
	"bergfs/internal/fault"
	"bergfs/internal/format/column"
)

const (
	// MaxWorkbookRows is what a sheet holds below its header.
	MaxWorkbookRows = excelize.TotalRows - 1
	sheet           = "Sheet1"
)

// ErrWorkbookFull reports more rows than a sheet holds.
var ErrWorkbookFull error = tooLargeForExcel("there are over %d rows", MaxWorkbookRows)

func tooLargeForExcel(format string, args ...any) error {
	return fault.TooLarge.Errorf(format+", which is Excel's limit", args...).WithRemedy("narrow it with where/<filter>/, or read all.csv")
}

// Workbook writes one sheet of typed cells. Text is never a formula.
type Workbook struct {
	speller
	file   *excelize.File
	stream *excelize.StreamWriter
	fields []iceberg.Field
	styles []int
	cells  []any
	rows   int
}

// NewWorkbook starts a sheet with a header. The caller must Close it.
func NewWorkbook(fields []iceberg.Field) (*Workbook, error) {
	if len(fields) > excelize.MaxColumns {
		return nil, tooLargeForExcel("there are over %d columns", excelize.MaxColumns)
	}
	w := &Workbook{file: excelize.NewFile(), fields: fields, cells: make([]any, len(fields))}
	if err := w.start(); err != nil {
		return nil, errors.Join(err, w.Close())
	}
	return w, nil
}

func (w *Workbook) start() (err error) {
	w.stream, err = w.file.NewStreamWriter(sheet)
	if err != nil {
		return err
	}
	bold, err := w.file.NewStyle(&excelize.Style{Font: &excelize.Font{Bold: true}})
	if err != nil {
		return err
	}
	for i, field := range w.fields {
		format, width := numberFormat(field.Type)
		style, err := w.file.NewStyle(&excelize.Style{CustomNumFmt: &format})
		if err != nil {
			return err
		}
		width = min(max(width, widths.StringWidth(field.Name)+2), excelize.MaxColumnWidth)
		if err := w.stream.SetColWidth(i+1, i+1, float64(width)); err != nil {
			return err
		}
		w.styles = append(w.styles, style)
		w.cells[i] = excelize.Cell{StyleID: bold, Value: w.cellText(i, []byte(field.Name))}
	}
	if err := w.stream.SetPanes(&excelize.Panes{Freeze: true, YSplit: 1, TopLeftCell: "A2", ActivePane: "bottomLeft"}); err != nil {
		return err
	}
	return w.endRow()
}

// Add adds the selected rows of a struct vector.
func (w *Workbook) Add(batch *column.Vector, rows []int32) error {
	for _, row := range rows {
		for i, v := range batch.Children {
			w.cells[i] = nil
			if !v.IsNull(int(row)) {
				w.cells[i] = w.cell(i, v, int(row))
			}
		}
		if err := w.endRow(); err != nil {
			return err
		}
	}
	return nil
}

func (w *Workbook) endRow() error {
	if w.rows++; w.rows > excelize.TotalRows {
		return ErrWorkbookFull
	}
	if w.err != nil {
		return w.err
	}
	return w.stream.SetRow("A"+strconv.Itoa(w.rows), w.cells)
}

// Write writes the finished workbook.
func (w *Workbook) Write(output io.Writer) error {
	if err := w.stream.Flush(); err != nil {
		return err
	}
	// excelize would otherwise build the whole archive in memory first.
	w.file.SetZipWriter(func(io.Writer) excelize.ZipWriter { return unmarkingArchive{Writer: zip.NewWriter(output)} })
	return w.file.Write(io.Discard)
}

// Close removes the sheet's temporary file.
func (w *Workbook) Close() error { return w.file.Close() }
