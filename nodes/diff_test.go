package nodes_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"bergfs/internal/testing/testcorpus"
	"bergfs/internal/testing/testtable"
	"bergfs/internal/testing/testtree"
)

func TestByAndWhere(t *testing.T) {
	t.Parallel()
	table := testtable.New(t, t.TempDir(), testtable.Options{Columns: append(testtable.Columns("id long", "name string"),
		testtable.Struct("at", testtable.Columns("x int")...))})
	placed := func(id any, name any, x any) testtable.Row {
		if x == nil {
			return testtable.Row{"id": id, "name": name}
		}
		return testtable.Row{"id": id, "name": name, "at": testtable.Row{"x": x}}
	}
	table.Append(placed(10, "ten", 1), placed(-1, "a", 2), placed(2, "same", 3), placed(3, "twin", 4), placed(3, "twin", 4),
		placed(nil, "no key", nil), placed(4, "gone", 5))
	table.Commit(testtable.Change{ID: 7, Remove: testtable.All, Add: []testtable.Data{{Rows: []testtable.Row{
		placed(10, "TEN", 9), placed(-1, nil, 2), placed(2, "same", 3), placed(3, "single", 4), placed(nil, "", nil), placed(5, "new", 6),
	}}}})
	tree := testtree.Open(t, table.Dir)

	const header = "_change_type,_changed_columns,id,name,at"
	assert.Equal(t, lines(header,
		`UPDATE_BEFORE,"[""name""]",,no key,`,
		`UPDATE_AFTER,"[""name""]",,"",`,
		`UPDATE_BEFORE,"[""name""]",-1,a,"{""x"":2}"`,
		`UPDATE_AFTER,"[""name""]",-1,,"{""x"":2}"`,
		`INSERT,,3,single,"{""x"":4}"`,
		`DELETE,,3,twin,"{""x"":4}"`,
		`DELETE,,3,twin,"{""x"":4}"`,
		`DELETE,,4,gone,"{""x"":5}"`,
		`INSERT,,5,new,"{""x"":6}"`,
		`UPDATE_BEFORE,"[""name"",""at""]",10,ten,"{""x"":1}"`,
		`UPDATE_AFTER,"[""name"",""at""]",10,TEN,"{""x"":9}"`,
	), tree.Read("diff/7/by/id/changes.csv"))

	kinds := func(path string) (kinds []string) {
		for _, line := range testcorpus.Lines(tree.Read("diff/7", path, "changes.csv"))[1:] {
			kinds = append(kinds, line[:strings.IndexByte(line, ',')])
		}
		return kinds
	}
	update := []string{"UPDATE_BEFORE", "UPDATE_AFTER"}
	assert.Equal(t, update, kinds("where/id=10/by/id"))
	assert.Equal(t, []string{"DELETE", "INSERT"}, kinds("where/id=10/by/id,at.x"))
	assert.Equal(t, update, kinds("where/id<0/by/ID, at.x"))
	assert.Equal(t, update, kinds("where/at.x is null/by/at.x"))
	assert.Equal(t, []string{"DELETE"}, kinds("where/name='ten'/by/id"), "a row that leaves the filter is deleted from it")
	assert.Empty(t, kinds("where/id=2"))
	assert.Equal(t, lines(
		`{"_change_type":"INSERT","_snapshot_id":"7","_committed_at":"2026-03-01T09:02:00.000000+00:00","_changed_columns":null,"id":5,"name":"new","at":{"x":6}}`,
	), tree.Read("diff/7/where/id=5/by/id/changelog.jsonl"))
}

func TestATableMayHaveItsOwnChangeType(t *testing.T) {
	t.Parallel()
	table := testtable.New(t, t.TempDir(), testtable.Options{Columns: testtable.Columns("_change_type string")})
	table.Append(testtable.Row{"_change_type": "mine"})
	assert.Equal(t, lines("__change_type,_change_type", "INSERT,mine"), testtree.Open(t, table.Dir).Read("diff/main/changes.csv"))
}

func lines(text ...string) string { return strings.Join(text, "\n") + "\n" }
