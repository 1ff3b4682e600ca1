package undo_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"bergfs/internal/fault"
	"bergfs/internal/testing/testtable"
	"bergfs/internal/testing/testtree"
)

type row = testtable.Row

func newTable(t *testing.T) *testtable.Table {
	return testtable.New(t, t.TempDir(), testtable.Options{Columns: testtable.Columns("id long", "price int", "note string")})
}

func order(id, price int, note string) row { return row{"id": id, "price": price, "note": note} }

// write commits some rows, and removes any others with their ids or with some more.
func write(table *testtable.Table, rows []row, removed ...int) *testtable.Snapshot {
	for _, r := range rows {
		removed = append(removed, r["id"].(int))
	}
	isRemoved := func(r row) bool { return slices.Contains(removed, int(r["id"].(int64))) }
	return table.Commit(testtable.Change{Delete: isRemoved, Using: testtable.CopyOnWrite, Add: []testtable.Data{{Rows: rows}}})
}

func TestOnlyTheBadCellsAreTakenBack(t *testing.T) {
	t.Parallel()
	table := newTable(t)
	table.Append(order(1, 10, "a"), order(2, 20, "a"), order(3, 30, "a"), order(4, 40, "a"), order(5, 50, "a"), order(6, 60, "a"))
	bad := write(table, []row{order(1, 0, "a"), order(2, 0, "a"), order(3, 0, "a"), order(4, 0, "a"), order(5, 0, "a"), order(7, 0, "a")}, 6)
	edit := write(table, []row{order(1, 0, "kept"), order(2, 21, "a"), order(3, 31, "a"), order(4, 40, "a")}, 5)
	back := write(table, []row{order(3, 0, "a")})
	table.Alter(func(columns []testtable.Column) []testtable.Column {
		columns[1].Name = "cost"
		columns[1].Type = "long"
		return columns
	})
	tree := testtree.Open(t, table.Dir)
	dir := "rows/main/undo/" + bad.Name() + "/by/id"
	assert.Equal(t, "id,cost,note\n1,10,kept\n6,60,a\n", tree.Read(dir, "upserts.csv"))
	assert.Equal(t, "id\n7\n", tree.Read(dir, "deletes.csv"))
	want := `{"id":2,"_conflict":"updated","_columns":["cost"],"_snapshot_id":"` + edit.Name() + `",` +
		`"_before":{"id":2,"cost":20,"note":"a"},"_bad":{"id":2,"cost":0,"note":"a"},"_now":{"id":2,"cost":21,"note":"a"}}` + "\n" +
		`{"id":3,"_conflict":"updated","_columns":["cost"],"_snapshot_id":"` + back.Name() + `",` +
		`"_before":{"id":3,"cost":30,"note":"a"},"_bad":{"id":3,"cost":0,"note":"a"},"_now":{"id":3,"cost":0,"note":"a"}}` + "\n" +
		`{"id":5,"_conflict":"deleted","_columns":["cost"],"_snapshot_id":"` + edit.Name() + `",` +
		`"_before":{"id":5,"cost":50,"note":"a"},"_bad":{"id":5,"cost":0,"note":"a"},"_now":null}` + "\n"
	assert.Equal(t, want, tree.Read(dir, "conflicts.jsonl"))
	for _, format := range []string{"parquet", "xlsx", "tsv"} {
		assert.Len(t, tree.List(dir, "as", format), 3)
		assert.NotEmpty(t, tree.Read(dir, "as", format, "conflicts."+format))
	}
	tree.IsQuiet()
}

func TestATransactionIsTakenBackWhole(t *testing.T) {
	t.Parallel()
	table := newTable(t)
	first := table.Append(order(1, 10, "a"))
	var half, last *testtable.Snapshot
	table.Transaction(func() {
		half = table.Commit(testtable.Change{Remove: testtable.All})
		last = table.Append(order(1, 0, "a"))
	})
	tree := testtree.Open(t, table.Dir)
	whole := first.Name() + ".." + last.Name()
	assert.Equal(t, whole, tree.Readlink("rows/main/undo", half.Name()))
	assert.Equal(t, whole, tree.Readlink("rows/main/undo/main"))
	assert.Equal(t, "id,price,note\n1,10,a\n", tree.Read("rows/main/undo/main/by/id/upserts.csv"))
	tree.IsQuiet()
	for _, cut := range []string{half.Name() + ".." + last.Name(), first.Name() + ".." + half.Name()} {
		assert.Equal(t, whole, tree.Readlink("rows/main/undo", cut))
		assert.Equal(t, "id\n", tree.Read("rows/main/undo", cut, "by/id/deletes.csv"))
		assert.Contains(t, tree.Warnings(), "asked="+cut+" undone="+whole)
	}
	table.Expire(first)
	tree.Fails("rows/main/undo/main/by/id/deletes.csv", fault.NotFound, "inside a transaction", "has expired")
}

