package iceberg

import "time"

// WasEmptyAt reports whether the table is known to have had no current snapshot yet at a
// time. A snapshot log that begins later does not show that, as expiry cuts off its start.
func (m *Metadata) WasEmptyAt(moment time.Time) bool {
	ms := moment.UnixMilli()
	switch {
	case len(m.SnapshotLog) > 0 && m.SnapshotLog[0].TimestampMs <= ms, m.UnreadableSnapshots > 0:
		return false
	case len(m.Snapshots) == 0:
		return true
	case !m.Snapshots[0].isFirstCommit():
		return false
	}
	aside := m.madeAsideFromMain()
	for _, snapshot := range m.Snapshots {
		if snapshot.TimestampMs <= ms && !aside[snapshot.ID] {
			return false
		}
	}
	return true
}

// isFirstCommit looks further than the parent's id, which some writers clear on expiry.
func (s *Snapshot) isFirstCommit() bool {
	return s.ParentID == nil && s.Sequence <= 1 && !s.Summary().showsEarlierFiles()
}

// MayHaveLostParent reports whether a snapshot that names no parent may have had one, since
// some writers clear that id on expiry.
func (m *Metadata) MayHaveLostParent(snapshot *Snapshot) bool {
	if snapshot.ParentID != nil {
		return false
	}
	var earlier int64
	for _, other := range m.Snapshots {
		if other.Sequence > 0 && other.Sequence < snapshot.Sequence {
			earlier++
		}
	}
	return earlier < snapshot.Sequence-1 || snapshot.Summary().showsEarlierFiles()
}

// madeAsideFromMain returns the snapshots that were committed to another branch, and were
// not current before the snapshot log begins.
func (m *Metadata) madeAsideFromMain() map[int64]bool {
	aside := map[int64]bool{}
	for name, ref := range m.Refs {
		if name == "main" || !ref.IsBranch() {
			continue
		}
		for snapshot := range m.Ancestry(m.Snapshot(ref.SnapshotID)) {
			aside[snapshot.ID] = true
		}
	}
	for _, snapshot := range m.Snapshots {
		aside[snapshot.ID] = aside[snapshot.ID] || snapshot.Summary()["wap.id"] != ""
	}
	first := m.Current
	if len(m.SnapshotLog) > 0 {
		entry := m.SnapshotLog[0]
		first = m.Snapshot(entry.SnapshotID)
		// Main began by moving to a commit that had been made before.
		if first != nil && first.TimestampMs < entry.TimestampMs {
			return aside
		}
	}
	for snapshot := range m.Ancestry(first) {
		delete(aside, snapshot.ID)
	}
	return aside
}

// showsEarlierFiles reports whether a commit removed files, or kept some that it did not add.
func (s Summary) showsEarlierFiles() bool {
	added, hasAdded := s["added-data-files"]
	total, hasTotal := s["total-data-files"]
	deleted := s["deleted-data-files"]
	return (hasAdded && hasTotal && added != total) || (deleted != "" && deleted != "0")
}
