package query

import (
	"context"

	"bergfs/iceberg"
	"bergfs/internal/memory"
	"bergfs/resolver"
)

type fileDiffKey struct{ left, right string }

// FileDiff returns the files that only one side of a diff has.
func (p *Planner) FileDiff(ctx context.Context, diff resolver.Diff) (*resolver.FileDiff, error) {
	key := fileDiffKey{left: diff.Left.Key(), right: diff.Right.Key()}
	return memory.Load(ctx, p.options.Memory, key, diff.Files)
}

// FileGroup chooses some of the files of a diff. The zero value is the removed data files.
type FileGroup struct {
	Added   bool
	Deletes bool
}

type fileGroupKey struct {
	diff  fileDiffKey
	group FileGroup
}

// DiffFolder returns a group of the files of a diff, laid out by partition.
func (p *Planner) DiffFolder(ctx context.Context, diff resolver.Diff, group FileGroup) (*resolver.Folder, error) {
	key := fileGroupKey{diff: fileDiffKey{left: diff.Left.Key(), right: diff.Right.Key()}, group: group}
	return memory.Load(ctx, p.options.Memory, key, func(ctx context.Context) (*resolver.Folder, error) {
		files, err := p.FileDiff(ctx, diff)
		if err != nil {
			return nil, err
		}
		side := files.Removed
		if group.Added {
			side = files.Added
		}
		var entries []*iceberg.Entry
		for _, entry := range side {
			isDelete := entry.Content != iceberg.Data
			if isDelete == group.Deletes {
				entries = append(entries, entry)
			}
		}
		return resolver.Arrange(entries), nil
	})
}
