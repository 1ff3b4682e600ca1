package rowdiff

import (
	"context"
	"runtime"

	"bergfs/internal/parallel"
	"bergfs/internal/progress"
	"bergfs/internal/rows"
	"bergfs/internal/rows/extsort"
)

const (
	// minBufferBytes keeps a tiny --memory from making a file of every few rows.
	minBufferBytes = 1 << 20
	// sortedRowBytes is about what a row takes in the sorter, however well it was compressed.
	sortedRowBytes = 200
)

// part is the changes of one comparison.
type part struct {
	source *source
	index  int
}

func (p *part) Estimate() rows.Estimate { return rows.Estimate{Accuracy: rows.Unknown} }

func (p *part) Key(ctx context.Context) (string, error) {
	comparison, err := p.source.series.Comparison(ctx, p.index)
	if err != nil {
		return "", err
	}
	layout := p.source.columns.layout
	values := []any{"diff"}
	for _, column := range layout.By {
		values = append(values, column.ID)
	}
	if layout.Labelled {
		values = append(values, "commit", comparison.Commit.ID, comparison.Commit.TimestampMs)
	}
	mayHaveRows := false
	if comparison.History != nil {
		key, err := comparison.History.key(ctx)
		if err != nil {
			return "", err
		}
		values = append(values, "history", key)
		mayHaveRows = key != ""
	}
	for _, pair := range comparison.Pairs {
		for _, side := range []rows.Part{pair.Left, pair.Right} {
			key, err := keyOrNone(ctx, side)
			if err != nil {
				return "", err
			}
			values = append(values, key)
			mayHaveRows = mayHaveRows || key != ""
		}
	}
	// Only the sides' keys cover the schema, so a key without any would be ambiguous.
	if !mayHaveRows {
		return "", nil
	}
	return rows.Digest(values...), nil
}

func keyOrNone(ctx context.Context, side rows.Part) (string, error) {
	if side == nil {
		return "", nil
	}
	return side.Key(ctx)
}

// Read sorts the rows of both sides together, counting the left side's as -1, and emits
// what does not cancel out.
func (p *part) Read(ctx context.Context, consumer rows.Consumer) error {
	comparison, err := p.source.series.Comparison(ctx, p.index)
	if err != nil {
		return err
	}
	if comparison.isEmpty() {
		return consumer.Finish()
	}
	estimate := comparison.estimate()
	progress.From(ctx).Expect(estimate.Rows)

	options := p.source.options
	sortBytes := 2 * max(estimate.DecodedBytes(), estimate.Rows*sortedRowBytes)
	sortBytes, release, err := options.Budgets.Sorting.TakeUpTo(ctx, sortBytes)
	if err != nil {
		return err
	}
	defer release()
	sorter := extsort.New(extsort.OrTemporary(func() (extsort.Spill, error) { return options.Disk.Scratch() }))
	defer sorter.Close()

	if err := p.collect(ctx, comparison, sorter, sortBytes); err != nil {
		return err
	}
	return p.emit(ctx, comparison, sorter, consumer)
}

func (p *part) collect(ctx context.Context, comparison *Comparison, sorter *extsort.Sorter, sortBytes int64) error {
	// Buffers are few and large, and go to whichever batch is ready.
	buffers := make(chan *extsort.Buffer, runtime.GOMAXPROCS(0))
	for range cap(buffers) {
		buffers <- sorter.NewBuffer(max(int(sortBytes)/cap(buffers), minBufferBytes))
	}
	by := p.source.columns.layout.By
	if comparison.History != nil {
		return comparison.History.collect(ctx, comparison.Workers, by, buffers)
	}
	removed := &collector{by: by, buffers: buffers, count: -1}
	added := &collector{by: by, buffers: buffers, count: +1}
	return parallel.Each(ctx, len(comparison.Pairs), comparison.Workers, func(ctx context.Context, i int) error {
		pair := comparison.Pairs[i]
		left, right, err := rows.WithoutSharedRows(ctx, pair.Left, pair.Right)
		if err != nil {
			return err
		}
		if err := removed.read(ctx, left); err != nil {
			return err
		}
		return added.read(ctx, right)
	})
}

func (p *part) emit(ctx context.Context, comparison *Comparison, sorter *extsort.Sorter, consumer rows.Consumer) error {
	if bytes := consumer.Needs().Bytes; bytes > 0 {
		release, err := p.source.options.Budgets.Reading.Take(ctx, bytes)
		if err != nil {
			return err
		}
		defer release()
	}
	batches := newBatchBuilder(p.source.columns, comparison.Commit, consumer.NewVisitor())
	changes := &matcher{output: batches, findsUpdates: p.source.columns.findsUpdates()}
	add := changes.add
	if comparison.History != nil {
		steps := &stepMatcher{history: comparison.History, changes: changes}
		add = steps.add
	}
	err := sorter.Each(ctx, func(record []byte, count int64) error {
		return add(ctx, record, count)
	})
	if err != nil {
		return err
	}
	if err := changes.release(ctx); err != nil {
		return err
	}
	if err := batches.flush(ctx); err != nil {
		return err
	}
	return consumer.Finish()
}
