package rows_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/cache"
	"bergfs/iceberg"
	"bergfs/internal/format/column"
	"bergfs/internal/memory"
	"bergfs/internal/monitor"
	"bergfs/internal/query"
	"bergfs/internal/rows"
	"bergfs/internal/testing/rowstest"
	"bergfs/internal/testing/testtable"
	"bergfs/internal/testing/testtree"
)

// readIDs returns the first column of the selected rows of a part.
func readIDs(t *testing.T, part rows.Part) []int64 {
	var ids []int64
	number := 0
	require.NoError(t, part.Read(t.Context(), rows.InOrder(func(_ context.Context, batch *rows.Batch) error {
		assert.Equal(t, number, batch.Number)
		number++
		for _, row := range batch.Selected {
			ids = append(ids, batch.Rows.Children[0].Ints[row])
		}
		return nil
	})))
	return ids
}

func TestEveryKindOfDeleteMatchesTheModel(t *testing.T) {
	t.Parallel()
	isFifth := func(row testtable.Row) bool { return row["id"].(int64)%5 == 0 }
	for name, change := range map[string]testtable.Change{
		"positions":        {Delete: isFifth, Using: testtable.Positions},
		"shared positions": {Delete: isFifth, Using: testtable.PartitionPositions},
		"vectors":          {Delete: isFifth, Using: testtable.Vectors},
		"a number":         {DeleteKeys: testtable.Keys{Columns: []string{"id"}, Rows: rowstest.Numbered(50, 150)}},
		"two columns":      {DeleteKeys: testtable.Keys{Columns: []string{"id", "name"}, Rows: rowstest.Numbered(50, 150)}},
	} {
		t.Run(name, func(t *testing.T) {
			table := testtable.New(t, t.TempDir(), testtable.Options{Version: 3})
			table.Append(rowstest.Numbered(0, 100)...)
			table.Append(rowstest.Numbered(100, 200)...)
			table.Commit(change)
			// Rows that come later are out of a delete's reach.
			table.Append(rowstest.Numbered(50, 60)...)
			tree := testtree.Open(t, table.Dir)
			rowstest.CheckRows(t, tree.Read("rows/current/all.jsonl"), table.Schema(), table.Current().Rows())
		})
	}
}

func TestEqualityDeletesThatOutgrowTheBudgetAreAppliedInSlices(t *testing.T) {
	t.Parallel()
	table := rowstest.TableOfFiles(t, 1, 100)
	table.Commit(testtable.Change{DeleteKeys: testtable.Keys{Columns: []string{"id"}, Rows: rowstest.Numbered(2, 99)}})
	version := rowstest.Version(t, testtree.Open(t, table.Dir), "current")
	selected, err := version.Select(t.Context(), nil)
	require.NoError(t, err)
	tasks, err := version.Tasks(selected.Data, selected.Deletes)
	require.NoError(t, err)
	engine := rows.NewEngine(rows.Options{
		Memory:  cache.NewMemory(1 << 20),
		Monitor: monitor.New(monitor.Options{Output: t.Output()}),
		Budgets: memory.NewBudgets(memory.Shares{Reading: 1, Sorting: 1000}),
	})
	reader, err := engine.NewReader(query.DatasetOf(version), rows.ReadOptions{})
	require.NoError(t, err)
	assert.Equal(t, []int64{0, 1, 99}, readIDs(t, reader.Part(tasks[0])))
}

