package nodes

import (
	"context"
	"fmt"

	"bergfs/iceberg"
	"bergfs/internal/fault"
	"bergfs/internal/storage"
	"bergfs/resolver"
)

// guarded is a data file under --strict-data.
type guarded struct {
	*tracked
	tree    *Tree
	version *resolver.Version
	entry   iceberg.Entry
}

// Stat makes the file another inode for each set of deletes, as it may open in one
// snapshot and not in the next.
func (g *guarded) Stat(ctx context.Context) (Stat, error) {
	stat, err := g.tracked.Stat(ctx)
	if err != nil {
		return stat, err
	}
	task, err := g.version.Task(ctx, &g.entry)
	if err == nil {
		stat.Version = fmt.Sprintf("%x%s", task.DeletesDigest(), stat.Version)
	}
	return stat, err
}

func (g *guarded) Open(ctx context.Context, stat Stat) (storage.File, error) {
	task, err := g.version.Task(ctx, &g.entry)
	if err != nil {
		return nil, err
	}
	if refuse, err := g.tree.Rows.HasDeletedRows(ctx, rowsTable(g.version), task); err != nil {
		return nil, err
	} else if refuse {
		return nil, fault.Denied.Errorf("data file %s holds deleted rows, and --strict-data is set", g.entry.Path).
			WithRemedy("read rows/%s/parquet/ instead", g.version.SnapshotName())
	}
	return g.tracked.Open(ctx, stat)
}
