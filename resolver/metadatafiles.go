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
	// Location is after relocation.
	Location string
	storage.Info
}

type versionsKey loadKey

// versions is a table's metadata files, named once: a streaming table has thousands.
type versions struct {
	files            []MetadataFile
	stored, unzipped map[string]MetadataFile
}

// versionBytes is about what a file takes in versions, beyond its location.
const versionBytes = 500

// MetadataFiles returns the table's metadata file and the earlier ones that still
// exist, oldest first. One that storage refuses to describe is included, without Info.
func (t *Table) MetadataFiles(ctx context.Context) ([]MetadataFile, error) {
	found, err := t.versions(ctx)
	return found.files, err
}

// NamedMetadataFiles returns the same files by their names as stored, or by their
// UnzippedName. The map must not be modified.
func (t *Table) NamedMetadataFiles(ctx context.Context, asStored bool) (map[string]MetadataFile, error) {
	found, err := t.versions(ctx)
	if asStored {
		return found.stored, err
	}
	return found.unzipped, err
}

func (t *Table) versions(ctx context.Context) (versions, error) {
	r := t.resolver
	// Files vanish rarely, and finding out takes a request for each.
	maxAge := max(r.options.MaxAge, time.Minute)
	if storage.Parse(t.Location).IsLocal() {
		maxAge = r.options.MaxAge
	}
	key := versionsKey{name: t.Name.key(), location: t.Pointer.Location, version: t.Pointer.Version}
	found, err := fresh.Question[versions]{Keeper: r.answers, Key: key, Fetch: t.findVersions}.Ask(ctx, maxAge)
	return found, r.explainTimeout(err)
}

func (t *Table) findVersions(ctx context.Context, _ versions) (versions, int64, error) {
	locations, err := t.metadataLocations(ctx)
	if err != nil {
		return versions{}, 0, err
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
		return versions{}, 0, err
	}
	files = slices.DeleteFunc(files, func(file MetadataFile) bool { return file.Location == "" })
	found := versions{files: files, stored: byName(files, nil), unzipped: byName(files, UnzippedName)}
	return found, int64(len(files) * (versionBytes + len(t.Location))), nil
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
		if stem, ok := strings.CutSuffix(name, zipped); ok {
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
	if err != nil {
		return t.followMetadataLogs(ctx, logged)
	}
	slices.Reverse(forgotten)
	return append(forgotten, logged...), nil
}

// followMetadataLogs finds earlier files where the store refuses to list them: each
// oldest file has a log of its own.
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

// ReadMetadataFile returns the JSON in one of the table's metadata files.
func (f *Files) ReadMetadataFile(ctx context.Context, location string) ([]byte, error) {
	stored, err := f.readMetadata(ctx, location)
	if err != nil {
		return nil, err
	}
	text, err := iceberg.PlainText(stored)
	if err == nil {
		_, err = iceberg.ParseHeader(text)
	}
	if err != nil {
		return nil, damaged("metadata file", location, err, "versions/raw/ has it as it is stored")
	}
	return text, nil
}
