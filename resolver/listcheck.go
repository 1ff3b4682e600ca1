package resolver

import (
	"context"
	"fmt"

	"bergfs/iceberg"
)

// checkList logs any sign that a manifest list which decodes has lost its end. LooksCut
// says that the summary has no totals, and the list ends where a cut one would.
func (v *Version) checkList(ctx context.Context, list File, manifests []iceberg.ManifestFile, looksCut bool) error {
	monitor := v.Files.resolver.options.Monitor
	location := v.Files.Locate(list.Path)
	if missing := iceberg.MissingFiles(manifests, v.Snapshot); missing > 0 {
		monitor.Notice("a snapshot's summary counts more files than its manifest list does; going by the manifests",
			"file", location, "difference", missing)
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

// missingSinceParent returns 0 if the parent's list cannot be read, as that is no fault
// of this snapshot.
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
