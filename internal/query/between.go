package query

import (
	"context"

	"bergfs/iceberg"
	"bergfs/internal/rowdiff"
	"bergfs/internal/rows"
	"bergfs/resolver"
)

// Between returns the parts of two views, which may be of any tables, each in its own
// schema. If byID is set, only columns that have one field id on both sides will be
// compared, so the files that two versions of a table share can be left out.
func Between(ctx context.Context, left, right *Rows, byID bool) (*rowdiff.Comparison, error) {
	left = left.inAnyOrder()
	right = right.inAnyOrder()
	if byID && left.readsFilesLike(right) {
		return betweenVersions(ctx, left, right)
	}
	leftPlan, err := left.Plan(ctx)
	if err != nil {
		return nil, err
	}
	rightPlan, err := right.Plan(ctx)
	if err != nil {
		return nil, err
	}
	return rowdiff.Between(leftPlan.Source, rightPlan.Source), nil
}

// Compare returns the changes of one comparison. They are for streaming, and have no key
// under which they could be cached.
func (p *Planner) Compare(comparison *rowdiff.Comparison, layout rowdiff.Layout) rows.Source {
	return p.options.Differ.Source("", comparison, layout)
}

// inAnyOrder returns a query for the same rows that sorts only if its limit depends on it.
func (q *Rows) inAnyOrder() *Rows {
	if q.spec.Limit != nil {
		return q
	}
	spec := q.spec
	spec.Order = nil
	return q.planner.Rows(q.scope, q.version, spec)
}

func (q *Rows) wholeFilter() *iceberg.Filter { return q.spec.Split.Narrow(q.spec.Filter) }

// readsFilesLike reports whether two queries take the same rows from a file that both have.
func (q *Rows) readsFilesLike(other *Rows) bool {
	isByFile := func(spec Spec) bool { return spec.Limit == nil && spec.Blame == nil }
	return isByFile(q.spec) && isByFile(other.spec) &&
		q.planner == other.planner &&
		q.version.Files.Identity == other.version.Files.Identity &&
		q.version.NameMapping == other.version.NameMapping &&
		q.wholeFilter().String() == other.wholeFilter().String()
}

func betweenVersions(ctx context.Context, left, right *Rows) (*rowdiff.Comparison, error) {
	diff := resolver.NewDiff(left.version, right.version)
	net := right.planner.Changes(right.scope, diff, Spec{Filter: right.wholeFilter()})
	changes, err := net.planStep(ctx, net.steps[0])
	if err != nil {
		return nil, err
	}
	leftReader, err := left.fileReader()
	if err != nil {
		return nil, err
	}
	rightReader, err := right.fileReader()
	if err != nil {
		return nil, err
	}
	comparison := &rowdiff.Comparison{}
	for _, change := range changes {
		comparison.Workers = rightReader.Workers(change.Data())
		pair := rowdiff.Pair{Left: partOrNil(leftReader, change.Before), Right: partOrNil(rightReader, change.After)}
		comparison.Pairs = append(comparison.Pairs, pair)
	}
	return comparison, nil
}

func (q *Rows) fileReader() (*rows.Reader, error) {
	return q.planner.options.Rows.NewReader(DatasetOf(q.version), rows.ReadOptions{Filter: q.wholeFilter(), Select: q.spec.Select})
}
