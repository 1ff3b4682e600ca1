package blame

import (
	"context"
	"sync/atomic"

	"bergfs/internal/query/keyed"
	"bergfs/internal/sorted"
)

// maxPartsAtOnce bounds how far a walk reads past the oldest transaction that it needs.
const maxPartsAtOnce = 16

// round is one join of the pending rows. It first reads on until as many rows were added as
// are pending. No fewer could account for all, and the join then costs no more than the reading.
type round struct {
	*walk
	log keyed.Log
	// first is the oldest transaction in the log.
	first int
	// skipped is nil, or marks the log's parts that cannot account for a pending row.
	skipped []bool
	// unread counts the log's parts that are older than all that were read.
	unread  int
	left    *sorted.Writer
	scratch []byte
}

func (r *round) run(ctx context.Context) error {
	lists := r.question.Lists
	collector := keyed.NewCollector(lists, r.log.Source.Workers())
	var added atomic.Int64
	for r.unread > 0 && added.Load() < int64(r.pending.Len()) {
		// The further back a walk has come, the less a few parts too many matter.
		read := r.log.Source.Len() - r.unread
		count := min(max(read/4, 1), maxPartsAtOnce, r.unread)
		r.unread -= count
		err := collector.Each(ctx, count, func(ctx context.Context, i int, sorter *sorted.Sorter) error {
			rows, err := r.readPart(ctx, r.unread+i, sorter)
			added.Add(rows)
			return err
		})
		if err != nil {
			return err
		}
	}
	r.left = lists.NewWriter()
	err := join(ctx, lists, r.origins, r.pending.All(), collector.Finish(), r)
	r.pending = r.left.Finish()
	return err
}

// readPart returns how many rows the part adds.
func (r *round) readPart(ctx context.Context, part int, sorter *sorted.Sorter) (added int64, err error) {
	if r.skipped != nil && r.skipped[part] {
		return 0, nil
	}
	writer := changeWriter{sorter: sorter}
	err = r.log.EachChange(ctx, part, func(change *keyed.Change) error {
		writer.add(change)
		if len(change.After) > 0 {
			added++
		}
		if r.doubts != nil {
			r.doubts.partOf[change.Transaction] = r.first + part
		}
		return nil
	})
	return added, err
}

func (r *round) missing(row *sought) { r.left.Add(row.key, row.record) }

func (r *round) found(row *sought) {
	r.scratch = row.appendTo(r.scratch[:0])
	r.verdicts.Add(row.place(), r.scratch)
	if row.isUnpaired && r.index.Unpaired == "" {
		r.index.Unpaired = r.question.Shape.Describe(row.key)
	}
	if r.doubts != nil && len(row.changed) == 0 && !row.isUnpaired {
		r.doubts.add(row)
	}
}
