package nodes

import (
	"context"
	"time"

	"bergfs/cache"
	"bergfs/iceberg"
	"bergfs/internal/fault"
	"bergfs/internal/query"
	"bergfs/internal/storage"
	"bergfs/resolver"
)

// warningPatience is how long an open waits to learn whether it deserves a warning.
const warningPatience = time.Second

// dataFile is a data file as one snapshot has it. If that snapshot has deleted some of
// its rows, opening it logs a warning, or under --strict-data fails.
type dataFile struct {
	*contentFile
	tree    *Tree
	version *resolver.Version
	entry   iceberg.Entry
}

// Stat makes the file another inode in each snapshot under --strict-data, as it may
// then open in one and not in the next.
func (f *dataFile) Stat(ctx context.Context) (Stat, error) {
	stat, err := f.contentFile.Stat(ctx)
	if f.tree.StrictData {
		stat.Version += "\x00" + f.version.SnapshotName()
	}
	return stat, err
}

func (f *dataFile) Open(ctx context.Context, stat Stat) (storage.File, error) {
	if !f.tree.StrictData {
		f.warnOfDeletedRows(ctx)
		return f.contentFile.Open(ctx, stat)
	}
	holdsDeleted, err := f.holdsDeletedRows(ctx)
	if err != nil {
		return nil, err
	}
	if holdsDeleted {
		return nil, fault.Denied.Errorf("data file %s holds deleted rows, and --strict-data is set", f.entry.Path).
			WithRemedy("read rows/%s/parquet/ instead", f.version.SnapshotName())
	}
	return f.contentFile.Open(ctx, stat)
}

// warnOfDeletedRows never fails the open: a stored file must stay readable when its
// delete files are lost or slow.
func (f *dataFile) warnOfDeletedRows(ctx context.Context) {
	warned := "deleted rows in " + f.version.Files.Identity
	if f.tree.Monitor.HasWarned(warned) {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, warningPatience)
	defer cancel()
	task, err := f.version.Task(ctx, &f.entry)
	if err != nil || !task.MayHaveDeletes() {
		return
	}
	message := "a data file that holds deleted rows was opened"
	// A delete file that names only this one need not be read.
	if len(task.Own) == 0 {
		holdsDeleted, err := f.holdsDeletedRows(ctx)
		if err != nil {
			message = "a data file that may hold deleted rows was opened"
		} else if !holdsDeleted {
			return
		}
	}
	f.tree.Monitor.WarnOnce(warned, message, "file", f.entry.Path, "snapshot", f.version.SnapshotName(),
		"remedy", "for the rows that a query would return, read rows/"+f.version.SnapshotName()+"/parquet/; --strict-data refuses such files")
}

type deletedRowsKey struct {
	file     uint64
	snapshot string
}

func (f *dataFile) holdsDeletedRows(ctx context.Context) (bool, error) {
	task, err := f.version.Task(ctx, &f.entry)
	if err != nil || !task.MayHaveDeletes() {
		return false, err
	}
	key := deletedRowsKey{file: f.ID, snapshot: f.version.SnapshotName()}
	holdsDeleted, err := cache.Load(ctx, f.tree.Memory, key, func(ctx context.Context) (*bool, int64, error) {
		holdsDeleted, err := f.tree.Rows.HasDeletedRows(ctx, query.DatasetOf(f.version), task)
		return &holdsDeleted, 0, err
	})
	if err != nil {
		return false, err
	}
	return *holdsDeleted, nil
}
