package query

import (
	"context"

	"bergfs/cache"
	"bergfs/internal/inventory"
	"bergfs/internal/memory"
	"bergfs/internal/rows"
	"bergfs/resolver"
)

// Rows is a query for the rows of one version. It holds no plan, so an inode may keep it.
type Rows struct {
	planner *Planner
	scope   Scope
	version *resolver.Version
	spec    Spec
	key     string
}

// Rows reads nothing.
func (p *Planner) Rows(scope Scope, version *resolver.Version, spec Spec) *Rows {
	return &Rows{planner: p, scope: scope, version: version, spec: spec, key: rows.Digest(scope, version.Key(), spec.key())}
}

type (
	planKey      string
	partsKey     string
	dataFilesKey string
)

// Plan reads the manifests that the query needs, unless its plan is cached.
func (q *Rows) Plan(ctx context.Context) (*Plan, error) {
	return memory.Load(ctx, q.planner.options.Memory, planKey(q.key), q.plan)
}

func (q *Rows) plan(ctx context.Context) (*Plan, error) {
	shown, err := q.selection()
	if err != nil {
		return nil, err
	}
	plan, err := q.planHead(ctx)
	if plan != nil || err != nil {
		return plan, err
	}
	scan, err := q.planScan(ctx, q.scanned(shown))
	if err != nil {
		return nil, err
	}
	var source rows.Source = scan
	if q.spec.Blame != nil {
		// A row was stored elsewhere in earlier versions, so only its values can find it there.
		past := q.spec
		past.Filter = rows.WithoutMetadata(past.Filter)
		source, err = q.spec.Blame.source(ctx, q.with(past), scan)
		if err != nil {
			return nil, err
		}
	}
	rest := Spec{Order: q.spec.Order, Limit: q.spec.Limit}
	if !q.scansAsShown() {
		rest.Select = shown
	}
	source, err = q.planner.Shape(source, rest)
	return &Plan{Source: source, Scan: scan}, err
}

// planScan reads the columns of a selection, or all if that is nil.
func (q *Rows) planScan(ctx context.Context, selection *rows.Selection) (*rows.Scan, error) {
	filter := q.spec.Split.Narrow(q.spec.Filter)
	reader, err := q.planner.options.Rows.NewReader(DatasetOf(q.version), rows.ReadOptions{Filter: filter, Select: selection})
	if err != nil {
		return nil, err
	}
	tasks, err := q.tasks(ctx, filter)
	if err != nil {
		return nil, err
	}
	return reader.Scan(ctx, tasks)
}

// Shape applies a spec's Order, Limit and Select to any source.
func (p *Planner) Shape(source rows.Source, spec Spec) (rows.Source, error) {
	if spec.Order != nil {
		sorted, err := p.options.Rows.Sort(source, spec.Order, spec.limit())
		if err != nil {
			return nil, err
		}
		source = sorted
	} else if spec.Limit != nil {
		source = rows.Limit(source, *spec.Limit)
	}
	return rows.Select(source, spec.Select)
}

// Parts returns the names of the parts of the plan's source.
func (q *Rows) Parts(ctx context.Context) (*Parts, error) {
	options := q.planner.options
	return cache.Load(ctx, options.Memory, partsKey(q.key), func(ctx context.Context) (*Parts, int64, error) {
		plan, err := q.Plan(memory.Untracked(ctx))
		if err != nil {
			return nil, 0, err
		}
		parts, err := nameParts(ctx, options.Lists, plan.Source)
		if err != nil {
			return nil, 0, err
		}
		return parts, parts.names.Weight(), nil
	})
}

// DataFiles returns the files that the query reads, laid out by partition.
func (q *Rows) DataFiles(ctx context.Context) (*inventory.Tree, error) {
	return q.planner.loadTree(ctx, dataFilesKey(q.key), func(ctx context.Context) (*inventory.Tree, error) {
		plan, err := q.Plan(ctx)
		if err != nil {
			return nil, err
		}
		return q.version.TreeOf(ctx, plan.Scan.EachDataFile)
	})
}
