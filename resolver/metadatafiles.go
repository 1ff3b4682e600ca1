package resolver

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"
	"time"

	"bergfs/cache"
	"bergfs/iceberg"
	"bergfs/internal/catalog/directory"
	"bergfs/internal/fault"
	"bergfs/internal/fresh"
	"bergfs/internal/parallel"
	"bergfs/internal/storage"
)

// MetadataFile is one of a table's metadata files.
type MetadataFile struct {
	// Location is where the file is read from, after any relocation.
	Location string
	storage.Info
}

type metadataIndexKey loadKey

// metadataIndex is a table's metadata files, in order and by name. It is cached, because
// a streaming table has thousands.
type metadataIndex struct {
	files            []MetadataFile
	stored, unzipped map[string]MetadataFile
}

// indexedFileBytes is about what a file takes in a metadataIndex, beyond its location.
const indexedFileBytes = 500

// MetadataFiles returns the table's metadata file and the earlier ones that still
// exist, oldest first. One that storage refuses to describe is included, without Info.
func (t *Table) MetadataFiles(ctx context.Context) ([]MetadataFile, error) {
	index, err := t.metadataIndex(ctx)
	return index.files, err
}

// NamedMetadataFiles returns the same files by their names as stored, or by their
// UnzippedName. The map must not be modified.
func (t *Table) NamedMetadataFiles(ctx context.Context, asStored bool) (map[string]MetadataFile, error) {
	index, err := t.metadataIndex(ctx)
	if asStored {
		return index.stored, err
	}
	return index.unzipped, err
}

func (t *Table) metadataIndex(ctx context.Context) (metadataIndex, error) {
	r := t.resolver
	// Files vanish rarely, and finding out takes a request for each.
	maxAge := max(r.options.MaxAge, time.Minute)
	if storage.Parse(t.Location).IsLocal() {
		maxAge = r.options.MaxAge
	}
	key := metadataIndexKey{name: t.Name.key(), location: t.Pointer.Location, version: t.Pointer.Version}
	question := fresh.Question[metadataIndex]{Keeper: r.answers, Key: key, Fetch: t.buildMetadataIndex}
	index, err := question.Ask(ctx, maxAge)
	return index, r.explainTimeout(err)
}

func (t *Table) buildMetadataIndex(ctx context.Context, _ metadataIndex) (metadataIndex, int64, error) {
	locations, err := t.metadataLocations(ctx)
	if err != nil {
		return metadataIndex{}, 0, err
	}
	files := make([]MetadataFile, len(locations))
	err = parallel.Each(ctx, len(files), parallel.Requests, func(ctx context.Context, i int) error {
		info, err := t.Files.store.Stat(ctx, locations[i])
		if fault.Is(err, fault.Unavailable) || ctx.Err() != nil {
			return cmp.Or(err, ctx.Err())
		}
		if !errors.Is(err, fs.ErrNotExist) || locations[i] == t.Location {
			files[i] = MetadataFile{Location: locations[i], Info: info}
		}
		return nil
	})
	if err != nil {
		return metadataIndex{}, 0, err
	}
	files = slices.DeleteFunc(files, func(file MetadataFile) bool { return file.Location == "" })
	index := metadataIndex{files: files, stored: byName(files, nil), unzipped: byName(files, UnzippedName)}
	return index, int64(len(files) * (indexedFileBytes + len(t.Location))), nil
}

func byName(files []MetadataFile, rename func(string) string) map[string]MetadataFile {
	locations := make([]string, len(files))
	for i, file := range files {
		locations[i] = file.Location
	}
	named := make(map[string]MetadataFile, len(files))
	for i, name := range FileNames(locations, rename) {
		named[name] = files[i]
	}
	return named
}

// UnzippedName returns a metadata file's name without any mark of compression.
func UnzippedName(name string) string {
	const plain = ".metadata.json"
	for _, zipped := range []string{".gz" + plain, ".gzip" + plain, plain + ".gz"} {
		stem, isZipped := strings.CutSuffix(name, zipped)
		if isZipped {
			return stem + plain
		}
	}
	return name
}

// metadataLocations returns where the table's metadata files were written, oldest first.
func (t *Table) metadataLocations(ctx context.Context) ([]string, error) {
	var logged []string
	if t.Metadata != nil {
		logged = t.locateAll(t.PreviousFiles, []string{t.Location})
	}
	logged = append(logged, t.Location)
	// The metadata log is trimmed, but the files that it has forgotten often remain.
	dir, _ := storage.Split(t.Location)
	forgotten, err := directory.FilesBefore(ctx, t.Files.store, storage.Join(dir, storage.Base(logged[0])))
	if fault.Is(err, fault.Unavailable) || ctx.Err() != nil {
		return nil, cmp.Or(err, ctx.Err())
	}
	if err != nil || len(forgotten) == 0 {
		return t.followMetadataLogs(ctx, logged)
	}
	slices.Reverse(forgotten)
	return append(forgotten, logged...), nil
}

// followMetadataLogs finds earlier files that a listing cannot: the store may refuse one,
// the names may give no order, or the files may be in another directory. The oldest file
// that is known has a metadata log of its own, which names still older ones.
func (t *Table) followMetadataLogs(ctx context.Context, locations []string) ([]string, error) {
	for locations[0] != t.Location {
		recorded, err := t.metadataLogOf(ctx, locations[0])
		if err != nil {
			return nil, err
		}
		earlier := t.locateAll(recorded, locations)
		if len(earlier) == 0 {
			break
		}
		locations = append(earlier, locations...)
	}
	return locations, nil
}

type metadataLogKey struct{ table, location string }

// metadataLogOf returns the files that an earlier metadata file names. One that is gone
// or damaged names none.
func (t *Table) metadataLogOf(ctx context.Context, location string) ([]string, error) {
	key := metadataLogKey{table: t.Files.Identity, location: location}
	recorded, err := cache.Load(ctx, t.resolver.options.Memory, key, func(ctx context.Context) (*[]string, int64, error) {
		text, err := t.Files.ReadMetadataFile(ctx, location)
		if fault.Is(err, fault.Unavailable) || ctx.Err() != nil {
			return nil, 0, cmp.Or(err, ctx.Err())
		}
		var files []string
		metadata, err := iceberg.ParseMetadata(text)
		if err == nil {
			files = metadata.PreviousFiles
		}
		return &files, int64(len(files) * len(location)), nil
	})
	if err != nil {
		return nil, err
	}
	return *recorded, nil
}

// locateAll relocates recorded paths, and leaves out repeats and those already known.
func (t *Table) locateAll(recorded, known []string) []string {
	var locations []string
	for _, path := range recorded {
		location := t.Files.Locate(path)
		if !slices.Contains(known, location) && !slices.Contains(locations, location) {
			locations = append(locations, location)
		}
	}
	return locations
}
