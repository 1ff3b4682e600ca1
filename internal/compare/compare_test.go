package compare_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/compare"
	"bergfs/internal/fault"
	"bergfs/internal/render"
	"bergfs/internal/stack"
	"bergfs/internal/testing/rowstest"
	"bergfs/internal/testing/testcorpus"
	"bergfs/internal/testing/testhistory"
	"bergfs/internal/testing/testtable"
	"bergfs/internal/testing/testtree"
)

type row = testtable.Row

// warehouse has the tables left and right, which a test fills before its first diff.
type warehouse struct {
	*testtree.Tree
	t           *testing.T
	left, right *testtable.Table
}

func newWarehouse(t *testing.T, left, right []testtable.Column, edits ...func(*stack.Config)) *warehouse {
	dir := t.TempDir()
	return &warehouse{
		t:     t,
		left:  testtable.New(t, dir+"/left", testtable.Options{Version: 3, Columns: left}),
		right: testtable.New(t, dir+"/right", testtable.Options{Version: 3, Columns: right}),
		Tree:  testtree.Open(t, dir, edits...),
	}
}

func newDiff(t *testing.T, tree *testtree.Tree, leftPath, rightPath, key string) (*compare.Diff, error) {
	left, err := compare.FindView(t.Context(), tree.Files, leftPath)
	require.NoError(t, err)
	right, err := compare.FindView(t.Context(), tree.Files, rightPath)
	require.NoError(t, err)
	return compare.New(t.Context(), tree.Planner, left, right, key)
}

// tryCSV compares the two tables, after some steps.
func (w *warehouse) tryCSV(steps, key string) (string, *compare.Result, error) {
	diff, err := newDiff(w.t, w.Tree, "left/rows/main/"+steps, "right/rows/main/"+steps, key)
	if err != nil {
		return "", nil, err
	}
	var text strings.Builder
	result, err := diff.WriteAs(w.t.Context(), &text, render.CSV{})
	return text.String(), result, err
}

func (w *warehouse) csv(steps, key string) ([]string, *compare.Result) {
	w.t.Helper()
	text, result, err := w.tryCSV(steps, key)
	require.NoError(w.t, err)
	return testcorpus.Lines(text), result
}

// modelSide is a view and its rows, which have the columns id, region, n and s.
type modelSide struct {
	path string
	rows []row
}

func pickSide(history *testhistory.History) modelSide {
	snapshot := testhistory.Pick(history, history.Snapshots...)
	side := modelSide{path: "rows/" + snapshot.Name() + "/select/id,region,n,s"}
	byID := testhistory.ByID(snapshot, snapshot.Schema)
	for _, id := range slices.Sorted(maps.Keys(byID)) {
		side.rows = append(side.rows, byID[id])
	}
	switch history.Random.IntN(4) {
	case 0:
		side.path += "/where/region='north'"
		side.rows = slices.DeleteFunc(side.rows, func(r row) bool { return r["region"] != "north" })
	case 1:
		side.path += "/order/id/limit/5"
		side.rows = side.rows[:min(len(side.rows), 5)]
	}
	return side
}

func TestAnyTwoViewsOfATableFollowTheModel(t *testing.T) {
	t.Parallel()
	schema := &testtable.Schema{Columns: append(testtable.Columns("id long", "region string", "n long"),
		testtable.Struct("s", testtable.Columns("a long", "b string")...))}
	testhistory.EachSeed(t, 6, func(t *testing.T, seed int) {
		history := testhistory.New(t, seed, 20)
		tree := testtree.Open(t, history.Dir)
		for range 10 {
			left := pickSide(history)
			right := pickSide(history)
			diff, err := newDiff(t, tree, left.path, right.path, "id")
			require.NoError(t, err)
			var text strings.Builder
			_, err = diff.WriteAs(t.Context(), &text, render.JSONL{})
			require.NoError(t, err)

			var removed, added []string
			for _, line := range testcorpus.Lines(text.String()) {
				change := testcorpus.Parse(t, []byte(line)).(testcorpus.Object)
				kind := change["_change_type"]
				delete(change, "_change_type")
				delete(change, "_changed_columns")
				if kind == "DELETE" || kind == "UPDATE_BEFORE" {
					removed = append(removed, testcorpus.Canonical(change))
				} else {
					added = append(added, testcorpus.Canonical(change))
				}
			}
			before := testcorpus.BagOf(t, schema.JSON(left.rows))
			after := testcorpus.BagOf(t, schema.JSON(right.rows))
			assert.Equal(t, before.Minus(after), testcorpus.BagOf(t, removed), "%s against %s", left.path, right.path)
			assert.Equal(t, after.Minus(before), testcorpus.BagOf(t, added), "%s against %s", left.path, right.path)
		}
	})
}

