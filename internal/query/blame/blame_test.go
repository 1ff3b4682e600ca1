package blame_test

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/fault"
	"bergfs/internal/stack"
	"bergfs/internal/testing/testcorpus"
	"bergfs/internal/testing/testtable"
	"bergfs/internal/testing/testtree"
	"bergfs/nodes"
)

type row = testtable.Row

func update(table *testtable.Table, using testtable.Method, rows ...row) *testtable.Snapshot {
	isReplaced := func(old row) bool {
		return slices.ContainsFunc(rows, func(r row) bool { return old["id"] == int64(r["id"].(int)) })
	}
	return table.Commit(testtable.Change{Delete: isReplaced, Using: using, Add: []testtable.Data{{Rows: rows}}})
}

func upsert(table *testtable.Table, rows ...row) *testtable.Snapshot {
	keys := testtable.Keys{Columns: []string{"id"}, Rows: rows}
	return table.Commit(testtable.Change{Add: []testtable.Data{{Rows: rows}}, DeleteKeys: keys})
}

// verdicts returns the id, snapshot and changed columns of each row of a view, in its order.
func verdicts(t *testing.T, tree *testtree.Tree, view string) (lines []string) {
	text, err := tree.TryRead("rows/main", view, "all.jsonl")
	require.NoError(t, err)
	for _, line := range testcorpus.Lines(text) {
		object := testcorpus.Parse(t, []byte(line)).(testcorpus.Object)
		lines = append(lines, fmt.Sprint(object["id"], " ", object["_snapshot_id"], " ", object["_changed_columns"]))
	}
	return lines
}

func verdict(id int, snapshot *testtable.Snapshot, changed ...string) string {
	switch {
	case snapshot == nil:
		return fmt.Sprint(id, " <nil> <nil>")
	case changed == nil:
		return fmt.Sprint(id, " ", snapshot.ID, " <nil>")
	}
	return fmt.Sprint(id, " ", snapshot.ID, " ", changed)
}

func TestTheColumnsOfBlame(t *testing.T) {
	t.Parallel()
	table := testtable.New(t, t.TempDir(), testtable.Options{Columns: testtable.Columns("id long", "_user string")})
	first := table.Append(row{"id": 2, "_user": "a"}, row{"id": 1, "_user": "a"})
	second := table.Commit(testtable.Change{
		DeleteKeys: testtable.Keys{Columns: []string{"id"}, Rows: []row{{"id": 1}}},
		Add:        []testtable.Data{{Rows: []row{{"id": 1, "_user": "b"}}}},
		Summary:    map[string]string{"trino_query_id": "q", "trino_user": "etl"},
	})
	tree := testtree.Open(t, table.Dir)
	want := "_snapshot_id,_committed_at,_engine,__user,_changed_columns,id,_user\n" +
		first.Name() + ",2026-03-01T09:01:00.000000+00:00,,,,2,a\n" +
		second.Name() + `,2026-03-01T09:02:00.000000+00:00,trino,etl,"[""_user""]",1,b` + "\n"
	assert.Equal(t, want, tree.Read("rows/main/blame/id/all.csv"))
	assert.Equal(t, "2\n", tree.Read("rows/main/blame/id/count.txt"))
	assert.Empty(t, tree.List("rows/main/blame"))
	assert.Empty(t, tree.Read("rows/empty/blame/id/all.jsonl"))
	for _, path := range tree.FilesUnder("rows/main/blame/id") {
		assert.NotEmpty(t, tree.Read(path), path)
	}
	tree.IsQuiet()
}

func TestBlameComposesInAnyOrder(t *testing.T) {
	t.Parallel()
	table := testtable.New(t, t.TempDir(), testtable.Options{Columns: testtable.Columns("id long", "name string", "n int")})
	table.Append(row{"id": 1, "name": "a"}, row{"id": 2, "name": "a"}, row{"id": 3, "name": "b"}, row{"id": 9, "name": "a"})
	moved := update(table, testtable.CopyOnWrite, row{"id": 3, "name": "a", "n": 1})
	tree := testtree.Open(t, table.Dir)
	steps := []string{"blame/id", "where/id<9", "select/id,_snapshot_id,_changed_columns", "order/id desc", "limit/1", "split/name/name=a"}
	for range steps {
		steps = append(steps[1:], steps[0])
		got := tree.Read("rows/main", strings.Join(steps, "/"), "as/jsonl/all.jsonl")
		assert.Equal(t, `{"id":3,"_snapshot_id":"`+moved.Name()+`","_changed_columns":["name","n"]}`+"\n", got, steps)
	}
	latest := tree.Read("rows/main/blame/id/order/_committed_at desc/limit/1/select/id,_pos,_snapshot_id/all.csv")
	assert.Equal(t, "id,_pos,_snapshot_id\n3,0,"+moved.Name()+"\n", latest)
	tree.Misses("rows/main/blame/id/blame")
}

