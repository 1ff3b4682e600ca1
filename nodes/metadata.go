package nodes

import (
	"context"
	"io"
	"maps"
	"slices"
	"strings"

	"bergfs/cache"
	"bergfs/iceberg"
	"bergfs/internal/fault"
	"bergfs/internal/report"
	"bergfs/resolver"
)

// metadataContents is a snapshot's metadata/, which shows its manifests, decoded and
// as they are stored.
type metadataContents struct {
	place   Place
	tree    *Tree
	version *resolver.Version
}

func (t *Tree) metadataDir(place Place, version *resolver.Version) Dir {
	return newSmallDir(place, &metadataContents{place: place, tree: t, version: version})
}

func (c *metadataContents) members() []member {
	return []member{
		c.reportMember("manifest-list.json", report.ManifestList),
		c.reportMember("files.jsonl", report.Files),
		c.reportMember("partitions.jsonl", report.Partitions),
		{name: "manifests", node: &manifestsDir{Place: c.place.child("manifests"), tree: c.tree, version: c.version}},
		{name: rawName, node: &manifestsDir{Place: c.place.child(rawName), tree: c.tree, version: c.version, isRaw: true}},
	}
}

func (c *metadataContents) reportMember(name string, write func(context.Context, io.Writer, *resolver.Version) error) member {
	return c.tree.generatedMember(c.place, name, func(ctx context.Context, w io.Writer) error {
		return write(ctx, w, c.version)
	})
}

// manifestsDir is manifests/, which has each manifest as JSON lines, or raw/, which has
// the manifests and their list as they are stored.
type manifestsDir struct {
	Place
	tree    *Tree
	version *resolver.Version
	isRaw   bool
}

// manifestIndex gives a manifest's position in the list by its name in the directory.
// The list itself has the position after the last manifest.
type manifestIndex struct {
	positions map[string]int
}

type manifestIndexKey uint64

// manifestNameBytes is about what a name takes in a manifestIndex.
const manifestNameBytes = 120

func (d *manifestsDir) index(ctx context.Context, manifests []iceberg.ManifestFile) (*manifestIndex, error) {
	return cache.Load(ctx, d.tree.Memory, manifestIndexKey(d.ID), func(context.Context) (*manifestIndex, int64, error) {
		names := d.fileNames(manifests)
		positions := make(map[string]int, len(names))
		for i, name := range names {
			positions[name] = i
		}
		return &manifestIndex{positions: positions}, int64(manifestNameBytes * len(positions)), nil
	})
}

func (d *manifestsDir) fileNames(manifests []iceberg.ManifestFile) []string {
	var paths []string
	for i := range manifests {
		paths = append(paths, manifests[i].Path)
	}
	if !d.isRaw {
		return resolver.FileNames(paths, func(name string) string { return strings.TrimSuffix(name, ".avro") + ".jsonl" })
	}
	list, hasList := d.version.ManifestList()
	if hasList {
		paths = append(paths, list.Path)
	}
	return resolver.FileNames(paths, nil)
}

// IsInventory implements Inventory.
func (d *manifestsDir) IsInventory() {}

func (d *manifestsDir) List(ctx context.Context) (Listing, error) {
	manifests, err := d.version.Manifests(ctx)
	if err != nil {
		return Listing{}, err
	}
	index, err := d.index(ctx, manifests)
	if err != nil {
		return Listing{}, err
	}
	names := slices.Sorted(maps.Keys(index.positions))
	entryAt := func(i int) Entry {
		return Entry{Name: names[i], Type: TypeFile, ID: d.child(names[i]).ID}
	}
	return Listing{Len: len(names), At: entryAt}, nil
}

func (d *manifestsDir) Lookup(ctx context.Context, name string) (Node, error) {
	// The list is found without decoding it, so that a damaged one can still be copied.
	list, hasList := d.version.ManifestList()
	if d.isRaw && hasList && name == resolver.FileName(list.Path) {
		return d.rawFile(name, list), nil
	}
	manifests, err := d.version.Manifests(ctx)
	if err != nil {
		return nil, err
	}
	index, err := d.index(ctx, manifests)
	if err != nil {
		return nil, err
	}
	position, exists := index.positions[name]
	if !exists {
		return nil, fault.ErrNoEntry
	}
	if position == len(manifests) {
		return d.rawFile(name, list), nil
	}
	// The inode holds a copy, so that it does not keep the whole list in memory.
	manifest := manifests[position]
	if d.isRaw {
		return d.rawFile(name, resolver.ManifestOf(&manifest)), nil
	}
	return d.tree.newGeneratedFile(d.child(name), func(ctx context.Context, w io.Writer) error {
		return report.Manifest(ctx, w, d.version, &manifest)
	}), nil
}

func (d *manifestsDir) rawFile(name string, file resolver.File) File {
	return &storedFile{Place: d.child(name), files: d.version.Files, file: file}
}
