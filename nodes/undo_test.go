package nodes_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"bergfs/internal/fault"
	"bergfs/internal/testing/rowstest"
	"bergfs/internal/testing/testtable"
	"bergfs/internal/testing/testtree"
)

func TestTheNamesOfUndo(t *testing.T) {
	t.Parallel()
	table := rowstest.NewTable(t, "id long", "price int")
	first := table.Append(testtable.Row{"id": 1, "price": 10})
	second := table.Append(testtable.Row{"id": 2, "price": 20})
	tree := testtree.Open(t, table.Dir)
	pair := first.Name() + ".." + second.Name()
	for _, name := range []string{"main", "main~1..main", second.Name()} {
		assert.Equal(t, pair, tree.Readlink("rows/main/undo", name))
	}
	assert.Empty(t, tree.List("rows/main/undo"))
	assert.Equal(t, []string{"by"}, tree.List("rows/main/undo", pair))
	assert.Empty(t, tree.List("rows/main/undo", pair, "by"))
	files := []string{"as", "conflicts.csv", "conflicts.jsonl", "deletes.csv", "deletes.jsonl", "upserts.csv", "upserts.jsonl"}
	assert.Equal(t, files, tree.List("rows/main/undo", pair, "by/id"))
	assert.Equal(t, "id\n", tree.Read("rows/main/undo/main..main/by/id/deletes.csv"))
	assert.Equal(t, "id\n1\n2\n", tree.Read("rows/main/undo/empty..main/by/id/deletes.csv"))
	tree.Misses("rows/main/undo/desktop.ini")
	tree.Misses("rows/main/where/id=1/undo")
	tree.Fails("rows/main/undo/mian/by/id/deletes.csv", fault.NotFound, "unknown revision")
	tree.Fails("rows/main/undo/main/by/pirce/deletes.csv", fault.Invalid, "price")
}
