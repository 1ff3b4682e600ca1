package nodes_test

import (
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"bergfs/internal/fault"
	"bergfs/internal/testing/rowstest"
	"bergfs/internal/testing/testcorpus"
	"bergfs/internal/testing/testhistory"
	"bergfs/internal/testing/testtable"
	"bergfs/internal/testing/testtree"
)

// modelPatch returns, by id, the rows to write and the keys to remove.
func modelPatch(schema *testtable.Schema, left, right map[int64]testtable.Row) (upserts, deletes []testtable.Row) {
	for id := range int64(testhistory.IDs) {
		before := left[id]
		after := right[id]
		switch {
		case after == nil && before != nil:
			deletes = append(deletes, before)
		case after != nil && (before == nil || testhistory.Differing(schema, before, after) != nil):
			upserts = append(upserts, after)
		}
	}
	return upserts, deletes
}

func canonicalLines[Line ~string | ~[]byte](t *testing.T, lines []Line) []string {
	var canonical []string
	for _, line := range lines {
		canonical = append(canonical, testcorpus.Canonical(testcorpus.Parse(t, []byte(line))))
	}
	return canonical
}

func withColumns(schema *testtable.Schema, names ...string) *testtable.Schema {
	isOther := func(column testtable.Column) bool { return !slices.Contains(names, column.Name) }
	return &testtable.Schema{Columns: slices.DeleteFunc(slices.Clone(schema.Columns), isOther)}
}

func TestUpsertsAndDeletesFollowTheModel(t *testing.T) {
	t.Parallel()
	testhistory.EachSeed(t, 6, func(t *testing.T, seed int) {
		history := testhistory.New(t, seed, 20)
		tree := testtree.Open(t, history.Dir)
		latest := history.Schema()
		for range 8 {
			left := testhistory.Pick(history, append(slices.Clone(history.Snapshots), nil)...)
			right := testhistory.Pick(history, history.Snapshots...)
			leftRows := testhistory.ByID(left, latest)
			rightRows := testhistory.ByID(right, latest)
			dir := "diff/" + left.Name() + ".." + right.Name() + "+schema" + string(testcorpus.Number(latest.ID)) + "/by/id"
			schema := latest
			if history.Random.IntN(2) == 0 {
				dir += "/select/id,s,x"
				schema = withColumns(latest, "id", "s", "x")
			}
			if history.Random.IntN(2) == 0 {
				dir += "/where/region='north'"
				isElsewhere := func(_ int64, row testtable.Row) bool { return row["region"] != "north" }
				maps.DeleteFunc(leftRows, isElsewhere)
				maps.DeleteFunc(rightRows, isElsewhere)
			}
			upserts, deletes := modelPatch(schema, leftRows, rightRows)
			assert.Equal(t, canonicalLines(t, schema.JSON(upserts)), canonicalLines(t, testcorpus.Lines(tree.Read(dir, "upserts.jsonl"))), dir)
			keys := withColumns(latest, "id")
			assert.Equal(t, canonicalLines(t, keys.JSON(deletes)), canonicalLines(t, testcorpus.Lines(tree.Read(dir, "deletes.jsonl"))), dir)
		}
	})
}

// keyedChange is a line of transactions.jsonl, without its other cells.
type keyedChange struct{ snapshot, kind, id string }

func modelChanges(schema *testtable.Schema, transaction testhistory.Transaction) (changes []keyedChange) {
	before := testhistory.ByID(transaction.Before(), schema)
	after := testhistory.ByID(transaction.After(), schema)
	for id := range int64(testhistory.IDs) {
		var kinds []string
		switch {
		case before[id] == nil && after[id] != nil:
			kinds = []string{"INSERT"}
		case before[id] != nil && after[id] == nil:
			kinds = []string{"DELETE"}
		case testhistory.Differing(schema, before[id], after[id]) != nil:
			kinds = []string{"UPDATE_BEFORE", "UPDATE_AFTER"}
		}
		for _, kind := range kinds {
			changes = append(changes, keyedChange{snapshot: transaction.After().Name(), kind: kind, id: string(testcorpus.Number(id))})
		}
	}
	return changes
}

func TestTransactionsFollowTheModel(t *testing.T) {
	t.Parallel()
	testhistory.EachSeed(t, 8, func(t *testing.T, seed int) {
		history := testhistory.New(t, seed, 20)
		// Expiry may have taken all that led to main, so some more is written.
		for len(history.KnownTransactions(history.Current())) < 2 {
			history.Operate()
		}
		tree := testtree.Open(t, history.Dir)
		transactions := history.KnownTransactions(history.Current())
		var want, got []keyedChange
		for _, transaction := range transactions {
			want = append(want, modelChanges(history.Schema(), transaction)...)
		}
		for _, line := range tree.ReadObjects("diff", transactions[0].Before().Name()+"..main", "by/id/transactions.jsonl") {
			got = append(got, keyedChange{
				snapshot: line["_snapshot_id"].(string),
				kind:     line["_change_type"].(string),
				id:       string(testcorpus.Number(line["id"])),
			})
		}
		assert.Equal(t, want, got)
	})
}

// newUpsertedTable returns a table whose last two snapshots are one transaction.
func newUpsertedTable(t *testing.T, options testtable.Options) *testtable.Table {
	table := testtable.New(t, t.TempDir(), options)
	table.Commit(testtable.Change{ID: 1, Add: []testtable.Data{{Rows: []testtable.Row{{"id": 1, "name": "ash"}, {"id": 2, "name": "elm"}}}}})
	table.Transaction(func() {
		table.Commit(testtable.Change{ID: 2, Delete: rowstest.WithID(1)})
		table.Commit(testtable.Change{ID: 3, Add: []testtable.Data{{Rows: []testtable.Row{{"id": 1, "name": "oak"}}}}})
	})
	return table
}

