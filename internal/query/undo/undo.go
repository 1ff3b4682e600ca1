// Package undo finds the writes that take back some changes and keep every later edit.
//
// Each key that the changes touched has three rows, any of which may be absent: the one
// before, the bad one after, and the one now. What came between the last two tells which
// cells were changed again.
package undo

import (
	"bytes"
	"context"
	"errors"

	"bergfs/iceberg"
	"bergfs/internal/fault"
	"bergfs/internal/progress"
	"bergfs/internal/query/keyed"
	"bergfs/internal/rows"
	"bergfs/internal/sorted"
)

// Question says what to take back, and from what.
type Question struct {
	Shape keyed.Shape
	// Bad is the net difference to take back, paired by the key, in one part.
	Bad rows.Source
	// Later leads from the end of that difference to the version.
	Later *keyed.History
	// StartsWithGap says that the first of those stands for commits that have expired.
	StartsWithGap bool
	// Version gives the rows from which it is taken back.
	Version Scanner
	Lists   *sorted.Store
}

// Scanner reads one version of a table.
type Scanner interface {
	// Scan returns the rows that match a filter, which may be nil.
	Scan(ctx context.Context, filter *iceberg.Filter) (rows.Source, error)
}

// Repair is the answer to a Question. It is safe for concurrent use.
type Repair struct {
	// Refusal is why there is no answer, however often the question is asked.
	Refusal error
	// lists has the records of each File, by key.
	lists [fileCount]*sorted.List
}

// Weight is what a cache should count for the repair.
func (r *Repair) Weight() int64 {
	const repairBytes = 512
	weight := int64(repairBytes)
	for _, list := range r.lists {
		if list != nil {
			weight += list.Weight()
		}
	}
	return weight
}

// refusal marks the errors that are a Repair's Refusal.
type refusal struct{ error }

// Each record of the join starts with one of these, and those of one key sort in this order.
const (
	// A badTag record has the rows before and after, as the cells of a Row.
	badTag = iota
	// A nowTag record has the version's row.
	nowTag
	// A laterTag record is under a key and a transaction, and has the row that it left, if any.
	laterTag
)

// Answer reads the bad changes. Of the version and the later transactions, it reads only the
// files that may have their keys.
func (q *Question) Answer(ctx context.Context) (*Repair, error) {
	repair, err := q.answer(ctx)
	if refused, isRefused := errors.AsType[refusal](err); isRefused {
		return &Repair{Refusal: refused.error}, nil
	}
	return repair, err
}

func (q *Question) answer(ctx context.Context) (*Repair, error) {
	bad, bounds, err := q.readBad(ctx)
	if err != nil {
		return nil, err
	}
	judge := newJudge(q)
	if bad.Len() == 0 {
		return judge.finish()
	}
	wanted, err := sieveOf(ctx, bad)
	if err != nil {
		return nil, err
	}
	filter := bounds.Filter(nil)
	now, err := q.readNow(ctx, filter, wanted)
	if err != nil {
		return nil, err
	}
	later, err := q.readLater(ctx, filter, wanted)
	if err != nil {
		return nil, err
	}
	runs := append(append([]sorted.Range{bad.All()}, now...), later...)
	if err := q.Lists.Merge(ctx, runs, judge.add); err != nil {
		return nil, err
	}
	return judge.finish()
}

func (q *Question) readBad(ctx context.Context) (*sorted.List, *keyed.Bounds, error) {
	bad := q.Lists.NewWriter()
	bounds := q.Shape.NewBounds()
	var last []byte
	var record keyed.Row
	err := keyed.Log{Shape: q.Shape, Source: q.Bad}.EachChange(ctx, 0, func(change *keyed.Change) error {
		if bytes.Equal(change.Key, last) {
			return refusal{q.Shape.NotUnique(change.Key, "of the changes to take back")}
		}
		bounds.Add(change.Key)
		if bounds.HasNull() {
			return refusal{q.nullKey(change.Key)}
		}
		last = append(last[:0], change.Key...)
		record = append(record[:0], badTag).AppendCell(change.Before).AppendCell(change.After)
		bad.Add(change.Key, record)
		return nil
	})
	return bad.Finish(), bounds, err
}

func (q *Question) nullKey(key []byte) error {
	return fault.Invalid.Errorf("a row to take back has %s, and engines match no row by a null", q.Shape.Describe(key)).
		WithRemedy("choose a key that is never null")
}

func sieveOf(ctx context.Context, list *sorted.List) (*keyed.Sieve, error) {
	sieve := keyed.NewSieve(list.Len())
	err := list.All().Each(ctx, func(key, _ []byte) error {
		sieve.Add(key)
		return nil
	})
	return sieve, err
}

// readNow reads the version itself, though the later changes tell what it has. Only so does
// it see a second row with a key, which the repair would overwrite.
func (q *Question) readNow(ctx context.Context, filter *iceberg.Filter, wanted *keyed.Sieve) ([]sorted.Range, error) {
	scan, err := q.Version.Scan(ctx, filter)
	if err != nil {
		return nil, err
	}
	progress.From(ctx).Expect(scan.Estimate().Rows)
	collector := keyed.NewCollector(q.Lists, scan.Workers())
	err = collector.Each(ctx, scan.Len(), func(ctx context.Context, part int, sorter *sorted.Sorter) error {
		var record []byte
		return q.Shape.EachRow(ctx, scan.Part(part), wanted, func(row *keyed.Stored) {
			record = append(append(record[:0], nowTag), row.Row...)
			sorter.Add(row.Key, record)
		})
	})
	return collector.Finish(), err
}

func (q *Question) readLater(ctx context.Context, filter *iceberg.Filter, wanted *keyed.Sieve) ([]sorted.Range, error) {
	if len(q.Later.Transactions) == 0 {
		return nil, nil
	}
	log, err := q.Later.Log(q.Shape, 0, len(q.Later.Transactions), filter)
	if err != nil {
		return nil, err
	}
	collector := keyed.NewCollector(q.Lists, log.Source.Workers())
	err = collector.Each(ctx, log.Source.Len(), func(ctx context.Context, part int, sorter *sorted.Sorter) error {
		var key, record []byte
		return log.EachChange(ctx, part, func(change *keyed.Change) error {
			if wanted.MayHave(change.Key) {
				key = keyed.AppendNewestFirst(append(key[:0], change.Key...), change.Transaction)
				record = append(append(record[:0], laterTag), change.After...)
				sorter.Add(key, record)
			}
			return nil
		})
	})
	return collector.Finish(), err
}
