package query

import (
	"context"

	"bergfs/cache"
	"bergfs/iceberg"
	"bergfs/internal/inventory"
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
func (p *Planner) DiffFolder(ctx context.Context, diff resolver.Diff, group FileGroup) (*inventory.Tree, error) {
	key := fileGroupKey{diff: fileDiffKey{left: diff.Left.Key(), right: diff.Right.Key()}, group: group}
	return p.loadTree(ctx, key, func(ctx context.Context) (*inventory.Tree, error) {
		files, err := p.FileDiff(ctx, diff)
		if err != nil {
			return nil, err
		}
		side := files.Removed
		if group.Added {
			side = files.Added
		}
		return diff.Right.TreeOf(ctx, func(add func(*iceberg.Entry)) error {
			for _, entry := range side {
				isDelete := entry.Content != iceberg.Data
				if isDelete == group.Deletes {
					add(entry)
				}
			}
			return nil
		})
	})
}

// loadTree caches a tree, which keeps nothing of what it was made from.
func (p *Planner) loadTree(ctx context.Context, key any, load func(context.Context) (*inventory.Tree, error)) (*inventory.Tree, error) {
	return cache.Load(ctx, p.options.Memory, key, func(ctx context.Context) (*inventory.Tree, int64, error) {
		tree, err := load(memory.Untracked(ctx))
		if err != nil {
			return nil, 0, err
		}
		return tree, tree.Weight(), nil
	})
}