func TestChangesThatAVersionNeverHadAreRefused(t *testing.T) {
	t.Parallel()
	table := newTable(t)
	first := table.Append(order(1, 10, "a"))
	bad := table.Append(order(2, 20, "a"))
	table.Rollback(first)
	tree := testtree.Open(t, table.Dir)
	path := "rows/main/undo/" + bad.Name() + "/by/id/deletes.csv"
	tree.Fails(path, fault.Invalid, "not in the history", "rolled back")
	table.Append(order(2, 20, "a"))
	tree.Fails(path, fault.Invalid, "not in the history")
}

func TestAPairLeadsBackwardsOnlyAcrossARollback(t *testing.T) {
	t.Parallel()
	table := newTable(t)
	first := table.Append(order(1, 10, "a"))
	second := table.Append(order(2, 20, "a"))
	tree := testtree.Open(t, table.Dir)
	path := "rows/main/undo/" + second.Name() + ".." + first.Name() + "/by/id/upserts.csv"
	tree.Fails(path, fault.Invalid, "undo/"+first.Name()+".."+second.Name())
	table.Rollback(first)
	table.Append(order(3, 30, "a"))
	assert.Equal(t, "id,price,note\n2,20,a\n", tree.Read(path))
}

func TestHiddenHistoryIsNotLaidOnTheOldestCommit(t *testing.T) {
	t.Parallel()
	table := newTable(t)
	oldest := table.Commit(testtable.Change{
		Add:     []testtable.Data{{Rows: []row{order(1, 10, "a")}}},
		Summary: map[string]string{"total-data-files": "5"},
	})
	tree := testtree.Open(t, table.Dir)
	tree.Fails("rows/main/undo/main/by/id/deletes.csv", fault.Invalid, "may not be the table's first", "undo/empty.."+oldest.Name())
	assert.Equal(t, "id\n1\n", tree.Read("rows/main/undo/empty..main/by/id/deletes.csv"))
}

func TestExpiredCommitsCountAsOneEdit(t *testing.T) {
	t.Parallel()
	table := newTable(t)
	table.Append(order(1, 10, "a"), order(2, 20, "a"))
	bad := write(table, []row{order(1, 0, "a"), order(2, 0, "a")})
	edit := write(table, []row{order(2, 21, "a")})
	table.Append(order(3, 30, "a"))
	tree := testtree.Open(t, table.Dir)
	dir := "rows/main/undo/" + bad.Name()
	assert.Equal(t, edit.Name(), tree.ReadObject(dir, "by/id/conflicts.jsonl")["_snapshot_id"])
	table.Expire(edit)
	assert.Nil(t, tree.ReadObject(dir, "by/id/conflicts.jsonl")["_snapshot_id"])
	assert.Equal(t, "id,price,note\n1,10,a\n", tree.Read(dir, "by/id/upserts.csv"))
	assert.Contains(t, tree.Read(dir, "WARNING.txt"), "expired")
	assert.Contains(t, tree.Warnings(), "expired")
}

func TestAKeyThatWouldHitOtherRowsIsRefused(t *testing.T) {
	t.Parallel()
	table := newTable(t)
	table.Append(order(1, 10, "a"))
	added := table.Append(order(2, 20, "a"))
	two := table.Append(order(3, 30, "b"), order(4, 30, "c"))
	table.Append(order(5, 50, "d"), order(6, 50, "e"))
	removed := write(table, nil, 6)
	null := table.Append(row{"id": 7})
	tree := testtree.Open(t, table.Dir)
	tree.Fails("rows/main/undo/"+added.Name()+"/by/note/deletes.csv", fault.Invalid, "not unique", `note="a"`)
	tree.Fails("rows/main/undo/"+two.Name()+"/by/price/deletes.csv", fault.Invalid, "not unique", "price=30")
	tree.Fails("rows/main/undo/"+removed.Name()+"/by/price/upserts.csv", fault.Invalid, "not unique", "price=50")
	tree.Fails("rows/main/undo/"+null.Name()+"/by/note/deletes.csv", fault.Invalid, "note=null")
}

func TestUndoReadsOnlyTheFilesThatMayHaveItsKeys(t *testing.T) {
	t.Parallel()
	table := newTable(t)
	for id := range 10 {
		table.Append(order(id, 10, "a"))
	}
	bad := write(table, []row{order(5, 0, "a")})
	for id := 10; id < 20; id++ {
		table.Append(order(id, 10, "a"))
	}
	tree := testtree.Open(t, table.Dir)
	dir := "rows/main/undo/" + bad.Name() + "/by/id"
	assert.Equal(t, "id,price,note\n5,10,a\n", tree.Read(dir, "upserts.csv"))
	assert.Empty(t, tree.Read(dir, "deletes.jsonl"))
	assert.Empty(t, tree.Read(dir, "conflicts.jsonl"))
	// The bad commit has two sides, and the version has one file with the key.
	assert.EqualValues(t, 3, tree.Counter("files-decoded"))
}
