package resolver_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/iceberg"
	"bergfs/internal/testing/testtable"
)

func TestOneManifestHasTheRowIDsOfEachList(t *testing.T) {
	written := testtable.New(t, t.TempDir()+"/db/t", testtable.Options{Version: 3})
	written.EditManifest = func(manifest map[string]any) { delete(manifest, "first_row_id") }
	threeRows := testtable.Data{Rows: []testtable.Row{{"id": 1}, {"id": 2}, {"id": 3}}}
	before := written.Commit(testtable.Change{Add: []testtable.Data{threeRows, threeRows}})
	written.EditManifest = nil
	after := written.Append(testtable.Row{"id": 4})

	table, _ := openSpilling(t, written.Dir)
	for snapshot, want := range map[string][]int64{before.Name(): {iceberg.Absent, iceberg.Absent}, after.Name(): {0, 3, 6}} {
		version, err := table.Resolve(snapshot)
		require.NoError(t, err)
		tasks, err := version.TaskList(t.Context(), nil, nil)
		require.NoError(t, err)
		entries, err := version.Entries(t.Context())
		require.NoError(t, err)
		require.Len(t, entries, len(want))
		for i, id := range want {
			task, err := tasks.At(i)
			require.NoError(t, err)
			assert.Equal(t, id, task.Data.FirstRowID, "spilled")
			assert.Equal(t, id, entries[i].FirstRowID, "decoded")
		}
	}
}
