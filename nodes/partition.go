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

// chosenFiles is a set that is worked out as a whole.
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
	if folder == nil {
		return nil, err
	}
	return folder.File(name), nil
}

// partitionDir is data/ or deletes/, or a partition below one of them.
type partitionDir struct {
	Place
	*partitionRoot
	dirs []string
}

type partitionRoot struct {
	tree    *Tree
	version *resolver.Version
	set     fileSet
}

func (t *Tree) partitionMember(dir Place, name string, version *resolver.Version, set fileSet) member {
	return member{name: name, node: &partitionDir{Place: dir.child(name), partitionRoot: &partitionRoot{t, version, set}}}
}

// IsInventory implements Inventory.
func (d *partitionDir) IsInventory() {}

func (d *partitionDir) List(ctx context.Context) (Listing, error) {
	folder, err := d.set.folder(ctx, d.dirs)
	if err != nil {
		return Listing{}, err
	} else if folder == nil {
		return Listing{}, fault.Damaged.Errorf("the manifests no longer hold this partition")
	}
	folders, files := folder.Contents()
	return Listing{Len: len(folders) + len(files), At: func(i int) Entry {
		runtime.KeepAlive(folder) // so the cache finds it while it is open, however large
		if i < len(folders) {
			return Entry{folders[i], TypeDir, d.child(folders[i]).ID}
		}
		file := files[i-len(folders)]
		return Entry{file.Name, TypeFile, contentFileID(d.version.Files, file.Entry)}
	}}, nil
}

func (d *partitionDir) Lookup(ctx context.Context, name string) (Node, error) {
	if resolver.IsPartitionName(name) {
		dirs := append(slices.Clip(d.dirs), name)
		if folder, err := d.set.folder(ctx, dirs); folder == nil {
			return nil, orNoEntry(err)
		}
		return &partitionDir{d.child(name), d.partitionRoot, dirs}, nil
	}
	entry, err := d.set.file(ctx, d.dirs, name)
	if entry == nil {
		return nil, orNoEntry(err)
	}
	file := newContentFile(d.version.Files, entry)
	if entry.Content == iceberg.Data {
		return &dataFile{contentFile: file, tree: d.tree, version: d.version, entry: *entry}, nil
	}
	return file, nil
}

func orNoEntry(err error) error {
	if err == nil {
		return fault.ErrNoEntry
	}
	return err
}
