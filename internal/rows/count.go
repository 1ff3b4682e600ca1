package rows

import (
	"context"
	"sync/atomic"

	"bergfs/internal/parallel"
)

// Countable is a Part that may know how many rows it has without reading them.
type Countable interface {
	Part
	// Count reads no data file. It takes the manifests at their word.
	Count(ctx context.Context) (count int64, isKnown bool, err error)
}

// thriftyCounter is a Part that can count its rows with less work than it takes to yield them.
type thriftyCounter interface {
	countByReading(ctx context.Context) (int64, error)
}

// Count returns how many rows a source has, and reads as little as it can.
func Count(ctx context.Context, source Source) (int64, error) {
	var total atomic.Int64
	err := parallel.Each(ctx, source.Len(), source.Workers(), func(ctx context.Context, i int) error {
		count, err := CountPart(ctx, source.Part(i))
		total.Add(count)
		return err
	})
	return total.Load(), err
}

// IsCountKnown reports whether Count would read no data file.
func IsCountKnown(ctx context.Context, source Source) (bool, error) {
	var isUnknown atomic.Bool
	err := parallel.Each(ctx, source.Len(), source.Workers(), func(ctx context.Context, i int) error {
		if isUnknown.Load() {
			return nil
		}
		_, isKnown, err := KnownCount(ctx, source.Part(i))
		if !isKnown {
			isUnknown.Store(true)
		}
		return err
	})
	return !isUnknown.Load(), err
}

// CountPart is Count for one part.
func CountPart(ctx context.Context, part Part) (int64, error) {
	count, isKnown, err := KnownCount(ctx, part)
	if isKnown || err != nil {
		return count, err
	}
	if counter, ok := part.(thriftyCounter); ok {
		return counter.countByReading(ctx)
	}
	counter := new(rowCounter)
	err = part.Read(ctx, counter)
	return counter.rows.Load(), err
}

// KnownCount returns how many rows a part has, if that takes no reading of data files.
func KnownCount(ctx context.Context, part Part) (count int64, isKnown bool, err error) {
	if countable, ok := part.(Countable); ok {
		return countable.Count(ctx)
	}
	estimate := part.Estimate()
	return estimate.Rows, estimate.Accuracy == Exact, nil
}

type rowCounter struct{ rows atomic.Int64 }

func (c *rowCounter) Needs() Needs  { return Needs{Parallel: true} }
func (c *rowCounter) Finish() error { return nil }

func (c *rowCounter) NewVisitor() Visitor {
	return func(_ context.Context, batch *Batch) error {
		c.rows.Add(int64(len(batch.Selected)))
		return nil
	}
}

// Count implements Countable.
func (p *taskPart) Count(ctx context.Context) (count int64, isKnown bool, err error) {
	hasEqualityDeletes := p.hasUnreadDeletes() && len(equalityDeletesOf(p.reader.files, p.task)) > 0
	records := p.task.Data.Records
	// Some writers record 0 or -1 for a number that they do not know.
	if p.filter() != nil || hasEqualityDeletes || records <= 0 {
		return 0, false, nil
	}
	positions, err := p.readPositions(ctx)
	if err != nil {
		return 0, false, err
	}
	return selector{positions: positions, only: p.only}.countByPosition(0, records), true, nil
}

// countByReading reads the filter's columns, of the groups whose statistics leave a doubt.
func (p *taskPart) countByReading(ctx context.Context) (int64, error) {
	positions, err := p.readPositions(ctx)
	if err != nil {
		return 0, err
	}
	reader := &Reader{files: p.reader.files, rowType: p.reader.rowType, filter: p.filter()}
	if err := reader.narrow(&Selection{}); err != nil {
		return 0, err
	}
	var count atomic.Int64
	chosen := selector{positions: positions, only: p.only, filter: reader.filter, settled: &count}
	err = reader.files.withFile(ctx, p.task.Data, reader.rowType, 0, func(file *dataFile) error {
		file.metadata = reader.metadata
		return file.eachInParallel(ctx, chosen, file.workers(), func() fileVisitor {
			return func(_ context.Context, batch *fileBatch) error {
				count.Add(int64(len(batch.Selected)))
				return nil
			}
		})
	})
	return count.Load(), err
}
