package corpus

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/xuri/excelize/v2"

	"bergfs/internal/e2e"
	"bergfs/internal/testing/testtree"
)

type row = map[string]any

// oddCase is a case.json, as testdata/cases/README.md describes it.
type oddCase struct {
	Trait  string
	Path   string
	Rows   []row
	Verify bool
}

func TestCases(t *testing.T) {
	files, err := filepath.Glob(e2e.Root("testdata/cases/*/case.json"))
	require.NoError(t, err)
	require.NotEmpty(t, files)
	for _, file := range files {
		dir := filepath.Dir(file)
		t.Run(filepath.Base(dir), func(t *testing.T) {
			data, err := os.ReadFile(file)
			require.NoError(t, err)
			var c oddCase
			require.NoError(t, json.Unmarshal(data, &c))
			if c.Verify {
				assert.Equal(t, 0, e2e.Run(t, "verify", dir+"/table").Status, "only the rows show it")
				assert.Equal(t, 1, e2e.Run(t, "verify", dir+"/table", "--deep").Status, c.Trait)
				return
			}
			got := readRows(t, testtree.Open(t, dir+"/table"), c.Path)
			assert.ElementsMatch(t, spell(c.Rows), spell(got), c.Trait)
		})
	}
}

// spell makes rows comparable across formats that do and do not have types.
func spell(rows []row) (lines []string) {
	for _, r := range rows {
		lines = append(lines, fmt.Sprint(r))
	}
	return lines
}

func readRows(t *testing.T, tree *testtree.Tree, name string) (rows []row) {
	switch path.Ext(name) {
	case ".jsonl":
		for line := range strings.Lines(tree.Read(name)) {
			var r row
			require.NoError(t, json.Unmarshal([]byte(line), &r))
			rows = append(rows, r)
		}
	case ".csv":
		cells, err := csv.NewReader(strings.NewReader(tree.Read(name))).ReadAll()
		require.NoError(t, err)
		return underHeader(cells)
	case ".xlsx":
		book, err := excelize.OpenReader(strings.NewReader(tree.Read(name)))
		require.NoError(t, err)
		cells, err := book.GetRows(book.GetSheetName(0))
		require.NoError(t, err)
		return underHeader(cells)
	default:
		for _, part := range tree.FilesUnder(name) {
			reader := parquet.NewReader(bytes.NewReader([]byte(tree.Read(part))))
			for range reader.NumRows() {
				r := row{}
				require.NoError(t, reader.Read(&r))
				rows = append(rows, r)
			}
		}
	}
	return rows
}

func underHeader(cells [][]string) (rows []row) {
	for _, line := range cells[1:] {
		r := row{}
		for i, cell := range line {
			r[cells[0][i]] = cell
		}
		rows = append(rows, r)
	}
	return rows
}