func TestTwoVersionsReadOnlyTheFilesThatDiffer(t *testing.T) {
	t.Parallel()
	table := rowstest.TableOfFiles(t, 10, 5)
	table.Append(rowstest.Numbered(1000, 1001)...)
	tree := testtree.Open(t, table.Dir)
	diff, err := newDiff(t, tree, "rows/main~1", "rows/main/all.csv", "id")
	require.NoError(t, err)
	result, err := diff.WriteAs(t.Context(), new(strings.Builder), render.CSV{})
	require.NoError(t, err)
	assert.EqualValues(t, 1, result.Inserted)
	assert.EqualValues(t, 2, tree.Counter("files-decoded"), "the new file, for its rows and for its keys")
}

func TestColumnsPairByName(t *testing.T) {
	t.Parallel()
	left := append(testtable.Columns("id long", "gone string", "zip long", "name string"),
		testtable.Struct("at", testtable.Columns("x int", "old int")...))
	right := append([]testtable.Column{testtable.Struct("at", testtable.Columns("new int", "x long")...)},
		testtable.Columns("NAME string", "zip string", "id long")...)
	w := newWarehouse(t, left, right)
	w.left.Append(row{"id": 1, "name": "ash", "zip": 1, "at": row{"x": 1, "old": 2}}, row{"id": 2, "name": "elm", "at": row{"x": 2}})
	w.right.Append(row{"id": 1, "NAME": "ash", "zip": "2", "at": row{"x": 1, "new": 3}}, row{"id": 2, "NAME": "oak", "at": row{"x": 2}})
	for _, key := range []string{"id", "at.x, id", "at"} {
		lines, result := w.csv("", key)
		assert.Equal(t, []string{
			"_change_type,_changed_columns,at,NAME,id",
			`UPDATE_BEFORE,"[""NAME""]","{""x"":2}",elm,2`,
			`UPDATE_AFTER,"[""NAME""]","{""x"":2}",oak,2`,
		}, lines, key)
		assert.ElementsMatch(t, []string{
			`column "gone" is only on the left`,
			`column "at.old" is only on the left`,
			`column "at.new" is only on the right`,
			`column "zip" is not compared: it is long on the left and string on the right`,
		}, result.Unpaired)
	}

	lines, result := w.csv("select/id,zip", "")
	assert.Equal(t, []string{"_change_type,id"}, lines)
	assert.True(t, result.Differs(), "a column that was not compared may differ")

	_, _, err := w.tryCSV("select/zip", "")
	assert.ErrorContains(t, err, "no column in common")
	_, _, err = w.tryCSV("", "gone")
	assert.ErrorContains(t, err, "both views have")
}

func TestTypesWiden(t *testing.T) {
	t.Parallel()
	day := time.Date(2026, time.March, 1, 0, 0, 0, 0, time.UTC)
	for _, test := range []struct {
		narrow, wide string
		// The first two are the same value, and the third is another.
		inNarrow, inWide, other any
	}{
		{narrow: "int", wide: "long", inNarrow: -7, inWide: -7, other: 1 << 40},
		{narrow: "float", wide: "double", inNarrow: 1.5, inWide: 1.5, other: 1.5000000001},
		{narrow: "int", wide: "float", inNarrow: 3, inWide: 3.0, other: 3.5},
		{narrow: "decimal(9, 2)", wide: "decimal(18, 2)", inNarrow: -150, inWide: -150, other: 150},
		{narrow: "decimal(9, 2)", wide: "decimal(9, 4)", inNarrow: 150, inWide: 15000, other: 150},
		{narrow: "long", wide: "decimal(9, 2)", inNarrow: -3, inWide: -300, other: -3},
		{narrow: "date", wide: "timestamp", inNarrow: day, inWide: day, other: day.Add(time.Second)},
		{narrow: "timestamptz", wide: "timestamptz_ns", inNarrow: day, inWide: day, other: day.Add(time.Nanosecond)},
	} {
		t.Run(test.narrow+" and "+test.wide, func(t *testing.T) {
			w := newWarehouse(t, []testtable.Column{{Name: "v", Type: test.narrow}}, []testtable.Column{{Name: "v", Type: test.wide}})
			w.left.Append(row{"v": test.inNarrow}, row{})
			w.right.Append(row{"v": test.inWide}, row{}, row{"v": test.other})
			for _, order := range [][2]string{{"left", "right"}, {"right", "left"}} {
				diff, err := newDiff(t, w.Tree, order[0]+"/rows/main", order[1]+"/rows/main", "v")
				require.NoError(t, err)
				result, err := diff.WriteAs(t.Context(), new(strings.Builder), render.CSV{})
				require.NoError(t, err)
				assert.EqualValues(t, 1, result.Inserted+result.Deleted+result.Updated, order)
				assert.Empty(t, result.Unpaired)
				assert.Len(t, result.Notes, 1)
			}
		})
	}
}

