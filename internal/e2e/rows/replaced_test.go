package rows

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/e2e"
)

// editMetadata changes a copied table's current metadata file, and returns its path.
func editMetadata(t *testing.T, warehouse, table string, edit func(metadata map[string]any)) string {
	path := filepath.Join(warehouse, table, e2e.AnswerFor(t, table).Metadata)
	metadata := e2e.Parse(t, e2e.Read(t, path)).(map[string]any)
	edit(metadata)
	text, err := json.Marshal(metadata)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(path, text, 0o644))
	return path
}

// REPLACE TABLE keeps the history, and gives a column's id to whatever has its name.
func TestOldSnapshotsKeepTheirPartitionValuesAfterReplaceTable(t *testing.T) {
	t.Parallel()
	const table = "partitions/typed"
	warehouse, want := e2e.CopyTables(t, table), e2e.AnswerFor(t, table)
	editMetadata(t, warehouse, table, func(metadata map[string]any) {
		schemas := metadata["schemas"].([]any)
		replaced := e2e.Parse(t, []byte(e2e.Canonical(schemas[len(schemas)-1]))).(map[string]any)
		for _, field := range replaced["fields"].([]any) {
			field := field.(map[string]any)
			if newType, ok := map[any]string{"d": "timestamp", "n": "decimal(20, 4)", "ts": "long", "b": "string"}[field["name"]]; ok {
				field["type"] = newType
			}
		}
		replaced["schema-id"], metadata["current-schema-id"], metadata["schemas"] = 99, 99, append(schemas, replaced)
	})
	before, after := e2e.Mount(t, e2e.Warehouse), e2e.Mount(t, warehouse)
	for id, snapshot := range want.Snapshots {
		e2e.CheckView(t, after.Path(table, "rows", id), snapshot.Columns, snapshot.Rows)
		assert.Equal(t, e2e.Shell(t, before.Path(table, "snapshots", id), "find data"), e2e.Shell(t, after.Path(table, "snapshots", id), "find data"))
	}
}

func TestFilesFromBeforeSetLocationAreReadWhereTheyAre(t *testing.T) {
	t.Parallel()
	const table = "py/refs"
	warehouse := e2e.CopyTables(t, table)
	old, moved := filepath.Join(warehouse, table), filepath.Join(warehouse, "moved")
	path := editMetadata(t, warehouse, table, func(metadata map[string]any) {
		metadata["location"] = moved
		for _, snapshot := range metadata["snapshots"].([]any) {
			snapshot := snapshot.(map[string]any)
			snapshot["manifest-list"] = filepath.Join(old, "metadata", filepath.Base(snapshot["manifest-list"].(string)))
		}
	})
	require.NoError(t, os.MkdirAll(filepath.Join(moved, "metadata"), 0o755))
	require.NoError(t, os.Rename(path, filepath.Join(moved, "metadata", filepath.Base(path))))
	m := e2e.Mount(t, warehouse, "--remap", "s3://lake="+warehouse)
	e2e.CheckRows(t, m.Path("moved"), e2e.AnswerFor(t, table))
}
