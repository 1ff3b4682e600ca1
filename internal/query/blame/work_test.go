package blame_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/stack"
	"bergfs/internal/testing/testtable"
	"bergfs/internal/testing/testtree"
)

func TestBlameWalksBackNoFurtherThanItMust(t *testing.T) {
	t.Parallel()
	table := testtable.New(t, t.TempDir(), testtable.Options{})
	table.Append(row{"id": 1}, row{"id": 2})
	for i := range 20 {
		update(table, testtable.CopyOnWrite, row{"id": 1, "name": strconv.Itoa(i)}, row{"id": 2, "name": strconv.Itoa(i)})
	}
	tree := testtree.Open(t, table.Dir)
	last := table.Current()
	assert.Equal(t, []string{verdict(1, last, "name"), verdict(2, last, "name")}, verdicts(t, tree, "blame/id"))
	// The scan is read to index it and to show it, and the last commit has two sides.
	assert.EqualValues(t, 4, tree.Counter("files-decoded"))
	assert.EqualValues(t, 2, tree.Counter("manifest-lists-read"))
}

func TestAFilterSparesTheFilesThatCannotMatch(t *testing.T) {
	t.Parallel()
	partition := []testtable.Partition{{Source: "name", Transform: "identity"}}
	table := testtable.New(t, t.TempDir(), testtable.Options{Partition: partition})
	// The ids of each partition span those of all others, so only the filter tells them apart.
	const partitions = 12
	var commits []*testtable.Snapshot
	for i := range partitions {
		name := strconv.Itoa(i)
		commits = append(commits, table.Append(row{"id": i, "name": name}, row{"id": 100 + i, "name": name}))
	}
	moved := update(table, testtable.CopyOnWrite, row{"id": 5, "name": "0"})

	tree := testtree.Open(t, table.Dir)
	assert.Equal(t, []string{verdict(3, commits[3]), verdict(103, commits[3])}, verdicts(t, tree, "where/name='3'/blame/id"))
	assert.EqualValues(t, 3, tree.Counter("files-decoded"))

	tree = testtree.Open(t, table.Dir)
	want := []string{verdict(0, commits[0]), verdict(100, commits[0]), verdict(5, moved, "name")}
	assert.Equal(t, want, verdicts(t, tree, "where/name='0'/blame/id"))
	// Two files are read three times, and then the two that have the moved row.
	assert.EqualValues(t, 8, tree.Counter("files-decoded"))
}

func TestTheBlameOfUpsertsIsLinear(t *testing.T) {
	t.Parallel()
	const commits = 40
	table := testtable.New(t, t.TempDir(), testtable.Options{})
	var wantNew []string
	for i := range commits {
		// Every delete's bounds meet those of every file. Each commit updates a row of the last.
		commit := upsert(table, row{"id": -i, "name": "new"}, row{"id": -i - 1, "name": "old"}, row{"id": i + 1, "name": "new"})
		wantNew = append(wantNew, verdict(i+1, commit), verdict(-i, commit, []string{"name"}[:min(i, 1)]...))
	}
	wantNew[1] = verdict(0, table.Snapshots[0])
	want := append(slices.Clone(wantNew), verdict(-commits, table.Current()))
	costOf := func(view string, want []string) int64 {
		tree := testtree.Open(t, table.Dir)
		assert.ElementsMatch(t, want, verdicts(t, tree, view), view)
		return tree.Counter("files-decoded")
	}
	assert.LessOrEqual(t, costOf("blame/id", want), int64(10*commits))
	assert.LessOrEqual(t, costOf("where/name='new'/blame/id", wantNew), int64(14*commits))

	// One key costs its scan and its changelog, and then the file that has its row.
	tree := testtree.Open(t, table.Dir)
	_, err := tree.TryRead("diff/empty..main/where/id=1/by/id/changelog.csv")
	require.NoError(t, err)
	assert.LessOrEqual(t, costOf("where/id=1/blame/id", wantNew[:1]), 2*tree.Counter("files-decoded")+3)
}

