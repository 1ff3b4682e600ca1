package render_test

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/e2e"
	"bergfs/internal/stack"
	"bergfs/internal/testing/rowstest"
	"bergfs/internal/testing/testtable"
	"bergfs/internal/testing/testtree"
)

func TestExactBytes(t *testing.T) {
	t.Parallel()
	table := testtable.New(t, t.TempDir(), testtable.Options{
		Columns: append(testtable.Columns("id int", `the "text", as is string`, "price decimal(9,2)", "at timestamptz"), testtable.List("tags", "string")),
	})
	const text = `the "text", as is`
	table.Append(
		testtable.Row{"id": 1, text: "plain", "price": 1420, "at": testtable.Epoch, "tags": []any{"a", nil}},
		testtable.Row{"id": 2, text: "", "price": -5, "tags": []any{}},
		testtable.Row{})
	table.Append(testtable.Row{"id": 3, text: "a,\"b\"\r\nc"}, testtable.Row{"id": 40, text: " =1+1 東京\x1b"})
	tree := testtree.Open(t, table.Dir)

	const header = `id,"the ""text"", as is",price,at,tags` + "\n"
	const first = `1,plain,14.20,2026-03-01T09:00:00.000000+00:00,"[""a"",null]"` + "\n" + `2,"",-0.05,,[]` + "\n,,,,\n"
	const second = "3,\"a,\"\"b\"\"\r\nc\",,,\n40, =1+1 東京\x1b,,,\n"
	assert.Equal(t, header+first+second, tree.Read("rows/current/all.csv"))
	parts := tree.FilesUnder("rows/current/csv")
	assert.Equal(t, header+first, tree.Read(parts[0]))
	assert.Equal(t, header+second, tree.Read(parts[1]))
	assert.Equal(t, `{"id":1,"the \"text\", as is":"plain","price":"14.20","at":"2026-03-01T09:00:00.000000+00:00","tags":["a",null]}`,
		e2e.Lines(tree.Read("rows/current/all.jsonl"))[0])
	assert.Equal(t, `
  id  the "text", as is  price  at                                tags
----  -----------------  -----  --------------------------------  ----------
   1  plain              14.20  2026-03-01T09:00:00.000000+00:00  ["a",null]
   2                     -0.05  NULL                              []
NULL  NULL                NULL  NULL                              NULL
   3  a,"b"\r\nc          NULL  NULL                              NULL
  40   =1+1 東京\x1b      NULL  NULL                              NULL
(5 rows)
`[1:], tree.Read("rows/current/preview.txt"))

	for _, name := range []string{"all.csv", "all.jsonl", "all.xlsx"} {
		assert.Equal(t, table.Current().Time, tree.Stat("rows/current", name).ModTime.UTC(), name)
	}
}

func TestPreviewReadsNoFurtherThanItShows(t *testing.T) {
	t.Parallel()
	table := rowstest.NewTable(t, "id long")
	twenty := table.Append(rowstest.Numbered(0, 20)...)
	table.Append(rowstest.Numbered(20, 30)...)
	require.NoError(t, os.Remove(table.Append(rowstest.Numbered(30, 40)...).Data[2].Path))
	tree := testtree.Open(t, table.Dir, func(config *stack.Config) { config.MaxRender = 1 })

	assert.True(t, strings.HasSuffix(tree.Read("rows", twenty.Name(), "preview.txt"), "\n19\n(20 rows)\n"))
	preview := e2e.Lines(tree.Read("rows/current/preview.txt"))
	require.Len(t, preview, 23)
	assert.Equal(t, "19", preview[21])
	assert.Contains(t, preview[22], "first 20 rows")
	assert.Equal(t, "id\n--\n25\n(1 row)\n", tree.Read("rows/current/where/id=25/preview.txt"))
	assert.Zero(t, tree.Counter("parts-rendered"))
}

func TestPreviewGivesUpOnARareRowAndSaysSo(t *testing.T) {
	t.Parallel()
	table := rowstest.NewTable(t, "id long")
	rowstest.AppendClaiming(table, map[string]any{"file_size_in_bytes": 100 << 20}, testtable.Row{"id": 1}, testtable.Row{"id": 3})
	table.Append(testtable.Row{"id": 2})
	tree := testtree.Open(t, table.Dir)
	assert.Contains(t, tree.Read("rows/current/where/id=2/preview.txt"), "(0 rows in the first 1 of 2 data files")
	assert.Equal(t, "id\n2\n", tree.Read("rows/current/where/id=2/all.csv"))
}
