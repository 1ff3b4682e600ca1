package encode

import (
	"bytes"
	"errors"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf16"

	"github.com/klauspost/compress/zip"
	"github.com/xuri/excelize/v2"

	"bergfs/iceberg"
	"bergfs/internal/fault"
	"bergfs/internal/rows/column"
)

const (
	// MaxWorkbookRows is what a sheet holds below its header.
	MaxWorkbookRows = excelize.TotalRows - 1
	// maxDigits is all that a spreadsheet keeps of a number.
	maxDigits = 15
	// Spreadsheets refuse floats outside this range.
	minFloat, maxFloat = 2.2251e-308, 9.99999999999999e307
	// A date is a count of days. Excel and others disagree before March 1900.
	epochSerial, firstSerial, endSerial = 25569, 61, 2958466

	microsPerDay = float64(24 * time.Hour / time.Microsecond)
	sheet        = "Sheet1"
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
	if w.stream, err = w.file.NewStreamWriter(sheet); err != nil {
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

// numberFormat also returns a width at which no value shows as ####.
func numberFormat(t iceberg.Type) (format string, width int) {
	switch kind := t.Kind; {
	case kind == iceberg.Int || kind == iceberg.Long:
		return "0", 18
	case kind == iceberg.Decimal:
		return strings.TrimSuffix("0."+strings.Repeat("0", min(t.Scale, 30)), "."), max(t.Precision+4, 12)
	case kind == iceberg.Date:
		return "yyyy-mm-dd", 12
	case kind == iceberg.Time:
		return "hh:mm:ss.000", 14
	case kind.IsTimestamp():
		return "yyyy-mm-dd hh:mm:ss.000", 24
	case kind == iceberg.Boolean || kind.Layout() == iceberg.FloatLayout:
		return "General", 14
	}
	return "@", 20 // stays text also when somebody edits the cell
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
	} else if w.err != nil {
		return w.err
	}
	return w.stream.SetRow("A"+strconv.Itoa(w.rows), w.cells)
}

func (w *Workbook) cell(i int, v *column.Vector, row int) any {
	if v.Type.Kind == iceberg.Boolean {
		return v.Ints[row] != 0
	}
	text := w.text(nil, v, row)
	if number, ok := asNumber(v, row, text); ok {
		return excelize.Cell{StyleID: w.styles[i], Value: number}
	}
	return excelize.Cell{StyleID: w.styles[i], Value: w.cellText(i, text)}
}

// asNumber fails for what a spreadsheet would round or refuse.
func asNumber(v *column.Vector, row int, text []byte) (float64, bool) {
	var days float64
	switch kind := v.Type.Kind; {
	case kind >= iceberg.Int && kind <= iceberg.Decimal:
		number, err := strconv.ParseFloat(string(text), 64)
		size := math.Abs(number)
		return number, err == nil && countDigits(text) <= maxDigits && (size == 0 || size >= minFloat && size <= maxFloat)
	case kind == iceberg.Time:
		return rounded(float64(v.Ints[row]) / microsPerDay), true
	case kind == iceberg.Date:
		days = float64(v.Ints[row])
	case kind.HasNanos():
		days = float64(v.Ints[row]) / 1000 / microsPerDay
	case kind.IsTimestamp():
		days = float64(v.Ints[row]) / microsPerDay
	default:
		return 0, false
	}
	// The last millisecond of 9999 would be shown rounded into the next year.
	const millisecond = 1000 / microsPerDay
	serial := rounded(days + epochSerial)
	return serial, serial >= firstSerial && serial < endSerial-millisecond
}

// countDigits leaves out zeros at the start, and at the end of a fraction.
func countDigits(number []byte) int {
	mantissa, _, _ := bytes.Cut(number, []byte("e"))
	whole, fraction, _ := bytes.Cut(mantissa, []byte("."))
	return len(bytes.TrimLeft(slices.Concat(whole, bytes.TrimRight(fraction, "0")), "-0"))
}

// rounded does properly what excelize would do by cutting digits off.
func rounded(f float64) float64 {
	f, _ = strconv.ParseFloat(strconv.FormatFloat(f, 'e', maxDigits-1, 64), 64)
	return f
}

// cellText shows as pictures (␛) the control characters that XML cannot hold, and
// refuses a text that would be cut.
func (w *Workbook) cellText(i int, text []byte) string {
	const controlPictures = 0x2400
	units := 0
	shown := strings.Map(func(c rune) rune {
		if units += utf16.RuneLen(c); c < ' ' && c != '\t' && c != '\n' && c != '\r' {
			return controlPictures + c
		}
		return c
	}, string(text))
	if units > excelize.TotalCellChars {
		w.err = tooLargeForExcel("row %d of column %q has over %d characters", w.rows, w.fields[i].Name, excelize.TotalCellChars)
	}
	return shown
}

// Write writes the finished workbook.
func (w *Workbook) Write(output io.Writer) error {
	if err := w.stream.Flush(); err != nil {
		return err
	}
	// excelize would otherwise build the whole archive in memory first.
	w.file.SetZipWriter(func(io.Writer) excelize.ZipWriter { return zip.NewWriter(output) })
	return w.file.Write(io.Discard)
}

// Close removes the sheet's temporary file.
func (w *Workbook) Close() error { return w.file.Close() }