func TestATransactionIsOneStepUntilTheLogForgetsIt(t *testing.T) {
	t.Parallel()
	table := newUpsertedTable(t, testtable.Options{Hooks: testtable.Hooks{MetadataLogEntries: 1}})
	tree := testtree.Open(t, table.Dir)
	const header, second, third = "_change_type,_snapshot_id,_committed_at,_changed_columns,id,name",
		",2,2026-03-01T09:02:00.000000+00:00,", ",3,2026-03-01T09:03:00.000000+00:00,"
	apart := lines(header, "DELETE"+second+",1,ash", "INSERT"+third+",1,oak")
	assert.Equal(t, apart, tree.Read("diff/1..3/by/id/changelog.csv"))
	assert.Equal(t, lines(header, "UPDATE_BEFORE"+third+`"[""name""]",1,ash`, "UPDATE_AFTER"+third+`"[""name""]",1,oak`),
		tree.Read("diff/1..3/by/id/transactions.csv"))
	assert.Equal(t, lines(header, "UPDATE_BEFORE"+third+`"[""name""]",1,oak`, "UPDATE_AFTER"+third+`"[""name""]",1,ash`),
		tree.Read("diff/3..1/by/id/transactions.csv"))
	assert.Equal(t, lines(header, "DELETE"+second+",1,ash"), tree.Read("diff/1..2/by/id/transactions.csv"), "a side cuts it")
	for _, commit := range []string{"2", "3"} {
		assert.Equal(t, testcorpus.Object{"from": "1", "to": "3"}, tree.ReadObject("diff", commit, "summary.json")["transaction"])
	}
	assert.Equal(t, testcorpus.Object{"from": "empty", "to": "1"}, tree.ReadObject("diff/1/summary.json")["transaction"])
	assert.NotContains(t, tree.ReadObject("diff/empty..3/summary.json"), "transaction")

	table.Tag("later", table.Current())
	assert.Equal(t, apart, tree.Read("diff/1..3/by/id/transactions.csv"))
	assert.Equal(t, testcorpus.Object{"from": "2", "to": "3"}, tree.ReadObject("diff/3/summary.json")["transaction"])
}

func TestSelectAndAsUnderADiff(t *testing.T) {
	t.Parallel()
	tree := testtree.Open(t, newUpsertedTable(t, testtable.Options{}).Dir)
	for path, want := range map[string]string{
		"select/name as tree/changes.csv":                     lines("_change_type,tree", "DELETE,ash", "INSERT,oak"),
		"select/-name/changes.csv":                            lines("_change_type,id"),
		"select/name/by/id/as/tsv/changes.tsv":                lines("_change_type\t_changed_columns\tname", "UPDATE_BEFORE\t[\"name\"]\tash", "UPDATE_AFTER\t[\"name\"]\toak"),
		"by/id/select/name,id as key/upserts.csv":             lines("name,key", "oak,1"),
		"by/id/as/csv,delimiter=|/upserts.csv":                lines("id|name", "1|oak"),
		"where/name='ash'/by/id/select/id as key/deletes.csv": lines("key", "1"),
	} {
		assert.Equal(t, want, tree.Read("diff/1..3", path), path)
	}
	assert.Equal(t, []string{"changelog.parquet", "changes.parquet", "transactions.parquet"}, tree.List("diff/1..3/as/parquet"))
	assert.EqualValues(t, 1, rowstest.OpenParquet(t, tree.Read("diff/1..3/by/id/as/parquet/upserts.parquet")).NumRows())
	assert.Empty(t, tree.List("diff/1..3/select"))
	tree.Misses("diff/1..3/upserts.csv")
	tree.Fails("diff/1..3/select/nme/changes.csv", fault.Invalid, "nme")
	tree.Fails("diff/1..3/by/id/select/name/upserts.csv", fault.Invalid, `"id" is not selected`)
}

func TestUpsertsRefuseAKeyThatNamesSeveralRows(t *testing.T) {
	t.Parallel()
	table := testtable.New(t, t.TempDir(), testtable.Options{})
	first := table.Append(testtable.Row{"id": 1, "name": "ash"}, testtable.Row{"id": 2, "name": "elm"}, testtable.Row{"id": 2, "name": "fir"})
	harmless := table.Append(testtable.Row{"id": 3, "name": "yew"})
	doubled := table.Append(testtable.Row{"id": 1, "name": "ash"})
	unkeyed := table.Append(testtable.Row{"name": "oak"})
	tree := testtree.Open(t, table.Dir)

	assert.Equal(t, lines("id,name", "3,yew"), tree.Read("diff", harmless.Name(), "by/id/upserts.csv"))
	for _, file := range []string{"/by/id/upserts.csv", "/by/id/deletes.jsonl"} {
		tree.Fails("diff/"+first.Name()+file, fault.Invalid, "not unique", "id=2")
		tree.Fails("diff/"+doubled.Name()+file, fault.Invalid, "right side", "id=1")
		tree.Fails("diff/"+doubled.Name()+".."+harmless.Name()+file, fault.Invalid, "left side", "id=1")
		tree.Fails("diff/"+unkeyed.Name()+file, fault.Invalid, "null in its key")
	}
	assert.Equal(t, lines("_change_type,_changed_columns,id,name", "INSERT,,1,ash"), tree.Read("diff", doubled.Name(), "by/id/changes.csv"))
}
