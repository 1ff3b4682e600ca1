package iceberg

import "math"

// rowIDAssigner gives a manifest's data files their first row ids, in the manifest's order.
type rowIDAssigner struct {
	// next is negative if the manifest list gives the manifest no ids.
	next int64
}

// assign returns an entry's first row id. The entry has the one that it stores, if any.
func (a *rowIDAssigner) assign(entry *Entry) int64 {
	switch {
	case entry.Content != Data:
		return Absent
	case entry.FirstRowID >= 0:
		return entry.FirstRowID
	case a.next < 0 || entry.Status == Deleted:
		// A list reserves ids for a manifest's added and existing rows only.
		return Absent
	case entry.Records < 0 || entry.Records > math.MaxInt64-a.next:
		// After a count that cannot be right, any id would be a guess.
		a.next = Absent
		return Absent
	}
	first := a.next
	a.next += entry.Records
	return first
}
