package query

import (
	"context"
	"slices"

	"bergfs/iceberg"
	"bergfs/internal/commits"
	"bergfs/internal/memory"
	"bergfs/internal/query/keyed"
	"bergfs/internal/rows"
	"bergfs/resolver"
)

// Trail is the commits that lead to a version, as they were known at one moment. They are
// fewer once some expire, and their transactions fall apart as the metadata log is trimmed.
type Trail struct {
	// Route finds the steps again, so that an inode need not keep them.
	Route RouteFinder
	// Skipped counts the route's first steps that are not part of the trail.
	Skipped int
	// StartsWithAppend says that the first commit's parent has expired, so that only the
	// files which it added are known to be its work.
	StartsWithAppend bool
	// Grouping is of the other steps.
	Grouping resolver.Grouping
	// Digest covers the steps and their grouping. It is the same on any host.
	Digest string
}

// RouteFinder gives the same route each time, or fails.
type RouteFinder interface {
	Find(ctx context.Context) (resolver.Route, error)
}

// NewTrail returns the trail along a route that only goes forward, from one of its steps on.
func NewTrail(table *resolver.Table, route resolver.Route, skipped int, finder RouteFinder) Trail {
	steps := route.Steps[skipped:]
	grouping := table.Grouping(steps)
	values := []any{skipped, string(grouping)}
	for _, step := range steps {
		values = append(values, step.To.ID, step.To.TimestampMs, step.Gap)
	}
	return Trail{Route: finder, Skipped: skipped, Grouping: grouping, Digest: rows.Digest(values...)}
}

// trailReader reads the changes of a trail's transactions in the schema of its version.
type trailReader struct {
	planner *Planner
	scope   Scope
	version *resolver.Version
	by      []iceberg.Column
	// steps has one for each transaction.
	steps []resolver.Step
}

// follow finds a trail's transactions, and charges the context for them.
func (r trailReader) follow(ctx context.Context, trail Trail) (*keyed.History, error) {
	route, err := trail.Route.Find(memory.Untracked(ctx))
	if err != nil {
		return nil, err
	}
	unjoined := route.Steps[trail.Skipped:]
	r.steps = trail.Grouping.Join(unjoined)
	if trail.StartsWithAppend {
		r.steps[0].OwnFilesOnly = true
	}
	transactions := make([]commits.Transaction, len(r.steps))
	current := 0
	for _, step := range unjoined {
		memory.Charge(ctx, int64(stepBytes+len(step.To.StoredSummary)+len(step.To.ManifestList)))
		transactions[current] = append(transactions[current], step.To)
		if step.To == r.steps[current].To {
			current++
		}
	}
	return keyed.NewHistory(transactions, r), nil
}

func (r trailReader) changelog(first, end int, filter *iceberg.Filter) *Changes {
	steps := r.steps[first:end]
	whole := resolver.Step{From: steps[0].From, To: steps[len(steps)-1].To}
	return r.planner.Changelog(r.scope, whole.Diff(r.version), steps, Spec{Filter: filter, By: r.by})
}

// Changes implements keyed.HistoryReader.
func (r trailReader) Changes(first, end int, filter *iceberg.Filter) (rows.Source, error) {
	return r.changelog(first, end, filter).Source()
}

// MayRemove implements keyed.HistoryReader.
func (r trailReader) MayRemove(ctx context.Context, transaction int, filter *iceberg.Filter) (bool, error) {
	changes, err := r.changelog(transaction, transaction+1, filter).planStep(ctx, r.steps[transaction])
	return slices.ContainsFunc(changes, func(change iceberg.Change) bool { return change.Before != nil }), err
}

// OnlyAdds implements keyed.HistoryReader.
func (r trailReader) OnlyAdds(ctx context.Context, first, end int) ([]bool, error) {
	if first == end {
		return nil, nil
	}
	growths, err := r.version.Growths(ctx, r.steps[first:end])
	onlyAdds := make([]bool, len(growths))
	for i, growth := range growths {
		onlyAdds[i] = growth.OnlyAdds
	}
	return onlyAdds, err
}

func keyDigest(by []iceberg.Column) string {
	values := make([]any, len(by))
	for i, column := range by {
		values[i] = column.ID
	}
	return rows.Digest(values...)
}
