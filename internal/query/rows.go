package query

import (
	"context"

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
	selected, err := q.version.Select(ctx, q.spec.Filter)
	if err != nil {
		return nil, err
	}
	tasks, err := q.version.Tasks(selected.Data, selected.Deletes)
	if err != nil {
		return nil, err
	}
	reader, err := q.planner.options.Rows.NewReader(DatasetOf(q.version), rows.ReadOptions{Filter: q.spec.Filter})
	if err != nil {
		return nil, err
	}
	return reader.Scan(ctx, tasks), nil
}

// DataFiles returns the files that the query reads, laid out by partition.
func (q *Rows) DataFiles(ctx context.Context) (*resolver.Folder, error) {
	return memory.Load(ctx, q.planner.options.Memory, dataFilesKey(q.key), func(ctx context.Context) (*resolver.Folder, error) {
		plan, err := q.Plan(ctx)
		if err != nil {
			return nil, err
		}
		return resolver.Arrange(plan.Scan.DataFiles()), nil
	})
}
