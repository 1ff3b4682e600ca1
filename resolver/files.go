package resolver

import (
	"context"
	"slices"
	"strings"
	"time"

	"bergfs/iceberg"
	"bergfs/internal/catalog/directory"
	"bergfs/internal/storage"
)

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
	facts     *tableFacts
}

func (r *Resolver) newFiles(metadataFile string, access *storage.Access) *Files {
	dir, _ := TableDir(metadataFile)
	// A catalog makes a directory readable only by naming a metadata file in it.
	readableDir := dir
	if !strings.Contains(storage.Base(metadataFile), "metadata.json") {
		readableDir = ""
	}
	return &Files{
		Identity:   dir,
		Dir:        dir,
		resolver:   r,
		store:      r.options.Store(readableDir, access),
		relocation: r.options.Remaps,
		facts:      newTableFacts(),
	}
}

// applyMetadata completes Files once the table's metadata file has been read through it.
// Previous is the table as its last good metadata file had it, or nil.
func (f *Files) applyMetadata(table, previous *Table) {
	f.Identity = table.UUID + " " + f.Dir
	depth := 0
	_, isDirectory := f.resolver.options.Catalog.(*directory.Catalog)
	if isDirectory {
		depth = len(table.Name)
	}
	moved, warehouse := movedFrom(table.Metadata, table.Location, depth)
	f.relocation = slices.Concat(f.relocation, moved)
	f.warehouse = warehouse
	if previous != nil && previous.Files.Identity == f.Identity {
		f.facts = previous.Files.facts
	}
	f.facts.addCommits(table.Snapshots)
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
	return f.facts.commitTime(snapshotID)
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
		size, isKnown := f.facts.sizeOf(file)
		if isKnown {
			return storage.Info{Size: size}, nil
		}
	}
	info, err := f.store.Stat(ctx, location)
	if err != nil {
		return info, unreadable(file.What, err)
	}
	f.logWrongSize(file, info.Size)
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
		f.facts.setRealSize(file, opened.Size())
		f.logWrongSize(file, opened.Size())
	}
	return opened, nil
}

func (f *Files) logWrongSize(file File, size int64) {
	if file.Size > 0 && size != file.Size {
		f.resolver.options.Monitor.Notice("a file's size differs from the recorded one; using the real size",
			"file", f.Locate(file.Path), "recorded", file.Size, "real", size)
	}
}

// OpenEntry opens a data file or a delete file.
func (f *Files) OpenEntry(ctx context.Context, entry *iceberg.Entry) (storage.File, error) {
	return f.Open(ctx, FileOf(entry))
}

// Fingerprint says where an entry's file is read from. For a local file it also changes
// when the file does, so that rows which were rendered from the old one are not used.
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

// Blame returns an error that says that the entry's file is damaged, and names it. It
// returns nil if err is nil.
func (f *Files) Blame(entry *iceberg.Entry, err error) error { return f.Damaged(FileOf(entry), err) }

// Damaged returns an error that says that a file is damaged, and names it. It returns
// nil if err is nil.
func (f *Files) Damaged(file File, err error) error {
	if err == nil {
		return nil
	}
	return damaged(file.What, f.Locate(file.Path), err, "if the engine that wrote the file cannot read it either, "+
		"restore it from a backup; bergfs verify shows which snapshots it spoils")
}
