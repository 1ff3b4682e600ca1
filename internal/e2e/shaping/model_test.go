// Package shaping tests the steps under rows/ through a tree, without a mount.
package shaping

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/testing/rowstest"
	"bergfs/internal/testing/testcorpus"
	"bergfs/internal/testing/testhistory"
	"bergfs/internal/testing/testtable"
	"bergfs/internal/testing/testtree"
)

// modelColumn is a column that a step may name.
type modelColumn struct {
	path string
	testtable.Column
}

func (c modelColumn) value(row testtable.Row) any {
	outer, inner, isField := strings.Cut(c.path, ".")
	if !isField {
		return row[outer]
	}
	fields, _ := row[outer].(testtable.Row)
	return fields[inner]
}

func (c modelColumn) isPrimitive() bool { return len(c.Fields) == 0 }

// modelQuery is a path of random steps, and what SQL makes of them.
type modelQuery struct {
	history *testhistory.History
	schema  *testtable.Schema
	steps   []string
	rows    []testtable.Row
	// shown have the names of the result.
	shown []modelColumn
}

func (q *modelQuery) sometimes() bool { return q.history.Random.IntN(2) == 0 }

func (q *modelQuery) tableColumns() (columns []modelColumn) {
	for _, column := range q.schema.Columns {
		columns = append(columns, modelColumn{path: column.Name, Column: column})
	}
	return columns
}

// someColumns returns one to three columns, fields or metadata columns, in any order.
func (q *modelQuery) someColumns(keep func(modelColumn) bool) []modelColumn {
	columns := q.tableColumns()
	for _, column := range q.schema.Columns {
		for _, field := range column.Fields {
			if column.Type == "struct" {
				columns = append(columns, modelColumn{path: column.Name + "." + field.Name, Column: field})
			}
		}
	}
	for _, column := range testtable.Columns("_file string", "_pos long") {
		columns = append(columns, modelColumn{path: column.Name, Column: column})
	}
	columns = slices.DeleteFunc(columns, func(column modelColumn) bool { return !keep(column) })
	q.history.Random.Shuffle(len(columns), func(i, j int) { columns[i], columns[j] = columns[j], columns[i] })
	return columns[:1+q.history.Random.IntN(3)]
}

func (q *modelQuery) keep(step string, matches func(testtable.Row) bool) {
	q.steps = append(q.steps, step)
	q.rows = slices.DeleteFunc(q.rows, func(row testtable.Row) bool { return !matches(row) })
}

func (q *modelQuery) addWhere() {
	bound := q.history.Random.Int64N(testhistory.IDs)
	switch q.history.Random.IntN(5) {
	case 0:
		q.keep(fmt.Sprint("where/id>=", bound), func(row testtable.Row) bool { return row["id"].(int64) >= bound })
	case 1:
		q.keep("where/region is not null", func(row testtable.Row) bool { return row["region"] != nil })
	case 2:
		q.keep("where/s.a is null or region='north'", func(row testtable.Row) bool {
			return modelColumn{path: "s.a"}.value(row) == nil || row["region"] == "north"
		})
	case 3:
		q.keep("where/_pos<2 and region is not null", func(row testtable.Row) bool {
			return row["_pos"].(int64) < 2 && row["region"] != nil
		})
	default:
		q.keep("where/_pos>0", func(row testtable.Row) bool { return row["_pos"].(int64) > 0 })
	}
}

func (q *modelQuery) addSplit() {
	region := testhistory.Pick(q.history, testhistory.Regions...)
	hasRegion := func(row testtable.Row) bool { return row["region"] == region }
	if slices.ContainsFunc(q.rows, hasRegion) {
		q.keep(fmt.Sprint("split/region/region=", region), hasRegion)
	}
}

// compareValues puts nulls first, whatever the direction.
func compareValues(a, b any, direction int) int {
	switch {
	case a == nil && b == nil:
		return 0
	case a == nil:
		return -1
	case b == nil:
		return 1
	}
	switch a := a.(type) {
	case int64:
		return direction * cmp.Compare(a, b.(int64))
	case float64:
		// NaN is above every number.
		return direction * cmp.Compare(-b.(float64), -a)
	}
	return direction * strings.Compare(a.(string), b.(string))
}

