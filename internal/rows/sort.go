package rows

import (
	"context"
	"runtime"

	"bergfs/internal/parallel"
	"bergfs/internal/rows/extsort"
)

const (
	// minSortBufferBytes keeps a tiny --memory from making a file of every few rows.
	minSortBufferBytes = 1 << 20
	// sortedRowBytes is about what a row takes in the sorter, however well it was compressed.
	sortedRowBytes = 200
	// A sort of a diff or a blame holds its share of the sorting budget while its input waits
	// for another. So that the input is sure to get one, such sorts are few and their shares small.
	maxOuterSorts, outerSortDivisor = 2, 4
)

// SortKey is one column of an Order. Nulls come first in either direction, unless NullsLast.
type SortKey struct {
	Ref
	Descending bool
	NullsLast  bool
}

// Order is the columns to sort by. Text goes by its bytes, and ties stay as they came.
type Order []SortKey

// Key tells the order from all others.
func (o Order) Key() string {
	var values []any
	for _, key := range o {
		values = append(values, key.ID, key.Path, key.Descending, key.NullsLast)
	}
	return Digest(values...)
}

// Sort returns the first rows of any source in an order, as one part. It spills what does
// not fit in the sorting budget.
func (e *Engine) Sort(source Source, order Order, limit int64) (Source, error) {
	part := &sortedPart{engine: e, limit: limit}
	columns := ColumnsOf(source.Schema())
	for _, key := range order {
		found, err := columns.Find(key.Ref)
		if err != nil {
			return nil, err
		}
		part.keys = append(part.keys, sortColumn{SortKey: key, indexes: found.Indexes})
	}
	if limit == 0 {
		return Limit(source, 0), nil
	}
	part.source = &joined{input: source, inputs: source.Len(), step: Digest("order", order.Key(), limit), part: part}
	return part.source, nil
}

type sortedPart struct {
	engine *Engine
	source *joined
	keys   []sortColumn
	limit  int64
}

func (p *sortedPart) Key(ctx context.Context) (string, error) {
	return p.source.partKey(ctx, p.source.inputs)
}

// Estimate has all the input's bytes, as all are read whatever the limit.
func (p *sortedPart) Estimate() Estimate {
	estimate := p.source.input.Estimate()
	estimate.Rows = min(estimate.Rows, p.limit)
	return estimate
}

func (p *sortedPart) Count(ctx context.Context) (count int64, isKnown bool, err error) {
	return KnownCount(ctx, Limit(p.source.input, p.limit).Part(0))
}

func (p *sortedPart) countByReading(ctx context.Context) (int64, error) {
	count, err := Count(ctx, p.source.input)
	return min(count, p.limit), err
}

func (p *sortedPart) Read(ctx context.Context, consumer Consumer) error {
	disk := p.engine.options.Disk
	sorter := extsort.New(extsort.OrTemporary(func() (extsort.Spill, error) { return disk.Scratch() }))
	defer sorter.Close()
	if p.limit != NoLimit {
		sorter.KeepLeast(int(p.limit))
	}
	release, err := p.collect(ctx, sorter)
	if err != nil {
		return err
	}
	defer release()
	return p.emit(ctx, sorter, consumer)
}

// wantedBytes is the memory in which the sort would not have to spill.
func (p *sortedPart) wantedBytes() int64 {
	estimate := p.source.input.Estimate()
	if estimate.Accuracy == Unknown {
		return p.engine.options.Budgets.Sorting.Total()
	}
	return 2 * max(estimate.DecodedBytes(), min(estimate.Rows, 1<<40)*sortedRowBytes)
}

// collect puts the input into a sorter. Release gives back the memory that the sorter holds.
func (p *sortedPart) collect(ctx context.Context, sorter *extsort.Sorter) (release func(), err error) {
	input := p.source.input
	budget := p.engine.options.Budgets.Sorting
	wanted := p.wantedBytes()
	if _, isScan := input.(*Scan); !isScan {
		leave, err := p.engine.outerSorts.Take(ctx, 1)
		if err != nil {
			return nil, err
		}
		defer leave()
		wanted = min(wanted, budget.Total()/outerSortDivisor)
	}
	granted, release, err := budget.TakeUpTo(ctx, wanted)
	if err != nil {
		return nil, err
	}
	// Buffers are few and large, and go to whichever batch is ready.
	buffers := make(chan *extsort.Buffer, runtime.GOMAXPROCS(0))
	for range cap(buffers) {
		buffers <- sorter.NewBuffer(max(int(granted)/cap(buffers), minSortBufferBytes))
	}
	err = parallel.Each(ctx, input.Len(), input.Workers(), func(ctx context.Context, i int) error {
		return input.Part(i).Read(ctx, &sortCollector{keys: p.keys, part: i, buffers: buffers})
	})
	if err != nil {
		release()
		return nil, err
	}
	return release, nil
}
