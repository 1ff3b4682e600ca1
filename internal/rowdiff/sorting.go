package rowdiff

import (
	"context"
	"errors"
	"runtime"

	"bergfs/internal/progress"
	"bergfs/internal/rows"
	"bergfs/internal/rows/extsort"
)

const (
	// minBufferBytes keeps a tiny --memory from making a file of every few rows.
	minBufferBytes = 1 << 20
	// sortedRowBytes is about what a row takes in the sorter, however well it was compressed.
	sortedRowBytes = 200
	// spareShare is the part of the sorting memory that a sieve or a set of keys may take.
	spareShare = 4
)

// sortedRecords are the rows of both sides of a comparison, where the left side's count -1.
type sortedRecords struct {
	sorter *extsort.Sorter
	// buffers are few and large, and go to whichever batch is ready.
	buffers chan *extsort.Buffer
	// spareBytes is memory that was granted, and that the buffers leave alone.
	spareBytes int64
	// rows is how many were sorted, of a comparison without a History.
	rows    int64
	release func()
}

// sort reads a comparison. The caller must Close the result.
func (o Options) sort(ctx context.Context, comparison *Comparison, layout Layout) (*sortedRecords, error) {
	estimate := comparison.estimate()
	progress.From(ctx).Expect(estimate.Rows)
	sortBytes := 2 * max(estimate.DecodedBytes(), estimate.Rows*sortedRowBytes)
	sortBytes, release, err := o.Budgets.Sorting.TakeUpTo(ctx, sortBytes)
	if err != nil {
		return nil, err
	}
	sorted := &sortedRecords{
		sorter:  extsort.New(extsort.OrTemporary(func() (extsort.Spill, error) { return o.Disk.Scratch() })),
		buffers: make(chan *extsort.Buffer, runtime.GOMAXPROCS(0)),
		release: release,
	}
	if comparison.IsMostlyEqual || comparison.Census != nil {
		sorted.spareBytes = sortBytes / spareShare
	}
	bufferBytes := max(int(sortBytes-sorted.spareBytes)/cap(sorted.buffers), minBufferBytes)
	for range cap(sorted.buffers) {
		sorted.buffers <- sorted.sorter.NewBuffer(bufferBytes)
	}
	if err := sorted.collect(ctx, comparison, layout); err != nil {
		return nil, errors.Join(err, sorted.Close())
	}
	return sorted, nil
}

func (s *sortedRecords) collect(ctx context.Context, comparison *Comparison, layout Layout) error {
	if comparison.History != nil {
		return comparison.History.collect(ctx, comparison.Workers, layout, s.buffers)
	}
	removed := &collector{layout: layout, buffers: s.buffers, count: -1}
	added := &collector{layout: layout, buffers: s.buffers, count: +1}
	defer func() { s.rows = removed.collected.Load() + added.collected.Load() }()
	if !comparison.isWorthSieving() {
		return comparison.read(ctx, removed, added)
	}
	sieve, err := newSieve(ctx, comparison, s.spareBytes)
	if err != nil || sieve.isEmpty() {
		return err
	}
	progress.From(ctx).Expect(comparison.estimate().Rows)
	return comparison.read(ctx, sieve.before(removed), sieve.before(added))
}

// Close removes the temporary files, and gives the memory back.
func (s *sortedRecords) Close() error {
	defer s.release()
	return s.sorter.Close()
}

// reserveFor takes the memory that a consumer asks for.
func (o Options) reserveFor(ctx context.Context, consumer rows.Consumer) (release func(), err error) {
	bytes := consumer.Needs().Bytes
	if bytes == 0 {
		return func() {}, nil
	}
	return o.Budgets.Reading.Take(ctx, bytes)
}
