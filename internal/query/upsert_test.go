package query_test

import (
	"runtime"
	"strconv"
	"strings"
	"testing"
	"weak"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/fault"
	"bergfs/internal/stack"
	"bergfs/internal/testing/testcorpus"
	"bergfs/internal/testing/testtable"
	"bergfs/internal/testing/testtree"
)

func rowsWithIDs(ids ...int) (rows []testtable.Row) {
	for _, id := range ids {
		rows = append(rows, testtable.Row{"id": id})
	}
	return rows
}

func idRange(first, end, step int) (ids []int) {
	for id := first; id < end; id += step {
		ids = append(ids, id)
	}
	return ids
}

func upsert(table *testtable.Table, ids ...int) {
	rows := rowsWithIDs(ids...)
	for _, row := range rows {
		row["name"] = strconv.Itoa(len(table.Snapshots))
	}
	table.Commit(testtable.Change{Add: []testtable.Data{{Rows: rows}}, DeleteKeys: testtable.Keys{Columns: []string{"id"}, Rows: rows}})
}

// costOf reads a file once, and returns its lines and what a counter gained.
func costOf(t *testing.T, tree *testtree.Tree, path, counter string) (lines []string, cost int64) {
	before := tree.Counter(counter)
	text, err := tree.TryRead(path)
	require.NoError(t, err)
	return testcorpus.Lines(text), tree.Counter(counter) - before
}

func TestAChangelogOfUpsertsIsLinear(t *testing.T) {
	t.Parallel()
	const commits = 40
	table := testtable.New(t, t.TempDir(), testtable.Options{})
	table.Transaction(func() {
		for i := range commits {
			// Every delete's bounds meet those of every file.
			upsert(table, -1-i, 0, 1+i)
		}
	})
	for _, pair := range []string{"empty..current", "current..empty"} {
		tree := testtree.Open(t, table.Dir)
		lines, decoded := costOf(t, tree, "diff/"+pair+"/changelog.csv", "files-decoded")
		assert.Len(t, lines, 1+3*commits+commits-1)
		// A data file is read for its keys and for its rows, and a delete file once. Sizing may take a second pass.
		assert.LessOrEqual(t, decoded, int64(5*commits), pair)
		assert.Less(t, tree.Counter("manifest-lists-read"), int64(2*commits), pair)
	}
}

func TestMaxRenderCountsWhatAChangelogReads(t *testing.T) {
	t.Parallel()
	table := testtable.New(t, t.TempDir(), testtable.Options{})
	base := table.Append(rowsWithIDs(idRange(0, 20_000, 1)...)...)
	size := base.Data[0].Size
	limitedTo := func(limit int64) *testtree.Tree {
		return testtree.Open(t, table.Dir, func(config *stack.Config) { config.MaxRender = limit })
	}
	path := "diff/" + base.Name() + "..current/changelog.csv"
	for i := range 5 {
		upsert(table, 1_000_000+i)
	}
	assert.Len(t, testcorpus.Lines(limitedTo(size/2).Read(path)), 1+5, "the large file is not read")
	assert.Len(t, testcorpus.Lines(limitedTo(size/2).Read("diff/current/changes.csv")), 1+1)
	for i := range 5 {
		upsert(table, i)
	}
	assert.Len(t, testcorpus.Lines(limitedTo(2*size).Read(path)), 1+5+2*5, "it is read once for all commits")
	limitedTo(size/2).Fails(path, fault.TooLarge, "--max-render")
}

func TestAnUpsertRenamesOnlyThePartsThatItMayTouch(t *testing.T) {
	t.Parallel()
	for name, hooks := range map[string]testtable.Hooks{
		"all statistics": {},
		"no null counts": {EditEntry: func(_, file map[string]any) { file["null_value_counts"] = nil }},
	} {
		table := testtable.New(t, t.TempDir(), testtable.Options{Hooks: hooks})
		for i := range 5 {
			upsert(table, 10*i, 10*i+5)
		}
		tree := testtree.Open(t, table.Dir)
		for _, id := range []int{12, 33} {
			before := tree.List("rows/current/csv")
			upsert(table, id, id+1)
			after := strings.Join(tree.List("rows/current/csv"), " ")
			renamed := 0
			for _, part := range before {
				if !strings.Contains(after, part) {
					renamed++
				}
			}
			assert.Equal(t, 1, renamed, name)
		}
	}
}

func TestKeysPastMemoryAreReadOnce(t *testing.T) {
	t.Parallel()
	const (
		files = 8
		keys  = 120_000
	)
	table := testtable.New(t, t.TempDir(), testtable.Options{})
	var change testtable.Change
	for i := range files {
		change.Add = append(change.Add, testtable.Data{Rows: rowsWithIDs(2*i, 2*i+1, keys+2*i)})
	}
	table.Commit(change)
	table.Commit(testtable.Change{DeleteKeys: testtable.Keys{Columns: []string{"id"}, Rows: rowsWithIDs(idRange(0, 2*keys, 2)...)}})
	var want []string
	for _, row := range table.Current().Rows() {
		want = append(want, strconv.FormatInt(row["id"].(int64), 10)+",")
	}

	tree := testtree.Open(t, table.Dir, func(config *stack.Config) { config.Memory = 16 << 20 })
	lines, decoded := costOf(t, tree, "rows/current/all.csv", "files-decoded")
	assert.ElementsMatch(t, want, lines[1:])
	assert.LessOrEqual(t, decoded, int64(1+4*files))

	tree = testtree.Open(t, table.Dir, func(config *stack.Config) {
		config.Memory = 16 << 20
		config.CacheSize = 256 << 10
	})
	lines, _ = costOf(t, tree, "rows/current/all.csv", "files-decoded")
	assert.ElementsMatch(t, want, lines[1:], "with no room on disk")
	assert.Contains(t, tree.Warnings(), "fit neither in memory nor in the disk cache")
}

func TestAPositionDeleteDecodesOnlyItsOwnManifest(t *testing.T) {
	t.Parallel()
	table := testtable.New(t, t.TempDir(), testtable.Options{})
	table.Transaction(func() {
		for id := range 20 {
			table.Append(rowsWithIDs(id)...)
		}
	})
	tree := testtree.Open(t, table.Dir)
	for _, id := range []int64{0, 10, 19} {
		table.Commit(testtable.Change{Delete: func(row testtable.Row) bool { return row["id"] == id }})
		lines, decoded := costOf(t, tree, "diff/current/changes.csv", "manifests-read")
		assert.Equal(t, []string{"DELETE," + strconv.FormatInt(id, 10) + ","}, lines[1:])
		if id == 0 {
			assert.Equal(t, int64(2), decoded)
		}
	}
}

func TestADiffKeepsNoHistoryInMemory(t *testing.T) {
	t.Parallel()
	table := testtable.New(t, t.TempDir(), testtable.Options{})
	table.Transaction(func() {
		for id := range 10 {
			table.Append(rowsWithIDs(id)...)
		}
	})
	tree := testtree.Open(t, table.Dir)
	dir := tree.Resolve("diff/" + table.Snapshots[0].Name() + "..current")
	held, err := tree.TryStat(dir, "changes.csv")
	require.NoError(t, err)
	state, err := tree.Resolver.Readable(t.Context(), nil)
	require.NoError(t, err)
	between := weak.Make(state.Snapshots[5])

	table.Append(rowsWithIDs(10)...)
	tree.List("snapshots")
	runtime.GC()
	assert.Nil(t, between.Value())
	runtime.KeepAlive(held)
	assert.Len(t, testcorpus.Lines(tree.Read(dir, "changelog.csv")), 1+9)
}
