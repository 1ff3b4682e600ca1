package resolver

import (
	"context"
	"runtime"
	"slices"

	"bergfs/cache"
	"bergfs/iceberg"
	"bergfs/internal/parallel"
	"bergfs/internal/storage"
)

// manifestKey identifies the files that a manifest names. Entries inherit values from
// the manifest list, so those are part of the key too.
type manifestKey struct {
	table, path  string
	spec         int
	sequence     int64
	addedBy      int64
	holdsDeletes bool
}

func (v *Version) manifestKey(m *iceberg.ManifestFile) manifestKey {
	if m.SpecID == iceberg.Absent {
		// The entries of a version 1 snapshot without a list inherit nothing.
		return manifestKey{table: v.Files.Identity, path: m.Path, spec: m.SpecID}
	}
	return manifestKey{
		table:        v.Files.Identity,
		path:         m.Path,
		spec:         m.SpecID,
		sequence:     m.Sequence,
		addedBy:      m.AddedSnapshotID,
		holdsDeletes: m.HoldsDeletes,
	}
}

// entriesKey identifies a decoded manifest. Lists can give one manifest different row
// ids, as they do before and after an upgrade to version 3, and on two branches.
type entriesKey struct {
	manifestKey
	firstRowID int64
}

func (v *Version) entriesKey(m *iceberg.ManifestFile) entriesKey {
	return entriesKey{manifestKey: v.manifestKey(m), firstRowID: m.FirstRowID}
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
	return cache.Load(ctx, r.options.Memory, v.entriesKey(m), func(ctx context.Context) (*iceberg.Manifest, int64, error) {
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
			v.logUnknownPartitions(m)
		}
		return manifest, manifest.Footprint, nil
	})
}

func (v *Version) logUnknownPartitions(m *iceberg.ManifestFile) {
	v.Files.resolver.options.Monitor.Notice("a manifest leaves out partition values; its files are taken to be in any partition",
		"file", v.Files.Locate(m.Path))
}

// Scan visits all of a manifest's entries, with the statistics of some columns.
func (v *Version) Scan(ctx context.Context, m *iceberg.ManifestFile, columns func(id int) bool, visit func(*iceberg.Entry, *iceberg.Details) error) error {
	v.Files.resolver.manifestReads.Add(1)
	return v.Files.withContents(ctx, ManifestOf(m), func(data []byte) error {
		var visitErr error
		err := iceberg.ScanManifest(data, m, v.Definitions, columns, func(entry *iceberg.Entry, details *iceberg.Details) error {
			visitErr = visit(entry, details)
			return visitErr
		})
		// The visitor's own error is no sign of damage.
		if visitErr != nil {
			return visitErr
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

// eachManifest works on several manifests at once, and returns the results in order. It
// uses more workers for small remote manifests, because those mostly wait.
func eachManifest[T any](ctx context.Context, v *Version, files []*iceberg.ManifestFile, work func(context.Context, *iceberg.ManifestFile) (T, error)) ([]T, error) {
	workers := runtime.GOMAXPROCS(0) + 1
	if len(files) > 0 && !storage.Parse(v.Files.Locate(files[0].Path)).IsLocal() {
		largest := slices.MaxFunc(files, func(a, b *iceberg.ManifestFile) int { return int(a.Length - b.Length) })
		fitInMemory := int(min(maxFetchedBytes, v.Files.resolver.options.Lists.Allowance()) / max(largest.Length, 1))
		workers = max(workers, min(2*parallel.Requests, fitInMemory))
	}
	results := make([]T, len(files))
	err := parallel.Each(ctx, len(files), workers, func(ctx context.Context, i int) (err error) {
		results[i], err = work(ctx, files[i])
		return err
	})
	return results, err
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