func TestFiltersChooseRows(t *testing.T) {
	t.Parallel()
	table := rowstest.NewTable(t, "id long", "name string", "price decimal(9,2)", "ratio double")
	table.Append(
		testtable.Row{"id": 1, "name": "ash", "price": 150, "ratio": 0.5},
		testtable.Row{"id": 2, "name": "aspen", "price": 250, "ratio": 1.5},
		testtable.Row{"id": 3})
	tree := testtree.Open(t, table.Dir)
	version := rowstest.Version(t, tree, "current")
	for text, want := range map[string][]int64{
		"id > 1 and price < 3":     {2},
		"id = 3 or ratio < 1":      {1, 3},
		"name is null":             {3},
		"name in ('aspen', 'oak')": {2},
		"name not in ('aspen')":    {1},
		"name like 'as%n'":         {2},
		"name not like 'asp%'":     {1},
	} {
		plan, err := tree.Planner.Rows(0, version, query.Spec{Filter: rowstest.Filter(t, version, text)}).Plan(t.Context())
		require.NoError(t, err)
		assert.Equal(t, want, readIDs(t, plan.Source.Part(0)), text)
		assert.Equal(t, rows.AtMost, plan.Source.Estimate().Accuracy)
	}
}

func TestAReaderOfSomeColumnsHasKeysOfItsOwn(t *testing.T) {
	t.Parallel()
	table := rowstest.NewTable(t, "a long", "b long")
	table.Append(testtable.Row{"a": 1, "b": 2})
	tree := testtree.Open(t, table.Dir)
	version := rowstest.Version(t, tree, "current")
	task := &iceberg.Task{Data: firstDataFile(t, tree)}
	keys := map[string]bool{}
	for i, field := range version.Schema.Fields {
		rowType := &iceberg.Type{Kind: iceberg.Struct, Fields: []iceberg.Field{field}}
		reader, err := tree.Rows.NewReader(query.DatasetOf(version), rows.ReadOptions{RowType: rowType})
		require.NoError(t, err)
		part := reader.Part(task)
		assert.Equal(t, []int64{int64(i + 1)}, readIDs(t, part))
		key, err := part.Key(t.Context())
		require.NoError(t, err)
		keys[key] = true
	}
	assert.Len(t, keys, 2)
}

type rowCounter struct{ rows int }

func (*rowCounter) Start(func(int) bool)           {}
func (c *rowCounter) Inspect(batch *column.Vector) { c.rows += batch.Len }

func TestInspectionSeesDeletedRowsAndOldNames(t *testing.T) {
	t.Parallel()
	table := testtable.New(t, t.TempDir(), testtable.Options{Version: 3})
	table.Append(rowstest.Numbered(0, 10)...)
	table.Alter(func(columns []testtable.Column) []testtable.Column {
		columns[0].Name = "key"
		return columns[:1]
	})
	table.Commit(testtable.Change{Delete: func(row testtable.Row) bool { return row["key"].(int64) < 3 }, Using: testtable.Vectors})
	tree := testtree.Open(t, table.Dir)
	version := rowstest.Version(t, tree, "current")
	dataset := query.DatasetOf(version)
	task, err := version.Task(t.Context(), firstDataFile(t, tree))
	require.NoError(t, err)

	var counter rowCounter
	records, err := tree.Rows.Inspect(t.Context(), dataset, task.Data, &counter)
	require.NoError(t, err)
	assert.EqualValues(t, 10, records)
	assert.Equal(t, 10, counter.rows)
	for entry, want := range map[*iceberg.Entry]int64{task.Data: 10, task.Own[0]: 3} {
		records, err := tree.Rows.Decode(t.Context(), dataset, entry)
		require.NoError(t, err)
		assert.Equal(t, want, records)
	}
	hasDeleted, err := tree.Rows.HasDeletedRows(t.Context(), dataset, task)
	require.NoError(t, err)
	assert.True(t, hasDeleted)
	renames, err := tree.Rows.RenamedColumns(t.Context(), dataset, task.Data)
	require.NoError(t, err)
	assert.Equal(t, []string{`"id" is now "key"`}, renames)
}

func firstDataFile(t *testing.T, tree *testtree.Tree) *iceberg.Entry {
	selected, err := rowstest.Version(t, tree, "current").Select(t.Context(), nil)
	require.NoError(t, err)
	return selected.Data[0]
}
