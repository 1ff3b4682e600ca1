// Package tree holds a real mount to what docs/tree.md says of it: system calls,
// inodes, tools, cost, refreshing and confinement. Names and contents are tested without
// a mount, in nodes and resolver.
package tree

import (
	"crypto/sha256"
	"fmt"
	"os"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/e2e"
	"bergfs/internal/testing/testcorpus"
)

func TestMain(m *testing.M) { e2e.Main(m) }

// sample is a small warehouse with every kind of directory, for tests that walk all of it.
func sample(t *testing.T) string {
	return e2e.CopyTables(t, testcorpus.Orders, "a/b/table", "history/empty", "history/expired", "py/imported", "py/refs", "v3/vectors")
}

func readlink(t *testing.T, path string) string {
	t.Helper()
	target, err := os.Readlink(path)
	assert.NoError(t, err)
	return target
}

func statOf(t *testing.T, path string) *syscall.Stat_t {
	t.Helper()
	info, err := os.Lstat(path)
	require.NoError(t, err)
	return info.Sys().(*syscall.Stat_t)
}

// firstFile is the data file of the first load, as one of its snapshots shows it.
func firstFile(t *testing.T, m *e2e.Mounted, snapshot string) string {
	t.Helper()
	return testcorpus.Only(t, m.Path(testcorpus.Orders, "snapshots", snapshot, "data/ordered_at_day=2026-03-01/*"))
}

func digest(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

func lookingUp(path string) func() error {
	return func() error { _, err := os.Stat(path); return err }
}

func reading(path string) func() error {
	return func() error { _, err := os.ReadFile(path); return err }
}

// listing only opens, since programs take a failure after that for the end.
func listing(dir string) func() error {
	return func() error {
		handle, err := os.OpenFile(dir, os.O_RDONLY|syscall.O_DIRECTORY, 0)
		if err != nil {
			return err
		}
		return handle.Close()
	}
}

var (
	// news are the lines that report nothing wrong.
	news = regexp.MustCompile(`.*level=INFO.*\n`)
	// tooEarly is what e2e.CheckFiles provokes on purpose.
	tooEarly = regexp.MustCompile(`.*before the snapshot log begins.*\n`)
)

// failsAloud checks an errno, and that the log and errors.log gain one and the same
// line, which has some words and a remedy.
func failsAloud(t *testing.T, m *e2e.Mounted, do func() error, errno syscall.Errno, words ...string) {
	t.Helper()
	log := func() string { return news.ReplaceAllString(m.Log(), "") }
	before := log()
	if !assert.ErrorIs(t, do(), errno) {
		return
	}
	logged := strings.TrimPrefix(log(), before)
	assert.Len(t, e2e.Lines(logged), 1, logged)
	for _, word := range append(words, "path=", "errno=E", "cause=", "remedy=") {
		assert.Contains(t, logged, word)
	}
	assert.Contains(t, m.Read(".bergfs/errors.log"), logged)
}

func isQuiet(t *testing.T, m *e2e.Mounted) {
	t.Helper()
	assert.Empty(t, tooEarly.ReplaceAllString(e2e.WithoutRawDataWarnings(m.Read(".bergfs/errors.log")), ""))
}
