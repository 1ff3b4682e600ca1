package blame_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"bergfs/internal/fault"
	"bergfs/internal/testing/testtable"
	"bergfs/internal/testing/testtree"
)

// PyIceberg's expiry clears the id of a parent that it removes.
func TestACommitThatLostItsParentIsNotTakenForTheFirst(t *testing.T) {
	t.Parallel()
	for name, rewrite := range map[string]func(*testtable.Table){
		"copy on write": func(table *testtable.Table) { update(table, testtable.CopyOnWrite, row{"id": 2, "name": "b"}) },
		"overwrite": func(table *testtable.Table) {
			table.Commit(testtable.Change{Remove: testtable.All})
			table.Append(row{"id": 1, "name": "a"}, row{"id": 2, "name": "b"})
		},
	} {
		table := testtable.New(t, t.TempDir(), testtable.Options{})
		table.Append(row{"id": 1, "name": "a"}, row{"id": 2, "name": "a"})
		rewrite(table)
		oldest := table.Current()
		oldest.Parent = nil
		for table.Snapshots[0] != oldest {
			table.Expire(table.Snapshots[0])
		}
		last := table.Append(row{"id": 3})
		tree := testtree.Open(t, table.Dir)
		assert.Equal(t, []string{verdict(1, nil), verdict(2, nil), verdict(3, last)}, verdicts(t, tree, "blame/id"), name)
		tree.Fails("rows/main/undo/"+oldest.Name()+"/by/id/deletes.csv", fault.Invalid, "may not be the table's first")
	}
}
