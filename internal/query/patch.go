package query

import (
	"context"

	"bergfs/iceberg"
	"bergfs/internal/memory"
	"bergfs/internal/rowdiff"
	"bergfs/internal/rows"
	"bergfs/resolver"
)

// Upserts returns the query for the rows to write, by the spec's key, to turn the left side
// into the right. It reads nothing.
func (p *Planner) Upserts(scope Scope, diff resolver.Diff, spec Spec) *Changes {
	changes := p.Changes(scope, diff, spec)
	changes.patch = rowdiff.Upserts
	return changes
}

// Deletes returns the query for the keys to remove beside the Upserts. It reads nothing.
func (p *Planner) Deletes(scope Scope, diff resolver.Diff, spec Spec) *Changes {
	changes := p.Changes(scope, diff, spec)
	changes.patch = rowdiff.Deletes
	return changes
}

// keyCensus reads the key's columns of a diff's right side, in the files that may have
// a key that changed.
type keyCensus struct{ query *Changes }

// census returns nil if the query needs none.
func (q *Changes) census() rowdiff.Census {
	// Beside an empty side, every row has changed.
	if q.patch == "" || q.diff.Left.Snapshot == nil || q.diff.Right.Snapshot == nil {
		return nil
	}
	return keyCensus{query: q}
}

func (c keyCensus) Key() string { return c.query.diff.Right.Key() }

func (c keyCensus) Keys(ctx context.Context, spans []*rowdiff.Span) (rows.Source, error) {
	q := c.query
	right := q.planner.Rows(q.scope, q.diff.Right, Spec{Filter: q.spec.Filter})
	return right.Keys(ctx, q.spec.By, spans)
}

// Keys returns just some of the view's columns, in any order of rows. It may leave out the
// rows in which a column is outside its span. A span may be nil.
func (q *Rows) Keys(ctx context.Context, by []iceberg.Column, spans []*rowdiff.Span) (rows.Source, error) {
	ctx = memory.Untracked(ctx)
	keys := &rows.Selection{}
	var conditions []*iceberg.Filter
	if q.spec.Filter != nil {
		conditions = append(conditions, q.spec.Filter)
	}
	canNarrow := q.spec.Limit == nil
	for i, key := range by {
		keys.Picks = append(keys.Picks, rows.Pick{Ref: rows.RefOf(key), Name: key.Path})
		stored, isStored := q.version.Schema.Column(key.ID)
		if !isStored || countFields(stored.Type) != countFields(key.Type) {
			canNarrow = false
			continue
		}
		conditions = append(conditions, spans[i].Filters(stored)...)
	}
	if !canNarrow {
		plan, err := q.inAnyOrder().Plan(ctx)
		if err != nil {
			return nil, err
		}
		return rows.Select(plan.Source, keys)
	}
	spec := Spec{Select: keys, Split: q.spec.Split}
	if len(conditions) > 0 {
		spec.Filter = &iceberg.Filter{Op: iceberg.And, Children: conditions}
	}
	plan, err := q.planner.Rows(q.scope, q.version, spec).Plan(ctx)
	if err != nil {
		return nil, err
	}
	return plan.Source, nil
}
