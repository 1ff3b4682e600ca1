package rows_test

import (
	"fmt"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/fault"
	"bergfs/internal/stack"
	"bergfs/internal/testing/rowstest"
	"bergfs/internal/testing/testtable"
	"bergfs/internal/testing/testtree"
)

// commits returns a table that has the ids from 0 on, ten to a file and a commit.
func commits(t *testing.T, count int) *testtable.Table { return rowstest.TableOfFiles(t, count, 10) }

func TestACountReadsNoDataFile(t *testing.T) {
	t.Parallel()
	table := commits(t, 3)
	table.Commit(testtable.Change{Delete: rowstest.WithID(4)})
	for _, file := range table.Current().Data {
		require.NoError(t, os.Remove(file.Path))
	}
	tree := testtree.Open(t, table.Dir)
	assert.Equal(t, "30\n", tree.Read("rows/main~/count.txt"))
	assert.Equal(t, "29\n", tree.Read("rows/main/count.txt"))
	assert.Equal(t, "25\n", tree.Read("rows/main/select/name/order/id/limit/25/count.txt"))
}

func TestPositionDeletesCostNoDataFileButTheFirst(t *testing.T) {
	t.Parallel()
	table := commits(t, 4)
	table.Commit(testtable.Change{Delete: func(row testtable.Row) bool { return row["id"].(int64)%10 == 9 }})
	tree := testtree.Open(t, table.Dir, func(config *stack.Config) { config.MaxRender = 1 })
	const fixed = "as/fixed,widths=5:194/all.txt"
	assert.EqualValues(t, 36*200, tree.Stat("rows/main", fixed).Size)
	assert.EqualValues(t, 20*200, tree.Stat("rows/main/order/name/limit/20", fixed).Size)
	assert.Equal(t, "36\n", tree.Read("rows/main/as/tsv/count.txt"))
	assert.Zero(t, tree.Counter("parts-rendered")+tree.Counter("parts-counted"))
	tree.Fails("rows/main/where/id>3/"+fixed, fault.TooLarge, "--max-render")

	for _, file := range table.Current().Data {
		if file.AddedBy != table.Snapshots[0] {
			require.NoError(t, os.Remove(file.Path))
		}
	}
	assert.Equal(t, rowstest.CSVOf(rowstest.Numbered(0, 9)), testtree.Open(t, table.Dir).Read("rows/main/limit/9/all.csv"))
}

func TestAFilterOnTheFileReadsNoOther(t *testing.T) {
	t.Parallel()
	table := commits(t, 2)
	files := table.Current().Data
	require.NoError(t, os.Remove(files[0].Path))
	filter := url.PathEscape("_file='" + files[1].Location + "'")
	got := testtree.Open(t, table.Dir).Read("rows/main/where", filter, "all.csv")
	assert.Equal(t, rowstest.CSVOf(files[1].Stored(table.Current().Schema)), got)
}

func TestACountThatTakesReadingIsListedOnlyForASmallView(t *testing.T) {
	t.Parallel()
	tree := testtree.Open(t, commits(t, 3).Dir, func(config *stack.Config) { config.MaxRender = 1 })
	assert.Contains(t, tree.List("rows/main"), "count.txt")
	assert.NotContains(t, tree.List("rows/main/where/id>14"), "count.txt")
	assert.Zero(t, tree.Counter("files-decoded"))
	assert.Equal(t, "15\n", tree.Read("rows/main/where/id>14/count.txt"))
	tree.Fails("rows/main/stats.txt", fault.TooLarge, "--max-render")
}

func TestALimitReadsTheFirstManifestAndTheFirstFile(t *testing.T) {
	t.Parallel()
	table := commits(t, 40)
	tree := testtree.Open(t, table.Dir)
	assert.Equal(t, rowstest.CSVOf(rowstest.Numbered(0, 10)), tree.Read("rows/main/limit/10/all.csv"))
	assert.EqualValues(t, 1, tree.Counter("manifests-read"))
	assert.Equal(t, rowstest.CSVOf(rowstest.Numbered(0, 25)), tree.Read("rows/main/limit/25/all.csv"))
	assert.EqualValues(t, 3, tree.Counter("manifests-read"))
	assert.Equal(t, rowstest.CSVOf(rowstest.Numbered(0, 395)), tree.Read("rows/main/limit/395/all.csv"))

	for _, file := range table.Current().Data {
		if file.AddedBy != table.Snapshots[0] {
			require.NoError(t, os.Remove(file.Path))
		}
	}
	assert.Equal(t, rowstest.CSVOf(rowstest.Numbered(0, 10)), testtree.Open(t, table.Dir).Read("rows/main/limit/10/all.csv"))
}

