package nodes_test

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"bergfs/internal/fault"
	"bergfs/internal/query"
	"bergfs/internal/testing/testtable"
	"bergfs/internal/testing/testtree"
)

func TestEveryRowIsInOneViewOfASplit(t *testing.T) {
	long := strings.Repeat("é", 200)
	// The values of each group belong in one view.
	for columnType, groups := range map[string][][]any{
		"double": {{0.0, math.Copysign(0, -1)}, {math.NaN(), -math.NaN()}, {math.Inf(1)}, {1e-9}, {nil}},
		"string": {{nil, nil}, {nullName}, {""}, {".."}, {"a/b"}, {"a%2Fb"}, {"A%2fB"}, {long + "a"}, {long + "b"}, {"\xff"}, {"\xfe"}, {"\uFFFD"}},
		"date":   {{math.MinInt32}, {0}, {math.MaxInt32}},
	} {
		table := testtable.New(t, t.TempDir(), testtable.Options{Columns: testtable.Columns("id long", "v "+columnType)})
		var want [][]int64
		var rows []testtable.Row
		for _, group := range groups {
			var ids []int64
			for _, value := range group {
				ids = append(ids, int64(len(rows)))
				rows = append(rows, testtable.Row{"id": len(rows), "v": value})
			}
			want = append(want, ids)
		}
		table.Commit(testtable.Change{Add: []testtable.Data{{Rows: rows[:2]}, {Rows: rows[2:], GroupRows: 1}}})
		unlisted := testtree.Open(t, table.Dir)
		var got [][]int64
		for _, name := range testtree.Open(t, table.Dir).List("rows/main/split/v") {
			assert.LessOrEqual(t, len(name), 255)
			assert.NotContains(t, name, "/")
			got = append(got, idsIn(t, unlisted, "rows/main/split/v", name, "all.csv"))
		}
		assert.ElementsMatch(t, want, got, columnType)
	}
}

func TestSplitComposesWithTheOtherSteps(t *testing.T) {
	columns := append(testtable.Columns("id long", "name string"), testtable.Struct("at", testtable.Columns("city string")...))
	table := testtable.New(t, t.TempDir(), testtable.Options{Columns: columns, Partition: []testtable.Partition{{Source: "name"}}})
	table.Append(testtable.Row{"id": 1, "name": "a", "at": testtable.Row{"city": "Le Mans"}}, testtable.Row{"id": 2, "name": "a"},
		testtable.Row{"id": 3, "name": "a"}, testtable.Row{"id": 4, "name": "erased"}, testtable.Row{"id": 0, "name": "b"},
		testtable.Row{"id": 9, "name": "b"})
	table.Commit(testtable.Change{Delete: func(row testtable.Row) bool { return row["name"] == "erased" }})
	tree := testtree.Open(t, table.Dir)

	steps := []string{"split/name/name=a", "where/id<3", "select/id", "order/id desc", "limit/1"}
	for range steps {
		steps = append(steps[1:], steps[0])
		assert.Equal(t, "id\n2\n", tree.Read("rows/main", strings.Join(steps, "/"), "as/csv/all.csv"), steps)
	}
	assert.Equal(t, []string{"name=a", "name=b"}, tree.List("rows/main/limit/1/split/name"), "a deleted value is not listed")
	assert.Equal(t, []string{"name=a"}, tree.List("rows/main/where/id=2/split/name"), "nor is one that only the bounds allow")
	assert.Equal(t, "0\n", tree.Read("rows/main/split/name/name=erased/count.txt"))
	assert.Equal(t, []string{"at.city=Le%20Mans", "at.city=" + nullName}, tree.List("rows/main/split/at.city"))
	assert.Equal(t, []int64{1}, idsIn(t, tree, "rows/main/split/at.city/at.city=Le Mans/all.csv"))
	assert.Empty(t, tree.List("rows/empty/split/name"))

	tree.Misses("rows/main/split/name/name=a/split")
	tree.Misses("rows/main/split/desktop.ini")
	tree.Misses("rows/main/split/name/_SUCCESS")
	tree.FailsAloud(testtree.LookingUp("rows/main/split/nme"), fault.Invalid, "name")
	tree.FailsAloud(testtree.LookingUp("rows/main/split/id/id=x"), fault.Invalid, "id=0")
	tree.Fails("rows/main/split/AT/x", fault.Invalid, "struct")
}

func TestTheViewsOfASplitShareOnePassOverTheManifests(t *testing.T) {
	const views = 40
	table := testtable.New(t, t.TempDir(), testtable.Options{Partition: []testtable.Partition{{Source: "id", Transform: "truncate[2]"}}})
	var rows []testtable.Row
	for id := range 2 * views {
		rows = append(rows, testtable.Row{"id": id})
	}
	table.Append(rows...)
	tree := testtree.Open(t, table.Dir)
	names := tree.List("rows/main/split/id_truncate")
	assert.Len(t, names, views)
	for _, name := range names {
		assert.Equal(t, "2\n", tree.Read("rows/main/split/id_truncate", name, "count.txt"))
	}
	assert.Zero(t, tree.Counter("files-opened"))
	assert.EqualValues(t, 1, tree.Counter("manifests-read"))

	for _, name := range names {
		tree.Read("rows/main/split/id_truncate", name, "where/id!=7/count.txt")
	}
	assert.EqualValues(t, 2, tree.Counter("manifests-read"), "a filter below the views is judged once")
}

func TestASplitListsOnlySoManyValues(t *testing.T) {
	table := testtable.New(t, t.TempDir(), testtable.Options{Columns: testtable.Columns("id long")})
	rows := make([]testtable.Row, query.MaxSplitValues+1)
	for id := range rows {
		rows[id] = testtable.Row{"id": id}
	}
	table.Append(rows...)
	tree := testtree.Open(t, table.Dir)
	tree.FailsAloud(testtree.Listing("rows/main/split/id"), fault.TooLarge, fmt.Sprint(query.MaxSplitValues), "where/")
	assert.Len(t, tree.List("rows/main/where/id>0/split/id"), query.MaxSplitValues)
	assert.Equal(t, []int64{7}, idsIn(t, tree, "rows/main/split/id/id=7/all.csv"))
}
