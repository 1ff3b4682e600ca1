package feeds_test

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"bergfs/internal/catalog/connect"
	"bergfs/internal/fault"
	"bergfs/internal/monitor"
	"bergfs/internal/stack"
	"bergfs/internal/testing/testtable"
	"bergfs/internal/testing/testtree"
)

type row = testtable.Row

// shop is a warehouse with the table shop.orders.
type shop struct {
	*testtable.Table
	t         *testing.T
	warehouse string
	// feedsPath is the file of the tree that was opened last.
	feedsPath string
}

func newShop(t *testing.T, partition ...testtable.Partition) *shop {
	warehouse := t.TempDir()
	columns := testtable.Columns("id long", "region string", "price int", "ts timestamptz", "secret string")
	table := testtable.New(t, filepath.Join(warehouse, "shop/orders"), testtable.Options{Columns: columns, Partition: partition})
	return &shop{Table: table, t: t, warehouse: warehouse}
}

// feedOf returns a file with the one feed f, of shop.orders. Its keys begin on line 4.
func feedOf(keys ...string) string {
	text := "feeds:\n  f:\n    table: shop.orders\n"
	for _, key := range keys {
		text += "    " + key + "\n"
	}
	return text
}

func (s *shop) open(keys ...string) *testtree.Tree { return s.openFile(feedOf(keys...)) }

func (s *shop) openFile(text string) *testtree.Tree {
	s.t.Helper()
	return s.openSavedAt(time.Now(), text)
}

func (s *shop) openSavedAt(saved time.Time, text string) *testtree.Tree {
	s.t.Helper()
	s.feedsPath = testtree.FeedsFile(s.t, text)
	require.NoError(s.t, os.Chtimes(s.feedsPath, saved, saved))
	return testtree.Open(s.t, s.warehouse, func(config *stack.Config) { config.Feeds = s.feedsPath })
}

// reload saves the feeds file anew, and does what SIGHUP does.
func (s *shop) reload(tree *testtree.Tree, text string) {
	require.NoError(s.t, os.WriteFile(s.feedsPath, []byte(text), 0o644))
	tree.Reload(s.t.Context())
}

// refusal returns the cause and the remedy for a file that must be refused at the start.
func (s *shop) refusal(t *testing.T, text string) string {
	t.Helper()
	source, err := connect.Resolve(s.warehouse, nil)
	require.NoError(t, err)
	_, err = stack.Open(t.Context(), stack.Config{
		Source: source, Feeds: testtree.FeedsFile(t, text), Timeout: time.Minute, Zone: time.UTC,
		CacheDir: t.TempDir(), Memory: 256 << 20, Monitor: monitor.New(monitor.Options{Output: io.Discard}),
	})
	require.Error(t, err, text)
	require.Equal(t, fault.Invalid, fault.KindOf(err), err)
	return err.Error() + "; " + fault.Advice(err)
}

func daysAgo(days float64) time.Time {
	return time.Now().Add(-time.Duration(days * float64(24*time.Hour))).UTC().Truncate(time.Second)
}

func (s *shop) appendAt(moment time.Time, rows ...row) *testtable.Snapshot {
	return s.Commit(testtable.Change{Add: []testtable.Data{{Rows: rows}}, Time: moment})
}

// replace commits other rows in the place of all that the table has.
func (s *shop) replace(rows ...row) *testtable.Snapshot {
	return s.Commit(testtable.Change{Remove: testtable.All, Add: []testtable.Data{{Rows: rows}}})
}

func (s *shop) rename(old, name string) {
	s.Alter(func(columns []testtable.Column) []testtable.Column {
		columns[slices.IndexFunc(columns, func(c testtable.Column) bool { return c.Name == old })].Name = name
		return columns
	})
}

func (s *shop) drop(name string) {
	s.Alter(func(columns []testtable.Column) []testtable.Column {
		return slices.DeleteFunc(columns, func(c testtable.Column) bool { return c.Name == name })
	})
}
