package encode

import (
	"io"
	"strings"

	"github.com/mattn/go-runewidth"

	"bergfs/iceberg"
	"bergfs/internal/format/column"
	"bergfs/internal/plaintext"
)

const (
	// maxCellWidth fits a UUID, or a timestamp with nanoseconds and zone.
	maxCellWidth = 40
	// maxCellBytes is more than that width can ever show.
	maxCellBytes = 1024
)

// widths ignores the locale, so that every host draws the same table.
var widths = &runewidth.Condition{}

// Table aligns a few rows for people to read.
type Table struct {
	speller
	fields []iceberg.Field
	rows   [][]string
}

// NewTable returns a table with a header and no rows.
func NewTable(fields []iceberg.Field) *Table {
	header := make([]string, len(fields))
	for i, field := range fields {
		header[i] = plaintext.Escape(field.Name)
	}
	return &Table{fields: fields, rows: [][]string{header}}
}

// Len returns the number of rows.
func (t *Table) Len() int { return len(t.rows) - 1 }

// Add adds the selected rows of a struct vector.
func (t *Table) Add(batch *column.Vector, rows []int32) error {
	for _, row := range rows {
		cells := make([]string, len(t.fields))
		for i, v := range batch.Children {
			cells[i] = t.cell(v, int(row))
		}
		t.rows = append(t.rows, cells)
	}
	return t.err
}

func (t *Table) cell(v *column.Vector, row int) string {
	if v.IsNull(row) {
		return "NULL"
	}
	text := t.text(nil, v, row)
	return widths.Truncate(plaintext.Escape(string(text[:min(len(text), maxCellBytes)])), maxCellWidth, "…")
}

// Write draws the table, with numbers to the right.
func (t *Table) Write(w io.Writer) error {
	sizes, rule := make([]int, len(t.fields)), make([]string, len(t.fields))
	for i := range sizes {
		for _, cells := range t.rows {
			sizes[i] = max(sizes[i], widths.StringWidth(cells[i]))
		}
		rule[i] = strings.Repeat("-", sizes[i])
	}
	var text strings.Builder
	for _, cells := range append([][]string{t.rows[0], rule}, t.rows[1:]...) {
		padded := make([]string, len(cells))
		for i, cell := range cells {
			if isNumber(t.fields[i].Type.Kind) {
				padded[i] = widths.FillLeft(cell, sizes[i])
			} else {
				padded[i] = widths.FillRight(cell, sizes[i])
			}
		}
		text.WriteString(strings.TrimRight(strings.Join(padded, "  "), " ") + "\n")
	}
	_, err := io.WriteString(w, text.String())
	return err
}
