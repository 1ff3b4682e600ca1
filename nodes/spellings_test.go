package nodes_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"bergfs/internal/fault"
	"bergfs/internal/testing/testtable"
	"bergfs/internal/testing/testtree"
)

func commitAs(table *testtable.Table, id int64) *testtable.Snapshot {
	return table.Commit(testtable.Change{ID: id, Add: []testtable.Data{{Rows: []testtable.Row{{"id": id}}}}})
}

func TestRevisionsTakeCaretsAndSchemas(t *testing.T) {
	table := testtable.New(t, t.TempDir(), testtable.Options{})
	first := commitAs(table, 1)
	commitAs(table, 2)
	third := commitAs(table, 3)
	table.Tag("old^", first)
	table.Tag("old", third)
	table.Tag("a^b", third)
	table.AddColumn(testtable.Column{Name: "note", Type: "string"})
	tree := testtree.Open(t, table.Dir)

	for path, want := range map[string]string{
		"rows/main^": "2", "rows/main^^": "1", "rows/main^2": "1", "rows/3^~1": "1", "rows/1^": "empty",
		"rows/old^": "1", "rows/old^1": "2", "rows/a^b": "3", "rows/a^b^": "2",
		"rows/main+schema0": "3", "rows/current+schema1": "3+schema1", "rows/old+schema1": "3+schema1",
		"rows/main~1+schema1": "2+schema1", "rows/@2026-03-01T10:01:30+01:00+schema1": "1+schema1", "rows/3+schema1~1": "2",
		"rows/@today": "3", "at/today": "../snapshots/3", "refs/main^^": "../snapshots/1", "refs/old^": "../snapshots/1",
		"diff/main^..main^+schema1": "2..2+schema1",
	} {
		assert.Equal(t, want, tree.Readlink(path), path)
	}
	tree.Fails("rows/main+schema9/all.csv", fault.NotFound, "unknown schema 9")
}

func TestAPrefixNamesASnapshotWhileOnlyOneHasIt(t *testing.T) {
	table := testtable.New(t, t.TempDir(), testtable.Options{})
	commitAs(table, 123456789)
	commitAs(table, -987654321)
	tree := testtree.Open(t, table.Dir)

	for path, want := range map[string]string{
		"rows/123456": "123456789", "snapshots/123456": "123456789", "rows/-987654~": "123456789",
		"rows/1234567+schema0": "123456789", "diff/123456..-987654": "123456789..-987654321",
	} {
		assert.Equal(t, want, tree.Readlink(path), path)
	}
	tree.Fails("rows/12345/all.csv", fault.NotFound, "unknown snapshot")

	commitAs(table, 123456000)
	tree.Fails("rows/123456/all.csv", fault.Invalid, "123456789, 123456000", "more digits")

	whole := commitAs(table, 1234567)
	assert.Equal(t, "rows/1234567", tree.Resolve("rows/1234567"), "a whole id wins")
	commitAs(table, 5)
	table.Expire(whole)
	testtree.Open(t, table.Dir).Fails("rows/1234567/all.csv", fault.NotFound, "expired")
}
