package resolver

import (
	"context"
	"slices"
	"strings"
	"sync"

	"bergfs/cache"
	"bergfs/iceberg"
	"bergfs/internal/memory"
)

// Folder is a directory of files laid out by partition. It is never modified once
// a caller has it.
type Folder struct {
	folders map[string]*Folder
	names   []string
	files   []NamedFile
	sorting sync.Once
	// occupied is set if there is a file in or below the folder.
	occupied bool
	// account keeps the manifests of a top folder's files, so that the cache can find them.
	account *memory.Account
}

// NamedFile is a file with its name in a Folder.
type NamedFile struct {
	Name string
	*iceberg.Entry
}

// Contents returns the names of the folder's subfolders, and its files, sorted.
func (f *Folder) Contents() (folders []string, files []NamedFile) {
	f.sorting.Do(f.sort)
	return f.names, f.files
}

// File finds a file by name, or returns nil.
func (f *Folder) File(name string) *iceberg.Entry {
	_, files := f.Contents()
	i, found := slices.BinarySearchFunc(files, name, func(file NamedFile, name string) int { return strings.Compare(file.Name, name) })
	if !found {
		return nil
	}
	return files[i].Entry
}

// Below returns the folder at a path under this one, or nil.
func (f *Folder) Below(dirs []string) *Folder {
	for _, dir := range dirs {
		f = f.folders[dir]
		if f == nil {
			break
		}
	}
	return f
}

// sort is put off until somebody looks, so that a listing pays for one folder.
func (f *Folder) sort() {
	slices.Sort(f.names)
	for i := range f.files {
		f.files[i].Name = FileName(f.files[i].Path)
	}
	byName := func(a, b NamedFile) int {
		if order := strings.Compare(a.Name, b.Name); order != 0 {
			return order
		}
		return iceberg.CompareEntries(a.Entry, b.Entry)
	}
	slices.SortFunc(f.files, byName)
	clashes := false
	for start, end := 0, 0; start < len(f.files); start = end {
		first := f.files[start]
		shared := false
		for end = start + 1; end < len(f.files) && f.files[end].Name == first.Name; end++ {
			shared = shared || f.files[end].Path != first.Path
		}
		for i := start; shared && i < end; i++ {
			f.files[i].Name = uniqueFileName(first.Name, f.files[i].Path)
			clashes = true
		}
	}
	if clashes {
		slices.SortFunc(f.files, byName)
	}
	// A Puffin file has an entry for each of its vectors.
	f.files = slices.CompactFunc(f.files, func(a, b NamedFile) bool { return a.Name == b.Name })
}

// These are about what a NamedFile, with its share of spare capacity, and a Folder take.
const namedFileBytes, folderBytes = 32, 250

// layout sorts entries into folders.
type layout struct {
	root *Folder
	// under is the path of root; entries elsewhere are left out.
	under       []string
	byPartition map[string]*Folder
	last        *iceberg.Partition
	lastFolder  *Folder
	size        int64
}

func newLayout(under []string) *layout {
	return &layout{root: new(Folder), under: under, byPartition: map[string]*Folder{}}
}

// add reports whether the entry belongs under the layout's path.
func (l *layout) add(entry *iceberg.Entry) bool {
	if entry.Partition != l.last {
		folder, known := l.byPartition[entry.Partition.Key]
		if !known {
			folder = l.folderOf(entry.Partition)
			l.byPartition[entry.Partition.Key] = folder
		}
		l.last = entry.Partition
		l.lastFolder = folder
	}
	if l.lastFolder == nil {
		return false
	}
	l.lastFolder.files = append(l.lastFolder.files, NamedFile{Entry: entry})
	l.size += namedFileBytes
	return true
}

