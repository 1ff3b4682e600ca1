package nodes

import (
	"context"
	"io"
	"strings"

	"bergfs/internal/fault"
	"bergfs/resolver"
)

// versionsDir holds a table's metadata files: indented, or as stored if raw is set.
func (d *tableDir) versionsDir(place Place, raw bool) Dir {
	items := func(ctx context.Context) ([]item, error) {
		table, err := d.tree.Resolver.Table(ctx, d.name)
		if err != nil {
			return nil, err
		}
		files, err := table.MetadataFiles(ctx)
		if err != nil {
			return nil, err
		}
		if raw {
			return rawVersions(place, table.Files, files), nil
		}
		return append(d.indentedVersions(place, table.Files, files), item{name: "raw", node: d.versionsDir(place.child("raw"), true)}), nil
	}
	return &dir{
		Place: place,
		list: func(ctx context.Context) (Listing, error) {
			items, err := items(ctx)
			if err != nil {
				return Listing{}, err
			}
			return listItems(ctx, items)
		},
		lookup: func(ctx context.Context, name string) (Node, error) {
			items, err := items(ctx)
			if err != nil {
				return nil, err
			}
			node, err := findItem(ctx, items, name)
			if !raw && fault.Is(err, fault.NotFound) {
				return findItem(ctx, items, unzippedName(name))
			}
			return node, err
		},
	}
}

func locationsOf(files []resolver.MetadataFile) []string {
	locations := make([]string, len(files))
	for i, file := range files {
		locations[i] = file.Location
	}
	return locations
}

func rawVersions(dir Place, table *resolver.Files, files []resolver.MetadataFile) []item {
	items := make([]item, len(files))
	for i, name := range resolver.FileNames(locationsOf(files), nil) {
		file := resolver.File{What: "metadata file", Path: files[i].Location, Exact: true}
		items[i] = item{name: name, node: &stored{Place: dir.child(name, files[i].Version).at(unknownTime), files: table, file: file}}
	}
	return items
}

func (d *tableDir) indentedVersions(dir Place, table *resolver.Files, files []resolver.MetadataFile) []item {
	items := make([]item, len(files))
	for i, name := range resolver.FileNames(locationsOf(files), unzippedName) {
		file := files[i]
		place := dir.child(name, file.Location, file.Version).at(orUnknown(file.ModTime))
		items[i] = item{name: name, node: d.tree.generated(place, func(ctx context.Context, w io.Writer) error {
			text, err := table.ReadMetadataFile(ctx, file.Location)
			if err != nil {
				return err
			}
			return writeIndented(w, text)
		})}
	}
	return items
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
