package render_test

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/e2e"
	"bergfs/internal/testing/rowstest"
	"bergfs/internal/testing/testtable"
	"bergfs/internal/testing/testtree"
)

func TestAViewWithNoRowsHasOnePartWithItsColumns(t *testing.T) {
	t.Parallel()
	table := rowstest.NewTable(t, "name string", "id long")
	some := table.Append(testtable.Row{"id": 1}, testtable.Row{"id": 3})
	deleted := table.Commit(testtable.Change{Delete: func(testtable.Row) bool { return true }})
	removed := table.Commit(testtable.Change{Remove: testtable.All})
	tree := testtree.Open(t, table.Dir)
	for _, view := range []string{"empty", deleted.Name(), removed.Name(), some.Name() + "/where/id=2", some.Name() + "/where/id=9"} {
		dir := "rows/" + view
		for _, format := range []string{"csv", "jsonl", "parquet"} {
			require.Len(t, tree.List("rows", view, format), 1, view)
		}
		assert.Equal(t, "name,id\n", tree.Read(dir, "all.csv"), view)
		assert.Equal(t, "name,id\n", tree.Read(tree.FilesUnder(dir + "/csv")[0]), view)
		assert.Empty(t, tree.Read(dir, "all.jsonl"), view)
		assert.Empty(t, tree.Read(tree.FilesUnder(dir + "/jsonl")[0]), view)
		assert.Equal(t, "name  id\n----  --\n(0 rows)\n", tree.Read("rows", view, "preview.txt"), view)
		_, rows := rowstest.OpenWorkbook(t, tree.Read(dir, "all.xlsx"))
		assert.Equal(t, [][]string{{"name", "id"}}, rows, view)
		part := rowstest.OpenParquet(t, tree.Read(tree.FilesUnder(dir + "/parquet")[0]))
		assert.Zero(t, part.NumRows(), view)
		assert.Equal(t, [][]string{{"name"}, {"id"}}, part.Schema().Columns(), view)
	}
}

func TestAParquetFileThatNeedsNoChangeIsServedAsStored(t *testing.T) {
	t.Parallel()
	const table = "shop/orders"
	answer := e2e.AnswerFor(t, table)
	tree := testtree.Open(t, e2e.Warehouse)
	countStored := func(snapshot, filter string) (count int) {
		for _, part := range rowstest.Contents(tree, table+"/rows/"+snapshot+filter+"/parquet") {
			sum := fmt.Sprintf("%x", sha256.Sum256([]byte(part)))
			if slices.ContainsFunc(answer.Snapshots[snapshot].Data, func(file e2e.FileAnswer) bool { return file.SHA256 == sum }) {
				count++
			}
		}
		return count
	}
	const twoLoads, newColumn = "4403814191113500359", "4554076437178409345"
	assert.Equal(t, 2, countStored(twoLoads, ""))
	assert.Equal(t, 2, countStored(twoLoads, "/where/order_id>0"))
	assert.Zero(t, tree.Counter("parts-rendered"))
	assert.Equal(t, 1, countStored(twoLoads, "/where/order_id>1001"))
	assert.Equal(t, 1, countStored(newColumn, ""))
}

// An equality delete applies to both files, and matches a row of one.
func TestOnlyAFileWithDeletedRowsIsRewritten(t *testing.T) {
	t.Parallel()
	table := rowstest.TableOfFiles(t, 2, 10)
	snapshot := table.Commit(testtable.Change{DeleteKeys: testtable.Keys{Columns: []string{"id"}, Rows: rowstest.Numbered(3, 4)}})
	tree := testtree.Open(t, table.Dir)
	parts := tree.FilesUnder("rows/current/parquet")
	assert.EqualValues(t, 9, rowstest.OpenParquet(t, tree.Read(parts[0])).NumRows())
	assert.Equal(t, string(e2e.Read(t, snapshot.Data[1].Path)), tree.Read(parts[1]))
}
