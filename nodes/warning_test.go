package nodes_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"bergfs/internal/testing/testtable"
	"bergfs/internal/testing/testtree"
)

func hasID(id int64) func(testtable.Row) bool {
	return func(row testtable.Row) bool { return row["id"] == id }
}

func twoPartitions(t *testing.T, version int) *testtable.Table {
	table := testtable.New(t, t.TempDir(), testtable.Options{Version: version, Partition: []testtable.Partition{{Source: "name"}}})
	table.Append(testtable.Row{"id": 1, "name": "a"}, testtable.Row{"id": 2, "name": "a"}, testtable.Row{"id": 3, "name": "b"})
	return table
}

func TestAFilteredViewWarnsOfDeletesInItsOwnFiles(t *testing.T) {
	table := twoPartitions(t, 2)
	deletion := table.Commit(testtable.Change{Delete: hasID(1)})
	tree := testtree.Open(t, table.Dir)
	assert.Contains(t, tree.List("rows/main/where/name='a'"), "WARNING.txt")
	assert.Contains(t, tree.Read("rows/main/where/name='a'/WARNING.txt"), "rows/"+deletion.Name())
	tree.Misses("rows/main/where/name='b'/WARNING.txt")
	tree.Misses("rows/main~/where/name='a'/WARNING.txt")
	tree.Misses("rows/main/WARNING.txt")
}

func TestOldColumnNamesAreWarnedOfWhileFilesHaveThem(t *testing.T) {
	table := twoPartitions(t, 2)
	table.Alter(func(columns []testtable.Column) []testtable.Column {
		columns[0].Name = "key"
		return columns
	})
	tree := testtree.Open(t, table.Dir)
	tree.Misses("current/WARNING.txt")
	assert.Contains(t, tree.Read("rows/current/where/key=1/WARNING.txt"), `"id" is now "key"`)

	table.Append(testtable.Row{"key": 4, "name": "c"})
	assert.Contains(t, tree.Read("current/WARNING.txt"), `"id" is now "key"`)
	tree.Misses("rows/current/where/name='c'/WARNING.txt")

	table.Commit(testtable.Change{Compact: testtable.All})
	tree.Misses("current/WARNING.txt")
}

func TestATableThatNeverChangedANameHasNoFileOpenedForTheWarning(t *testing.T) {
	table := twoPartitions(t, 2)
	table.AddColumn(testtable.Column{Name: "more", Type: "long"})
	table.Append(testtable.Row{"id": 4})
	tree := testtree.Open(t, table.Dir)
	assert.NotContains(t, tree.List("current"), "WARNING.txt")
	assert.Zero(t, tree.Counter("files-opened")+tree.Counter("manifests-read"))
}

func TestOpeningAFileWithDeletedRowsWarnsOnceATable(t *testing.T) {
	keys := testtable.Keys{Columns: []string{"id"}, Rows: []testtable.Row{{"id": 1}}, Global: true}
	for _, change := range []testtable.Change{{Delete: hasID(1)}, {Delete: hasID(1), Using: testtable.Vectors}, {DeleteKeys: keys}} {
		version := 2
		if change.Using == testtable.Vectors {
			version = 3
		}
		table := twoPartitions(t, version)
		table.Commit(change)
		tree := testtree.Open(t, table.Dir)
		tree.Read(tree.FilesUnder("refs/main~/data/name=a")[0])
		tree.Read(tree.FilesUnder("current/data/name=b")[0])
		assert.Empty(t, tree.Warnings())

		table.Append(testtable.Row{"id": 4, "name": "b"})
		for _, path := range append(tree.FilesUnder("current/data"), tree.FilesUnder("refs/main~/data")...) {
			tree.Read(path)
		}
		assert.Equal(t, 1, strings.Count(tree.Warnings(), "deleted rows was opened"))
	}
}
