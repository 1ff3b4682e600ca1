package report

import (
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize/english"
	"github.com/mattn/go-runewidth"

	"bergfs/iceberg"
	"bergfs/internal/plaintext"
)

// ColumnStats are the true figures of one column of a view.
type ColumnStats struct {
	Name             string
	Type             iceberg.Type
	Nulls            int64
	Minimum, Maximum iceberg.Value
}

// Stats are what stats.txt and stats.json show.
type Stats struct {
	Rows    int64
	Columns []ColumnStats
}

type statsJSON struct {
	Rows    int64             `json:"rows"`
	Columns []columnStatsJSON `json:"columns"`
}

type columnStatsJSON struct {
	Name    string          `json:"name"`
	Type    string          `json:"type"`
	Nulls   int64           `json:"nulls"`
	Minimum json.RawMessage `json:"minimum"`
	Maximum json.RawMessage `json:"maximum"`
}

// WriteJSON spells values as all.jsonl does.
func (s Stats) WriteJSON(w io.Writer) error {
	document := statsJSON{Rows: s.Rows, Columns: []columnStatsJSON{}}
	for _, column := range s.Columns {
		document.Columns = append(document.Columns, columnStatsJSON{
			Name:    column.Name,
			Type:    column.typeName(),
			Nulls:   column.Nulls,
			Minimum: column.Minimum.AppendJSON(nil, column.Type),
			Maximum: column.Maximum.AppendJSON(nil, column.Type),
		})
	}
	return writeJSON(w, document)
}

// WriteText writes a line for each column, for people to read.
func (s Stats) WriteText(w io.Writer) error {
	lines := [][]string{{"column", "type", "nulls", "minimum", "maximum"}}
	for _, column := range s.Columns {
		lines = append(lines, []string{
			plaintext.Escape(column.Name),
			plaintext.Escape(column.typeName()),
			strconv.FormatInt(column.Nulls, 10),
			column.spell(column.Minimum),
			column.spell(column.Maximum),
		})
	}
	_, err := fmt.Fprintf(w, "%s(%s)\n", alignStats(lines), english.Plural(int(s.Rows), "row", ""))
	return err
}

func (c *ColumnStats) typeName() string {
	if c.Type.Kind.IsNested() {
		return c.Type.Kind.String()
	}
	return c.Type.String()
}

func (c *ColumnStats) spell(value iceberg.Value) string {
	if !value.Valid {
		return "NULL"
	}
	text := string(value.AppendText(nil, c.Type))
	if text == "" {
		return `""`
	}
	return plaintext.Escape(text)
}

// alignStats pads cells to their columns' widths. A very long value is shown whole, but
// does not widen the other lines.
func alignStats(lines [][]string) string {
	const maxPadding = 40
	// This ignores the locale, so that every host draws the same table.
	var measure runewidth.Condition
	widths := make([]int, len(lines[0]))
	for _, cells := range lines {
		for i, cell := range cells {
			widths[i] = max(widths[i], min(measure.StringWidth(cell), maxPadding))
		}
	}
	var text strings.Builder
	for _, cells := range lines {
		last := len(cells) - 1
		for i, cell := range cells[:last] {
			text.WriteString(measure.FillRight(cell, widths[i]) + "  ")
		}
		text.WriteString(cells[last] + "\n")
	}
	return text.String()
}
