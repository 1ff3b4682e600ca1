package search_test

import (
	"path/filepath"
	"testing"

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
