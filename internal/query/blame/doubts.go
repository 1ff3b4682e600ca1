package blame

import (
	"context"
	"encoding/binary"
	"maps"
	"runtime"
	"slices"

	"bergfs/internal/query/keyed"
	"bergfs/internal/sorted"
)

// doubts are the rows that seem to be inserts under a filter. An update may have moved them
// into it, so their transactions are read once more, under a filter of just their keys.
//
// They are grouped by the part of the log that added them. One part has a whole run of
// upserting commits, which would each read every older file if they were read one by one.
type doubts struct {
	question *Question
	origins  *origins
	// partOf gives the part of the log that has each transaction's changes.
	partOf []int
	// rows are by their group's prefix, and then by key.
	rows   *sorted.Sorter
	groups map[int]span
	key    []byte
}

// span is the transactions from first to last.
type span struct{ first, last int }

func newDoubts(q *Question, origins *origins) *doubts {
	return &doubts{
		question: q,
		origins:  origins,
		partOf:   make([]int, len(q.History.Transactions)),
		rows:     q.Lists.NewSorter(),
		groups:   map[int]span{},
	}
}

// appendPrefix ends in a zero, as a list cannot be searched for a prefix that ends in 0xff.
func appendPrefix(dst []byte, part int) []byte {
	return append(binary.BigEndian.AppendUint32(dst, uint32(part)), 0)
}

func (d *doubts) add(row *sought) {
	part := d.partOf[row.transaction]
	group, exists := d.groups[part]
	if !exists {
		group.first = row.transaction
	}
	d.groups[part] = span{first: min(group.first, row.transaction), last: max(group.last, row.transaction)}
	d.key = append(appendPrefix(d.key[:0], part), row.key...)
	d.rows.Add(d.key, row.record)
}

// resolve returns the verdicts of the rows that turn out to be updates.
func (d *doubts) resolve(ctx context.Context) ([]sorted.Range, error) {
	lists := d.question.Lists
	all, err := lists.Join(ctx, d.rows.Runs())
	if err != nil {
		return nil, err
	}
	parts := slices.Collect(maps.Keys(d.groups))
	collector := keyed.NewCollector(lists, runtime.GOMAXPROCS(0))
	err = collector.Each(ctx, len(parts), func(ctx context.Context, i int, verdicts *sorted.Sorter) error {
		return d.resolveGroup(ctx, parts[i], all, verdicts)
	})
	return collector.Finish(), err
}

func (d *doubts) resolveGroup(ctx context.Context, part int, all *sorted.List, verdicts *sorted.Sorter) error {
	prefix := appendPrefix(nil, part)
	group, err := all.WithPrefix(string(prefix))
	if err != nil {
		return err
	}
	bounds, err := boundsOf(ctx, d.question.Shape, group, len(prefix))
	if err != nil {
		return err
	}
	updates := &changeWriter{sorter: d.question.Lists.NewSorter(), prefix: prefix}
	if err := d.readUpdates(ctx, d.groups[part], bounds, updates); err != nil {
		return err
	}
	return join(ctx, d.question.Lists, d.origins, group, updates.sorter.Runs(), corrector{verdicts: verdicts})
}

func (d *doubts) readUpdates(ctx context.Context, transactions span, bounds *keyed.Bounds, updates *changeWriter) error {
	filter := bounds.Filter(nil)
	if transactions.first == transactions.last {
		mayRemove, err := d.question.History.Reader.MayRemove(ctx, transactions.first, filter)
		if !mayRemove || err != nil {
			return err
		}
	}
	log, err := d.question.History.Log(d.question.Shape, transactions.first, transactions.last+1, filter)
	if err != nil {
		return err
	}
	for part := range log.Source.Len() {
		// Inserts are kept too, as they hide the older updates that led to the same row.
		err := log.EachChange(ctx, part, func(change *keyed.Change) error {
			updates.add(change)
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// corrector is the joiner that keeps the verdicts of updates.
type corrector struct{ verdicts *sorted.Sorter }

func (corrector) missing(*sought) {}

func (c corrector) found(row *sought) {
	if len(row.changed) > 0 {
		c.verdicts.Add(row.place(), row.appendTo(nil))
	}
}
