// Package retained finds the files that a table's retained snapshots name, and which
// snapshots hold each. It reads every manifest list and every manifest once.
//
// A set of snapshots is a bitmap of indexes into the table's Snapshots. A file is mostly
// held by a run of them, which takes a few bytes.
package retained

import (
	"context"
	"maps"
	"runtime"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"bergfs/iceberg"
	"bergfs/internal/parallel"
	"bergfs/internal/storage"
	"bergfs/resolver"
)

// History is what a table's manifest lists say.
type History struct {
	Table *resolver.Table
	// Manifests are in the order of the first snapshot that has each.
	Manifests []*Manifest
	// ListBytes has the size of each snapshot's manifest list.
	ListBytes []int64

	indexes   map[int64]uint32
	onFailure FailureHandler
}

// Manifest is a manifest, with the snapshots that list it.
type Manifest struct {
	iceberg.ManifestFile
	Snapshots *roaring.Bitmap
}

// FailureHandler is told of a manifest list or a manifest that cannot be read, by several
// goroutines. The work goes on without that file unless it returns an error.
type FailureHandler func(location string, err error) error

// Stop is the FailureHandler for work that needs every file.
func Stop(_ string, err error) error { return err }

// Read reads the manifest lists of a readable table.
func Read(ctx context.Context, table *resolver.Table, onFailure FailureHandler) (*History, error) {
	count := len(table.Snapshots)
	h := &History{Table: table, ListBytes: make([]int64, count), indexes: map[int64]uint32{}, onFailure: onFailure}
	for i, snapshot := range table.Snapshots {
		h.indexes[snapshot.ID] = uint32(i)
	}
	found := &manifestSet{byKey: map[manifestKey]*Manifest{}}
	workers := min(h.Workers(), count)
	err := parallel.Each(ctx, workers, workers, func(ctx context.Context, worker int) error {
		walker := &listWalker{history: h, found: found}
		return walker.walk(ctx, count*worker/workers, count*(worker+1)/workers)
	})
	if err != nil {
		return nil, err
	}
	h.Manifests = found.inOrder()
	return h, nil
}

// Workers returns how many of the table's files are worth reading at once.
func (h *History) Workers() int {
	if storage.Parse(h.Table.Files.Dir).IsLocal() {
		return runtime.GOMAXPROCS(0) + 1
	}
	return parallel.Requests
}

// Index returns the place of a snapshot in a set, unless it has expired.
func (h *History) Index(snapshotID int64) (uint32, bool) {
	index, found := h.indexes[snapshotID]
	return index, found
}

// HasCurrent reports whether a set has the table's current snapshot.
func (h *History) HasCurrent(snapshots *roaring.Bitmap) bool {
	current := h.Table.Current
	return current != nil && snapshots.Contains(h.indexes[current.ID])
}

// Keeper is a branch or a tag, with the snapshots that it keeps from expiring.
type Keeper struct {
	Name string
	// Type is branch or tag.
	Type      string
	Snapshots *roaring.Bitmap
}

// Keepers returns the table's refs by name. A ref keeps its own snapshot, and a branch as
// many ancestors as its min-snapshots-to-keep asks for.
func (h *History) Keepers() []Keeper {
	names := slices.Sorted(maps.Keys(h.Table.Refs))
	keepers := make([]Keeper, len(names))
	for i, name := range names {
		ref := h.Table.Refs[name]
		keepers[i] = Keeper{Name: name, Type: "tag", Snapshots: h.keptBy(ref)}
		if ref.IsBranch() {
			keepers[i].Type = "branch"
		}
	}
	return keepers
}

func (h *History) keptBy(ref iceberg.Ref) *roaring.Bitmap {
	wanted := int64(1)
	if ref.IsBranch() && ref.MinSnapshotsToKeep != nil {
		wanted = *ref.MinSnapshotsToKeep
	}
	kept := roaring.New()
	for snapshot := range h.Table.Ancestry(h.Table.Snapshot(ref.SnapshotID)) {
		kept.Add(h.indexes[snapshot.ID])
		wanted--
		if wanted <= 0 {
			break
		}
	}
	return kept
}

// Union returns the snapshots that are in either set, and changes neither.
func Union(a, b *roaring.Bitmap) *roaring.Bitmap {
	if a == nil || a == b {
		return b
	}
	both := roaring.Or(a, b)
	both.RunOptimize()
	return both
}
