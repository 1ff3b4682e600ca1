package nodes

import (
	"context"
	"runtime"
	"slices"

	"bergfs/iceberg"
	"bergfs/internal/fault"
	"bergfs/resolver"
)

// fileSet is some of a snapshot's files, laid out by partition.
type fileSet interface {
	// folder returns nil if there is no such directory.
	folder(ctx context.Context, dirs []string) (*resolver.Folder, error)
	// file returns nil if there is no such file.
	file(ctx context.Context, dirs []string, name string) (*iceberg.Entry, error)
}

// liveFiles is all of a snapshot's data files, or all of its delete files.
type liveFiles struct {
	version *resolver.Version
	deletes bool
}

func (s liveFiles) folder(ctx context.Context, dirs []string) (*resolver.Folder, error) {
	return s.version.Folder(ctx, s.deletes, dirs)
}

func (s liveFiles) file(ctx context.Context, dirs []string, name string) (*iceberg.Entry, error) {
	return s.version.File(ctx, s.deletes, dirs, name)
}

// chosenFiles is a set that is computed all at once, such as the files that a filter
// keeps. The function returns its top folder.
type chosenFiles func(ctx context.Context) (*resolver.Folder, error)

func (s chosenFiles) folder(ctx context.Context, dirs []string) (*resolver.Folder, error) {
	root, err := s(ctx)
	if err != nil {
		return nil, err
	}
	return root.Below(dirs), nil
}

func (s chosenFiles) file(ctx context.Context, dirs []string, name string) (*iceberg.Entry, error) {
	folder, err := s.folder(ctx, dirs)
	if err != nil || folder == nil {
		return nil, err
	}
	return folder.File(name), nil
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
	folder, err := d.set.folder(ctx, d.dirs)
	if err != nil {
		return Listing{}, err
	}
	if folder == nil {
		return Listing{}, fault.Damaged.Errorf("the manifests no longer hold this partition")
	}
	folders, files := folder.Contents()
	entryAt := func(i int) Entry {
		// While the listing holds the folder, the cache can find it, however large it is.
		runtime.KeepAlive(folder)
		if i < len(folders) {
			return Entry{Name: folders[i], Type: TypeDir, ID: d.child(folders[i]).ID}
		}
		file := files[i-len(folders)]
		return Entry{Name: file.Name, Type: TypeFile, ID: contentFileID(d.version.Files, file.Entry)}
	}
	return Listing{Len: len(folders) + len(files), At: entryAt}, nil
}

func (d *partitionDir) Lookup(ctx context.Context, name string) (Node, error) {
	if resolver.IsPartitionName(name) {
		return d.lookupPartition(ctx, name)
	}
	return d.lookupFile(ctx, name)
}

func (d *partitionDir) lookupPartition(ctx context.Context, name string) (Node, error) {
	dirs := append(slices.Clip(d.dirs), name)
	folder, err := d.set.folder(ctx, dirs)
	if err != nil {
		return nil, err
	}
	if folder == nil {
		return nil, fault.ErrNoEntry
	}
	return &partitionDir{Place: d.child(name), partitionRoot: d.partitionRoot, dirs: dirs}, nil
}

func (d *partitionDir) lookupFile(ctx context.Context, name string) (Node, error) {
	entry, err := d.set.file(ctx, d.dirs, name)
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
