package query

import (
	"context"

	"bergfs/cache"
	"bergfs/iceberg"
	"bergfs/internal/inventory"
	"bergfs/internal/memory"
	"bergfs/internal/rows"
	"bergfs/resolver"
)

// Rows is a query for the rows of one version. It holds no plan, so an inode may keep it.
type Rows struct {
	planner *Planner
	version *resolver.Version
	spec    Spec
	key     string
}

// Rows reads nothing.
func (p *Planner) Rows(scope Scope, version *resolver.Version, spec Spec) *Rows {
	return &Rows{planner: p, version: version, spec: spec, key: rows.Digest(scope, version.Key(), spec.key())}
}

type (
	planKey      string
	partsKey     string
	dataFilesKey string
)

// Plan reads the manifests that the query needs, unless its plan is cached.
func (q *Rows) Plan(ctx context.Context) (*Plan, error) {
	return memory.Load(ctx, q.planner.options.Memory, planKey(q.key), func(ctx context.Context) (*Plan, error) {
		scan, err := q.planScan(ctx)
		if err != nil {
			return nil, err
		}
		return &Plan{Source: scan, Scan: scan}, nil
	})
}

func (q *Rows) planScan(ctx context.Context) (*rows.Scan, error) {
	prune := func(ctx context.Context, tasks []*iceberg.Task) error {
		return q.planner.pruneDeletes(ctx, q.version, q.spec.Filter, tasks)
	}
	tasks, err := q.version.TaskList(ctx, q.spec.Filter, prune)
	if err != nil {
		return nil, err
	}
	reader, err := q.planner.options.Rows.NewReader(DatasetOf(q.version), rows.ReadOptions{Filter: q.spec.Filter})
	if err != nil {
		return nil, err
	}
	return reader.Scan(ctx, tasks)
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
