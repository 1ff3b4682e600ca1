package search_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/testing/testtable"
	"bergfs/internal/testing/testtree"
)

func TestOrphansAreInDoubtOnlyWhereATableWritesElsewhere(t *testing.T) {
	t.Parallel()
	for property, incomplete := range map[string]int{"comment": 0, "write.data.path": 1} {
		dir := t.TempDir()
		elsewhere := filepath.Join(dir, "crm", "elsewhere")
		table := testtable.New(t, filepath.Join(dir, "crm", "people"), testtable.Options{Properties: map[string]string{property: elsewhere}})
		table.Commit(testtable.Change{Add: []testtable.Data{{Name: "../../elsewhere/a.parquet", Rows: []row{{"id": 1}}}}})
		found, err := try(t, testtree.Open(t, dir), "id = 1", withOrphans)
		require.NoError(t, err)
		assert.Len(t, found.lines, 1)
		assert.Equal(t, incomplete, found.Incomplete, found.report)
		assert.Contains(t, found.report, "orphans")
	}
}

func TestAnEmptyDirectoryKeepsItsPartitionsValue(t *testing.T) {
	t.Parallel()
	table := people(t, testtable.Options{})
	dir := filepath.Join(table.Dir, "data", "name=cy%40x", "day=1")
	require.NoError(t, os.MkdirAll(dir, 0o755))
	require.NoError(t, os.WriteFile(filepath.Join(dir, ".gone.parquet.crc"), []byte("crc"), 0o644))
	tree := testtree.Open(t, table.Dir)
	assert.Equal(t, []string{`orphan empty directory {"name":"cy@x"}`}, find(t, tree, "name = 'cy@x'", withOrphans).brief())
	assert.Empty(t, find(t, tree, "name = 'cy'", withOrphans).lines)

	require.NoError(t, os.RemoveAll(filepath.Dir(dir)))
	assert.Contains(t, find(t, tree, "name = 'cy@x'", withOrphans).report, "none: ")
}

func TestATableInsideAnotherIsNamed(t *testing.T) {
	t.Parallel()
	table := people(t, testtable.Options{})
	inner := testtable.New(t, filepath.Join(table.Dir, "backup"), testtable.Options{})
	inner.Append(row{"id": 3, "name": "cy"})
	found := find(t, testtree.Open(t, table.Dir), "name = 'cy'", withOrphans)
	assert.Contains(t, found.report, inner.Dir+" holds a table of its own")
}

func TestAFileMayStoreAColumnThatItsTableNeverHad(t *testing.T) {
	t.Parallel()
	type wider struct {
		ID   int64  `parquet:"id"`
		Name string `parquet:"name"`
	}
	mapping := map[string]string{"schema.name-mapping.default": `[{"field-id":1,"names":["id"]}]`}
	for _, isImported := range []bool{true, false} {
		dir := t.TempDir()
		testtable.New(t, filepath.Join(dir, "crm", "people"), testtable.Options{})
		options := testtable.Options{Columns: testtable.Columns("id long")}
		if isImported {
			options.Properties = mapping
		}
		table := testtable.New(t, filepath.Join(dir, "crm", "visits"), options)
		path := table.Append(row{"id": 1}).Data[0].Path
		tree := testtree.Open(t, dir)
		assert.Contains(t, find(t, tree, "name = 'ada'", withOrphans).report, "none: ")

		if !isImported {
			path = filepath.Join(table.Dir, "data", "failed-commit.parquet")
		}
		require.NoError(t, parquet.WriteFile(path, []wider{{ID: 1, Name: "ada"}}))
		found, err := try(t, testtree.Open(t, dir), "name = 'ada'", withOrphans)
		require.NoError(t, err)
		assert.Contains(t, found.FirstGap, path)
		assert.Contains(t, found.FirstGap, `stores a column "name"`)
	}
}
