package blame

import (
	"context"
	"sort"
	"sync"

	"bergfs/iceberg"
	"bergfs/internal/query/keyed"
	"bergfs/internal/sorted"
)

// origins tell when the scan's files were written, which narrows the search for their rows.
//
// A transaction that comes after a file can change its live rows only by bringing them back,
// which takes the removal of a delete file. One that only adds files has changed none of them.
type origins struct {
	history *keyed.History
	// firstAfter has, for each part of the scan, the first transaction after its file.
	firstAfter []int

	mutex sync.Mutex
	// onlyAdds has the answers for the transactions that rulesOut has asked about.
	onlyAdds map[int]bool
}

func newOrigins(q *Question) (*origins, error) {
	o := &origins{history: q.History, onlyAdds: map[int]bool{}}
	transactions := q.History.Transactions
	err := q.Scan.EachDataFile(func(file *iceberg.Entry) {
		sequence := max(file.Sequence, file.FileSequence)
		isAfter := func(i int) bool { return transactions[i].First().Sequence > sequence }
		o.firstAfter = append(o.firstAfter, sort.Search(len(transactions), isAfter))
	})
	return o, err
}

// spanOf returns the transactions, from first up to end, that wrote the files of some rows.
func (o *origins) spanOf(ctx context.Context, rows sorted.Range) (first, end int, err error) {
	first = len(o.history.Transactions)
	err = rows.Each(ctx, func(_, record []byte) error {
		after := o.firstAfter[partOfPlace(record[headBytes:])]
		first = min(first, max(after-1, 0))
		end = max(end, after)
		return nil
	})
	return first, end, err
}

// rulesOut reports whether a transaction that adds the like of a row only added a copy of it.
func (o *origins) rulesOut(ctx context.Context, row *sought, transaction int) (bool, error) {
	if transaction < o.firstAfter[partOfPlace(row.place())] {
		return false, nil
	}
	o.mutex.Lock()
	defer o.mutex.Unlock()
	if onlyAdds, isKnown := o.onlyAdds[transaction]; isKnown {
		return onlyAdds, nil
	}
	onlyAdds, err := o.history.Reader.OnlyAdds(ctx, transaction, transaction+1)
	if err != nil {
		return false, err
	}
	o.onlyAdds[transaction] = onlyAdds[0]
	return onlyAdds[0], nil
}
