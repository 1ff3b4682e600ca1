package render_test

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/e2e"
	"bergfs/internal/query"
	"bergfs/internal/render"
	"bergfs/internal/rows"
	"bergfs/internal/storage"
	"bergfs/internal/testing/rowstest"
	"bergfs/internal/testing/testtable"
	"bergfs/internal/testing/testtree"
	"bergfs/resolver"
)

// contentsOf reads a file, and checks that its size and its stream agree.
func contentsOf(t *testing.T, file render.File) string {
	size, err := file.Size(t.Context(), render.ToShow)
	require.NoError(t, err)
	opened, err := file.Open(t.Context())
	require.NoError(t, err)
	defer opened.Close()
	data, err := io.ReadAll(storage.ReaderAt(t.Context(), opened))
	require.NoError(t, err)
	require.Len(t, data, int(size))
	var streamed bytes.Buffer
	require.NoError(t, file.Stream(t.Context(), &streamed))
	require.Equal(t, string(data), streamed.String())
	return streamed.String()
}

func TestEverySourceWorksWithEveryEncoder(t *testing.T) {
	t.Parallel()
	table := rowstest.TableOfFiles(t, 3, 4)
	table.Commit(testtable.Change{Delete: rowstest.WithID(5)})
	tree := testtree.Open(t, table.Dir)
	diff := resolver.NewDiff(rowstest.Version(t, tree, "current~3"), rowstest.Version(t, tree, "current"))
	changes, err := tree.Planner.Changes(0, diff, query.Spec{}).Source()
	require.NoError(t, err)

	for source, want := range map[rows.Source]int{rowstest.Plan(t, tree).Source: 11, changes: 7} {
		whole := func(encoder render.Encoder) string { return contentsOf(t, tree.Renderer.Whole(source, encoder)) }
		assert.Len(t, e2e.Lines(whole(render.CSV{})), 1+want)
		assert.Len(t, e2e.Lines(whole(render.JSONL{})), want)
		assert.EqualValues(t, want, rowstest.OpenParquet(t, whole(render.Parquet{})).NumRows())
		_, cells := rowstest.OpenWorkbook(t, whole(render.Workbook{}))
		assert.Len(t, cells, 1+want)
		assert.Contains(t, whole(render.Preview{}), fmt.Sprintf("(%d rows)", want))

		var inParts int64
		for i := range source.Len() {
			part := contentsOf(t, tree.Renderer.Part(source, i, render.Parquet{}))
			inParts += rowstest.OpenParquet(t, part).NumRows()
		}
		assert.EqualValues(t, want, inParts)
	}
}

func TestPartsAndWholeFilesShareTheirBytes(t *testing.T) {
	t.Parallel()
	table := rowstest.TableOfFiles(t, 3, 10)
	tree := testtree.Open(t, table.Dir)
	tree.Read("rows/current/all.csv")
	rowstest.Contents(tree, "rows/current/csv")
	assert.EqualValues(t, 3, tree.Counter("parts-rendered"))

	// The delete applies to all three files, and removes a row of one.
	table.Commit(testtable.Change{DeleteKeys: testtable.Keys{Columns: []string{"id"}, Rows: rowstest.Numbered(3, 4)}})
	assert.Equal(t, rowstest.CSVOf(table.Current().Rows()), tree.Read("rows/current/all.csv"))
	assert.EqualValues(t, 4, tree.Counter("parts-rendered"))
}

func TestLargeAndSmallPartsStreamInOrder(t *testing.T) {
	t.Parallel()
	table := rowstest.NewTable(t)
	table.Append(rowstest.Numbered(0, 3)...)
	table.Append(rowstest.Numbered(3, 20_000)...)
	table.Append(rowstest.Numbered(20_000, 20_003)...)
	rowstest.Same(t, rowstest.CSVOf(table.Current().Rows()), testtree.Open(t, table.Dir).Read("rows/current/all.csv"), "all.csv")
}

func TestASmallFileOfLongTextIsStreamedWhole(t *testing.T) {
	t.Parallel()
	const count = 5000
	name := strings.Repeat("n", 1000)
	table := rowstest.NewTable(t, name+" long")
	table.Append(slices.Repeat([]testtable.Row{{name: 7}}, count)...)
	tree := testtree.Open(t, table.Dir)
	source := rowstest.Plan(t, tree).Source
	require.Less(t, source.Estimate().Bytes, int64(256<<10))
	want := strings.Repeat(`{"`+name+`":7}`+"\n", count)
	rowstest.Same(t, want, contentsOf(t, tree.Renderer.Whole(source, render.JSONL{})), "all.jsonl")
}
