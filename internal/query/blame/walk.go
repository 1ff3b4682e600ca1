package blame

import (
	"bytes"
	"context"
	"slices"
	"sort"

	"bergfs/iceberg"
	"bergfs/internal/fault"
	"bergfs/internal/query/keyed"
	"bergfs/internal/sorted"
)

// Answer reads the scan, and then transactions from the newest back until each row is
// accounted for.
func (q *Question) Answer(ctx context.Context) (*Index, error) {
	w := &walk{question: q, index: &Index{hasRows: make([]bool, q.Scan.Len())}, verdicts: q.Lists.NewSorter()}
	if err := w.readScan(ctx); err != nil {
		return nil, err
	}
	if w.index.Refusal != nil {
		return w.index, nil
	}
	if err := w.goBack(ctx); err != nil {
		return nil, err
	}
	if q.IsWhole && w.pending.Len() > 0 {
		return nil, w.unexplained()
	}
	return w.finish(ctx)
}

// walk is the making of an index.
type walk struct {
	question *Question
	index    *Index
	// pending are the rows that are not yet accounted for, by key.
	pending  *sorted.List
	verdicts *sorted.Sorter
	// doubts is nil if the filter shows both sides of every update.
	doubts *doubts
}

func (w *walk) goBack(ctx context.Context) error {
	q := w.question
	transactions := len(q.History.Transactions)
	if transactions == 0 || w.pending.Len() == 0 {
		return nil
	}
	filter := q.Filter
	if q.mayHideUpdates() {
		w.doubts = newDoubts(q)
	}
	if w.doubts != nil || q.Shown != nil {
		bounds, err := boundsOf(ctx, q.Shape, w.pending.All(), 0)
		if err != nil {
			return err
		}
		filter = bounds.Filter(filter)
	}
	// A log reads a run of upserts as one part, however little of it is needed. So the first
	// log ends where the walk is likely to.
	reach, err := w.likelyReach(ctx)
	if err != nil {
		return err
	}
	if err := w.goThrough(ctx, reach, transactions, filter); err != nil {
		return err
	}
	return w.goThrough(ctx, 0, reach, filter)
}

// likelyReach returns the transaction that wrote the oldest file with a pending row. The walk
// goes further only for rows that were copied from still older files.
func (w *walk) likelyReach(ctx context.Context) (int, error) {
	q := w.question
	var sequences []int64
	err := q.Scan.EachDataFile(func(file *iceberg.Entry) { sequences = append(sequences, file.Sequence) })
	if err != nil {
		return 0, err
	}
	oldest := slices.Max(sequences)
	err = w.pending.All().Each(ctx, func(_, record []byte) error {
		oldest = min(oldest, sequences[partOfPlace(record[headBytes:])])
		return nil
	})
	transactions := q.History.Transactions
	return sort.Search(len(transactions), func(i int) bool { return transactions[i].Last().Sequence >= oldest }), err
}

// goThrough reads the transactions before end, back to first or until no row is pending.
func (w *walk) goThrough(ctx context.Context, first, end int, filter *iceberg.Filter) error {
	if first == end || w.pending.Len() == 0 {
		return nil
	}
	log, err := w.question.History.Log(w.question.Shape, first, end, filter)
	if err != nil {
		return err
	}
	for unread := log.Source.Len(); unread > 0 && w.pending.Len() > 0; {
		round := &round{walk: w, log: log, first: first, unread: unread}
		if err := round.run(ctx); err != nil {
			return err
		}
		unread = round.unread
	}
	return nil
}

// mayHideUpdates reports whether the filter can match just one of two rows with one key.
func (q *Question) mayHideUpdates() bool {
	if q.Filter == nil {
		return false
	}
	others := q.Filter.Columns()
	for _, by := range q.Shape.By {
		others = slices.DeleteFunc(others, func(id int) bool { return id == by.ID })
	}
	return len(others) > 0
}

// boundsOf returns the bounds of the keys in some records, which start at an offset.
func boundsOf(ctx context.Context, shape keyed.Shape, records sorted.Range, offset int) (*keyed.Bounds, error) {
	bounds := shape.NewBounds()
	err := records.Each(ctx, func(key, _ []byte) error {
		bounds.Add(key[offset:])
		return nil
	})
	return bounds, err
}

func (w *walk) unexplained() error {
	cursor := w.pending.Cursor()
	if err := cursor.Read(0); err != nil {
		return err
	}
	return fault.Damaged.Errorf("no commit adds the row with %s", w.question.Shape.Describe(cursor.Key)).
		WithRemedy("the statistics of its files may be wrong; bergfs verify --deep checks them")
}

// finish sorts the verdicts by place. Where there are two, the first is the better.
func (w *walk) finish(ctx context.Context) (*Index, error) {
	var corrections []sorted.Range
	if w.doubts != nil {
		var err error
		corrections, err = w.doubts.resolve(ctx)
		if err != nil {
			return nil, err
		}
	}
	lists := w.question.Lists
	verdicts := lists.NewWriter()
	var last []byte
	err := lists.Merge(ctx, append(corrections, w.verdicts.Runs()...), func(place, verdict []byte) error {
		if !bytes.Equal(place, last) {
			verdicts.Add(place, verdict)
		}
		last = append(last[:0], place...)
		return nil
	})
	w.index.verdicts = verdicts.Finish()
	return w.index, err
}