func TestARunOfUpsertsIsReadNoFurtherBackThanItMust(t *testing.T) {
	t.Parallel()
	table := testtable.New(t, t.TempDir(), testtable.Options{})
	var commits []*testtable.Snapshot
	for i := range 30 {
		commits = append(commits, upsert(table, row{"id": i, "name": "old"}, row{"id": i - 1, "name": "new"}))
	}
	for _, view := range []string{"where/id>=27", "order/id desc/limit/3"} {
		tree := testtree.Open(t, table.Dir)
		want := []string{verdict(29, commits[29]), verdict(28, commits[29], "name"), verdict(27, commits[28], "name")}
		assert.ElementsMatch(t, want, verdicts(t, tree, view+"/blame/id"), view)
		// Two commits have three sides. The lists of a run are read once to find it, and once to plan it.
		assert.LessOrEqual(t, tree.Counter("manifest-lists-read"), int64(2*3), view)
	}
}

// writeMixedHistory makes commits of 20 rows whose ids span all files. Every fourth is an
// update by position, and the others append.
func writeMixedHistory(t *testing.T, commits int) *testtable.Table {
	table := testtable.New(t, t.TempDir(), testtable.Options{})
	for commit := range commits {
		if commit%4 == 3 {
			update(table, testtable.Positions, row{"id": 1000 + commit - 1, "name": "updated"})
			continue
		}
		var rows []row
		for i := range 20 {
			rows = append(rows, row{"id": 1000*i + commit, "name": "new"})
		}
		table.Append(rows...)
	}
	return table
}

// workOf counts the files of each kind that a new tree reads for a path.
func workOf(t *testing.T, table *testtable.Table, path string) map[string]int64 {
	tree := testtree.Open(t, table.Dir)
	_, err := tree.TryRead(path)
	require.NoError(t, err)
	work := map[string]int64{}
	for _, counter := range []string{"files-decoded", "manifests-read", "manifest-lists-read"} {
		work[counter] = tree.Counter(counter)
	}
	return work
}

func TestTheWorkOfBlameKeepsToItsBounds(t *testing.T) {
	t.Parallel()
	short := writeMixedHistory(t, 16)
	long := writeMixedHistory(t, 64)

	// The row is of the first commit, and no file's bounds rule it out.
	oneKey := workOf(t, long, "rows/main/where/id=5000/blame/id/all.csv")
	for counter, work := range workOf(t, long, "diff/empty..main/where/id=5000/by/id/changelog.csv") {
		assert.LessOrEqual(t, oneKey[counter], 2*work, counter)
	}
	// The later commits only add files, so little is decoded but the scan.
	scan := workOf(t, long, "rows/main/where/id=5000/all.csv")
	assert.LessOrEqual(t, oneKey["files-decoded"], scan["files-decoded"]+2)

	ofLong := workOf(t, long, "rows/main/blame/id/all.csv")
	for counter, work := range workOf(t, short, "rows/main/blame/id/all.csv") {
		assert.LessOrEqual(t, ofLong[counter], 4*work, counter)
	}
}

func TestALargeBlameSpills(t *testing.T) {
	t.Parallel()
	const count = 30_000
	table := testtable.New(t, t.TempDir(), testtable.Options{})
	rows := make([]row, count)
	for id := range rows {
		rows[id] = row{"id": id, "name": fmt.Sprint(id*7919, strings.Repeat("x", 400))}
	}
	first := table.Append(rows...)
	isEven := func(r row) bool { return r["id"].(int64)%2 == 0 }
	table.Commit(testtable.Change{Delete: isEven})
	tree := testtree.Open(t, table.Dir, func(config *stack.Config) { config.Memory = 16 << 20 })
	got := verdicts(t, tree, "blame/name")
	require.Len(t, got, count/2)
	for i, line := range got {
		require.Equal(t, verdict(2*i+1, first), line)
	}
	assert.Positive(t, tree.Lists.Spilled())
}
