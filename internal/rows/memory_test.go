package rows_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/cache"
	"bergfs/internal/fault"
	"bergfs/internal/memory"
	"bergfs/internal/monitor"
	"bergfs/internal/query"
	"bergfs/internal/render"
	"bergfs/internal/rows"
	"bergfs/internal/testing/rowstest"
	"bergfs/internal/testing/testtable"
	"bergfs/internal/testing/testtree"
)

const mebibyte = 1 << 20

func engineWithin(t *testing.T, pool *memory.Pool) *rows.Engine {
	return rows.NewEngine(rows.Options{
		Memory:  cache.NewMemory(mebibyte),
		Monitor: monitor.New(monitor.Options{Output: t.Output()}),
		Budgets: memory.Budgets{Reading: pool, Sorting: memory.NewBudget(mebibyte)},
	})
}

// firstPart returns the rows of a table's first data file.
func firstPart(t *testing.T, engine *rows.Engine, table *testtable.Table) rows.Source {
	version := rowstest.Version(t, testtree.Open(t, table.Dir), "current")
	selected, err := version.Select(t.Context(), nil)
	require.NoError(t, err)
	tasks, err := version.Tasks(selected.Data, selected.Deletes)
	require.NoError(t, err)
	dataset := query.DatasetOf(version)
	reader, err := engine.NewReader(dataset, rows.ReadOptions{})
	require.NoError(t, err)
	return rows.Single("part", dataset.RowType(), reader.Part(tasks[0]))
}

// wideTable has a list, and columns of random text of a length, a tenth of which is null.
func wideTable(t *testing.T, columns, count, length int) *testtable.Table {
	names := []string{"id long"}
	for i := range columns {
		names = append(names, fmt.Sprintf("c%d string", i))
	}
	table := testtable.New(t, t.TempDir(), testtable.Options{Columns: append(testtable.Columns(names...), testtable.List("tags", "long"))})
	random := rand.New(rand.NewPCG(1, 2))
	var added []testtable.Row
	for id := range count {
		row := testtable.Row{"id": id, "tags": []any{id, id + 1}[:id%3]}
		for i := range columns {
			if random.IntN(10) > 0 {
				row[fmt.Sprint("c", i)] = fmt.Sprintf("%0*x", length, random.Uint64())
			}
		}
		added = append(added, row)
	}
	table.Append(added...)
	return table
}

func TestColumnsThatDoNotFitTogetherAreReadOneAfterAnother(t *testing.T) {
	t.Parallel()
	table := wideTable(t, 100, 600, 100)
	var unbounded int64
	for _, limit := range []int64{1 << 30, 2 * mebibyte} {
		pool := memory.NewPool(limit/4, limit)
		var text strings.Builder
		source := firstPart(t, engineWithin(t, pool), table)
		require.NoError(t, render.JSONL{}.Encode(t.Context(), &text, source))
		assert.Equal(t, []int64{597, 598, 599}, idsFrom(t, source.Part(0), 597))
		rowstest.CheckRows(t, text.String(), table.Schema(), table.Current().Rows())
		assert.Zero(t, pool.Used())
		if unbounded == 0 {
			unbounded = pool.Peak()
		} else {
			assert.Less(t, pool.Peak(), unbounded/2)
		}
	}
}

func TestAFileThatFitsInNoWayIsRefused(t *testing.T) {
	t.Parallel()
	pool := memory.NewPool(mebibyte/8, mebibyte/2)
	source := firstPart(t, engineWithin(t, pool), wideTable(t, 2, 10, 100_000))
	err := rows.Each(t.Context(), source, func(context.Context, *rows.Batch) error { return nil })
	require.ErrorIs(t, err, memory.ErrOverLimit)
	assert.Equal(t, fault.TooLarge, fault.KindOf(err))
	assert.Zero(t, pool.Used())
}

func TestReadersOfLargePagesTakeTurns(t *testing.T) {
	t.Parallel()
	table := wideTable(t, 1, 40, 100_000)
	peakOf := func(readers int) int64 {
		pool := memory.NewPool(mebibyte, 64*mebibyte)
		source := firstPart(t, engineWithin(t, pool), table)
		var group sync.WaitGroup
		for range readers {
			group.Go(func() { assert.Len(t, readIDs(t, source.Part(0)), 40) })
		}
		group.Wait()
		assert.Zero(t, pool.Used())
		return pool.Peak()
	}
	alone := peakOf(1)
	assert.Greater(t, alone, int64(30*100_000), "the documents are charged")
	const shareAndReserve = 5 * mebibyte
	assert.LessOrEqual(t, peakOf(12), alone+shareAndReserve)
}

func TestASmallTableIsReadWhileALargeOneHoldsAllMemory(t *testing.T) {
	t.Parallel()
	pool := memory.NewPool(mebibyte, 64*mebibyte)
	engine := engineWithin(t, pool)
	large := firstPart(t, engine, wideTable(t, 1, 40, 100_000))
	small := firstPart(t, engine, rowstest.TableOfFiles(t, 1, 1))
	release, err := pool.Take(t.Context(), pool.Total()/2)
	require.NoError(t, err)
	defer release()
	require.NoError(t, rows.Each(t.Context(), large, func(context.Context, *rows.Batch) error {
		assert.Greater(t, pool.Used(), pool.Total())
		assert.Equal(t, []int64{0}, readIDs(t, small.Part(0)))
		return nil
	}))
}

// startingAt is a consumer that wants the rows from a position on.
type startingAt struct {
	rows.Consumer
	from int64
}

func (c startingAt) Needs() rows.Needs { return rows.Needs{From: c.from} }

// idsFrom returns the ids of the rows from a position on, which must equal their positions.
func idsFrom(t *testing.T, part rows.Part, from int64) (ids []int64) {
	consumer := rows.InOrder(func(_ context.Context, batch *rows.Batch) error {
		for _, row := range batch.Selected {
			id := batch.Rows.Children[0].Ints[row]
			assert.Equal(t, id, batch.Position+int64(row))
			ids = append(ids, id)
		}
		return nil
	})
	require.NoError(t, part.Read(t.Context(), startingAt{Consumer: consumer, from: from}))
	return ids
}
