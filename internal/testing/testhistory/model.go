package testhistory

import (
	"maps"
	"reflect"
	"slices"

	"bergfs/internal/testing/testtable"
)

// Transaction is the snapshots of one metadata file along a line of history, oldest first.
type Transaction []*testtable.Snapshot

// Before returns the state that the transaction started from, which may have expired.
func (t Transaction) Before() *testtable.Snapshot { return t[0].Parent }

// After returns the state that it left.
func (t Transaction) After() *testtable.Snapshot { return t[len(t)-1] }

// Remains reports whether a snapshot has not expired. The empty table never does.
func (h *History) Remains(snapshot *testtable.Snapshot) bool {
	return snapshot == nil || slices.Contains(h.Snapshots, snapshot)
}

// KnownTransactions returns those that led to a snapshot, oldest first, as far back as both
// the states before and after them remain.
func (h *History) KnownTransactions(head *testtable.Snapshot) (known []Transaction) {
	for head != nil {
		var transaction Transaction
		for s := head; s != nil && s.Published == head.Published; s = s.Parent {
			if !h.Remains(s.Parent) {
				return known
			}
			transaction = slices.Insert(transaction, 0, s)
		}
		known = slices.Insert(known, 0, transaction)
		head = transaction.Before()
	}
	return known
}

// ByID returns a snapshot's rows in a schema, by their ids.
func ByID(snapshot *testtable.Snapshot, schema *testtable.Schema) map[int64]testtable.Row {
	rows := map[int64]testtable.Row{}
	for _, row := range snapshot.RowsAs(schema) {
		rows[row["id"].(int64)] = maps.Clone(row)
	}
	return rows
}

// Differing returns the names of the columns in which two rows differ, in a schema's order.
func Differing(schema *testtable.Schema, a, b testtable.Row) (names []string) {
	for _, name := range schema.Names() {
		if !reflect.DeepEqual(a[name], b[name]) {
			names = append(names, name)
		}
	}
	return names
}
