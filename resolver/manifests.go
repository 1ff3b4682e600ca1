package resolver

import (
	"context"
	"runtime"
	"slices"

	"bergfs/cache"
	"bergfs/iceberg"
	"bergfs/internal/fault"
	"bergfs/internal/parallel"
	"bergfs/internal/storage"
)

// manifestFileBytes is about what a ManifestFile takes, beyond its path.
const manifestFileBytes = 320

// Manifests returns the snapshot's manifest list. It must not be modified.
func (v *Version) Manifests(ctx context.Context) ([]iceberg.ManifestFile, error) {
	list, listed := v.ManifestList()
	switch {
	case v.Snapshot == nil:
		return nil, nil
	case v.Snapshot.KeyID != "":
		return nil, fault.Unsupported.Errorf("snapshot %d is encrypted, with the key %q", v.Snapshot.ID, v.Snapshot.KeyID)
	case !listed && v.Snapshot.Manifests == nil:
		return nil, fault.Damaged.Errorf("snapshot %d has no manifest list in the metadata of %s", v.Snapshot.ID, v.Files.Dir).
			WithRemedy("mount an earlier metadata file from the table's own directory")
	case !listed:
		return iceberg.InlineManifests(v.Snapshot), nil
	}
	r := v.Files.resolver
	manifests, err := cache.Load(ctx, r.options.Memory, v.key(), func(ctx context.Context) (*[]iceberg.ManifestFile, int64, error) {
		r.listReads.Add(1)
		var manifests []iceberg.ManifestFile
		var looksCut bool
		err := v.Files.withContents(ctx, list, func(data []byte) (err error) {
			manifests, err = iceberg.ReadManifestList(data, v.Snapshot)
			looksCut = err == nil && !v.Snapshot.Summary().HasTotals() && iceberg.ListLooksCut(data)
			return v.Files.Damaged(list, err)
		})
		if err == nil {
			err = v.checkList(ctx, list, manifests, looksCut)
		}
		if err != nil {
			return nil, 0, err
		}
		return &manifests, int64(len(manifests) * (manifestFileBytes + len(list.Path))), nil
	})
	if err != nil {
		return nil, err
	}
	return *manifests, nil
}

// manifestKey holds what entries inherit, as well as where they are.
type manifestKey struct {
	table, path     string
	spec            int
	sequence, adder int64
	holdsDeletes    bool
}

func (v *Version) manifestKey(m *iceberg.ManifestFile) manifestKey {
	if m.SpecID == iceberg.Absent { // version 1 entries inherit nothing
		return manifestKey{table: v.Files.Identity, path: m.Path, spec: m.SpecID}
	}
	return manifestKey{v.Files.Identity, m.Path, m.SpecID, m.Sequence, m.AddedSnapshotID, m.HoldsDeletes}
}

// ManifestOf returns the file of a manifest list's entry.
func ManifestOf(m *iceberg.ManifestFile) File {
	return File{What: "manifest", Path: m.Path, Size: m.Length}
}

// decoders bounds the manifests being decoded, and so their buffers, across all
// requests. Fetching is not counted, as it mostly waits.
var decoders = make(chan struct{}, 2*runtime.GOMAXPROCS(0))

// Manifest returns a manifest's live entries, which snapshots share.
func (v *Version) Manifest(ctx context.Context, m *iceberg.ManifestFile) (*iceberg.Manifest, error) {
	r := v.Files.resolver
	return cache.Load(ctx, r.options.Memory, v.manifestKey(m), func(ctx context.Context) (*iceberg.Manifest, int64, error) {
		r.manifestReads.Add(1)
		var manifest *iceberg.Manifest
		err := v.Files.withContents(ctx, ManifestOf(m), func(data []byte) (err error) {
			decoders <- struct{}{}
			defer func() { <-decoders }()
			manifest, err = iceberg.ReadManifest(data, m, v.Definitions)
			return v.Files.Damaged(ManifestOf(m), err)
		})
		if err != nil {
			return nil, 0, err
		}
		if slices.ContainsFunc(manifest.Entries, func(e iceberg.Entry) bool { return !e.Partition.IsComplete() }) {
			r.options.Monitor.Notice("a manifest leaves out partition values; its files are taken to be in any partition",
				"file", v.Files.Locate(m.Path))
		}
		return manifest, manifest.Footprint, nil
	})
}

