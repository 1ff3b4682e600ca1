package blame

import (
	"bytes"
	"context"
	"slices"

	"bergfs/internal/fault"
	"bergfs/internal/progress"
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

func (w *walk) readScan(ctx context.Context) error {
	q := w.question
	progress.From(ctx).Expect(q.Scan.Estimate().Rows)
	collector := keyed.NewCollector(q.Lists, q.Scan.Workers())
	err := collector.Each(ctx, q.Scan.Len(), func(ctx context.Context, part int, sorter *sorted.Sorter) error {
		var record []byte
		err := q.Shape.EachRow(ctx, q.Scan.Part(part), nil, func(row *keyed.Stored) {
			record = appendPlace(appendHead(record[:0], rowTag, row.Row), part, row.Position)
			sorter.Add(row.Key, record)
		})
		w.index.hasRows[part] = record != nil
		return err
	})
	if err != nil {
		return err
	}
	pending := q.Lists.NewWriter()
	var last []byte
	err = q.Lists.Merge(ctx, collector.Finish(), func(key, record []byte) error {
		if bytes.Equal(key, last) {
			w.index.Refusal = q.Shape.NotUnique(key, "of this version")
			return w.index.Refusal
		}
		last = append(last[:0], key...)
		pending.Add(key, record)
		return nil
	})
	w.pending = pending.Finish()
	if w.index.Refusal != nil {
		return nil
	}
	return err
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
		bounds, err := boundsOf(ctx, q.Shape, w.pending.All(), 0)
		if err != nil {
			return err
		}
		filter = bounds.Filter(filter)
	}
	log, err := q.History.Log(q.Shape, 0, transactions, filter)
	if err != nil {
		return err
	}
	for unread := log.Source.Len(); unread > 0 && w.pending.Len() > 0; {
		round := &round{walk: w, log: log, unread: unread}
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
