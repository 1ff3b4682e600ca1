//go:build servers

package forensics

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/e2e"
	"bergfs/internal/testing/testserver"
	"bergfs/internal/testing/testtree"
)

// writeTransactions prints the snapshot that readers saw after each of its four writes.
const writeTransactions = `
import sys
import pyarrow as pa
from pyiceberg.catalog.sql import SqlCatalog

catalog = SqlCatalog("lake", uri=f"sqlite:///{sys.argv[1]}/catalog.db", warehouse=f"file://{sys.argv[1]}")
catalog.create_namespace("shop")
schema = pa.schema([("id", pa.int64()), ("name", pa.string())])
table = catalog.create_table("shop.trees", schema)

def rows(names: dict[int, str]) -> pa.Table:
    return pa.table([list(names), list(names.values())], schema=schema)

def report() -> None:
    print(table.current_snapshot().snapshot_id)

table.append(rows({1: "ash", 2: "elm"}), snapshot_properties={"dag_id": "planting"})
report()
table.upsert(rows({2: "oak", 3: "fir"}), join_cols=["id"])
report()
table.transaction().set_properties(owner="forestry").commit_transaction()
table.append(rows({4: "yew"}))
report()
table.overwrite(rows({1: "ash", 2: "oak", 3: "box"}))
report()
`

func TestPyIcebergsUpsertsAndOverwritesAreTransactions(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	seen := e2e.Lines(testserver.Python(t, writeTransactions, dir))
	require.Len(t, seen, 4)
	tree := testtree.Open(t, dir+"/shop/trees")

	var changes []string
	for _, line := range tree.ReadObjects("diff", seen[0]+"..main/by/id/transactions.jsonl") {
		changes = append(changes, strings.Join([]string{line["_snapshot_id"].(string), line["_change_type"].(string), line["name"].(string)}, " "))
	}
	assert.Equal(t, []string{
		seen[1] + " UPDATE_BEFORE elm", seen[1] + " UPDATE_AFTER oak", seen[1] + " INSERT fir",
		seen[2] + " INSERT yew",
		seen[3] + " UPDATE_BEFORE fir", seen[3] + " UPDATE_AFTER box", seen[3] + " DELETE yew",
	}, changes)
	assert.NotContains(t, tree.Read("diff/empty..main/by/id/changelog.csv"), "UPDATE")
	assert.Equal(t, lines("id,name", "2,oak", "3,box"), tree.Read("diff", seen[0]+"..main/by/id/upserts.csv"))
	assert.Equal(t, lines("id", "4"), tree.Read("diff", seen[2]+"..main/by/id/deletes.csv"))

	log := tree.Read("log.txt")
	assert.Regexp(t, seen[0]+" .*dag_id=planting", log)
	assert.Regexp(t, seen[1]+" .*┐.*\n.*┤\n.*┘\n", log)
	assert.Regexp(t, seen[3]+" .*┐.*\n.*┘\n", log)
	assert.Equal(t, map[string]any{"from": seen[2], "to": seen[3]}, tree.ReadObject("diff/main~1/summary.json")["transaction"])

	tree.IsQuiet()
	for _, entry := range tree.ReadObjects("history.jsonl") {
		before := tree.Warnings()
		id := strings.TrimPrefix(tree.Readlink("rows/@"+entry["made-current-at"].(string)), "rows/")
		assert.Equal(t, slices.Contains(seen, id), before == tree.Warnings(), "only a time inside a transaction is logged: %s", id)
	}
}
