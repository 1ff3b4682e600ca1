package nodes_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"bergfs/internal/stack"
	"bergfs/internal/testing/rowstest"
	"bergfs/internal/testing/testtree"
)

func TestTheNamesOfAFeed(t *testing.T) {
	t.Parallel()
	table := rowstest.NewTable(t)
	first := table.Append(rowstest.Numbered(0, 1)...).Name()
	second := table.Append(rowstest.Numbered(1, 2)...).Name()
	file := testtree.FeedsFile(t, "feeds:\n  keyed: {table: ., key: id, history: forever}\n  plain: {table: .}\n")
	tree := testtree.Open(t, table.Dir, func(config *stack.Config) { config.Feeds = file })

	assert.Equal(t, []string{"at", "current", "snapshots"}, tree.List("plain"))
	assert.Equal(t, []string{"at", "changes", "current", "since", "snapshots"}, tree.List("keyed"))
	assert.Equal(t, "snapshots/"+second, tree.Readlink("keyed/current"))
	assert.ElementsMatch(t, []string{first, second}, tree.List("keyed/snapshots"))
	assert.Equal(t, []string{"SHA256SUMS", "all.csv", "manifest.json"}, tree.List("keyed/current"))
	assert.Equal(t, rowstest.CSVOf(rowstest.Numbered(0, 1)), tree.Read("keyed/snapshots", first, "all.csv"))

	var targets []string
	for _, moment := range tree.List("keyed/at") {
		targets = append(targets, tree.Readlink("keyed/at", moment))
	}
	assert.Equal(t, []string{"../snapshots/" + first, "../snapshots/" + second}, targets)

	assert.Equal(t, "../changes/"+first+".."+second, tree.Readlink("keyed/since", first))
	assert.Empty(t, tree.List("keyed/changes"))
	assert.Equal(t, []string{"SHA256SUMS", "deletes.csv", "manifest.json", "upserts.csv"}, tree.List("keyed/since", first))
	assert.Equal(t, rowstest.CSVOf(rowstest.Numbered(1, 2)), tree.Read("keyed/since", first, "upserts.csv"))
	tree.Misses("keyed/rows")
	tree.Misses("keyed/current/select")
}