func TestAKeyThatIsNotUniqueIsRefusedWithAnExample(t *testing.T) {
	t.Parallel()
	ash, elm, oak := row{"id": 7, "name": "ash"}, row{"id": 7, "name": "elm"}, row{"id": 7, "name": "oak"}
	for name, test := range map[string]struct {
		left, right []row
		want        string
	}{
		"two new rows":          {left: []row{ash}, right: []row{elm, oak}, want: "right side has at least 2 rows with id=7"},
		"a row loaded twice":    {left: []row{ash}, right: []row{ash, ash}, want: "right side has at least 2 rows with id=7"},
		"one of two is deleted": {left: []row{ash, elm}, right: []row{ash}, want: "left side has at least 2 rows with id=7"},
		"one of two is changed": {left: []row{ash, elm}, right: []row{ash, oak}, want: "2 rows with id=7"},
		"two null keys":         {left: []row{{"name": "ash"}}, right: []row{{"name": "ash"}, {"name": "elm"}}, want: "2 rows with id=null"},
	} {
		for _, rightType := range []string{"int", "long", "decimal(12, 0)"} {
			w := newWarehouse(t, nil, []testtable.Column{{Name: "name", Type: "string"}, {Name: "id", Type: rightType}})
			w.left.Append(test.left...)
			w.right.Append(test.right...)
			for _, steps := range []string{"", "limit/5", "select/id,name as tree"} {
				text, _, err := w.tryCSV(steps, "id")
				require.ErrorContains(t, err, test.want, "%s, %s, %s", name, rightType, steps)
				assert.True(t, fault.Is(err, fault.Invalid))
				assert.Empty(t, text)
			}
		}
	}
}

func TestKeysThatPairNoRowsMayRepeat(t *testing.T) {
	t.Parallel()
	w := newWarehouse(t, nil, nil)
	w.left.Append(row{"id": 7}, row{"id": 7}, row{"name": "ash"})
	w.right.Append(row{"id": 7}, row{"id": 7}, row{"name": "elm"})
	_, result := w.csv("", "id")
	assert.EqualValues(t, 1, result.Updated)
}

// The rows take several times the memory for sorting. With few changes, most are sieved out.
func TestLargeTablesInLittleMemory(t *testing.T) {
	t.Parallel()
	const count = 60_000
	w := newWarehouse(t, nil, nil, func(config *stack.Config) { config.Memory = 32 << 20 })
	var left, right []row
	for id := range count {
		left = append(left, row{"id": id, "name": fmt.Sprintf("%060d", id)})
		right = append(right, row{"id": count - id, "name": fmt.Sprintf("%060d", count-id)})
	}
	right[count-500]["name"] = "changed"
	w.left.Append(left...)
	w.right.Append(right...)

	lines, _ := w.csv("", "id")
	assert.Equal(t, []string{
		fmt.Sprintf("DELETE,,0,%060d", 0),
		fmt.Sprintf(`UPDATE_BEFORE,"[""name""]",500,%060d`, 500),
		`UPDATE_AFTER,"[""name""]",500,changed`,
		fmt.Sprintf("INSERT,,%d,%060d", count, count),
	}, lines[1:])

	_, result := w.csv("select/id,name,_file", "id")
	assert.EqualValues(t, count-1, result.Updated)
}
