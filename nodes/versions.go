package nodes

import (
	"context"
	"io"
	"time"

	"bergfs/resolver"
)

const rawName = "raw"

// versionsDir holds a table's metadata files: indented, or as stored if raw is set.
type versionsDir struct {
	Place
	table *tableDir
	raw   bool
}

func (d *versionsDir) index(ctx context.Context) (*resolver.Files, map[string]resolver.MetadataFile, error) {
	table, err := d.table.tree.Resolver.Table(ctx, d.table.name)
	if err != nil {
		return nil, nil, err
	}
	index, err := table.NamedMetadataFiles(ctx, d.raw)
	return table.Files, index, err
}

// LastChange implements Changing.
func (d *versionsDir) LastChange(ctx context.Context) (time.Time, bool) {
	return d.table.lastCommit(ctx)
}

func (d *versionsDir) List(ctx context.Context) (Listing, error) {
	files, index, err := d.index(ctx)
	var entries []Entry
	for name, file := range index {
		entries = append(entries, entryOf(name, d.file(files, name, file)))
	}
	if !d.raw {
		entries = append(entries, Entry{rawName, TypeDir, d.child(rawName).ID})
	}
	return sortedListing(entries), err
}

func (d *versionsDir) Lookup(ctx context.Context, name string) (Node, error) {
	if !d.raw {
		if name = resolver.UnzippedName(name); name == rawName {
			return &versionsDir{d.child(rawName), d.table, true}, nil
		}
	}
	files, index, err := d.index(ctx)
	file, ok := index[name]
	if !ok {
		return nil, orNoEntry(err)
	}
	return d.file(files, name, file), nil
}

func (d *versionsDir) file(files *resolver.Files, name string, file resolver.MetadataFile) Node {
	place := d.child(name, file.Location, file.Version).at(orUnknown(file.ModTime))
	if d.raw {
		return &storedFile{place, files, resolver.File{What: "metadata file", Path: file.Location, Exact: true}}
	}
	return d.table.tree.newGeneratedFile(place, func(ctx context.Context, w io.Writer) error {
		text, err := files.ReadMetadataFile(ctx, file.Location)
		if err != nil {
			return err
		}
		return writeIndented(w, text)
	})
}
