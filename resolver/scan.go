package resolver

import (
	"cmp"
	"context"
	"slices"

	"bergfs/cache"
	"bergfs/iceberg"
	"bergfs/internal/fault"
	"bergfs/internal/memory"
	"bergfs/internal/storage"
)

// matchesKey has the schema, since a filter's columns take their types from it.
type matchesKey struct {
	manifestKey
	schema iceberg.Digest
	filter string
}

// selection is the entries of one manifest that may hold rows matching a filter.
type selection struct {
	manifest *iceberg.Manifest
	entries  []*iceberg.Entry
}

func (v *Version) selectEntries(ctx context.Context, m *iceberg.ManifestFile, filter *iceberg.Filter) (selection, error) {
	var matches []bool
	if filter != nil && !m.HoldsDeletes {
		var err error
		matches, err = v.matches(ctx, m, filter)
		if err != nil || !slices.Contains(matches, true) {
			return selection{}, err
		}
	}
	manifest, err := v.Manifest(ctx, m)
	if err != nil {
		return selection{}, err
	}
	if matches != nil && len(matches) != len(manifest.Entries) {
		return selection{}, v.Files.Damaged(ManifestOf(m), storage.ErrChanged)
	}
	s := selection{manifest: manifest}
	for i := range manifest.Entries {
		if matches == nil || matches[i] {
			s.entries = append(s.entries, &manifest.Entries[i])
		}
	}
	return s, nil
}

// matches judges each live entry by statistics, which cached manifests do not keep.
func (v *Version) matches(ctx context.Context, m *iceberg.ManifestFile, filter *iceberg.Filter) ([]bool, error) {
	key := matchesKey{manifestKey: v.manifestKey(m), schema: v.Schema.Digest, filter: filter.String()}
	matches, err := cache.Load(ctx, v.Files.resolver.options.Memory, key, func(ctx context.Context) (*[]bool, int64, error) {
		var matches []bool
		columns := filter.Columns()
		err := v.Scan(ctx, m, func(id int) bool { return slices.Contains(columns, id) }, func(entry *iceberg.Entry, details *iceberg.Details) error {
			if entry.Status != iceberg.Deleted {
				matches = append(matches, filter.MayMatchFile(entry, details))
			}
			return nil
		})
		return &matches, int64(len(matches)), err
	})
	if err != nil {
		return nil, err
	}
	return *matches, nil
}

// Selected is some of a snapshot's entries.
type Selected struct {
	Data, Deletes []*iceberg.Entry
	// Manifests are pinned by the entries, and take Footprint bytes. Holding them
	// lets the cache find them again.
	Manifests []*iceberg.Manifest
	Footprint int64
}

// pinManifest charges the context's account for a manifest whose entries are handed out.
func pinManifest(ctx context.Context, manifest *iceberg.Manifest) {
	memory.Pin(ctx, manifest, manifest.Footprint)
}

// choose reads from some manifests what can match a filter, which may be nil.
// Delete files are pruned by their manifests alone.
func (v *Version) choose(ctx context.Context, filter *iceberg.Filter, files []*iceberg.ManifestFile) (*Selected, error) {
	files = slices.DeleteFunc(files, func(m *iceberg.ManifestFile) bool {
		return filter != nil && !filter.MayMatchManifest(m, v.Definitions)
	})
	selections, err := eachManifest(ctx, v, files, func(ctx context.Context, m *iceberg.ManifestFile) (selection, error) {
		return v.selectEntries(ctx, m, filter)
	})
	if err != nil {
		return nil, err
	}
	ctx, account := memory.Open(ctx)
	chosen := new(Selected)
	for i, s := range selections {
		if len(s.entries) == 0 {
			continue
		}
		pinManifest(ctx, s.manifest)
		chosen.Manifests = append(chosen.Manifests, s.manifest)
		if files[i].HoldsDeletes {
			chosen.Deletes = append(chosen.Deletes, s.entries...)
		} else {
			chosen.Data = append(chosen.Data, s.entries...)
		}
	}
	chosen.Footprint = account.Bytes()
	return chosen, nil
}

// Select returns the data files that may hold rows matching a filter, which may be
// nil, in their fixed order, and the delete files that may apply to them.
func (v *Version) Select(ctx context.Context, filter *iceberg.Filter) (*Selected, error) {
	files, err := v.pick(ctx, anyManifest)
	if err != nil {
		return nil, err
	}
	chosen, err := v.choose(ctx, filter, files)
	if err == nil {
		slices.SortStableFunc(chosen.Data, iceberg.CompareEntries)
	}
	return chosen, err
}

// Tasks pairs each data file with its deletes.
func (v *Version) Tasks(data, deletes []*iceberg.Entry) ([]*iceberg.Task, error) {
	index, err := iceberg.NewDeleteIndex(deletes)
	tasks := make([]*iceberg.Task, len(data))
	for i := 0; i < len(data) && err == nil; i++ {
		tasks[i], err = index.Task(data[i])
	}
	if err != nil {
		return nil, v.inconsistent(err)
	}
	return tasks, nil
}

func (v *Version) inconsistent(err error) error {
	remedy := cmp.Or(fault.Remedy(err), "its writer broke the spec's rules for deletes; read an earlier snapshot")
	return fault.Damaged.Errorf("snapshot %s of %s: %w", v.SnapshotName(), v.Files.Dir, err).WithRemedy("%s", remedy)
}

type deleteIndexKey snapshotKey

// Task pairs one data file with its deletes. It reads no data manifest.
func (v *Version) Task(ctx context.Context, data *iceberg.Entry) (*iceberg.Task, error) {
	index, err := memory.Load(ctx, v.Files.resolver.options.Memory, deleteIndexKey(v.key()), v.indexDeletes)
	if err != nil {
		return nil, err
	}
	task, err := index.Task(data)
	if err != nil {
		return nil, v.inconsistent(err)
	}
	return task, nil
}

func (v *Version) indexDeletes(ctx context.Context) (*iceberg.DeleteIndex, error) {
	manifests, err := v.pick(ctx, func(m *iceberg.ManifestFile) bool { return m.HoldsDeletes })
	if err != nil {
		return nil, err
	}
	return v.indexDeletesIn(ctx, manifests)
}

func (v *Version) indexDeletesIn(ctx context.Context, manifests []*iceberg.ManifestFile) (*iceberg.DeleteIndex, error) {
	chosen, err := v.choose(ctx, nil, manifests)
	if err != nil {
		return nil, err
	}
	index, err := iceberg.NewDeleteIndex(chosen.Deletes)
	if err != nil {
		return nil, v.inconsistent(err)
	}
	// The index takes about as much as the entries that it is made of.
	memory.Charge(ctx, chosen.Footprint)
	return index, nil
}
