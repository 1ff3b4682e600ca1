package query

import (
	"context"

	"bergfs/iceberg"
	"bergfs/internal/query/keybounds"
	"bergfs/resolver"
)

// pruneDeletes takes out of a version's tasks the equality deletes that miss their files.
func (p *Planner) pruneDeletes(ctx context.Context, version *resolver.Version, filter *iceberg.Filter, tasks []*iceberg.Task) error {
	hasNull := func(ctx context.Context, entry *iceberg.Entry, columnID int) (bool, error) {
		return p.options.Rows.HasNullKey(ctx, DatasetOf(version), entry, columnID)
	}
	pruner := keybounds.Pruner{Version: version, Filter: filter, Memory: p.options.Memory, HasNull: hasNull}
	return pruner.Prune(ctx, tasks)
}

// pruneChanges prunes both sides of some changes.
func (p *Planner) pruneChanges(ctx context.Context, diff resolver.Diff, filter *iceberg.Filter, changes []iceberg.Change) error {
	var before, after []*iceberg.Task
	for _, change := range changes {
		if change.Before != nil {
			before = append(before, change.Before)
		}
		if change.After != nil {
			after = append(after, change.After)
		}
	}
	if err := p.pruneDeletes(ctx, diff.Left, filter, before); err != nil {
		return err
	}
	return p.pruneDeletes(ctx, diff.Right, filter, after)
}
