package retained

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/RoaringBitmap/roaring/v2"

	"bergfs/iceberg"
	"bergfs/internal/progress"
	"bergfs/resolver"
)

// manifestKey has the sequence number, since entries inherit it from the list.
type manifestKey struct {
	path     string
	sequence int64
}

func keyOf(m *iceberg.ManifestFile) manifestKey {
	return manifestKey{path: m.Path, sequence: m.Sequence}
}

// manifestSet collects what several walkers find.
type manifestSet struct {
	mu    sync.Mutex
	byKey map[manifestKey]*Manifest
}

// add notes that a manifest is in the lists of the snapshots from its run's first up to end.
func (s *manifestSet) add(r *run, end int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	key := keyOf(&r.manifest)
	if s.byKey[key] == nil {
		s.byKey[key] = &Manifest{ManifestFile: r.manifest, Snapshots: roaring.New()}
	}
	s.byKey[key].Snapshots.AddRange(uint64(r.first), uint64(end))
}

func (s *manifestSet) inOrder() []*Manifest {
	for _, m := range s.byKey {
		m.Snapshots.RunOptimize()
	}
	return slices.SortedFunc(maps.Values(s.byKey), func(a, b *Manifest) int {
		return cmp.Or(cmp.Compare(a.Snapshots.Minimum(), b.Snapshots.Minimum()), cmp.Compare(a.Path, b.Path), cmp.Compare(a.Sequence, b.Sequence))
	})
}

// run is a manifest that has been in every list since some snapshot's.
type run struct {
	manifest iceberg.ManifestFile
	first    int
}

// listWalker reads the lists of successive snapshots. It decodes only what a list adds to
// the one before, and touches a manifest's set only when the manifest leaves.
type listWalker struct {
	history  *History
	found    *manifestSet
	follower iceberg.ListFollower
	// open has the manifests of the previous list.
	open map[manifestKey]*run
}

func (w *listWalker) walk(ctx context.Context, first, end int) error {
	table := w.history.Table
	w.open = map[manifestKey]*run{}
	progress.From(ctx).Expect(int64(end - first))
	for i := first; i < end; i++ {
		err := w.step(ctx, i)
		progress.From(ctx).Add(1)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if err == nil {
			continue
		}
		w.follower.Reset()
		w.replace(i, nil)
		location := table.Location
		if list := table.Snapshots[i].ManifestList; list != "" {
			location = table.Files.Locate(list)
		}
		if err := w.history.onFailure(location, err); err != nil {
			return err
		}
	}
	w.replace(end, nil)
	return nil
}

func (w *listWalker) step(ctx context.Context, index int) error {
	table := w.history.Table
	version := table.Version(table.Snapshots[index])
	list, hasList := version.ManifestList()
	if !hasList || version.Snapshot.KeyID != "" {
		manifests, err := version.Manifests(ctx) // With no list to read, it reads nothing.
		w.follower.Reset()
		w.replace(index, manifests)
		return err
	}
	return table.Files.WithList(ctx, list, func(data []byte) error {
		w.history.ListBytes[index] = int64(len(data))
		return w.decode(ctx, version, index, data)
	})
}

func (w *listWalker) decode(ctx context.Context, version *resolver.Version, index int, data []byte) error {
	list, _ := version.ManifestList()
	followsList := index > 0 && w.history.Table.Snapshots[index-1].ManifestList != ""
	manifests, onlyAdds, err := w.follower.Next(data, version.Snapshot)
	if err != nil {
		return version.Files.Damaged(list, err)
	}
	if onlyAdds && (followsList || len(w.open) == 0) {
		w.extend(index, manifests)
		return nil
	}
	manifests, err = iceberg.ReadManifestList(data, version.Snapshot)
	if err != nil {
		return version.Files.Damaged(list, err)
	}
	w.replace(index, manifests)
	if iceberg.ListLooksCut(data) {
		return checkWhole(ctx, version, manifests)
	}
	return nil
}

// checkWhole fails if a list that ends where a cut one would has lost files. Avro has no
// trailer, so only the summary or the parent's list can tell.
func checkWhole(ctx context.Context, version *resolver.Version, manifests []iceberg.ManifestFile) error {
	if missing := iceberg.MissingFiles(manifests, version.Snapshot); missing > 0 {
		list, _ := version.ManifestList()
		return version.Files.Damaged(list, fmt.Errorf("it is cut short: its snapshot's summary counts %d more files", missing))
	}
	if version.Snapshot.ComparableList() == "" {
		return nil
	}
	_, err := version.Manifests(ctx)
	return err
}

// extend starts a run for each manifest that has none.
func (w *listWalker) extend(index int, manifests []iceberg.ManifestFile) {
	for i := range manifests {
		key := keyOf(&manifests[i])
		if w.open[key] == nil {
			w.open[key] = &run{manifest: manifests[i], first: index}
		}
	}
}

// replace also ends the runs of the manifests that a list does not have.
func (w *listWalker) replace(index int, manifests []iceberg.ManifestFile) {
	listed := make(map[manifestKey]bool, len(manifests))
	for i := range manifests {
		listed[keyOf(&manifests[i])] = true
	}
	for key, r := range w.open {
		if !listed[key] {
			w.found.add(r, index)
			delete(w.open, key)
		}
	}
	w.extend(index, manifests)
}
