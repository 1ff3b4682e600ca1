// Package forensics tests diff/, bergfs verify, and the page that explains them.
package forensics

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"bergfs/internal/e2e"
	"bergfs/internal/testing/testtable"
)

func TestMain(m *testing.M) { e2e.Main(m) }

func row(id int, name any) testtable.Row { return testtable.Row{"id": id, "name": name} }

func hasID(id int64) func(testtable.Row) bool {
	return func(r testtable.Row) bool { return r["id"] == id }
}

func names(snapshots ...*testtable.Snapshot) []string {
	ids := []string{}
	for _, s := range snapshots {
		ids = append(ids, s.Name())
	}
	return ids
}

func pair(left, right *testtable.Snapshot) string { return left.Name() + ".." + right.Name() }

func write(t *testing.T, path, text string) string {
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(t, os.WriteFile(path, []byte(text), 0o644))
	return path
}

func decode[T any](t *testing.T, text string) (value T) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(text), &value), text)
	return value
}

// scratch is t.TempDir as bergfs names it, without symlinks.
func scratch(t *testing.T) string {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	return dir
}
