package nodes

import (
	"context"
	"io"
	"time"

	"bergfs/internal/fault"
	"bergfs/internal/report"
	"bergfs/resolver"
)

// rawName is the directory in which files are as they are stored.
const rawName = "raw"

// metadataFilesDir is versions/, which has a table's metadata files as indented JSON,
// or versions/raw/, which has them as they are stored.
type metadataFilesDir struct {
	Place
	table *tableDir
	isRaw bool
}

// index returns the metadata files by name, and the Files that reads them.
func (d *metadataFilesDir) index(ctx context.Context) (map[string]resolver.MetadataFile, *resolver.Files, error) {
	table, err := d.table.tree.Resolver.Table(ctx, d.table.name)
	if err != nil {
		return nil, nil, err
	}
	index, err := table.NamedMetadataFiles(ctx, d.isRaw)
	return index, table.Files, err
}

// LastChange implements Changing.
func (d *metadataFilesDir) LastChange(ctx context.Context) (time.Time, bool) {
	return d.table.LastChange(ctx)
}

func (d *metadataFilesDir) List(ctx context.Context) (Listing, error) {
	index, files, err := d.index(ctx)
	if err != nil {
		return Listing{}, err
	}
	var entries []Entry
	for name, file := range index {
		entries = append(entries, entryOf(name, d.file(files, name, file)))
	}
	if !d.isRaw {
		entries = append(entries, entryOf(rawName, d.rawDir()))
	}
	return sortedListing(entries), nil
}

func (d *metadataFilesDir) Lookup(ctx context.Context, name string) (Node, error) {
	if !d.isRaw {
		if name == rawName {
			return d.rawDir(), nil
		}
		name = resolver.UnzippedName(name)
	}
	index, files, err := d.index(ctx)
	if err != nil {
		return nil, err
	}
	file, exists := index[name]
	if !exists {
		return nil, fault.ErrNoEntry
	}
	return d.file(files, name, file), nil
}

func (d *metadataFilesDir) rawDir() Dir {
	return &metadataFilesDir{Place: d.child(rawName), table: d.table, isRaw: true}
}

func (d *metadataFilesDir) file(files *resolver.Files, name string, file resolver.MetadataFile) Node {
	place := d.child(name, file.Location, file.Version).at(timeOrUnknown(file.ModTime))
	if d.isRaw {
		stored := resolver.File{What: "metadata file", Path: file.Location, Exact: true}
		return &storedFile{Place: place, files: files, file: stored}
	}
	return d.table.tree.newGeneratedFile(place, func(ctx context.Context, w io.Writer) error {
		text, err := files.ReadMetadataFile(ctx, file.Location)
		if err != nil {
			return err
		}
		return report.Indented(w, text)
	})
}
