//go:build servers

package tools

import (
	"encoding/json"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/e2e"
	"bergfs/internal/testing/testserver"
)

// cell is what LibreOffice made of a cell. The Type of an empty one is "".
type cell struct{ Type, Shown, Formula string }

// readSheet prints the rows of a flat OpenDocument sheet, less the empty ones.
const readSheet = `
import json, sys
from xml.etree import ElementTree

def attribute(element: ElementTree.Element, name: str, default: str = "") -> str:
    return next((value for key, value in element.items() if key.endswith("}" + name)), default)

def text(element: ElementTree.Element) -> str:
    mark = {"s": " " * int(attribute(element, "c", "1")), "tab": "\t"}.get(element.tag.partition("}")[2], "")
    return mark + (element.text or "") + "".join(text(child) + (child.tail or "") for child in element)

rows = []
for row in ElementTree.parse(sys.argv[1]).findall(".//{*}table-row"):
    cells = []
    for cell in row:
        shown = "\n".join(text(line) for line in cell.findall("{*}p"))
        found = {"type": attribute(cell, "value-type"), "shown": shown, "formula": attribute(cell, "formula")}
        cells += [found] * min(int(attribute(cell, "number-columns-repeated", "1")), 20)
    if cells[0]["type"]:
        rows.append(cells)
print(json.dumps(rows))
`

// openInLibreOffice returns the rows below the header.
func openInLibreOffice(t *testing.T, v view) (rows [][]cell) {
	dir := t.TempDir()
	result := e2e.Exec(t, dir, "env", "HOME="+dir, "XDG_CONFIG_HOME="+dir, "LC_ALL=C.UTF-8", "bash", "-c", v.example(t, "soffice"))
	require.Zero(t, result.Status, result)
	require.NoError(t, json.Unmarshal([]byte(testserver.Python(t, readSheet, dir+"/all.fods")), &rows))
	for i, name := range v.columns {
		require.Equal(t, cell{Type: "string", Shown: name}, rows[0][i])
	}
	return rows[1:]
}

func TestLibreOfficeGetsEveryRowAndNoFormula(t *testing.T) {
	t.Parallel()
	eachView(t, func(t *testing.T, v view) {
		var got []pair
		for _, row := range openInLibreOffice(t, v) {
			id, coupon := row[0], row[slices.Index(v.columns, "coupon")]
			assert.Equal(t, "float", id.Type)
			assert.Contains(t, []string{"string", ""}, coupon.Type)
			assert.Empty(t, coupon.Formula)
			got = append(got, pair{&id.Shown, &coupon.Shown})
		}
		assert.ElementsMatch(t, v.withoutNulls().want, got)
	})
}

func TestLibreOfficeShowsEachType(t *testing.T) {
	t.Parallel()
	const table = "types/primitives_parquet"
	answer := e2e.AnswerFor(t, table)
	v := view{dir: e2e.Mount(t, e2e.Warehouse).Path(table, "rows/current"), columns: answer.CurrentColumns}
	rows := openInLibreOffice(t, v)
	require.Len(t, rows, len(answer.CurrentRows))
	for _, c := range []struct{ id, column, kind, shown string }{
		{"1", "bool", "float", "TRUE"},
		{"2", "i64", "float", "-1"},
		{"5", "i64", "string", "9007199254740993"},
		{"3", "f64", "string", "NaN"},
		{"5", "dec18", "float", "1.500000"},
		{"3", "dec18", "string", "999999999999.999999"},
		{"3", "d", "date", "2017-11-16"},
		{"4", "d", "string", "1900-02-28"},
		{"15", "d", "date", "9999-12-31"},
		{"3", "t", "time", "22:31:08.123"},
		{"3", "ts", "date", "2017-11-16 22:31:08.123"},
		{"7", "ts", "date", "1955-06-07 08:09:10.120"},
		{"14", "ts", "string", "1582-10-10T12:00:00.000000"},
		{"2", "bin", "string", "00"},
		{"12", "i64", "", ""},
	} {
		row := rows[slices.IndexFunc(rows, func(row []cell) bool { return row[0].Shown == c.id })]
		got := row[slices.Index(v.columns, c.column)]
		assert.Equal(t, []string{c.kind, c.shown}, []string{got.Type, got.Shown}, "%s of row %s", c.column, c.id)
	}
}
