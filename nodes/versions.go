package nodes

import (
	"context"
	"io"
	"strings"

	"bergfs/cache"
	"bergfs/resolver"
)

const rawName = "raw"

// versionsDir holds a table's metadata files: indented, or as stored if raw is set.
type versionsDir struct {
	Place
	table *tableDir
	raw   bool
}

// versionsKey knows a list of files by its first element's address: the resolver
// makes a new list whenever it looks again.
type versionsKey struct {
	dir   uint64
	first *resolver.MetadataFile
}

// index names the files once, not for each lookup: a streaming table has thousands.
func (d *versionsDir) index(ctx context.Context) (*resolver.Files, map[string]resolver.MetadataFile, error) {
	table, err := d.table.tree.Resolver.Table(ctx, d.table.name)
	if err != nil {
		return nil, nil, err
	}
	files, err := table.MetadataFiles(ctx)
	if err != nil {
		return nil, nil, err
	}
	index, err := cache.Load(ctx, d.table.tree.Memory, versionsKey{d.ID, &files[0]}, func(context.Context) (*map[string]resolver.MetadataFile, int64, error) {
		locations, rename := make([]string, len(files)), unzippedName
		for i, file := range files {
			locations[i] = file.Location
		}
		if d.raw {
			rename = nil
		}
		index := make(map[string]resolver.MetadataFile, len(files))
		for i, name := range resolver.FileNames(locations, rename) {
			index[name] = files[i]
		}
		const entryBytes = 400
		return &index, int64(entryBytes * len(index)), nil
	})
	if err != nil {
		return nil, nil, err
	}
	return table.Files, *index, nil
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
		if name = unzippedName(name); name == rawName {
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
		return &stored{place, files, resolver.File{What: "metadata file", Path: file.Location, Exact: true}}
	}
	return d.table.tree.generated(place, func(ctx context.Context, w io.Writer) error {
		text, err := files.ReadMetadataFile(ctx, file.Location)
		if err != nil {
			return err
		}
		return writeIndented(w, text)
	})
}

func unzippedName(name string) string {
	const plain = ".metadata.json"
	for _, zipped := range []string{".gz" + plain, ".gzip" + plain, plain + ".gz"} {
		if stem, ok := strings.CutSuffix(name, zipped); ok {
			return stem + plain
		}
	}
	return name
}
