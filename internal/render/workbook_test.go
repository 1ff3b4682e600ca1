package render_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/xuri/excelize/v2"

	"bergfs/internal/fault"
	"bergfs/internal/testing/rowstest"
	"bergfs/internal/testing/testtable"
	"bergfs/internal/testing/testtree"
)

const sheet = "Sheet1"

func TestWorkbookCellsAreTyped(t *testing.T) {
	t.Parallel()
	const number, text, boolean = excelize.CellTypeUnset, excelize.CellTypeInlineString, excelize.CellTypeBool
	moment := time.Date(2017, 11, 16, 22, 31, 8, 0, time.UTC)
	cases := []struct {
		kind  string
		value any
		cell  excelize.CellType
		shown string
	}{
		{"boolean", true, boolean, "TRUE"},
		{"long", 999_999_999_999_999, number, "999999999999999"},
		{"long", 9_007_199_254_740_993, text, "9007199254740993"},
		{"decimal(9,2)", 1420, number, "14.20"},
		{"decimal(18,2)", 1_234_567_890_123_456, text, "12345678901234.56"},
		{"double", 2.5, number, "2.5"},
		{"date", moment, number, "2017-11-16"},
		{"date", time.Date(1899, 12, 31, 0, 0, 0, 0, time.UTC), text, "1899-12-31"},
		{"timestamptz", moment, number, "2017-11-16 22:31:08.000"},
		{"timestamp", time.Time{}, text, "0001-01-01T00:00:00.000000"},
		{"string", "=1+1", text, "=1+1"},
		{"string", nil, number, ""},
		{"string", "007", text, "007"},
		{"string", "bell\a", text, "bell␇"},
	}
	var columns []string
	row := testtable.Row{}
	for i, c := range cases {
		columns, row[fmt.Sprint("=c", i)] = append(columns, fmt.Sprint("=c", i, " ", c.kind)), c.value
	}
	table := rowstest.NewTable(t, columns...)
	table.Append(row)

	file, rows := rowstest.OpenWorkbook(t, testtree.Open(t, table.Dir).Read("rows/current/all.xlsx"))
	require.Len(t, rows, 2)
	assert.Equal(t, table.Schema().Names(), rows[0])
	for i, c := range cases {
		assert.Equal(t, c.shown, rows[1][i])
		cell, err := file.GetCellType(sheet, fmt.Sprintf("%c2", 'A'+i))
		require.NoError(t, err)
		assert.Equal(t, c.cell, cell, c.shown)
		for line := 1; line <= 2; line++ {
			formula, err := file.GetCellFormula(sheet, fmt.Sprintf("%c%d", 'A'+i, line))
			require.NoError(t, err)
			assert.Empty(t, formula)
		}
	}
}

func TestTooManyRowsForExcelAreRefusedAtOnce(t *testing.T) {
	t.Parallel()
	const excelRows = 1 << 20 // the header included
	table := rowstest.NewTable(t)
	table.Append(rowstest.Numbered(0, 1)...)
	full := rowstest.AppendClaiming(table, map[string]any{"record_count": excelRows - 2}, rowstest.Numbered(1, 2)...)
	table.Append(rowstest.Numbered(2, 3)...)
	tree := testtree.Open(t, table.Dir)

	tree.Fails("rows/current/all.xlsx", fault.TooLarge, "Excel's limit", "all.csv")
	assert.Zero(t, tree.Counter("files-decoded"))
	for _, view := range []string{full.Name(), "current/where/id>0"} {
		_, rows := rowstest.OpenWorkbook(t, tree.Read("rows", view, "all.xlsx"))
		assert.Len(t, rows, 3, view)
	}
}

func TestAnOverlongCellIsRefusedAndNotCut(t *testing.T) {
	t.Parallel()
	longest := strings.Repeat("é", excelize.TotalCellChars)
	table := rowstest.NewTable(t)
	table.Append(testtable.Row{"id": 1, "name": longest}, testtable.Row{"id": 2, "name": longest + "!"})
	tree := testtree.Open(t, table.Dir)

	tree.Fails("rows/current/all.xlsx", fault.TooLarge, `row 2 of column "name"`)
	rowstest.Same(t, rowstest.CSVOf(table.Current().Rows()), tree.Read("rows/current/all.csv"), "all.csv")
	_, rows := rowstest.OpenWorkbook(t, tree.Read("rows/current/where/id=1/all.xlsx"))
	rowstest.Same(t, longest, rows[1][1], "the longest cell")
}
