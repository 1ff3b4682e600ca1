package feeds

import (
	"slices"
	"strconv"
	"time"

	"bergfs/iceberg"
	"bergfs/resolver"
)

// Version is a stretch of time for which one snapshot was the head of a branch or a tag.
// A rollback makes another Version of the same snapshot.
type Version struct {
	// Snapshot is nil for the table before its first commit.
	Snapshot *iceberg.Snapshot
	// Until is zero for the current version.
	From, Until time.Time
	// Previous names the version before, even if that has expired.
	Previous string
	// laterSchema is set if the version is asked for in another schema than its snapshot's.
	laterSchema *iceberg.Schema
}

// Name is the snapshot's id, or "empty".
func (v Version) Name() string {
	if v.Snapshot == nil {
		return resolver.Empty
	}
	return nameOf(v.Snapshot.ID)
}

// PinnedName is the version's name in a path: Name, and perhaps +schema<N>.
func (v Version) PinnedName() string {
	if v.laterSchema == nil {
		return v.Name()
	}
	return v.Name() + schemaMark + strconv.Itoa(v.laterSchema.ID)
}

func nameOf(id int64) string { return strconv.FormatInt(id, 10) }

// Timeline is the versions that readers of a ref could see and that remain, oldest first.
// A transaction is one version. The last is the current one, so it is never empty.
type Timeline []Version

// Current returns the last version.
func (t Timeline) Current() Version { return t[len(t)-1] }

// TimelineOf returns the timeline of a revision, which is "" for the current one.
func TimelineOf(table *resolver.Table, revision string) (Timeline, error) {
	name, err := refName(table, revision)
	if err != nil {
		return nil, err
	}
	head := table.Current
	if name != iceberg.MainBranch {
		version, err := table.Ref(resolver.RefName(name))
		if err != nil {
			return nil, err
		}
		head = version.Snapshot
	}
	if head == nil {
		return Timeline{{}}, nil
	}
	return timelineOfLog(table, logOf(table, name, head)), nil
}

// logOf returns when each snapshot became the head of a ref. Only main has a record of that.
// A branch is taken to have had each of its ancestors, and a tag none.
func logOf(table *resolver.Table, ref string, head *iceberg.Snapshot) []iceberg.LogEntry {
	if ref == iceberg.MainBranch && len(table.SnapshotLog) > 0 {
		last := table.SnapshotLog[len(table.SnapshotLog)-1]
		if last.SnapshotID == head.ID {
			return table.SnapshotLog
		}
		// A writer whose clock was behind has put the current snapshot out of order.
		return append(slices.Clip(table.SnapshotLog), iceberg.LogEntry{SnapshotID: head.ID, TimestampMs: max(last.TimestampMs, head.TimestampMs)})
	}
	var log []iceberg.LogEntry
	latest := head.TimestampMs
	for snapshot := range table.Ancestry(head) {
		latest = min(latest, snapshot.TimestampMs)
		log = append(log, iceberg.LogEntry{SnapshotID: snapshot.ID, TimestampMs: latest})
		if ref != iceberg.MainBranch && !table.Refs[ref].IsBranch() {
			break
		}
	}
	slices.Reverse(log)
	return log
}

func timelineOfLog(table *resolver.Table, log []iceberg.LogEntry) Timeline {
	var timeline Timeline
	previous := ""
	for i, entry := range log {
		if nameOf(entry.SnapshotID) == previous || isPassing(table, log[i:]) {
			continue
		}
		version := Version{Snapshot: table.Snapshot(entry.SnapshotID), From: entry.Time(), Previous: previous}
		previous = nameOf(entry.SnapshotID)
		if version.Snapshot == nil {
			continue
		}
		version.Previous = predecessor(table, version, timeline)
		if len(timeline) > 0 {
			timeline[len(timeline)-1].endBefore(version)
		}
		timeline = append(timeline, version)
	}
	return timeline
}

// isPassing reports whether the first of some log entries is inside a transaction. A rollback
// to such a snapshot does make it a version.
func isPassing(table *resolver.Table, log []iceberg.LogEntry) bool {
	snapshot := table.Snapshot(log[0].SnapshotID)
	if len(log) == 1 || !table.Transactions().IsIntermediate(snapshot) {
		return false
	}
	return log[0].TimestampMs <= table.Transactions().Of(snapshot).Last().TimestampMs
}

// predecessor names the version before another. Expiry takes entries out of the log, but a
// commit still names its parent.
func predecessor(table *resolver.Table, version Version, earlier Timeline) string {
	first := table.Transactions().Of(version.Snapshot).First()
	isParentGone := first.ParentID != nil && table.Parent(first) == nil
	switch {
	case len(earlier) > 0 && (!isParentGone || !first.Time().After(earlier.Current().From)):
		return version.Previous
	case first.ParentID != nil:
		return nameOf(*first.ParentID)
	}
	return resolver.Empty
}

// endBefore sets Until from the next version that remains. If others are missing in between,
// only the first instant is sure, and a guess could keep a version past its history.
func (v *Version) endBefore(next Version) {
	v.Until = next.From
	if next.Previous != v.Name() && next.From.After(v.From) {
		v.Until = v.From.Add(time.Millisecond)
	}
}

// since returns the versions that were still current after a moment.
func (t Timeline) since(moment time.Time) Timeline {
	return t[slices.IndexFunc(t, func(v Version) bool { return v.Until.IsZero() || v.Until.After(moment) }):]
}

// named finds the last version with a name.
func (t Timeline) named(name string) (Version, bool) {
	id, err := strconv.ParseInt(name, 10, 64)
	if err != nil || nameOf(id) != name {
		return Version{}, name == resolver.Empty
	}
	for _, version := range slices.Backward(t) {
		if version.Snapshot != nil && version.Snapshot.ID == id {
			return version, true
		}
	}
	return Version{}, false
}

// at finds the version of a moment, and never a neighbour.
func (t Timeline) at(moment time.Time) (Version, bool) {
	for _, version := range slices.Backward(t) {
		if !version.From.After(moment) {
			return version, version.Until.IsZero() || version.Until.After(moment)
		}
	}
	return Version{}, false
}
