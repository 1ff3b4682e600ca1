// Package rowstest has the small tables and the checks that tests of the row path share.
package rowstest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/xuri/excelize/v2"

	"bergfs/iceberg"
	"bergfs/internal/e2e"
	"bergfs/internal/query"
	"bergfs/internal/testing/testtable"
	"bergfs/internal/testing/testtree"
	"bergfs/resolver"
)

// NewTable has the columns id and name, unless others are given.
func NewTable(t *testing.T, columns ...string) *testtable.Table {
	var options testtable.Options
	if columns != nil {
		options.Columns = testtable.Columns(columns...)
	}
	return testtable.New(t, t.TempDir(), options)
}

// Numbered returns the rows with ids from first up to end.
func Numbered(first, end int) (rows []testtable.Row) {
	for id := first; id < end; id++ {
		rows = append(rows, testtable.Row{"id": id, "name": fmt.Sprintf("row %0*d", 100, id)})
	}
	return rows
}

// CSVOf spells Numbered rows.
func CSVOf(rows []testtable.Row) string {
	var text strings.Builder
	text.WriteString("id,name\n")
	for _, row := range rows {
		fmt.Fprintf(&text, "%d,%s\n", row["id"], row["name"])
	}
	return text.String()
}

// TableOfFiles has some data files of Numbered rows, each of about 110 bytes a row as CSV.
func TableOfFiles(t *testing.T, files, rows int) *testtable.Table {
	table := NewTable(t)
	table.Transaction(func() {
		for file := range files {
			table.Commit(testtable.Change{Add: []testtable.Data{{Rows: Numbered(file*rows, (file+1)*rows), GroupRows: 3000}}})
		}
	})
	return table
}

// WithID picks the rows that have an id.
func WithID(id int64) func(testtable.Row) bool {
	return func(row testtable.Row) bool { return row["id"] == id }
}

// AppendClaiming appends rows whose manifest entry has some fields replaced.
func AppendClaiming(table *testtable.Table, fields map[string]any, rows ...testtable.Row) *testtable.Snapshot {
	table.EditEntry = func(_, dataFile map[string]any) {
		for name, value := range fields {
			dataFile[name] = value
		}
	}
	defer func() { table.EditEntry = nil }()
	return table.Append(rows...)
}

// Same compares texts that are too long to show.
func Same[Text ~string | ~[]byte](t *testing.T, want string, got Text, what string) {
	t.Helper()
	assert.True(t, want == string(got), "%s: %d bytes differ from the %d expected", what, len(got), len(want))
}

// OpenParquet opens a file's contents with parquet-go.
func OpenParquet[Data ~string | ~[]byte](t *testing.T, data Data) *parquet.File {
	file, err := parquet.OpenFile(strings.NewReader(string(data)), int64(len(data)))
	require.NoError(t, err)
	return file
}

// OpenWorkbook returns the workbook in a file's contents, and its rows as a spreadsheet
// shows them.
func OpenWorkbook[Data ~string | ~[]byte](t *testing.T, data Data) (*excelize.File, [][]string) {
	file, err := excelize.OpenReader(strings.NewReader(string(data)))
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, file.Close()) })
	rows, err := file.GetRows(file.GetSheetName(0))
	require.NoError(t, err)
	return file, rows
}

// Contents returns every file below a directory, by its path from there.
func Contents(tree *testtree.Tree, dir string) map[string]string {
	files := map[string]string{}
	for _, path := range tree.FilesUnder(dir) {
		files[strings.TrimPrefix(path, dir+"/")] = tree.Read(path)
	}
	return files
}

// CheckRows compares the JSON lines of a view, in any order, with rows of the model.
func CheckRows(t *testing.T, text string, schema *testtable.Schema, want []testtable.Row) {
	t.Helper()
	assert.Equal(t, e2e.BagOf(t, schema.JSON(want)), e2e.BagOf(t, e2e.Lines(text)))
}

// Filter returns a filter for the schema of a version.
func Filter(t *testing.T, version *resolver.Version, text string) *iceberg.Filter {
	filter, err := iceberg.ParseFilter(text, version.Schema)
	require.NoError(t, err)
	return filter
}

// Version resolves a revision in a tree that is one table.
func Version(t *testing.T, tree *testtree.Tree, revision string) *resolver.Version {
	table, err := tree.Resolver.Table(t.Context(), nil)
	require.NoError(t, err)
	version, err := table.Resolve(revision)
	require.NoError(t, err)
	return version
}

// Plan returns the plan for all current rows of a tree that is one table.
func Plan(t *testing.T, tree *testtree.Tree) *query.Plan {
	plan, err := tree.Planner.Rows(0, Version(t, tree, resolver.Current), query.Spec{}).Plan(t.Context())
	require.NoError(t, err)
	return plan
}
