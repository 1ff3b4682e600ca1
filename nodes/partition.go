package nodes

import (
	"cmp"
	"context"
	"slices"

	"bergfs/iceberg"
	"bergfs/internal/fault"
	"bergfs/internal/inventory"
	"bergfs/resolver"
)

// fileSet is some of a snapshot's files, laid out by partition.
type fileSet interface {
	// treeWith returns a tree that has a directory if the set does. If onlyFiles is set, it
	// need not have the subdirectories.
	treeWith(ctx context.Context, dirs []string, onlyFiles bool) (*inventory.Tree, error)
}

// liveFiles is all of a snapshot's data files, or all of its delete files.
type liveFiles struct {
	version *resolver.Version
	deletes bool
}

func (s liveFiles) treeWith(ctx context.Context, dirs []string, onlyFiles bool) (*inventory.Tree, error) {
	return s.version.Tree(ctx, resolver.TreePart{Deletes: s.deletes, Dirs: dirs, OnlyFiles: onlyFiles})
}

// chosenFiles is a set that is computed all at once, such as the files that a filter keeps.
type chosenFiles func(ctx context.Context) (*inventory.Tree, error)

func (s chosenFiles) treeWith(ctx context.Context, _ []string, _ bool) (*inventory.Tree, error) {
	return s(ctx)
}

// partitionDir is data/ or deletes/, or a partition below one of them.
type partitionDir struct {
	Place
	*partitionRoot
	// dirs is the path from data/ or deletes/ to this directory.
	dirs []string
}

// partitionRoot is what all directories below one data/ or deletes/ share.
type partitionRoot struct {
	tree    *Tree
	version *resolver.Version
	set     fileSet
}

func (t *Tree) partitionMember(dir Place, name string, version *resolver.Version, set fileSet) member {
	root := &partitionRoot{tree: t, version: version, set: set}
	return member{name: name, node: &partitionDir{Place: dir.child(name), partitionRoot: root}}
}

// IsInventory implements Inventory.
func (d *partitionDir) IsInventory() {}

func (d *partitionDir) List(ctx context.Context) (Listing, error) {
	tree, err := d.set.treeWith(ctx, d.dirs, false)
	if err != nil {
		return Listing{}, err
	}
	dir, err := tree.Dir(d.dirs)
	if err != nil {
		return Listing{}, err
	}
	if dir.Len() == 0 && len(d.dirs) > 0 {
		return Listing{}, fault.Damaged.Errorf("the manifests no longer hold this partition")
	}
	return Listing{Len: dir.Len(), At: func(i int) Entry { return d.entryAt(dir, i) }, EachName: dir.EachName}, nil
}

func (d *partitionDir) entryAt(dir *inventory.Dir, i int) Entry {
	member, err := dir.At(i, d.fileID)
	switch {
	case err != nil:
		return Entry{Err: err}
	case member.IsDir:
		return Entry{Name: member.Name, Type: TypeDir, ID: d.child(member.Name).ID}
	}
	return Entry{Name: member.Name, Type: TypeFile, ID: member.ID}
}

func (r *partitionRoot) fileID(addedBy int64, path []byte) uint64 {
	return contentFileID(r.version.Files, addedBy, path)
}

func (d *partitionDir) Lookup(ctx context.Context, name string) (Node, error) {
	if resolver.IsPartitionName(name) {
		return d.lookupPartition(ctx, name)
	}
	return d.lookupFile(ctx, name)
}

func (d *partitionDir) lookupPartition(ctx context.Context, name string) (Node, error) {
	dirs := append(slices.Clip(d.dirs), name)
	tree, err := d.set.treeWith(ctx, dirs, false)
	if err != nil {
		return nil, err
	}
	exists, err := tree.HasDir(dirs)
	if !exists {
		return nil, cmp.Or(err, fault.ErrNoEntry)
	}
	return &partitionDir{Place: d.child(name), partitionRoot: d.partitionRoot, dirs: dirs}, nil
}

func (d *partitionDir) lookupFile(ctx context.Context, name string) (Node, error) {
	tree, err := d.set.treeWith(ctx, d.dirs, true)
	if err != nil {
		return nil, err
	}
	entry, err := tree.File(d.dirs, name)
	if err != nil {
		return nil, err
	}
	if entry == nil {
		return nil, fault.ErrNoEntry
	}
	file := newContentFile(d.version.Files, entry)
	if entry.Content == iceberg.Data {
		return &dataFile{contentFile: file, tree: d.tree, version: d.version, entry: *entry}, nil
	}
	return file, nil
}