// Scan visits all of a manifest's entries, with the statistics of some columns.
func (v *Version) Scan(ctx context.Context, m *iceberg.ManifestFile, columns func(id int) bool, visit func(*iceberg.Entry, *iceberg.Details) error) error {
	v.Files.resolver.manifestReads.Add(1)
	return v.Files.withContents(ctx, ManifestOf(m), func(data []byte) error {
		var stopped error
		err := iceberg.ScanManifest(data, m, v.Definitions, columns, func(entry *iceberg.Entry, details *iceberg.Details) error {
			stopped = visit(entry, details)
			return stopped
		})
		if stopped != nil {
			return stopped
		}
		return v.Files.Damaged(ManifestOf(m), err)
	})
}

func anyManifest(*iceberg.ManifestFile) bool { return true }

// pick returns the manifests that a test keeps.
func (v *Version) pick(ctx context.Context, keep func(*iceberg.ManifestFile) bool) ([]*iceberg.ManifestFile, error) {
	all, err := v.Manifests(ctx)
	var kept []*iceberg.ManifestFile
	for i := range all {
		if keep(&all[i]) {
			kept = append(kept, &all[i])
		}
	}
	return kept, err
}

// Load returns the entries of the manifests that a test keeps.
func (v *Version) Load(ctx context.Context, keep func(*iceberg.ManifestFile) bool) ([]*iceberg.Manifest, error) {
	files, err := v.pick(ctx, keep)
	if err != nil {
		return nil, err
	}
	return eachManifest(ctx, v, files, v.Manifest)
}

// maxFetchedBytes bounds the manifests that one request holds undecoded.
const maxFetchedBytes = 64 << 20

// eachManifest works on manifests side by side: many if they are remote and small.
func eachManifest[T any](ctx context.Context, v *Version, files []*iceberg.ManifestFile, work func(context.Context, *iceberg.ManifestFile) (T, error)) ([]T, error) {
	workers := runtime.GOMAXPROCS(0) + 1
	if len(files) > 0 && !storage.Parse(v.Files.Locate(files[0].Path)).IsLocal() {
		largest := slices.MaxFunc(files, func(a, b *iceberg.ManifestFile) int { return int(a.Length - b.Length) })
		workers = max(workers, min(2*parallel.Requests, int(maxFetchedBytes/max(largest.Length, 1))))
	}
	results := make([]T, len(files))
	return results, parallel.Each(ctx, len(files), workers, func(ctx context.Context, i int) (err error) {
		results[i], err = work(ctx, files[i])
		return err
	})
}

// entriesOf returns pointers to the manifests' entries, and the memory they pin.
func entriesOf(manifests []*iceberg.Manifest) (entries []*iceberg.Entry, footprint int64) {
	count := 0
	for _, manifest := range manifests {
		count, footprint = count+len(manifest.Entries), footprint+manifest.Footprint
	}
	entries = make([]*iceberg.Entry, 0, count)
	for _, manifest := range manifests {
		for i := range manifest.Entries {
			entries = append(entries, &manifest.Entries[i])
		}
	}
	return entries, footprint
}

// Entries returns all live data files and delete files, in their fixed order.
func (v *Version) Entries(ctx context.Context) ([]*iceberg.Entry, error) {
	manifests, err := v.Load(ctx, anyManifest)
	if err != nil {
		return nil, err
	}
	entries, _ := entriesOf(manifests)
	slices.SortStableFunc(entries, iceberg.CompareEntries)
	return entries, nil
}
