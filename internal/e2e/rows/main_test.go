// Package rows tests the views under rows/ through a real mount.
package rows

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/e2e"
	"bergfs/internal/testing/rowstest"
	"bergfs/internal/testing/testtable"
)

func TestMain(m *testing.M) { e2e.Main(m) }

var (
	wholeFiles  = []string{"all.csv", "all.jsonl", "all.xlsx"}
	partFormats = []string{"csv", "jsonl", "parquet"}
)

// appendFile appends a file that another writer made. The rows are for the model.
func appendFile(t *testing.T, table *testtable.Table, path string, rows ...testtable.Row) {
	data := e2e.Read(t, path)
	snapshot := rowstest.AppendClaiming(table, map[string]any{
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
