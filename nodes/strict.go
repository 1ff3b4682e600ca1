package nodes

import (
	"context"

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

// Stat makes the file another inode in each snapshot, as it may open in one and not
// in the next.
func (g *guarded) Stat(ctx context.Context) (Stat, error) {
	stat, err := g.tracked.Stat(ctx)
	stat.Version += "\x00" + g.version.SnapshotName()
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