func (q *modelQuery) addOrder() {
	var keys []string
	// Stable sorts by the last key first give the whole order.
	for _, column := range q.someColumns(modelColumn.isPrimitive) {
		direction := testhistory.Pick(q.history, 1, -1)
		keys = slices.Insert(keys, 0, column.path+map[int]string{-1: " desc"}[direction])
		slices.SortStableFunc(q.rows, func(a, b testtable.Row) int {
			return compareValues(column.value(a), column.value(b), direction)
		})
	}
	q.steps = append(q.steps, "order/"+strings.Join(keys, ","))
}

func (q *modelQuery) addLimit() {
	limit := q.history.Random.IntN(len(q.rows) + 3)
	q.steps = append(q.steps, fmt.Sprint("limit/", limit))
	q.rows = q.rows[:min(limit, len(q.rows))]
}

func (q *modelQuery) addSelect() {
	if q.history.Random.IntN(4) == 0 {
		removed := q.history.Random.IntN(len(q.shown))
		q.steps = append(q.steps, "select/*,-"+q.shown[removed].path)
		q.shown = slices.Delete(q.shown, removed, removed+1)
		return
	}
	q.shown = q.someColumns(func(modelColumn) bool { return true })
	var items []string
	for i, column := range q.shown {
		item := column.path
		if q.sometimes() {
			q.shown[i].Name = fmt.Sprint("C", i)
			item += " as " + q.shown[i].Name
		}
		items = append(items, item)
	}
	if q.sometimes() {
		again := q.shown[0]
		again.Name = "again"
		q.shown = append(q.shown, again)
		items = append(items, again.path+" as again")
	}
	q.steps = append(q.steps, "select/"+strings.Join(items, ","))
}

// result returns the rows as the view should show them.
func (q *modelQuery) result() (*testtable.Schema, []testtable.Row) {
	schema := new(testtable.Schema)
	for _, column := range q.shown {
		schema.Columns = append(schema.Columns, column.Column)
	}
	var rows []testtable.Row
	for _, row := range q.rows {
		shown := testtable.Row{}
		for _, column := range q.shown {
			shown[column.Name] = column.value(row)
		}
		rows = append(rows, shown)
	}
	return schema, rows
}

// liveRows returns a snapshot's rows with their metadata, in the order of its plain view.
func liveRows(tree *testtree.Tree, snapshot *testtable.Snapshot) (rows []testtable.Row) {
	byID := map[string]testtable.Row{}
	for _, file := range snapshot.Data {
		for position, stored := range file.Stored(snapshot.Schema) {
			if snapshot.IsLive(file, position) {
				row := maps.Clone(stored)
				row["_file"] = file.Location
				row["_pos"] = int64(position)
				byID[fmt.Sprint(row["id"])] = row
			}
		}
	}
	for _, shown := range tree.ReadObjects("rows", snapshot.Name(), "all.jsonl") {
		rows = append(rows, byID[fmt.Sprint(shown["id"])])
	}
	return rows
}

func randomQuery(history *testhistory.History, schema *testtable.Schema, rows []testtable.Row) *modelQuery {
	q := &modelQuery{history: history, schema: schema, rows: slices.Clone(rows)}
	q.shown = q.tableColumns()
	for _, add := range []func(){q.addWhere, q.addSplit, q.addOrder, q.addLimit, q.addSelect} {
		if q.sometimes() {
			add()
		}
	}
	history.Random.Shuffle(len(q.steps), func(i, j int) { q.steps[i], q.steps[j] = q.steps[j], q.steps[i] })
	return q
}

func canonical[Line ~string | ~[]byte](t *testing.T, lines []Line) (rows []string) {
	for _, line := range lines {
		rows = append(rows, testcorpus.Canonical(testcorpus.Parse(t, []byte(line))))
	}
	return rows
}

