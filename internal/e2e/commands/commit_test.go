package commands

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/e2e"
	"bergfs/internal/testing/testtable"
)

func TestACommitUnderAReaderIsAnErrorAndNotFewerRows(t *testing.T) {
	t.Parallel()
	table := testtable.New(t, t.TempDir(), testtable.Options{Partition: []testtable.Partition{{Source: "name"}}})
	table.Append(testtable.Row{"id": 1, "name": "a"}, testtable.Row{"id": 2, "name": "b"})
	m := e2e.Mount(t, table.Dir, "--refresh", "0")
	parts, err := filepath.Glob(m.Path("rows/current/parquet/*.parquet"))
	require.NoError(t, err)
	require.Len(t, parts, 2)
	require.Equal(t, []string{"name=a", "name=b"}, m.List("current/data"))

	commit := table.Commit(testtable.Change{Compact: testtable.All, Add: []testtable.Data{{Rows: []testtable.Row{{"id": 3, "name": "c"}}}}})

	require.Contains(t, m.List("current/data/name=b"), "version-changed-while-listing.parquet")
	for _, path := range append(parts, m.Path("current/data/name=b/version-changed-while-listing.parquet")) {
		assert.FileExists(t, path)
		_, err := os.ReadFile(path)
		assert.ErrorIs(t, err, syscall.ESTALE)
	}
	assert.NoFileExists(t, m.Path("rows/current/parquet/other.parquet"))
	assert.Contains(t, m.Log(), "realpath -e rows/current/.")
	assert.Len(t, e2e.Lines(e2e.Shell(t, m.Dir, "ls current/data/name=b")), 1, "another process is not in that walk")

	top, err := os.Stat(m.Dir)
	require.NoError(t, err)
	assert.Equal(t, commit.Time, top.ModTime().UTC())
}
