package resolver

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"time"

	"bergfs/iceberg"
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

// MetadataFiles returns the table's metadata file and the earlier ones that still
// exist, oldest first. One that cannot be examined is included, without Info.
func (t *Table) MetadataFiles(ctx context.Context) ([]MetadataFile, error) {
	r := t.resolver
	key := versionsKey{t.Name.key(), t.Pointer.Location, t.Pointer.Version}
	// Files vanish rarely, and finding out takes a request for each.
	maxAge := max(r.options.MaxAge, time.Minute)
	if storage.Parse(t.Location).IsLocal() {
		maxAge = r.options.MaxAge
	}
	return moving(ctx, r, key, maxAge, func(ctx context.Context, _ []MetadataFile) ([]MetadataFile, int64, error) {
		locations, err := t.metadataLocations(ctx)
		if err != nil {
			return nil, 0, err
		}
		files := make([]MetadataFile, len(locations))
		err = parallel.Each(ctx, len(files), parallel.Requests, func(ctx context.Context, i int) error {
			info, err := t.Files.store.Stat(ctx, locations[i])
			if !errors.Is(err, fs.ErrNotExist) || locations[i] == t.Location {
				files[i] = MetadataFile{locations[i], info}
			}
			return nil
		})
		files = slices.DeleteFunc(files, func(file MetadataFile) bool { return file.Location == "" })
		return files, int64(len(files) * (entryBytes + len(t.Location))), err
	})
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