func TestAMoveToAnotherPartitionSpecChangesNothing(t *testing.T) {
	t.Parallel()
	table := testtable.New(t, t.TempDir(), testtable.Options{})
	first := table.Append(row{"id": 1, "name": "ab"}, row{"id": 2, "name": "bc"}, row{"id": 3, "name": "bc"})
	moved := update(table, testtable.Positions, row{"id": 2, "name": "ac"})
	table.Repartition(testtable.Partition{Source: "name", Transform: "truncate[1]", Name: "initial"})
	table.Commit(testtable.Change{Compact: testtable.All})
	tree := testtree.Open(t, table.Dir)
	for _, view := range []string{"where/initial='a'", "split/initial/initial=a"} {
		assert.ElementsMatch(t, []string{verdict(1, first), verdict(2, moved, "name")}, verdicts(t, tree, view+"/blame/id"), view)
	}
}

func TestAKeyThatIsNotUniqueIsReported(t *testing.T) {
	t.Parallel()
	table := testtable.New(t, t.TempDir(), testtable.Options{})
	first := table.Append(row{"id": 1, "name": "a"}, row{"id": 2, "name": "b"})
	second := table.Append(row{"id": 3, "name": "b"})
	tree := testtree.Open(t, table.Dir)
	tree.Fails("rows/main/blame/name/all.csv", fault.Invalid, "not unique", `name="b"`, "more columns")
	tree.Fails("rows/main/blame/name/limit/1/all.csv", fault.Invalid, "not unique", `name="b"`)
	tree.Fails("rows/main/blame/namme/all.csv", fault.Invalid, "name")
	tree.Misses("rows/main/blame/desktop.ini")
	assert.Equal(t, []string{verdict(1, first), verdict(2, first), verdict(3, second)}, verdicts(t, tree, "blame/name,id"))
}

func TestTheExampleOfANestedKeyIsWhole(t *testing.T) {
	t.Parallel()
	columns := append(testtable.Columns("id long"), testtable.Struct("k", testtable.List("l", "string"), testtable.Columns("n int")[0]))
	table := testtable.New(t, t.TempDir(), testtable.Options{Columns: columns})
	key := row{"l": []any{"a", nil, "b"}, "n": 7}
	table.Append(row{"id": 1, "k": key}, row{"id": 2, "k": key})
	testtree.Open(t, table.Dir).Fails("rows/main/blame/k/all.csv", fault.Invalid, `k=(("a", null, "b"), 7)`)
}

func TestARowIsNotBlamedOnACopyThatCameAndWent(t *testing.T) {
	t.Parallel()
	table := testtable.New(t, t.TempDir(), testtable.Options{})
	first := table.Append(row{"id": 1})
	again := table.Append(row{"id": 1})
	table.Commit(testtable.Change{Remove: func(file *testtable.File) bool { return file.AddedBy == again }})
	last := table.Append(row{"id": 2})
	tree := testtree.Open(t, table.Dir)
	assert.Equal(t, []string{verdict(1, first), verdict(2, last)}, verdicts(t, tree, "blame/id"))
	assert.Equal(t, []string{verdict(1, first)}, verdicts(t, tree, "where/id=1/blame/id"))
}

func TestARowThatCameBackIsBlamedOnTheCommitThatLostItsDelete(t *testing.T) {
	t.Parallel()
	table := testtable.New(t, t.TempDir(), testtable.Options{})
	first := table.Append(row{"id": 1}, row{"id": 2})
	table.Commit(testtable.Change{Delete: func(r row) bool { return r["id"] == int64(1) }, Using: testtable.Positions})
	// The commit is made on the first snapshot's files, but recorded as the child of the delete.
	deleted := table.Current()
	table.Rollback(first)
	table.EditMetadata = func(metadata map[string]any) {
		metadata["snapshots"].([]map[string]any)[2]["parent-snapshot-id"] = deleted.ID
	}
	careless := table.Append(row{"id": 3})
	table.Append(row{"id": 4})
	tree := testtree.Open(t, table.Dir)
	assert.Equal(t, []string{verdict(1, careless), verdict(2, first)}, verdicts(t, tree, "where/id<3/blame/id"))
}

func TestARowIsNotPairedWithOneOfSeveralBeforeIt(t *testing.T) {
	t.Parallel()
	table := testtable.New(t, t.TempDir(), testtable.Options{})
	first := table.Append(row{"id": 1, "name": "a"}, row{"id": 2, "name": "a"})
	table.Append(row{"id": 1, "name": "twice"}, row{"id": 2, "name": "twice"})
	merged := update(table, testtable.Positions, row{"id": 2, "name": "merged"})
	table.Commit(testtable.Change{Delete: func(r row) bool { return r["name"] == "twice" }})
	tree := testtree.Open(t, table.Dir)
	assert.Equal(t, []string{verdict(1, first), verdict(2, merged)}, verdicts(t, tree, "blame/id"))
	assert.Contains(t, tree.Warnings(), "id=2")
}

