package rows

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/e2e"
	"bergfs/internal/testing/rowstest"
	"bergfs/internal/testing/testtable"
)

// walkCache returns the space that a cache takes, and checks that it is private.
func walkCache(t *testing.T, dir string) (used int64) {
	require.NoError(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil {
			assert.Zero(t, info.Mode().Perm()&0o077, path)
			used += info.Sys().(*syscall.Stat_t).Blocks * 512
		}
		return err
	}))
	return used
}

func TestTheCacheIsPrivateAndMayBeSmallerThanTheTable(t *testing.T) {
	t.Parallel()
	const limit = 1 << 20
	table, cache := rowstest.TableOfFiles(t, 30, 1000), filepath.Join(t.TempDir(), "cache")
	want := rowstest.CSVOf(table.Current().Rows())
	require.Greater(t, len(want), 3*limit)
	mount := func() *e2e.Mounted {
		return e2e.Mount(t, table.Dir, "--cache-dir", cache, "--cache-size", fmt.Sprint(limit))
	}

	m := mount()
	rowstest.Same(t, want, m.Read("rows/current/all.csv"), "all.csv")
	assert.LessOrEqual(t, walkCache(t, cache), int64(limit))
	for _, part := range e2e.FilesUnder(t, m.Path("rows/current/jsonl")) {
		assert.Len(t, e2e.Lines(e2e.Read(t, part)), 1000)
		assert.LessOrEqual(t, walkCache(t, cache), int64(limit))
	}

	// Sizes outlast the bytes, so a seek renders only what it reads.
	m = mount()
	assert.Equal(t, fmt.Sprintln(len(want)), e2e.Shell(t, m.Dir, "stat -c %s rows/current/all.csv"))
	assert.Zero(t, m.Counter("parts-rendered"))
	assert.Equal(t, want[len(want)-10:], e2e.Shell(t, m.Dir, "tail -c 10 rows/current/all.csv"))
	assert.EqualValues(t, 1, m.Counter("parts-rendered"))
}

func TestACacheThatHoldsOnePartIsEnough(t *testing.T) {
	t.Parallel()
	table := rowstest.TableOfFiles(t, 6, 20_000) // 2.2 MB each
	m := e2e.Mount(t, table.Dir, "--cache-size", "3M")
	rowstest.Same(t, rowstest.CSVOf(rowstest.Numbered(0, 120_000)), m.Read("rows/current/all.csv"), "all.csv")
}

func TestNothingIsRenderedTwice(t *testing.T) {
	t.Parallel()
	table, cache := rowstest.TableOfFiles(t, 3, 10), t.TempDir()
	table.Commit(testtable.Change{Delete: rowstest.WithID(1)})
	first := e2e.Mount(t, table.Dir, "--cache-dir", cache)
	want := contents(t, first.Path("rows/current"))
	assert.EqualValues(t, 3+3+1+1, first.Counter("parts-rendered"), "CSV, JSON Lines, the Parquet file with a delete, and the workbook")

	second := e2e.Mount(t, table.Dir, "--cache-dir", cache)
	assert.Equal(t, want, contents(t, second.Path("rows/current")))
	assert.Zero(t, second.Counter("parts-rendered"))
}

func TestACacheThatCannotHoldRowsFailsNoRead(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		flags  func(t *testing.T, dir string) []string
		remedy string
	}{
		"too small": {func(*testing.T, string) []string { return []string{"--cache-size", "200K"} }, ""},
		"off":       {func(*testing.T, string) []string { return []string{"--cache-size", "0"} }, ""},
		"open to others": {func(t *testing.T, dir string) []string {
			e2e.Shell(t, dir, "mkdir -m 777 bergfs-v1")
			return []string{"--cache-dir", dir}
		}, "--cache-dir"},
		"not a directory": {func(t *testing.T, dir string) []string {
			require.NoError(t, os.WriteFile(filepath.Join(dir, "bergfs-v1"), nil, 0o600))
			return []string{"--cache-dir", dir}
		}, "--cache-dir"},
	} {
		t.Run(name, func(t *testing.T) { checkWithoutCache(t, c.remedy, c.flags(t, t.TempDir())...) })
	}
}

// checkWithoutCache holds that all files still read, and that the log has any remedy.
func checkWithoutCache(t *testing.T, remedy string, flags ...string) {
	table := rowstest.TableOfFiles(t, 1, 5000)
	table.Commit(testtable.Change{Delete: rowstest.WithID(1)})
	want := contents(t, e2e.Mount(t, table.Dir).Path("rows/current"))
	m := e2e.Mount(t, table.Dir, flags...)
	rowstest.Same(t, rowstest.CSVOf(table.Current().Rows()), m.Read("rows/current/all.csv"), "all.csv")
	assert.Equal(t, want, contents(t, m.Path("rows/current")))
	assert.Contains(t, m.Read(".bergfs/errors.log"), remedy)
}
