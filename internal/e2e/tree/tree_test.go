// Package tree holds a real mount to what docs/tree.md says of it: names, contents,
// attributes, cost, refreshing, and what bad input does.
package tree

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/e2e"
)

func TestMain(m *testing.M) { e2e.Main(m) }

const (
	orders    = "shop/orders"
	customers = "shop/customers"
	// bucket is where the corpus's metadata says that it is.
	bucket = "s3://lake"
)

// The snapshots of shop.orders, in order, with their times in March 2026.
const (
	load1     = "6666310370983201520" // 02T09:00:00.000
	load2     = "4403814191113500359" // 03T09:00:04.187, tagged before-coupons
	load3     = "4554076437178409345" // 04T09:00:03.470, the first with schema 1
	deletion  = "6856129359110186207" // 05T16:45:31.228
	badUpdate = "5657373722822729598" // 06T14:07:52.816
	load4     = "2082113527506980893" // 07T09:00:05.093
	repair    = "1104418056286836657" // 09T10:31:26.549
	compacted = "5394959601712508097" // 10T02:00:11.762, current
	audit     = "5584518913722748131" // 10T09:00:01, only on the branch audit
)

// sample is a small warehouse with every kind of directory, for tests that walk all of it.
func sample(t *testing.T) string {
	return e2e.CopyTables(t, orders, "a/b/table", "history/empty", "history/expired", "py/imported", "py/refs", "v3/vectors")
}

// object is parsed JSON, or an Avro record.
type object = map[string]any

func readObject(t *testing.T, path string) object {
	t.Helper()
	return e2e.Parse(t, e2e.Read(t, path)).(object)
}

func readLines(t *testing.T, path string) (lines []object) {
	t.Helper()
	for _, line := range e2e.Lines(e2e.Read(t, path)) {
		lines = append(lines, e2e.Parse(t, []byte(line)).(object))
	}
	return lines
}

// objects returns a JSON array's items, and none for an array that is absent.
func objects(array any) (items []object) {
	list, _ := array.([]any)
	for _, item := range list {
		items = append(items, item.(object))
	}
	return items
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

// only returns the one match of a pattern.
func only(t *testing.T, pattern string) string {
	t.Helper()
	paths, err := filepath.Glob(pattern)
	require.NoError(t, err)
	require.Len(t, paths, 1, pattern)
	return paths[0]
}

// firstFile is the data file of the first load, as one of its snapshots shows it.
func firstFile(t *testing.T, m *e2e.Mounted, snapshot string) string {
	t.Helper()
	return only(t, m.Path(orders, "snapshots", snapshot, "data/ordered_at_day=2026-03-01/*"))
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
