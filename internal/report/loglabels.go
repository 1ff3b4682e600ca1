package report

import (
	"fmt"
	"maps"
	"slices"

	"bergfs/iceberg"
)

// labels holds, by snapshot id, what log.txt says of a commit beside its counts: the
// refs that name it, or why none leads to it.
type labels map[int64][]string

func findLabels(metadata *iceberg.Metadata, moves []move) labels {
	l := labels{}
	if metadata.Current != nil {
		l.add(metadata.Current.ID, "current")
	}
	for _, name := range slices.Sorted(maps.Keys(metadata.Refs)) {
		ref := metadata.Refs[name]
		l.add(ref.SnapshotID, ref.Type+" "+name)
	}
	l.addRolledBack(metadata, moves)
	l.addUnreferenced(metadata)
	return l
}

func (l labels) add(id int64, label string) {
	if !slices.Contains(l[id], label) {
		l[id] = append(l[id], label)
	}
}

// addRolledBack labels the commits that a rollback undid, unless main has them again.
func (l labels) addRolledBack(metadata *iceberg.Metadata, moves []move) {
	isOnMain := ancestorsOf(metadata, metadata.Current)
	for _, m := range moves {
		if m.kind != rollback {
			continue
		}
		for undone := range metadata.Ancestry(m.from) {
			if undone == m.to {
				break
			}
			if !isOnMain[undone.ID] {
				l.add(undone.ID, "rolled back")
			}
		}
	}
}

// addUnreferenced labels the snapshots that are on no branch or tag, and that the
// snapshot log does not name.
func (l labels) addUnreferenced(metadata *iceberg.Metadata) {
	unreferenced := findUnreferenced(metadata)
	if len(unreferenced) == 0 {
		return
	}
	publishedAs := map[int64]int64{}
	for _, snapshot := range metadata.Snapshots {
		source := snapshot.Summary().Count("source-snapshot-id")
		if source != 0 {
			publishedAs[source] = snapshot.ID
		}
	}
	log := metadata.SnapshotLog
	for _, snapshot := range unreferenced {
		auditID := snapshot.Summary()["wap.id"]
		staged := joinNonEmpty(" ", "staged", auditID)
		// A snapshot from before the log begins may have been current once.
		wasNeverCurrent := len(log) == 0 || snapshot.TimestampMs >= log[0].TimestampMs
		switch {
		case publishedAs[snapshot.ID] != 0:
			l.add(snapshot.ID, fmt.Sprintf("%s, published as %d", staged, publishedAs[snapshot.ID]))
		case auditID != "" || wasNeverCurrent:
			l.add(snapshot.ID, staged)
		default:
			l.add(snapshot.ID, "on no branch")
		}
	}
}

func findUnreferenced(metadata *iceberg.Metadata) []*iceberg.Snapshot {
	var heads []*iceberg.Snapshot
	for _, ref := range metadata.Refs {
		heads = append(heads, metadata.Snapshot(ref.SnapshotID))
	}
	isReferenced := ancestorsOf(metadata, heads...)
	for _, entry := range metadata.SnapshotLog {
		isReferenced[entry.SnapshotID] = true
	}
	var unreferenced []*iceberg.Snapshot
	for _, snapshot := range metadata.Snapshots {
		if !isReferenced[snapshot.ID] {
			unreferenced = append(unreferenced, snapshot)
		}
	}
	return unreferenced
}
