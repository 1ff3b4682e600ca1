package resolver

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"
	"time"

	"bergfs/iceberg"
	"bergfs/internal/fault"
	"bergfs/internal/parallel"
	"bergfs/internal/storage"
)

// MetadataFile is one of a table's metadata files.
type MetadataFile struct {
	// Location is after relocation.
	Location string
	storage.Info
}

// A catalog that is just a directory can also name the files that a table's
// metadata log has forgotten.
type directoryCatalog interface {
	FilesBefore(ctx context.Context, location string) ([]string, error)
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
	key := versionsKey{t.Name.key(), t.Pointer.Location, t.Pointer.Version}
	// Files vanish rarely, and finding out takes a request for each.
	maxAge := max(r.options.MaxAge, time.Minute)
	if storage.Parse(t.Location).IsLocal() {
		maxAge = r.options.MaxAge
	}
	return moving(ctx, r, key, maxAge, func(ctx context.Context, _ versions) (versions, int64, error) {
		locations, err := t.metadataLocations(ctx)
		if err != nil {
			return versions{}, 0, err
		}
		files := make([]MetadataFile, len(locations))
		err = parallel.Each(ctx, len(files), parallel.Requests, func(ctx context.Context, i int) error {
			info, err := t.Files.store.Stat(ctx, locations[i])
			if fault.Is(err, fault.Unavailable) || ctx.Err() != nil {
				return cmp.Or(err, ctx.Err())
			} else if !errors.Is(err, fs.ErrNotExist) || locations[i] == t.Location {
				files[i] = MetadataFile{locations[i], info}
			}
			return nil
		})
		files = slices.DeleteFunc(files, func(file MetadataFile) bool { return file.Location == "" })
		return versions{files, byName(files, nil), byName(files, UnzippedName)}, int64(len(files) * (versionBytes + len(t.Location))), err
	})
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

func (t *Table) metadataLocations(ctx context.Context) ([]string, error) {
	var locations []string
	if t.Metadata != nil {
		for _, recorded := range t.PreviousFiles {
			if location := t.Files.Locate(recorded); location != t.Location && !slices.Contains(locations, location) {
				locations = append(locations, location)
			}
		}
	}
	locations = append(locations, t.Location)
	directory, ok := t.resolver.options.Catalog.(directoryCatalog)
	if !ok {
		return locations, nil
	}
	dir, _ := storage.Split(t.Location)
	forgotten, err := directory.FilesBefore(ctx, storage.Join(dir, storage.Base(locations[0])))
	slices.Reverse(forgotten)
	return append(forgotten, locations...), err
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
