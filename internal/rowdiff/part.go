package rowdiff

import (
	"context"

	"bergfs/internal/rows"
	"bergfs/internal/rows/extsort"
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
	return comparison.key(ctx, p.source.columns.layout)
}

func (c *Comparison) key(ctx context.Context, layout Layout) (string, error) {
	values := []any{"diff"}
	for _, column := range layout.By {
		values = append(values, column.ID)
	}
	if layout.Labelled {
		values = append(values, "commit", c.Commit.ID, c.Commit.TimestampMs)
	}
	if layout.Hidden > 0 {
		values = append(values, "hidden", layout.Hidden)
	}
	if layout.ChecksKeys && c.Census != nil {
		values = append(values, "checked", c.Census.Key())
	}
	mayHaveRows := false
	if c.History != nil {
		key, err := c.History.key(ctx)
		if err != nil {
			return "", err
		}
		values = append(values, "history", key)
		mayHaveRows = key != ""
	}
	for _, pair := range c.Pairs {
		for _, side := range []rows.Part{adapt(c.Left, pair.Left), adapt(c.Right, pair.Right)} {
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
	layout := p.source.columns.layout
	sorted, err := p.source.options.sort(ctx, comparison, layout)
	if err != nil {
		return err
	}
	defer sorted.Close()
	if layout.ChecksKeys {
		checker := newKeyChecker(layout.By)
		checker.allowsNulls = true
		if err := checker.checkAll(ctx, sorted, comparison); err != nil {
			return err
		}
	}
	return p.emit(ctx, comparison, sorted.sorter, consumer)
}

func (p *part) emit(ctx context.Context, comparison *Comparison, sorter *extsort.Sorter, consumer rows.Consumer) error {
	release, err := p.source.options.reserveFor(ctx, consumer)
	if err != nil {
		return err
	}
	defer release()
	batches := newBatchBuilder(p.source.columns, comparison.Commit, consumer.NewVisitor())
	changes := &matcher{output: batches, findsUpdates: p.source.columns.findsUpdates()}
	add := changes.add
	if comparison.History != nil {
		steps := &stepMatcher{history: comparison.History, changes: changes}
		add = steps.add
	}
	err = sorter.Each(ctx, func(record []byte, count int64) error {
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
