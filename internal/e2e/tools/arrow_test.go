//go:build servers

package tools

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/e2e"
	"bergfs/internal/testing/testserver"
)

// readDatasets also has three more engines read each directory, and count its rows.
const readDatasets = `
import json, sys
import duckdb, pandas, polars, pyarrow.parquet
sys.dont_write_bytecode = True
sys.path.insert(0, sys.argv[1])
from parquet_fixtures import spell_rows
for view in sys.argv[2:]:
    parts = view + "/parquet/"
    dataset = pyarrow.parquet.read_table(parts)
    counts = [len(duckdb.read_parquet(parts + "*").to_arrow_table()), len(polars.read_parquet(parts)), len(pandas.read_parquet(parts))]
    assert counts == [len(dataset)] * 3, (view, counts)
    print(json.dumps({"columns": dataset.schema.names, "rows": spell_rows(dataset)}))
`

func TestArrowReadsEverySnapshotAsOneDataset(t *testing.T) {
	t.Parallel()
	m := e2e.Mount(t, e2e.Warehouse)
	var views []string
	var want []e2e.SnapshotAnswer
	for _, table := range e2e.Tables(t) {
		answer := e2e.AnswerFor(t, table)
		answer.Snapshots["current"] = e2e.SnapshotAnswer{Columns: answer.CurrentColumns, Rows: answer.CurrentRows}
		for revision, snapshot := range answer.Snapshots {
			views, want = append(views, m.Path(table, "rows", revision)), append(want, snapshot)
		}
	}
	found := e2e.Lines(testserver.Python(t, readDatasets, append([]string{e2e.Root("scripts/fixtures")}, views...)...))
	require.Len(t, found, len(views))
	for i, view := range views {
		var got e2e.SnapshotAnswer
		require.NoError(t, json.Unmarshal([]byte(found[i]), &got))
		assert.Equal(t, want[i].Columns, got.Columns, view)
		assert.Equal(t, e2e.BagOf(t, want[i].Rows), e2e.BagOf(t, got.Rows), view)
	}
}
