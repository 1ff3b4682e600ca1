package shaping

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"bergfs/internal/testing/testtable"
	"bergfs/internal/testing/testtree"
)

const lineage = "select/id,_row_id,_last_updated_sequence_number/as/csv,header=false/all.csv"

func TestLineageIsStoredOrElseInherited(t *testing.T) {
	t.Parallel()
	table := testtable.New(t, t.TempDir(), testtable.Options{Version: 3})
	table.Append(testtable.Row{"id": 10}, testtable.Row{"id": 11}, testtable.Row{"id": 12})
	table.AddColumn(testtable.Reserved("row", 2147483540))
	table.AddColumn(testtable.Reserved("updated", 2147483539))
	// The file of this commit has the ids 3 to 5, and the sequence number 2.
	table.Append(testtable.Row{"id": 20, "row": 1, "updated": 1}, testtable.Row{"id": 21, "row": 2}, testtable.Row{"id": 22})
	table.Alter(func(columns []testtable.Column) []testtable.Column { return columns[:2] })
	table.Commit(testtable.Change{Using: testtable.Vectors, Delete: func(row testtable.Row) bool {
		return row["id"] == int64(11) || row["id"] == int64(12)
	}})
	tree := testtree.Open(t, table.Dir)
	assert.Equal(t, "10,0,1\n20,1,1\n21,2,2\n22,5,2\n", tree.Read("rows/main", lineage))
	assert.Equal(t, "22,5,2\n", tree.Read("rows/main/where/_row_id>2", lineage))
	assert.Equal(t, "id\n22\n21\n", tree.Read("rows/main/where/_last_updated_sequence_number=2/order/_row_id desc/select/id/all.csv"))
	assert.Equal(t, "id,name\n10,\n", tree.Read("rows/main/where/_row_id=0/all.csv"))
	assert.Equal(t, "3\n", tree.Read("rows/main/where/_row_id>0/count.txt"))
}

func TestLineageIsNullBeforeVersion3(t *testing.T) {
	t.Parallel()
	table := testtable.New(t, t.TempDir(), testtable.Options{Version: 2})
	table.Append(testtable.Row{"id": 10})
	assert.Equal(t, "10,,\n", testtree.Open(t, table.Dir).Read("rows/main", lineage))
}

func TestATablesOwnColumnWinsOverAMetadataColumn(t *testing.T) {
	t.Parallel()
	table := testtable.New(t, t.TempDir(), testtable.Options{Columns: testtable.Columns("_pos string")})
	table.Append(testtable.Row{"_pos": "north"})
	assert.Equal(t, "_pos\nnorth\n", testtree.Open(t, table.Dir).Read("rows/main/select/_pos/all.csv"))
}