func (l *layout) folderOf(partition *iceberg.Partition) *Folder {
	dirs := PartitionPath(partition)
	if len(dirs) < len(l.under) || !slices.Equal(dirs[:len(l.under)], l.under) {
		return nil
	}
	folder := l.root
	folder.occupied = true
	for _, dir := range dirs[len(l.under):] {
		if folder.folders == nil {
			folder.folders = map[string]*Folder{}
		}
		if folder.folders[dir] == nil {
			folder.folders[dir] = &Folder{occupied: true}
			folder.names = append(folder.names, dir)
			l.size += folderBytes
		}
		folder = folder.folders[dir]
	}
	return folder
}

// Arrange lays out some entries.
func Arrange(entries []*iceberg.Entry) *Folder {
	l := newLayout(nil)
	for _, entry := range entries {
		l.add(entry)
	}
	return l.root
}

type folderKey struct {
	snapshotKey
	deletes bool
	path    string
	// shallow marks a folder without its subfolders.
	shallow bool
}

// Folder returns the data files or the delete files at and below a path, or nil if
// there is no such directory. It reads only the manifests that can hold them.
func (v *Version) Folder(ctx context.Context, deletes bool, dirs []string) (*Folder, error) {
	return v.folder(ctx, deletes, dirs, false)
}

// File finds a data file or a delete file in a directory, or returns nil. A name
// that a shell probes for in data/ does not cost a partitioned table its manifests.
func (v *Version) File(ctx context.Context, deletes bool, dirs []string, name string) (*iceberg.Entry, error) {
	folder, err := v.folder(ctx, deletes, dirs, true)
	if folder == nil {
		return nil, err
	}
	return folder.File(name), nil
}

func (v *Version) folder(ctx context.Context, deletes bool, dirs []string, shallow bool) (*Folder, error) {
	values := v.Files.resolver.options.Memory
	for depth := range len(dirs) + 1 {
		above := folderKey{snapshotKey: v.key(), deletes: deletes, path: strings.Join(dirs[:depth], "/")}
		known := cache.Get[Folder](values, above)
		if known != nil {
			return orNone(known.Below(dirs[depth:]), dirs), nil
		}
	}
	goesDeeper := func(spec *iceberg.Spec) bool { return spec != nil && len(spec.Fields) > len(dirs) }
	shallow = shallow && slices.ContainsFunc(v.Definitions.Specs, goesDeeper)
	key := folderKey{snapshotKey: v.key(), deletes: deletes, path: strings.Join(dirs, "/"), shallow: shallow}
	folder, err := cache.Load(ctx, values, key, func(ctx context.Context) (*Folder, int64, error) {
		manifests, err := v.Load(ctx, func(m *iceberg.ManifestFile) bool {
			return m.HoldsDeletes == deletes && mayHoldPath(m, v.Definitions, dirs) && (!shallow || !goesDeeper(v.Definitions.Spec(m.SpecID)))
		})
		if err != nil {
			return nil, 0, err
		}
		folder := arrangeManifests(ctx, manifests, dirs)
		return folder, folder.account.Bytes(), nil
	})
	return orNone(folder, dirs), err
}

// arrangeManifests lays out the entries that are under a path.
func arrangeManifests(ctx context.Context, manifests []*iceberg.Manifest, dirs []string) *Folder {
	l := newLayout(dirs)
	ctx, l.root.account = memory.Open(ctx)
	for _, manifest := range manifests {
		isUsed := false
		for i := range manifest.Entries {
			if l.add(&manifest.Entries[i]) {
				isUsed = true
			}
		}
		if isUsed {
			pinManifest(ctx, manifest)
		}
	}
	memory.Charge(ctx, l.size)
	return l.root
}

// orNone drops a partition directory that holds nothing; the top always exists.
func orNone(folder *Folder, dirs []string) *Folder {
	if folder != nil && len(dirs) > 0 && !folder.occupied {
		return nil
	}
	return folder
}

// PathOf returns where an entry's file is under the folder.
func (f *Folder) PathOf(entry *iceberg.Entry) string {
	dirs := PartitionPath(entry.Partition)
	name := FileName(entry.Path)
	if folder := f.Below(dirs); folder != nil && folder.File(name) == nil {
		name = uniqueFileName(name, entry.Path)
	}
	return strings.Join(append(dirs, name), "/")
}
