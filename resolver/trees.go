package resolver

import (
	"context"
	"slices"
	"strings"

	"bergfs/cache"
	"bergfs/iceberg"
	"bergfs/internal/inventory"
)

// manyManifests is how many are too many to search for each partition.
const manyManifests = 16

// TreePart is the part of a snapshot's data/ or deletes/ that a caller needs.
type TreePart struct {
	Deletes bool
	// Dirs is the path of a directory.
	Dirs []string
	// OnlyFiles says that its subdirectories are not needed. So a name that a shell probes
	// for in data/ does not cost a partitioned table its manifests.
	OnlyFiles bool
}

type treeKey folderKey

// Tree returns a tree that has at least some part of the version's files. It reads only
// the manifests that can hold those. Unlike Folder, it stays within the memory limit.
func (v *Version) Tree(ctx context.Context, part TreePart) (*inventory.Tree, error) {
	r := v.Files.resolver
	dirs := part.Dirs
	for depth := range len(dirs) + 1 {
		above := treeKey{snapshotKey: v.key(), deletes: part.Deletes, path: strings.Join(dirs[:depth], "/")}
		known := cache.Get[inventory.Tree](r.options.Memory, above)
		if known != nil {
			return known, nil
		}
	}
	goesDeeper := func(spec *iceberg.Spec) bool { return spec != nil && len(spec.Fields) > len(dirs) }
	shallow := part.OnlyFiles && slices.ContainsFunc(v.Definitions.Specs, goesDeeper)
	key := treeKey{snapshotKey: v.key(), deletes: part.Deletes, path: strings.Join(dirs, "/"), shallow: shallow}
	if known := cache.Get[inventory.Tree](r.options.Memory, key); known != nil {
		return known, nil
	}
	all, err := v.pick(ctx, func(m *iceberg.ManifestFile) bool { return m.HoldsDeletes == part.Deletes })
	if err != nil {
		return nil, err
	}
	needed := slices.DeleteFunc(slices.Clone(all), func(m *iceberg.ManifestFile) bool {
		return !mayHoldPath(m, v.Definitions, dirs) || (shallow && goesDeeper(v.Definitions.Spec(m.SpecID)))
	})
	if len(dirs) > 0 && len(needed) == len(all) && len(all) > manyManifests {
		// The whole tree reads no more, and answers for every other partition at once.
		return v.Tree(ctx, TreePart{Deletes: part.Deletes})
	}
	return cache.Load(ctx, r.options.Memory, key, func(ctx context.Context) (*inventory.Tree, int64, error) {
		batches, err := v.batches(ctx, needed, v.hasFewFiles(all))
		if err != nil {
			return nil, 0, err
		}
		tree, err := r.packer.Arrange(ctx, batches, dirs)
		if err != nil {
			return nil, 0, err
		}
		return tree, tree.Weight(), nil
	})
}

// TreeOf lays out any of a table's entries. Each must pass every one of them to add.
func (v *Version) TreeOf(ctx context.Context, each func(add func(*iceberg.Entry)) error) (*inventory.Tree, error) {
	packer := v.Files.resolver.packer
	writer := packer.NewBatchWriter()
	if err := each(writer.Add); err != nil {
		return nil, err
	}
	return packer.Arrange(ctx, []*inventory.Batch{writer.Finish()}, nil)
}
