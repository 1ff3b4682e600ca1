package resolver

import (
	"context"
	"fmt"

	"bergfs/cache"
	"bergfs/iceberg"
	"bergfs/internal/fault"
)

// manifestFileBytes is about what a ManifestFile takes, beyond its path.
const manifestFileBytes = 320

// Manifests returns the snapshot's manifest list. It must not be modified.
func (v *Version) Manifests(ctx context.Context) ([]iceberg.ManifestFile, error) {
	list, hasList := v.ManifestList()
	switch {
	case v.Snapshot == nil:
		return nil, nil
	case v.Snapshot.KeyID != "":
		return nil, fault.Unsupported.Errorf("snapshot %d is encrypted, with the key %q", v.Snapshot.ID, v.Snapshot.KeyID)
	case !hasList && v.Snapshot.Manifests == nil:
		return nil, fault.Damaged.Errorf("snapshot %d has no manifest list in the metadata of %s", v.Snapshot.ID, v.Files.Dir).
			WithRemedy("mount an earlier metadata file from the table's own directory")
	case !hasList:
		return iceberg.InlineManifests(v.Snapshot), nil
	}
	memory := v.Files.resolver.options.Memory
	manifests, err := cache.Load(ctx, memory, v.key(), func(ctx context.Context) (*[]iceberg.ManifestFile, int64, error) {
		manifests, err := v.readList(ctx, list)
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

func (v *Version) readList(ctx context.Context, list File) ([]iceberg.ManifestFile, error) {
	v.Files.resolver.listReads.Add(1)
	var manifests []iceberg.ManifestFile
	var looksCut bool
	err := v.Files.withContents(ctx, list, func(data []byte) (err error) {
		manifests, err = iceberg.ReadManifestList(data, v.Snapshot)
		if err != nil {
			return v.Files.Damaged(list, err)
		}
		looksCut = !v.Snapshot.Summary().HasTotals() && iceberg.ListLooksCut(data)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return manifests, v.checkList(ctx, list, manifests, looksCut)
}

// checkList logs any sign that a manifest list has lost its end. Avro has no trailer, so
// a list that was cut between two blocks still decodes. The argument looksCut says that
// the summary has no totals, and that the list ends where a cut one would.
func (v *Version) checkList(ctx context.Context, list File, manifests []iceberg.ManifestFile, looksCut bool) error {
	monitor := v.Files.resolver.options.Monitor
	location := v.Files.Locate(list.Path)
	uncounted := iceberg.MissingFiles(manifests, v.Snapshot)
	if uncounted > 0 {
		monitor.Notice("a snapshot's summary counts more files than its manifest list does; going by the manifests",
			"file", location, "difference", uncounted)
		return nil
	}
	if v.Snapshot.Summary().HasTotals() {
		return nil
	}
	missing := v.missingSinceParent(ctx, manifests)
	conflicts := iceberg.SummaryConflicts(manifests, v.Snapshot)
	var cause string
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case missing > 0 && len(manifests) == 0:
		return v.Files.Damaged(list, fmt.Errorf("it is cut short: it is empty, but should keep %d files, going by its parent's list", missing))
	case missing > 0:
		cause = fmt.Sprintf("it counts %d files fewer than its parent's list and its summary add up to", missing)
	case len(conflicts) > 0:
		cause = conflicts[0]
	case looksCut:
		cause = "it ends after its header or a full block, and the summary has no totals to check it by"
	default:
		return nil
	}
	monitor.Notice("a manifest list may be cut short; going by the manifests that it has", "file", location, "cause", cause)
	return nil
}

// missingSinceParent returns how many files the list lacks, going by its parent's list.
// It returns 0 if that cannot be read, which is no fault of this snapshot.
func (v *Version) missingSinceParent(ctx context.Context, manifests []iceberg.ManifestFile) int64 {
	path := v.Snapshot.ComparableList()
	if path == "" {
		return 0
	}
	v.Files.resolver.listReads.Add(1)
	var parent []iceberg.ManifestFile
	err := v.Files.withContents(ctx, File{What: "manifest list", Path: path}, func(data []byte) (err error) {
		parent, err = iceberg.ReadManifestList(data, new(iceberg.Snapshot))
		return err
	})
	if err != nil {
		return 0
	}
	return iceberg.MissingSinceParent(manifests, parent, v.Snapshot)
}