func TestNullAndOddKeys(t *testing.T) {
	t.Parallel()
	columns := append(testtable.Columns("id long", "name string"), testtable.Struct("k", testtable.Columns("x double", "text string")...))
	table := testtable.New(t, t.TempDir(), testtable.Options{Columns: columns})
	rows := []row{{"id": 1}, {"id": 2, "k": row{"x": 1.5, "text": "\xff"}}, {"id": 3, "k": row{"x": -1.5, "text": ""}}}
	table.Append(rows...)
	for _, r := range rows {
		r["name"] = "new"
	}
	moved := update(table, testtable.Positions, rows...)
	tree := testtree.Open(t, table.Dir)
	for _, key := range []string{"k", "k.x", "k.text", "k.text,k.x"} {
		want := []string{verdict(1, moved, "name"), verdict(2, moved, "name"), verdict(3, moved, "name")}
		assert.Equal(t, want, verdicts(t, tree, "where/name='new'/blame/"+key), key)
	}
}

func TestExpiredHistoryIsUnknownAndAnotherFile(t *testing.T) {
	t.Parallel()
	table := testtable.New(t, t.TempDir(), testtable.Options{})
	first := table.Append(row{"id": 1})
	second := table.Append(row{"id": 2})
	third := table.Append(row{"id": 3})
	cacheDir := t.TempDir()
	tree := testtree.Open(t, table.Dir, func(config *stack.Config) { config.CacheDir = cacheDir })
	assert.Equal(t, []string{verdict(1, first), verdict(2, second), verdict(3, third)}, verdicts(t, tree, "blame/id"))
	dir := tree.Stat("rows/main/blame/id")
	parts := tree.List("rows/main/blame/id/csv")
	assert.Equal(t, nodes.Moving, dir.NameLife)

	table.Expire(first)
	assert.Equal(t, []string{verdict(1, nil), verdict(2, second), verdict(3, third)}, verdicts(t, tree, "blame/id"))
	assert.NotEqual(t, dir.ID, tree.Stat("rows/main/blame/id").ID)
	assert.NotContains(t, tree.List("rows/main/blame/id/csv"), parts[0])
}

func TestBlameFollowsWhatIsKnownOfTransactions(t *testing.T) {
	t.Parallel()
	table := testtable.New(t, t.TempDir(), testtable.Options{})
	first := table.Append(row{"id": 1, "name": "a"}, row{"id": 2, "name": "a"})
	var last *testtable.Snapshot
	table.Transaction(func() {
		table.Commit(testtable.Change{Remove: testtable.All})
		last = table.Append(row{"id": 1, "name": "a"}, row{"id": 2, "name": "b"})
	})
	tree := testtree.Open(t, table.Dir)
	assert.Equal(t, []string{verdict(1, first), verdict(2, last, "name")}, verdicts(t, tree, "blame/id"))

	table.MetadataLogEntries = 1
	table.Tag("trims the log", last)
	assert.Equal(t, []string{verdict(1, last), verdict(2, last)}, verdicts(t, tree, "blame/id"))

	table.MetadataLogEntries = 0
	table.Expire(first)
	assert.Equal(t, []string{verdict(1, nil), verdict(2, nil)}, verdicts(t, tree, "blame/id"))
}

func TestALostFileOfTheHistoryFailsBlame(t *testing.T) {
	t.Parallel()
	table := testtable.New(t, t.TempDir(), testtable.Options{})
	first := table.Append(row{"id": 1, "name": "a"})
	update(table, testtable.CopyOnWrite, row{"id": 1, "name": "b"})
	require.NoError(t, os.Remove(first.Data[0].Path))
	testtree.Open(t, table.Dir).Fails("rows/main/blame/id/all.csv", fault.Damaged, "00001.parquet")
}

// Every row of every engine's table is added by some commit, whatever its types. All columns
// together are the key, so no change is an update.
func TestBlameAccountsForTheRowsOfTheCorpus(t *testing.T) {
	t.Parallel()
	tree := testtree.Open(t, testcorpus.Warehouse)
	tree.EachTable(t, func(t *testing.T, tree *testtree.Tree, dir string, _ testcorpus.Answer) {
		plain := testcorpus.Lines(tree.Read(dir, "rows/current/all.jsonl"))
		if len(plain) == 0 || len(testcorpus.BagOf(t, plain)) < len(plain) {
			return
		}
		var key []string
		for _, name := range slices.Sorted(maps.Keys(testcorpus.Parse(t, []byte(plain[0])).(testcorpus.Object))) {
			key = append(key, strings.NewReplacer("%", "%25", "/", "%2F", ",", "%2C").Replace(name))
		}
		text, err := tree.TryRead(dir, "rows/current/blame", strings.Join(key, ","), "all.jsonl")
		require.NoError(t, err)
		blamed := testcorpus.Lines(text)
		require.Len(t, blamed, len(plain))
		for i, line := range blamed {
			assert.True(t, strings.HasSuffix(line, `"_changed_columns":null,`+plain[i][1:]), line)
		}
	})
}
