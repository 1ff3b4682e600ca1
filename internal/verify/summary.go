package verify

import (
	"context"
	"fmt"

	"bergfs/iceberg"
	"bergfs/internal/storage"
)

const summaryRemedy = "readers go by the list; if a backup of it is longer, it was cut, so put that back; " +
	"otherwise its writer miscounted, and no row is lost"

// checkSummary weighs a manifest list against its snapshot's summary, and where that
// has no totals, against the parent's list.
func (c *check) checkSummary(ctx context.Context, list *claim, manifests []iceberg.ManifestFile) {
	conflicts := iceberg.SummaryConflicts(manifests, list.snapshot)
	if missing := c.missingSinceParent(ctx, list.snapshot, manifests); missing > 0 {
		conflicts = append(conflicts, fmt.Sprintf("the list counts %s fewer than its parent's list and the summary add up to", counted(int(missing), "file")))
	}
	if len(conflicts) > 0 {
		c.note(file{list}, Problem{Problem: wrongSummary, Failure: Failure{Cause: joinCauses(conflicts), Remedy: summaryRemedy}})
		c.update(func() { c.blind = true })
	}
}

// missingSinceParent returns 0 if the parent's list cannot be read. That is reported
// with the parent.
func (c *check) missingSinceParent(ctx context.Context, snapshot *iceberg.Snapshot, manifests []iceberg.ManifestFile) int64 {
	recorded := snapshot.ComparableList()
	if recorded == "" {
		return 0
	}
	data, err := c.store.ReadAll(ctx, storage.Object{Location: c.table.Files.Locate(recorded)}, maxIndexBytes)
	if err != nil {
		return 0
	}
	parent, err := iceberg.ReadManifestList(data, c.table.Parent(snapshot))
	if err != nil {
		return 0
	}
	return iceberg.MissingSinceParent(manifests, parent, snapshot)
}
