package blame

import (
	"bytes"
	"context"
	"errors"
	"slices"

	"bergfs/iceberg"
	"bergfs/internal/fault"
	"bergfs/internal/query/keyed"
	"bergfs/internal/sorted"
)

// Answer reads the scan, and then transactions from the newest back until each row is
// accounted for.
func (q *Question) Answer(ctx context.Context) (*Index, error) {
	w := &walk{question: q, index: &Index{hasRows: make([]bool, q.Scan.Len())}, verdicts: q.Lists.NewSorter()}
	err := w.readScan(ctx)
	if err != nil && errors.Is(err, w.index.Refusal) {
		return w.index, nil
	}
	if err != nil {
		return nil, err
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
	origins  *origins
	// filter accepts the pending rows in every version that has them. It may be nil.
	filter *iceberg.Filter
	// doubts is nil if the filter shows both sides of every update.
	doubts *doubts
}

// goBack reads three logs, as a log reads a whole run of upserts however little of it is needed:
// what came after the pending rows' files, what wrote those, and what their rows were copied from.
func (w *walk) goBack(ctx context.Context) error {
	q := w.question
	transactions := len(q.History.Transactions)
	if transactions == 0 || w.pending.Len() == 0 {
		return nil
	}
	if err := w.prepare(ctx); err != nil {
		return err
	}
	first, end, err := w.origins.spanOf(ctx, w.pending.All())
	if err != nil {
		return err
	}
	onlyAdds, err := q.History.Reader.OnlyAdds(ctx, end, transactions)
	if err != nil {
		return err
	}
	if err := w.goThrough(ctx, end, transactions, onlyAdds); err != nil {
		return err
	}
	if err := w.goThrough(ctx, first, end, nil); err != nil {
		return err
	}
	return w.goThrough(ctx, 0, first, nil)
}

func (w *walk) prepare(ctx context.Context) (err error) {
	q := w.question
	w.origins, err = newOrigins(q)
	if err != nil {
		return err
	}
	w.filter = q.Filter
	if q.mayHideUpdates() {
		w.doubts = newDoubts(q, w.origins)
	}
	if w.doubts == nil && q.Shown == nil {
		return nil
	}
	bounds, err := boundsOf(ctx, q.Shape, w.pending.All(), 0)
	if err != nil {
		return err
	}
	w.filter = bounds.Filter(q.Filter)
	return nil
}

// goThrough reads the transactions before end, back to first or until no row is pending.
// Skipped is nil, or has a flag for each of them.
func (w *walk) goThrough(ctx context.Context, first, end int, skipped []bool) error {
	if first == end || w.pending.Len() == 0 {
		return nil
	}
	log, err := w.question.History.Log(w.question.Shape, first, end, w.filter)
	if err != nil {
		return err
	}
	for unread := log.Source.Len(); unread > 0 && w.pending.Len() > 0; {
		round := &round{walk: w, log: log, first: first, skipped: skipped, unread: unread}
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
