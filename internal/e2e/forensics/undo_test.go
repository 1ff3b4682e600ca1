//go:build servers

package forensics

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"bergfs/internal/e2e"
	"bergfs/internal/testing/testserver"
)

const openCatalog = `
import sys
import pyarrow as pa
import pyarrow.parquet as pq
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.expressions import In
from pyiceberg.types import LongType, StringType
catalog = SqlCatalog("lake", uri=f"sqlite:///{sys.argv[1]}/catalog.db", warehouse=f"file://{sys.argv[1]}")
`

// writeIncident prints the last snapshot of the bad transaction.
const writeIncident = openCatalog + `
catalog.create_namespace("shop")
table = catalog.create_table("shop.orders", pa.schema([pa.field("id", pa.int64(), nullable=False), ("price", pa.int32()), ("status", pa.string())]))

def rows(*values):
    schema = table.schema().as_arrow()
    return pa.Table.from_pylist([dict(zip(schema.names, row)) for row in values], schema)

table.append(rows(*[(id, 10 * id, "new") for id in range(1, 7)]))
with table.transaction() as bad:
    bad.delete("id = 6")
    bad.upsert(rows((1, 0, "new"), (2, 0, "new"), (3, 0, "new"), (7, 0, "new")), join_cols=["id"], when_not_matched_insert_all=True)
print(table.current_snapshot().snapshot_id)

table.upsert(rows((2, 0, "paid"), (3, 33, "new"), (4, 40, "paid"), (8, 80, "new")), join_cols=["id"])
with table.update_schema() as schema:
    schema.update_column("price", LongType())
with table.update_schema() as schema:
    schema.rename_column("price", "cost")
    schema.add_column("note", StringType())
table.overwrite(rows((1, 0, "new", "call back")), overwrite_filter="id = 1")
`

// applyRepair prints the table's rows afterwards.
const applyRepair = openCatalog + `
table = catalog.load_table("shop.orders")
upserts = pq.read_table(sys.argv[2] + "/upserts.parquet")
deletes = pq.read_table(sys.argv[2] + "/deletes.parquet")
with table.transaction() as repair:
    repair.delete(In("id", deletes["id"].to_pylist() + upserts["id"].to_pylist()))
    repair.append(upserts.cast(table.schema().as_arrow()))
for row in table.scan().to_arrow().sort_by("id").to_pylist():
    print(*row.values(), sep=",")
`

func TestPyIcebergAppliesAnUndo(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	bad := strings.TrimSpace(testserver.Python(t, writeIncident, dir))
	m := e2e.Mount(t, dir)
	blame := m.Read("shop/orders/rows/main/blame/id/where/cost=0/order/id/select/id,_changed_columns/all.csv")
	assert.Equal(t, []string{"id,_changed_columns", `1,"[""note""]"`, `2,"[""status""]"`, "7,"}, e2e.Lines(blame))

	undo := "shop/orders/rows/main/undo/" + bad + "/by/id"
	conflict := decode[map[string]any](t, m.Read(undo, "conflicts.jsonl"))
	assert.Subset(t, conflict, map[string]any{"id": 3.0, "_conflict": "updated", "_columns": []any{"cost"}})

	want := []string{
		"1,10,new,call back", "2,20,paid,None", "3,33,new,None", "4,40,paid,None", "5,50,new,None", "6,60,new,None", "8,80,new,None",
	}
	assert.Equal(t, want, e2e.Lines(testserver.Python(t, applyRepair, dir, m.Path(undo, "as/parquet"))))
}