func TestALimitGoesOnIfAFileHasFewerRowsThanItsManifestSays(t *testing.T) {
	t.Parallel()
	table := rowstest.NewTable(t)
	rowstest.AppendClaiming(table, map[string]any{"record_count": 100}, rowstest.Numbered(0, 2)...)
	table.Transaction(func() {
		for i := 2; i < 30; i++ {
			table.Append(rowstest.Numbered(i, i+1)...)
		}
	})
	assert.Equal(t, rowstest.CSVOf(rowstest.Numbered(0, 5)), testtree.Open(t, table.Dir).Read("rows/main/limit/5/all.csv"))
}

func TestSnapshotsShareTheSelectedParts(t *testing.T) {
	t.Parallel()
	tree := testtree.Open(t, commits(t, 3).Dir)
	earlier := tree.List("rows/main~/select/name/csv")
	assert.Subset(t, tree.List("rows/main/select/name/csv"), earlier)
	assert.NotSubset(t, tree.List("rows/main/select/id/csv"), earlier)
	assert.Equal(t, tree.List("rows/main/csv"), tree.List("rows/main/select/*/csv"))
	tree.Stat("rows/main~/select/name/all.csv")
	before := tree.Counter("files-decoded")
	tree.Stat("rows/main/select/name/all.csv")
	assert.Equal(t, before+1, tree.Counter("files-decoded"))
}

func TestOnlyTheSelectedColumnsAreRead(t *testing.T) {
	t.Parallel()
	table := commits(t, 1)
	path := table.Current().Data[0].Path
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	for _, chunk := range rowstest.OpenParquet(t, data).Metadata().RowGroups[0].Columns {
		if chunk.MetaData.PathInSchema[0] == "name" {
			clear(data[chunk.MetaData.DataPageOffset:][:8])
		}
	}
	require.NoError(t, os.WriteFile(path, data, 0o600))
	tree := testtree.Open(t, table.Dir)
	assert.Equal(t, "id\n9\n8\n", tree.Read("rows/main/select/id/where/id>7/order/id desc/all.csv"))
	assert.Equal(t, "2\n", tree.Read("rows/main/where/id>7/count.txt"))
	tree.Fails("rows/main/all.csv", fault.Damaged)
}

func TestASortThatSpillsKeepsTiesInTheTablesOrder(t *testing.T) {
	t.Parallel()
	const files, rowsInFile, groups = 3, 20_000, 7
	padding := strings.Repeat("x", 100)
	table := rowstest.NewTable(t, "id long", "g long", "padding string")
	for file := range files {
		var rows []testtable.Row
		for id := file * rowsInFile; id < (file+1)*rowsInFile; id++ {
			rows = append(rows, testtable.Row{"id": id, "g": id % groups, "padding": padding})
		}
		table.Append(rows...)
	}
	want := []string{"id,g,padding\n"}
	for g := groups - 1; g >= 0; g-- {
		for id := g; id < files*rowsInFile; id += groups {
			want = append(want, fmt.Sprintf("%d,%d,%s\n", id, g, padding))
		}
	}
	// This leaves 6 MiB for sorting.
	tree := testtree.Open(t, table.Dir, func(config *stack.Config) { config.Memory = 32 << 20 })
	rowstest.Same(t, strings.Join(want, ""), tree.Read("rows/main/order/g desc/all.csv"), "all rows")
	for _, limit := range []int{3, 30_000} {
		got := tree.Read("rows/main/order/g desc/limit", fmt.Sprint(limit), "all.csv")
		rowstest.Same(t, strings.Join(want[:1+limit], ""), got, "the first rows")
	}
}
