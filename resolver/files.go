package resolver

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"bergfs/iceberg"
	"bergfs/internal/catalog/directory"
	"bergfs/internal/storage"
)

// maxManifestBytes is far above the 8 MB at which writers start a new manifest.
const maxManifestBytes = 1 << 30

// Files reads one table's files by the paths that its metadata records.
type Files struct {
	// Identity differs between a table and its copy, and changes when the table
	// is dropped and made again.
	Identity string
	// Dir is where the table was found.
	Dir string

	resolver   *Resolver
	store      storage.Store
	relocation relocation
	// warehouse is nil unless the table was copied together with its surroundings.
	warehouse *Remap
	ledger    *ledger
}

// ledger is what the versions of a table learn together.
type ledger struct {
	mu sync.RWMutex
	// commits outlast their snapshots, so that a file's time stays as it was.
	commits map[int64]int64
	// sizes correct the manifests, for remote files.
	sizes map[string]int64
}

func (r *Resolver) newFiles(metadataFile string, access *storage.Access) *Files {
	dir, _ := TableDir(metadataFile)
	// A catalog that points at any other file must not open up its directory.
	own := dir
	if !strings.Contains(storage.Base(metadataFile), "metadata.json") {
		own = ""
	}
	return &Files{
		Identity: dir, Dir: dir, resolver: r, store: r.options.Store(own, access), relocation: r.options.Remaps,
		ledger: &ledger{commits: map[int64]int64{}, sizes: map[string]int64{}},
	}
}

// adopt takes in what the table's metadata says.
func (f *Files) adopt(t, previous *Table) {
	f.Identity = t.UUID + " " + f.Dir
	depth := 0
	if _, isDirectory := f.resolver.options.Catalog.(*directory.Catalog); isDirectory {
		depth = len(t.Name)
	}
	moved, warehouse := movedFrom(t.Metadata, t.Location, depth)
	f.relocation = slices.Concat(f.relocation, moved)
	f.warehouse = warehouse
	if previous != nil && previous.Files.Identity == f.Identity {
		f.ledger = previous.Files.ledger
	}
	f.ledger.mu.Lock()
	defer f.ledger.mu.Unlock()
	for _, snapshot := range t.Snapshots {
		f.ledger.commits[snapshot.ID] = snapshot.TimestampMs
	}
}

// Relocations returns the user's remaps, and then those of a table that is a copy.
func (f *Files) Relocations() []Remap { return f.relocation }

// Locate returns where a recorded path is read from.
func (f *Files) Locate(recorded string) string {
	location, isMatched := f.relocation.match(recorded)
	if isMatched || f.warehouse == nil {
		return location
	}
	return f.locateImport(recorded)
}

// Store reads locations as they are, without relocation.
func (f *Files) Store() storage.Store { return f.store }

// CommitTime returns when a snapshot was made, unless it had expired before the
// table was first read.
func (f *Files) CommitTime(snapshotID int64) (time.Time, bool) {
	f.ledger.mu.RLock()
	defer f.ledger.mu.RUnlock()
	ms, ok := f.ledger.commits[snapshotID]
	return time.UnixMilli(ms), ok
}

// File is a file that a table's metadata names, and that never changes.
type File struct {
	// What names it in errors: "data file", "manifest".
	What string
	// Path is as recorded.
	Path string
	// Size is as recorded, or 0.
	Size int64
	// Exact marks a metadata file: its Path is relocated already, and another
	// table's file may replace it.
	Exact bool
}

// FileOf returns the file of a manifest entry.
func FileOf(entry *iceberg.Entry) File {
	if entry.Content == iceberg.Data {
		return File{What: "data file", Path: entry.Path, Size: entry.Size}
	}
	return File{What: "delete file", Path: entry.Path, Size: entry.Size}
}

func (f *Files) object(file File) storage.Object {
	if file.Exact {
		return storage.Object{Location: file.Path}
	}
	return storage.Object{Location: f.Locate(file.Path), Size: file.Size, Owner: f.Identity}
}

// Stat describes a file as cheaply as it can. Storage is asked about a local file,
// and about one of unknown size; a remote file has its recorded size until Open
// learns better.
func (f *Files) Stat(ctx context.Context, file File) (storage.Info, error) {
	location := f.object(file).Location
	if !storage.Parse(location).IsLocal() {
		f.ledger.mu.RLock()
		size, corrected := f.ledger.sizes[file.Path]
		f.ledger.mu.RUnlock()
		if corrected {
			return storage.Info{Size: size}, nil
		} else if file.Size > 0 {
			return storage.Info{Size: file.Size}, nil
		}
	}
	info, err := f.store.Stat(ctx, location)
	if err != nil {
		return info, unreadable(file.What, err)
	}
	f.compareSize(file, info.Size)
	return info, nil
}

