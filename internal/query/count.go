package query

import (
	"context"

	"bergfs/cache"
	"bergfs/internal/memory"
	"bergfs/internal/rows"
)

type (
	countKey      string
	countKnownKey string
	summaryKey    string
)

// Count returns the true number of rows. It reads no data file where manifests and delete
// files settle that, and otherwise only the columns that decide it.
func (q *Rows) Count(ctx context.Context) (int64, error) {
	counted := q.counted()
	count, err := cache.Load(ctx, q.planner.options.Memory, countKey(counted.key), func(ctx context.Context) (*int64, int64, error) {
		const countBytes = 8
		ctx = memory.Untracked(ctx)
		plan, err := counted.Plan(ctx)
		if err != nil {
			return nil, 0, err
		}
		count, err := rows.Count(ctx, plan.Source)
		return &count, countBytes, err
	})
	if err != nil {
		return 0, err
	}
	return *count, nil
}

// IsCountKnown reports whether manifests and delete files settle the number of rows.
func (q *Rows) IsCountKnown(ctx context.Context) (bool, error) {
	counted := q.counted()
	isKnown, err := cache.Load(ctx, q.planner.options.Memory, countKnownKey(counted.key), func(ctx context.Context) (*bool, int64, error) {
		ctx = memory.Untracked(ctx)
		plan, err := counted.Plan(ctx)
		if err != nil {
			return nil, 0, err
		}
		isKnown, err := rows.IsCountKnown(ctx, plan.Source)
		return &isKnown, 1, err
	})
	return err == nil && *isKnown, err
}

// counted leaves out the steps that do not change the number of rows, so that views which
// differ in them share it.
func (q *Rows) counted() *Rows {
	return q.with(Spec{Filter: q.spec.Filter, Split: q.spec.Split, Limit: q.spec.Limit})
}

// Summary returns the nulls and the extremes of each of the view's columns.
func (q *Rows) Summary(ctx context.Context) (*rows.Summary, error) {
	spec := q.spec
	// Only a limit makes the order matter.
	if spec.Limit == nil {
		spec.Order = nil
	}
	summed := q.with(spec)
	return cache.Load(ctx, q.planner.options.Memory, summaryKey(summed.key), func(ctx context.Context) (*rows.Summary, int64, error) {
		ctx = memory.Untracked(ctx)
		plan, err := summed.Plan(ctx)
		if err != nil {
			return nil, 0, err
		}
		summary, err := rows.Summarize(ctx, plan.Source)
		return summary, weightOf(summary), err
	})
}

func weightOf(summary *rows.Summary) (bytes int64) {
	const columnBytes = 256
	for _, column := range summary.Columns {
		bytes += int64(columnBytes + len(column.Minimum.Bytes) + len(column.Maximum.Bytes))
	}
	return bytes
}

// with returns another query of the same version.
func (q *Rows) with(spec Spec) *Rows { return q.planner.Rows(q.scope, q.version, spec) }
