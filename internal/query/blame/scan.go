package blame

import (
	"bytes"
	"context"

	"bergfs/internal/progress"
	"bergfs/internal/query/keyed"
	"bergfs/internal/sorted"
)

// readScan makes the shown rows pending, or fails with the index's Refusal if the key is not unique.
func (w *walk) readScan(ctx context.Context) error {
	q := w.question
	scanned, err := w.sortScan(ctx)
	if err != nil {
		return err
	}
	shown, err := q.sortShown(ctx)
	if err != nil {
		return err
	}
	pending := q.Lists.NewWriter()
	var lastKey, lastShown []byte
	// A shown key has no record, and is merged just before its row.
	err = q.Lists.Merge(ctx, append(shown, scanned...), func(key, record []byte) error {
		if len(record) == 0 {
			lastShown = append(lastShown[:0], key...)
			return nil
		}
		if bytes.Equal(key, lastKey) {
			w.index.Refusal = q.Shape.NotUnique(key, "of this version")
			return w.index.Refusal
		}
		lastKey = append(lastKey[:0], key...)
		if q.Shown == nil || bytes.Equal(key, lastShown) {
			pending.Add(key, record)
		}
		return nil
	})
	w.pending = pending.Finish()
	return err
}

// sortScan returns a rowTag record for each row of the scan.
func (w *walk) sortScan(ctx context.Context) ([]sorted.Range, error) {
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
	return collector.Finish(), err
}

// sortShown returns the keys of the shown rows, or nothing if all are shown.
func (q *Question) sortShown(ctx context.Context) ([]sorted.Range, error) {
	if q.Shown == nil {
		return nil, nil
	}
	sorter := q.Lists.NewSorter()
	for part := range q.Shown.Len() {
		err := q.Shape.EachRow(ctx, q.Shown.Part(part), nil, func(row *keyed.Stored) { sorter.Add(row.Key, nil) })
		if err != nil {
			return nil, err
		}
	}
	return sorter.Runs(), nil
}
