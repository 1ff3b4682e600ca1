// Package rows tests the views under rows/ through a real mount.
package rows

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/e2e"
	"bergfs/internal/testing/testtable"
)

func TestMain(m *testing.M) { e2e.Main(m) }

var (
	wholeFiles  = []string{"all.csv", "all.jsonl", "all.xlsx"}
	partFormats = []string{"csv", "jsonl", "parquet"}
)

// newTable has the columns id and name, unless others are given.
func newTable(t *testing.T, columns ...string) *testtable.Table {
	var options testtable.Options
	if columns != nil {
		options.Columns = testtable.Columns(columns...)
	}
	return testtable.New(t, t.TempDir(), options)
}

// numbered returns the rows with ids from first up to end.
func numbered(first, end int) (rows []testtable.Row) {
	for id := first; id < end; id++ {
		rows = append(rows, testtable.Row{"id": id, "name": fmt.Sprintf("row %0*d", 100, id)})
	}
	return rows
}

// csvOf spells numbered rows.
func csvOf(rows []testtable.Row) string {
	var text strings.Builder
	text.WriteString("id,name\n")
	for _, row := range rows {
		fmt.Fprintf(&text, "%d,%s\n", row["id"], row["name"])
	}
	return text.String()
}

// tableOfFiles has some data files of numbered rows, each of about 110 bytes a row as CSV.
func tableOfFiles(t *testing.T, files, rows int) *testtable.Table {
	table := newTable(t)
	table.Transaction(func() {
		for file := range files {
			table.Commit(testtable.Change{Add: []testtable.Data{{Rows: numbered(file*rows, (file+1)*rows), GroupRows: 3000}}})
		}
	})
	return table
}

func withID(id int64) func(testtable.Row) bool {
	return func(row testtable.Row) bool { return row["id"] == id }
}

// appendClaiming appends rows whose manifest entry has some fields replaced.
func appendClaiming(table *testtable.Table, fields map[string]any, rows ...testtable.Row) *testtable.Snapshot {
	table.EditEntry = func(_, dataFile map[string]any) {
		for name, value := range fields {
			dataFile[name] = value
		}
	}
	defer func() { table.EditEntry = nil }()
	return table.Append(rows...)
}

// appendFile appends a file that another writer made. The rows are for the model.
func appendFile(t *testing.T, table *testtable.Table, path string, rows ...testtable.Row) {
	data := e2e.Read(t, path)
	snapshot := appendClaiming(table, map[string]any{
		"file_format": strings.ToUpper(filepath.Ext(path)[1:]), "file_size_in_bytes": len(data),
		"value_counts": nil, "null_value_counts": nil, "nan_value_counts": nil, "lower_bounds": nil, "upper_bounds": nil,
	}, rows...)
	require.NoError(t, os.WriteFile(snapshot.Data[len(snapshot.Data)-1].Path, data, 0o644))
}

// stored returns where a file that the corpus's answers name is in a warehouse.
func stored(warehouse string, file e2e.FileAnswer) string {
	return filepath.Join(warehouse, strings.TrimPrefix(file.Path, "s3://lake/"))
}

// contents returns every file that a directory lists, by its path below it.
func contents(t *testing.T, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	for _, path := range e2e.FilesUnder(t, dir) {
		files[strings.TrimPrefix(path, dir+"/")] = string(e2e.Read(t, path))
	}
	return files
}

// same compares texts that are too long to show.
func same[Text ~string | ~[]byte](t *testing.T, want string, got Text, what string) {
	t.Helper()
	assert.True(t, want == string(got), "%s: %d bytes differ from the %d expected", what, len(got), len(want))
}

// refused checks that a file stats, so that no glob skips it, and then fails aloud.
func refused(t *testing.T, m *e2e.Mounted, path string, errno syscall.Errno, logged ...string) {
	t.Helper()
	info, err := os.Stat(m.Path(path))
	require.NoError(t, err)
	assert.Positive(t, info.Size(), path)
	_, err = os.ReadFile(m.Path(path))
	require.ErrorIs(t, err, errno, path)
	isLogged(t, m, path, logged...)
}

// isLogged looks for one line with a path's last name and some words, in both logs.
func isLogged(t *testing.T, m *e2e.Mounted, path string, words ...string) {
	t.Helper()
	recent, err := os.ReadFile(m.Path(".bergfs/errors.log"))
	require.NoError(t, err)
	for _, log := range []string{m.Log(), string(recent)} {
		found := false
		for line := range strings.Lines(strings.ReplaceAll(log, `\"`, `"`)) {
			hasAll := strings.Contains(line, filepath.Base(path))
			for _, word := range words {
				hasAll = hasAll && strings.Contains(line, word)
			}
			found = found || hasAll
		}
		assert.True(t, found, "no line about %s has %q:\n%s", path, words, log)
	}
}
