package rows_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"bergfs/internal/testing/rowstest"
	"bergfs/internal/testing/testtable"
	"bergfs/internal/testing/testtree"
)

func TestPartNamesChangeExactlyWhenTheyMust(t *testing.T) {
	t.Parallel()
	table := testtable.New(t, t.TempDir(), testtable.Options{
		Version: 3, Partition: []testtable.Partition{{Source: "name"}}, Properties: map[string]string{},
	})
	row := func(id int, name string) testtable.Row { return testtable.Row{"id": id, "name": name} }
	table.Append(row(1, "a"), row(2, "a"), row(3, "a"), row(4, "b"), row(5, "b"), row(6, "c"))
	tree := testtree.Open(t, table.Dir)
	before := rowstest.Contents(tree, "rows/current/csv")
	expect := func(what string, wantKept, wantNew int) {
		t.Helper()
		after, kept := rowstest.Contents(tree, "rows/current/csv"), 0
		for name, text := range after {
			if old, ok := before[name]; ok {
				assert.Equal(t, old, text, "%s: %s", what, name)
				kept++
			}
		}
		assert.Equal(t, []int{wantKept, wantNew}, []int{kept, len(after) - kept}, what)
		rowstest.CheckRows(t, tree.Read("rows/current/all.jsonl"), table.Schema(), table.Current().RowsAs(table.Schema()))
		before = after
	}

	table.Append(row(7, "a"))
	expect("an append", 3, 1)
	table.Commit(testtable.Change{RewriteManifests: true})
	expect("rewritten manifests", 4, 0)
	table.Properties["owner"] = "sales"
	table.Alter(func(columns []testtable.Column) []testtable.Column { return columns })
	expect("a property, and an equal schema", 4, 0)
	vector := table.Commit(testtable.Change{Delete: rowstest.WithID(1), Using: testtable.Vectors})
	expect("a vector", 3, 1)
	table.Commit(testtable.Change{Delete: rowstest.WithID(2), Using: testtable.Vectors})
	expect("its replacement", 3, 1)
	table.Rollback(vector)
	expect("a rollback", 3, 1)
	table.Commit(testtable.Change{DeleteKeys: testtable.Keys{Columns: []string{"id"}, Rows: []testtable.Row{row(4, "b")}}})
	expect("an equality delete in one partition", 3, 1)
	table.Expire(slices.Clone(table.Snapshots[:len(table.Snapshots)-1])...)
	expect("expiry", 4, 0)
	table.Properties["schema.name-mapping.default"] = `[{"field-id":1,"names":["id"]}]`
	table.Publish()
	expect("a name mapping", 0, 4)
	table.Alter(func(columns []testtable.Column) []testtable.Column { columns[0].Name = "key"; return columns })
	expect("a rename", 0, 4)

	filtered := tree.List("rows/current/where/key>2/csv")
	assert.Equal(t, filtered, tree.List("rows/current/where/(KEY %3E 2)/csv"))
	for _, name := range filtered {
		assert.NotContains(t, before, name)
		assert.NotContains(t, tree.List("rows/current/where/key>=2/csv"), name)
	}
}

func TestPartNamesAreFlatDistinctAndVisibleToEngines(t *testing.T) {
	t.Parallel()
	table := rowstest.NewTable(t)
	names := []string{"a=1/same.parquet", "a=2/same.parquet", "_hidden.parquet", ".dot.parquet", "[x] *?.parquet", "東京", strings.Repeat("n", 240) + ".parquet"}
	var files []testtable.Data
	for id, name := range names {
		files = append(files, testtable.Data{Name: name, Rows: rowstest.Numbered(id, id+1)})
	}
	snapshot := table.Commit(testtable.Change{Add: files})
	tree := testtree.Open(t, table.Dir)
	for _, format := range []string{"csv", "jsonl", "parquet"} {
		parts := tree.List("rows/current", format)
		assert.Len(t, parts, len(names))
		for _, name := range parts {
			assert.Regexp(t, `^[0-9A-Za-z][\w.-]{0,200}\.`+format+`$`, name)
		}
	}
	rowstest.CheckRows(t, tree.Read("rows/current/all.jsonl"), table.Schema(), snapshot.Rows())
}
