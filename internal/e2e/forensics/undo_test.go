//go:build servers

package forensics

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/e2e"
	"bergfs/internal/testing/testserver"
)

// openCatalog works in the directory of a warehouse, and names its catalog as docs/forensics.md does.
const openCatalog = `
import os
import sys
os.chdir(sys.argv[1])
os.environ["PYICEBERG_CATALOG__PROD__URI"] = f"sqlite:///{sys.argv[1]}/catalog.db"
os.environ["PYICEBERG_CATALOG__PROD__WAREHOUSE"] = f"file://{sys.argv[1]}"
import pyarrow as pa
from pyiceberg.catalog import load_catalog
from pyiceberg.types import LongType, StringType
catalog = load_catalog("prod")
`

// writeIncident prints the last snapshot of the bad transaction.
const writeIncident = openCatalog + `
catalog.create_namespace("shop")
columns = [pa.field("order_id", pa.int64(), nullable=False), ("price", pa.int32()), ("status", pa.string())]
table = catalog.create_table("shop.orders", pa.schema(columns))

def rows(*values: tuple[object, ...]) -> pa.Table:
    schema = table.schema().as_arrow()
    return pa.Table.from_pylist([dict(zip(schema.names, row)) for row in values], schema)

table.append(rows(*[(order_id, 10 * order_id, "new") for order_id in range(1, 7)]))
with table.transaction() as bad:
    bad.delete("order_id = 6")
    bad.upsert(rows((1, 0, "new"), (2, 0, "new"), (3, 0, "new"), (7, 0, "new")), join_cols=["order_id"])
print(table.current_snapshot().snapshot_id)

table.upsert(rows((2, 0, "paid"), (3, 33, "new"), (4, 40, "paid"), (8, 80, "new")), join_cols=["order_id"])
with table.update_schema() as schema:
    schema.update_column("price", LongType())
with table.update_schema() as schema:
    schema.rename_column("price", "cost")
    schema.add_column("note", StringType())
table.overwrite(rows((1, 0, "new", "call back")), overwrite_filter="order_id = 1")
`

const printRows = `
for row in catalog.load_table("shop.orders").scan().to_arrow().sort_by("order_id").to_pylist():
    print(*row.values(), sep=",")
`

// repairedRows has order 3 as it was edited after the bad transaction, which is the one conflict.
var repairedRows = []string{
	"1,10,new,call back", "2,20,paid,None", "3,33,new,None", "4,40,paid,None", "5,50,new,None", "6,60,new,None", "8,80,new,None",
}

// repairOfThePage returns the Python program in docs/forensics.md.
func repairOfThePage(t *testing.T) string {
	block := regexp.MustCompile("(?s)```python\n(.*?)```").FindSubmatch(e2e.Read(t, e2e.Root("docs", "forensics.md")))
	require.NotNil(t, block)
	return string(block[1])
}

func TestPyIcebergAppliesAnUndo(t *testing.T) {
	t.Parallel()
	dir := scratch(t)
	bad := strings.TrimSpace(testserver.Python(t, writeIncident, dir))
	m := e2e.Mount(t, "sqlite:///"+dir+"/catalog.db", "--allow-path", dir, "--refresh", "0s")
	blame := m.Read("shop/orders/rows/main/blame/order_id/where/cost=0/order/order_id/select/order_id,_changed_columns/all.csv")
	assert.Equal(t, []string{"order_id,_changed_columns", `1,"[""note""]"`, `2,"[""status""]"`, "7,"}, e2e.Lines(blame))

	undo := "shop/orders/rows/main/undo/" + bad + "/by/order_id"
	conflicts := m.Read(undo, "conflicts.jsonl")
	assert.Subset(t, decode[map[string]any](t, conflicts), map[string]any{"order_id": 3.0, "_conflict": "updated", "_columns": []any{"cost"}})

	e2e.Shell(t, dir, "mkdir repair && cp '"+m.Path(undo, "as/parquet")+"'/* repair")
	assert.Equal(t, repairedRows, e2e.Lines(testserver.Python(t, openCatalog+repairOfThePage(t)+printRows, dir)))
	assert.Empty(t, m.Read(undo, "upserts.jsonl"))
	assert.Empty(t, m.Read(undo, "deletes.jsonl"))
	assert.Equal(t, conflicts, m.Read(undo, "conflicts.jsonl"))
}

const expireHistory = openCatalog + `
table = catalog.load_table("shop.orders")
history = [snapshot.snapshot_id for snapshot in table.snapshots()[:-1]]
table.maintenance.expire_snapshots().by_ids(history).commit()
` + printRows

func TestAnExpiredSnapshotAndADroppedTableComeBack(t *testing.T) {
	t.Parallel()
	dir := scratch(t)
	bad := strings.TrimSpace(testserver.Python(t, writeIncident, dir))
	rows := testserver.Python(t, expireHistory, dir)
	m := e2e.Mount(t, dir)
	assert.NoDirExists(t, m.Path("shop/orders/rows", bad))
	// The one snapshot that remains is the append that wrote order 1 again.
	head := testserver.Python(t, openCatalog+`print(catalog.load_table("shop.orders").current_snapshot().snapshot_id)`, dir)
	blame := m.Read("shop/orders/rows/main/blame/order_id/order/order_id/select/order_id,_snapshot_id/all.csv")
	assert.Equal(t, []string{"order_id,_snapshot_id", "1," + strings.TrimSpace(head), "2,", "3,", "4,", "5,", "7,", "8,"}, e2e.Lines(blame))
	expired := m.Read("shop/orders/rows/main/blame/order_id/where/order_id>1/select/_snapshot_id,_committed_at/all.csv")
	assert.Equal(t, "_snapshot_id,_committed_at\n"+strings.Repeat(",\n", len(e2e.Lines(rows))-1), expired)

	find := `basename "$(grep -ls '"snapshot-id" *: *` + bad + `' versions/*.json | tail -1)"`
	old := dir + "/shop/orders/metadata/" + strings.TrimSpace(e2e.Shell(t, m.Path("shop/orders"), find))
	rescued := e2e.Run(t, "cat", old, "rows/"+bad+"/order/order_id/select/order_id,price/all.csv")
	assert.Equal(t, "order_id,price\n1,0\n2,0\n3,0\n4,40\n5,50\n7,0\n", rescued.Stdout, rescued.Stderr)

	testserver.Python(t, openCatalog+`catalog.drop_table("shop.orders")`, dir)
	source := decode[map[string]any](t, e2e.Run(t, "cat", dir+"/shop/orders", "source.json").Stdout)
	register := `catalog.register_table("shop.orders", sys.argv[2])`
	assert.Equal(t, rows, testserver.Python(t, openCatalog+register+printRows, dir, source["metadata-file"].(string)))
}
