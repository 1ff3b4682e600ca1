// Package faults tests a mount's bad day: stores and catalogs that fail, a cache that
// is full or damaged, and readers that are interrupted. The servers are mocks.
package faults

import (
	"io"
	"os"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"bergfs/internal/e2e"
)

const (
	// shortTimeout is for tests that wait for it. A healthy server on a busy machine
	// still answers in time.
	shortTimeout = "4s"
	// endlessTimeout turns any wait for the timeout into a hang, which fails the test.
	endlessTimeout = "1h"
)

// Small tables of the corpus. The first has one data file, and the second has deletes.
const (
	customers = "shop/customers"
	vectors   = "v3/vectors"
	nested    = "a/b/table"
)

func TestMain(m *testing.M) { e2e.Main(m) }

// mount checks at the end that no secret was logged.
func mount(t *testing.T, source string, flags ...string) *e2e.Mounted {
	t.Helper()
	m := e2e.Mount(t, source, append([]string{"--refresh", "100ms", "--log-level", "debug"}, flags...)...)
	t.Cleanup(func() { assert.NotContains(t, m.Log(), secretMark) })
	return m
}

// together runs all cases at once, however few the cores, as they mostly wait.
func together[Case any](t *testing.T, cases map[string]Case, test func(*testing.T, Case)) {
	var group sync.WaitGroup
	for name, c := range cases {
		group.Go(func() { t.Run(name, func(t *testing.T) { test(t, c) }) })
	}
	group.Wait()
}

// checkTable compares all of a table's snapshots, files and rows, with the engines' answers.
func checkTable(t *testing.T, dir, table string) {
	t.Helper()
	e2e.CheckFiles(t, dir, e2e.AnswerFor(t, table))
	e2e.CheckRows(t, dir, e2e.AnswerFor(t, table))
}

func currentOf(t *testing.T, table string) string { return *e2e.AnswerFor(t, table).Current }

// onlyDataFile returns a table's one data file, in a mount and in the store.
func onlyDataFile(t *testing.T, m *e2e.Mounted, table string) (path, location string) {
	t.Helper()
	paths := e2e.FilesUnder(t, m.Path(table, "snapshots", e2e.List(t, m.Path(table, "snapshots"))[0], "data"))
	require.Len(t, paths, 1)
	text := make([]byte, unix.PathMax)
	n, err := unix.Getxattr(paths[0], "user.iceberg.location", text)
	require.NoError(t, err)
	return paths[0], string(text[:n])
}

// open keeps a file open until the test ends.
func open(t *testing.T, path string) *os.File {
	t.Helper()
	file, err := os.Open(path)
	require.NoError(t, err)
	t.Cleanup(func() { _ = file.Close() })
	return file
}

// readAfresh reads a file from bergfs, and not from the kernel's cache.
func readAfresh(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if err := unix.Fadvise(int(file.Fd()), 0, 0, unix.FADV_DONTNEED); err != nil {
		return nil, err
	}
	return io.ReadAll(file)
}

// checkBytes reads a file afresh. It does not print contents, which may be large.
func checkBytes(t *testing.T, path string, want []byte) {
	t.Helper()
	got, err := readAfresh(path)
	if assert.NoError(t, err) {
		assert.True(t, string(got) == string(want), "%s has other bytes: %d of them, for %d", path, len(got), len(want))
	}
}

func stat(path string) error {
	_, err := os.Stat(path)
	return err
}

func list(path string) error {
	_, err := os.ReadDir(path)
	return err
}

func read(path string) error {
	_, err := readAfresh(path)
	return err
}
