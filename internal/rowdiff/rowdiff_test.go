package rowdiff_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/cache"
	"bergfs/iceberg"
	"bergfs/internal/e2e"
	"bergfs/internal/memory"
	"bergfs/internal/render"
	"bergfs/internal/rowdiff"
	"bergfs/internal/rows"
	"bergfs/internal/testing/rowstest"
	"bergfs/internal/testing/testtable"
	"bergfs/internal/testing/testtree"
)

func row(id int, name string) testtable.Row { return testtable.Row{"id": id, "name": name} }

// scanOf returns the rows of a new table.
func scanOf(t *testing.T, tableRows ...testtable.Row) rows.Source {
	table := rowstest.NewTable(t)
	table.Append(tableRows...)
	return rowstest.Plan(t, testtree.Open(t, table.Dir)).Source
}

// changesBetween returns the changes as CSV. The budgets are so small that all work runs alone.
func changesBetween(t *testing.T, left, right rows.Source, by ...iceberg.Column) string {
	disk := cache.NewDisk(t.TempDir(), 1<<30)
	defer disk.Close()
	differ := rowdiff.New(rowdiff.Options{Disk: disk, Budgets: memory.NewBudgets(memory.Shares{Reading: 1, Sorting: 1})})
	source := differ.Source("test", rowdiff.Between(left, right), rowdiff.Layout{RowType: left.Schema(), By: by})
	var text strings.Builder
	require.NoError(t, render.CSV{}.Encode(t.Context(), &text, source))
	return text.String()
}

var byID = iceberg.Column{Indexes: []int{0}}

func TestTwoTablesDifferAsMultisets(t *testing.T) {
	t.Parallel()
	left := scanOf(t, row(1, "ash"), row(2, "elm"), row(2, "elm"), row(2, "elm"))
	right := scanOf(t, row(3, "oak"), row(2, "elm"), row(1, "ash"))
	assert.Equal(t, "DELETE,2,elm\nDELETE,2,elm\nINSERT,3,oak\n", changesBetween(t, left, right))
	assert.Empty(t, changesBetween(t, left, left))
}

func TestOnlyOneDeleteAndOneInsertOfAKeyAreAnUpdate(t *testing.T) {
	t.Parallel()
	left := scanOf(t, row(1, "b"), row(2, "a"), row(3, "a"), row(3, "b"), row(4, "a"), row(4, "a"))
	right := scanOf(t, row(1, "a"), row(2, "b"), row(3, "c"), row(3, "d"), row(4, "b"))
	assert.Equal(t, []string{
		`UPDATE_BEFORE,"[""name""]",1,b`, `UPDATE_AFTER,"[""name""]",1,a`,
		`UPDATE_BEFORE,"[""name""]",2,a`, `UPDATE_AFTER,"[""name""]",2,b`,
		"DELETE,,3,a", "DELETE,,3,b", "INSERT,,3,c", "INSERT,,3,d",
		"DELETE,,4,a", "DELETE,,4,a", "INSERT,,4,b",
	}, e2e.Lines(changesBetween(t, left, right, byID)))
}

func TestManyChangesSpillAndComeInOrder(t *testing.T) {
	t.Parallel()
	const count = 12_000
	lines := e2e.Lines(changesBetween(t, scanOf(t, rowstest.Numbered(0, 10)...), scanOf(t, rowstest.Numbered(0, count)...)))
	require.Len(t, lines, count-10)
	for i, line := range lines {
		require.True(t, strings.HasPrefix(line, fmt.Sprintf("INSERT,%d,", i+10)), line)
	}
}

func TestAFileIsReadOnlyWhereItsDeletesDiffer(t *testing.T) {
	t.Parallel()
	table := rowstest.NewTable(t, "id long")
	table.Commit(testtable.Change{Add: []testtable.Data{{Rows: rowstest.Numbered(0, 40), GroupRows: 10}}})
	deleting := table.Commit(testtable.Change{Delete: rowstest.WithID(15)})
	tree := testtree.Open(t, table.Dir)
	tree.Stat("diff", deleting.Name(), "changes.csv")
	assert.EqualValues(t, 2, tree.Counter("files-decoded"), "the delete file and the data file, once each")
	assert.EqualValues(t, 3, tree.Counter("row-groups-skipped"))
	assert.Equal(t, "_change_type,id\nDELETE,15\n", tree.Read("diff", deleting.Name(), "changes.csv"))
	assert.Equal(t, "_change_type,id\nINSERT,15\n", tree.Read("diff/current..current~1/changes.csv"))
}

func TestOwnColumnsGiveWayToTheTables(t *testing.T) {
	t.Parallel()
	table := rowstest.NewTable(t, "_change_type string")
	commit := table.Append(testtable.Row{"_change_type": "x"})
	assert.Equal(t, "__change_type,_snapshot_id,_committed_at,_change_type\nINSERT,"+commit.Name()+",2026-03-01T09:01:00.000000+00:00,x\n",
		testtree.Open(t, table.Dir).Read("diff", commit.Name(), "changelog.csv"))
}

func TestTwoEmptySidesAreKnownToHaveNoChanges(t *testing.T) {
	t.Parallel()
	empty := rows.Single("empty", &iceberg.Type{Kind: iceberg.Struct}, rows.EmptyPart{})
	source := rowdiff.New(rowdiff.Options{}).Source("test", rowdiff.Between(empty, empty), rowdiff.Layout{RowType: empty.Schema()})
	key, err := source.Part(0).Key(t.Context())
	require.NoError(t, err)
	assert.Empty(t, key)
}
