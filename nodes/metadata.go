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
	"bergfs/resolver"
)

// metadataDir shows a snapshot's manifests, decoded and as stored.
func (t *Tree) metadataDir(place Place, version *resolver.Version) Dir {
	with := func(write func(context.Context, io.Writer, *resolver.Version) error) writeFunc {
		return func(ctx context.Context, w io.Writer) error { return write(ctx, w, version) }
	}
	return newSmallDir(place, memberFunc(func() []member {
		return []member{
			t.generatedMember(place, "manifest-list.json", with(writeManifestList)),
			t.generatedMember(place, "files.jsonl", with(writeFiles)),
			t.generatedMember(place, "partitions.jsonl", with(writePartitions)),
			{name: "manifests", node: &manifestsDir{place.child("manifests"), t, version, false}},
			{name: "raw", node: &manifestsDir{place.child("raw"), t, version, true}},
		}
	}))
}

// manifestsDir has a file for each manifest, and if it is raw for their list too.
type manifestsDir struct {
	Place
	tree    *Tree
	version *resolver.Version
	raw     bool
}

type manifestNamesKey uint64

// manifestNameBytes is about what a name takes in the index.
const manifestNameBytes = 120

// index finds a manifest's position in the list by its name here. The list itself
// comes one past the end.
func (d *manifestsDir) index(ctx context.Context) ([]iceberg.ManifestFile, map[string]int, error) {
	manifests, err := d.version.Manifests(ctx)
	if err != nil {
		return nil, nil, err
	}
	index, err := cache.Load(ctx, d.tree.Memory, manifestNamesKey(d.ID), func(context.Context) (*map[string]int, int64, error) {
		var paths []string
		for i := range manifests {
			paths = append(paths, manifests[i].Path)
		}
		rename := func(name string) string { return strings.TrimSuffix(name, ".avro") + ".jsonl" }
		if list, listed := d.version.ManifestList(); d.raw {
			if rename = nil; listed {
				paths = append(paths, list.Path)
			}
		}
		index := make(map[string]int, len(paths))
		for i, name := range resolver.FileNames(paths, rename) {
			index[name] = i
		}
		return &index, int64(manifestNameBytes * len(index)), nil
	})
	if err != nil {
		return nil, nil, err
	}
	return manifests, *index, nil
}

// IsInventory implements Inventory.
func (d *manifestsDir) IsInventory() {}

func (d *manifestsDir) List(ctx context.Context) (Listing, error) {
	_, index, err := d.index(ctx)
	names := slices.Sorted(maps.Keys(index))
	return Listing{Len: len(names), At: func(i int) Entry { return Entry{names[i], TypeFile, d.child(names[i]).ID} }}, err
}

func (d *manifestsDir) Lookup(ctx context.Context, name string) (Node, error) {
	// The list must stay readable as stored when it is what is damaged.
	list, listed := d.version.ManifestList()
	if d.raw && listed && name == resolver.FileName(list.Path) {
		return &storedFile{d.child(name), d.version.Files, list}, nil
	}
	manifests, index, err := d.index(ctx)
	i, ok := index[name]
	switch {
	case err != nil:
		return nil, err
	case !ok:
		return nil, fault.ErrNoEntry
	case i == len(manifests):
		return &storedFile{d.child(name), d.version.Files, list}, nil
	case d.raw:
		return &storedFile{d.child(name), d.version.Files, resolver.ManifestOf(&manifests[i])}, nil
	}
	manifest := manifests[i]
	return d.tree.newGeneratedFile(d.child(name), func(ctx context.Context, w io.Writer) error {
		return writeManifest(ctx, w, d.version, &manifest)
	}), nil
}

type memberFunc func() []member

func (f memberFunc) members() []member { return f() }