func checkView(t *testing.T, tree *testtree.Tree, view string, schema *testtable.Schema, rows []testtable.Row) {
	want := canonical(t, schema.JSON(rows))
	whole := tree.Read(view, "all.jsonl")
	require.Equal(t, want, canonical(t, testcorpus.Lines(whole)), view)
	assert.Equal(t, fmt.Sprintln(len(rows)), tree.Read(view, "count.txt"), view)
	assert.Equal(t, whole, tree.Read(view, "as/jsonl/all.jsonl"), view)
	header, _, _ := strings.Cut(tree.Read(view, "as/csv,delimiter=|/all.csv"), "\n")
	assert.Equal(t, strings.Join(schema.Names(), "|"), header, view)

	var inParts []string
	for _, name := range tree.List(view, "as/jsonl/parts") {
		inParts = append(inParts, testcorpus.Lines(tree.Read(view, "as/jsonl/parts", name))...)
	}
	assert.ElementsMatch(t, want, canonical(t, inParts), view)
	if strings.Contains(view, "order/") {
		assert.Equal(t, want, canonical(t, inParts), view)
	}

	var stored int64
	for _, name := range tree.List(view, "parquet") {
		file := rowstest.OpenParquet(t, tree.Read(view, "parquet", name))
		stored += file.NumRows()
		var names []string
		for _, field := range file.Schema().Fields() {
			names = append(names, field.Name())
		}
		assert.Equal(t, schema.Names(), names, view)
	}
	assert.EqualValues(t, len(rows), stored, view)
}

func checkStats(t *testing.T, tree *testtree.Tree, view string, schema *testtable.Schema, rows []testtable.Row) {
	stats := tree.ReadObject(view, "stats.json")
	assert.Equal(t, json.Number(strconv.Itoa(len(rows))), stats["rows"], view)
	byName := map[any]testcorpus.Object{}
	for _, column := range stats["columns"].([]any) {
		byName[column.(testcorpus.Object)["name"]] = column.(testcorpus.Object)
	}
	for _, column := range schema.Columns {
		var values []any
		for _, row := range rows {
			if row[column.Name] != nil {
				values = append(values, row[column.Name])
			}
		}
		want := testcorpus.Object{"nulls": len(rows) - len(values), "minimum": nil, "maximum": nil}
		if len(values) > 0 && len(column.Fields) == 0 {
			slices.SortFunc(values, func(a, b any) int { return compareValues(a, b, 1) })
			want["minimum"] = column.Spell(values[0])
			want["maximum"] = column.Spell(values[len(values)-1])
		}
		for key, value := range want {
			wantText, err := json.Marshal(value)
			require.NoError(t, err)
			gotText, err := json.Marshal(byName[column.Name][key])
			require.NoError(t, err)
			assert.JSONEq(t, string(wantText), string(gotText), "%s of %s in %s", key, column.Name, view)
		}
	}
}

// checkBlame puts blame/ anywhere among the steps, which must add to each row the labels that
// it has in the whole version. Those are checked against a model in the package blame.
func checkBlame(t *testing.T, tree *testtree.Tree, snapshot *testtable.Snapshot, q *modelQuery) {
	labels := map[string]testcorpus.Object{}
	for _, row := range tree.ReadObjects("rows", snapshot.Name(), "blame/id/all.jsonl") {
		labels[fmt.Sprint(row["id"])] = row
	}
	want := tree.ReadObjects("rows", snapshot.Name(), path.Join(q.steps...), "all.jsonl")
	for i, row := range q.rows {
		for _, name := range []string{"_snapshot_id", "_committed_at", "_engine", "_user", "_changed_columns"} {
			want[i][name] = labels[fmt.Sprint(row["id"])][name]
		}
	}
	steps := slices.Insert(slices.Clone(q.steps), q.history.Random.IntN(len(q.steps)+1), "blame/id")
	view := path.Join("rows", snapshot.Name(), path.Join(steps...))
	assert.Equal(t, want, tree.ReadObjects(view, "all.jsonl"), view)
	assert.Equal(t, fmt.Sprintln(len(want)), tree.Read(view, "count.txt"), view)
}

func TestRandomStepsEqualTheSameQueryOnAModel(t *testing.T) {
	t.Parallel()
	const seeds, operations, queries = 6, 14, 12
	testhistory.EachSeed(t, seeds, func(t *testing.T, seed int) {
		history := testhistory.New(t, seed, operations)
		tree := testtree.Open(t, history.Dir)
		for range queries {
			snapshot := testhistory.Pick(history, history.Snapshots...)
			live := liveRows(tree, snapshot)
			require.Len(t, live, len(snapshot.Rows()))
			q := randomQuery(history, snapshot.Schema, live)
			view := path.Join("rows", snapshot.Name(), path.Join(q.steps...))
			schema, rows := q.result()
			checkView(t, tree, view, schema, rows)
			checkStats(t, tree, view, schema, rows)
			checkBlame(t, tree, snapshot, q)
		}
	})
}