// Open opens a file.
func (f *Files) Open(ctx context.Context, file File) (storage.File, error) {
	f.resolver.fileOpens.Add(1)
	opened, err := f.store.Open(ctx, f.object(file))
	if err != nil {
		return nil, unreadable(file.What, err)
	}
	if !storage.Parse(f.Locate(file.Path)).IsLocal() && file.Size > 0 {
		f.ledger.mu.Lock()
		delete(f.ledger.sizes, file.Path)
		if opened.Size() != file.Size {
			f.ledger.sizes[file.Path] = opened.Size()
		}
		f.ledger.mu.Unlock()
		f.compareSize(file, opened.Size())
	}
	return opened, nil
}

func (f *Files) compareSize(file File, size int64) {
	if file.Size > 0 && size != file.Size {
		f.resolver.options.Monitor.Notice("a file's size differs from the recorded one; using the real size",
			"file", f.Locate(file.Path), "recorded", file.Size, "real", size)
	}
}

// OpenEntry opens a data file or a delete file.
func (f *Files) OpenEntry(ctx context.Context, entry *iceberg.Entry) (storage.File, error) {
	return f.Open(ctx, FileOf(entry))
}

// Fingerprint says where an entry's file is read from, and if that is local, in
// what state. Rows that were rendered from another state are not used.
func (f *Files) Fingerprint(ctx context.Context, entry *iceberg.Entry) (string, error) {
	if f.IsRemote(entry) {
		return f.Locate(entry.Path), nil
	}
	info, err := f.Stat(ctx, FileOf(entry))
	return f.Locate(entry.Path) + " " + info.Version, err
}

// IsRemote reports whether reading an entry's file means waiting for a network.
func (f *Files) IsRemote(entry *iceberg.Entry) bool {
	return !storage.Parse(f.Locate(entry.Path)).IsLocal()
}

// Blame returns an error that names the entry's file, unless err is nil.
func (f *Files) Blame(entry *iceberg.Entry, err error) error { return f.Damaged(FileOf(entry), err) }

// Damaged names a file whose contents are at fault, unless err is nil.
func (f *Files) Damaged(file File, err error) error {
	if err == nil {
		return nil
	}
	return damaged(file.What, f.Locate(file.Path), err, "if the engine that wrote the file cannot read it either, "+
		"restore it from a backup; bergfs verify shows which snapshots it spoils")
}

// maxSpareBytes is a manifest at the size where writers start the next.
const maxSpareBytes = 8 << 20

var spareContents = sync.Pool{New: func() any { return new([]byte) }}

// withContents reads a manifest or a list. The bytes are valid during the call: local
// ones share buffers, which halves the memory that a large listing goes through.
func (f *Files) withContents(ctx context.Context, file File, use func(data []byte) error) error {
	object := f.object(file)
	if storage.Parse(object.Location).IsLocal() && file.Size > 0 {
		opened, err := f.store.Open(ctx, object)
		if err != nil {
			return unreadable(file.What, err)
		}
		defer opened.Close()
		if size := int(opened.Size()); size <= maxSpareBytes {
			buffer := spareContents.Get().(*[]byte)
			defer spareContents.Put(buffer)
			*buffer = slices.Grow((*buffer)[:0], size)[:size]
			if _, err := opened.ReadAt(ctx, *buffer, 0); err != nil {
				return unreadable(file.What, err)
			}
			return use(*buffer)
		}
	}
	data, err := f.store.ReadAll(ctx, object, maxManifestBytes)
	if err != nil {
		return unreadable(file.What, err)
	}
	return use(data)
}

// readMetadata reads a metadata file at its real location. It has no owner, as
// another table's v1.metadata.json can take its place.
func (f *Files) readMetadata(ctx context.Context, location string) ([]byte, error) {
	f.resolver.metadataReads.Add(1)
	data, err := f.store.ReadAll(ctx, storage.Object{Location: location}, iceberg.MaxMetadataBytes)
	if err != nil {
		return nil, unreadable("metadata file", err)
	}
	return data, nil
}
