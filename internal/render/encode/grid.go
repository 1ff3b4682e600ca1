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

// Grid aligns a few rows for people to read.
type Grid struct {
	speller
	fields []iceberg.Field
	rows   [][]string
}

// NewGrid returns a grid with a header and no rows.
func NewGrid(fields []iceberg.Field) *Grid {
	header := make([]string, len(fields))
	for i, field := range fields {
		header[i] = plaintext.Escape(field.Name)
	}
	return &Grid{fields: fields, rows: [][]string{header}}
}

// Len returns the number of rows.
func (g *Grid) Len() int { return len(g.rows) - 1 }

// Add adds the selected rows of a struct vector.
func (g *Grid) Add(batch *column.Vector, rows []int32) error {
	for _, row := range rows {
		cells := make([]string, len(g.fields))
		for i, v := range batch.Children {
			cells[i] = g.cell(v, int(row))
		}
		g.rows = append(g.rows, cells)
	}
	return g.err
}

func (g *Grid) cell(v *column.Vector, row int) string {
	if v.IsNull(row) {
		return "NULL"
	}
	text := g.text(nil, v, row)
	return widths.Truncate(plaintext.Escape(string(text[:min(len(text), maxCellBytes)])), maxCellWidth, "…")
}

// Write draws the grid, with numbers to the right.
func (g *Grid) Write(w io.Writer) error {
	sizes, rule := make([]int, len(g.fields)), make([]string, len(g.fields))
	for i := range sizes {
		for _, cells := range g.rows {
			sizes[i] = max(sizes[i], widths.StringWidth(cells[i]))
		}
		rule[i] = strings.Repeat("-", sizes[i])
	}
	var text strings.Builder
	for _, cells := range append([][]string{g.rows[0], rule}, g.rows[1:]...) {
		padded := make([]string, len(cells))
		for i, cell := range cells {
			if isNumber(g.fields[i].Type.Kind) {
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
