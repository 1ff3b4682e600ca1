package encode

import (
	"bytes"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf16"

	"github.com/xuri/excelize/v2"

	"bergfs/iceberg"
	"bergfs/internal/format/column"
)

const (
	// maxDigits is all that a spreadsheet keeps of a number.
	maxDigits = 15
	// maxPlaces is the most that a number format may show after the point.
	maxPlaces = 30
	// Spreadsheets refuse floats outside this range.
	minFloat, maxFloat = 2.2251e-308, 9.99999999999999e307
	// A date is a count of days: these are 1970-01-01, 1900-03-01 and 10000-01-01.
	// Excel and others disagree before the second.
	epochSerial, firstSerial, endSerial = 25569, 61, 2958466

	microsPerDay = float64(24 * time.Hour / time.Microsecond)
)

// numberFormat also returns a width at which no value shows as ####.
func numberFormat(t iceberg.Type) (format string, width int) {
	switch kind := t.Kind; {
	case kind == iceberg.Int || kind == iceberg.Long:
		return "0", 18
	case kind == iceberg.Decimal:
		return strings.TrimSuffix("0."+strings.Repeat("0", min(t.Scale, maxPlaces)), "."), max(t.Precision+4, 12)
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
	case isNumber(kind):
		number, err := strconv.ParseFloat(string(text), 64)
		size := math.Abs(number)
		return number, err == nil && countDigits(text) <= maxDigits && (size == 0 || size >= minFloat && size <= maxFloat)
	case kind == iceberg.Time:
		return rounded(float64(v.Ints[row]) / microsPerDay), true
	case kind == iceberg.Date:
		days = float64(v.Ints[row])
	case kind.HasNanos():
		days = float64(v.Ints[row]) / column.NanosPerMicro / microsPerDay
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
		units += utf16.RuneLen(c)
		if c < ' ' && c != '\t' && c != '\n' && c != '\r' {
			return controlPictures + c
		}
		return c
	}, string(text))
	// excelize would cut the text by its length with the marks.
	marked := markUnderscores(shown)
	if units+len(marked)-len(shown) > excelize.TotalCellChars {
		w.err = tooLargeForExcel("row %d of column %q has over %d characters", w.rows, w.fields[i].Name, excelize.TotalCellChars)
	}
	return marked
}
