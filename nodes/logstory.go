package nodes

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"bergfs/iceberg"
)

// story is what a table's refs and snapshot log add to its commits.
type story struct {
	labels map[int64][]string
	// moves are the changes of the current snapshot that were not commits.
	moves []move
}

type move struct {
	iceberg.LogEntry
	verb, text string
}

func readStory(m *iceberg.Metadata) *story {
	s := &story{labels: map[int64][]string{}}
	if m.Current != nil {
		s.label(m.Current.ID, "current")
	}
	var tips []*iceberg.Snapshot
	for _, name := range slices.Sorted(maps.Keys(m.Refs)) {
		ref := m.Refs[name]
		tips = append(tips, m.Snapshot(ref.SnapshotID))
		s.label(ref.SnapshotID, ref.Type+" "+name)
	}
	s.readMoves(m)
	s.labelUnreferenced(m, ancestorsOf(m, tips...))
	return s
}

func (s *story) label(id int64, label string) {
	if !slices.Contains(s.labels[id], label) {
		s.labels[id] = append(s.labels[id], label)
	}
}

func (s *story) readMoves(m *iceberg.Metadata) {
	onMain, seen := ancestorsOf(m, m.Current), map[int64]bool{}
	for i, entry := range m.SnapshotLog {
		to, again := m.Snapshot(entry.SnapshotID), seen[entry.SnapshotID]
		seen[entry.SnapshotID] = true
		if i == 0 || to == nil {
			continue
		}
		from := m.Snapshot(m.SnapshotLog[i-1].SnapshotID)
		// Writers log a commit at about the snapshot's own time.
		isCommit := !again && (m.Parent(to) == from || m.Parent(to) == nil) && entry.Time().Sub(to.Time()) < time.Minute
		if isCommit || from == nil || from == to {
			continue
		}
		verb := "set-current"
		switch {
		case ancestorsOf(m, from)[to.ID]:
			verb = "rollback"
			for undone := range m.Ancestry(from) {
				if undone == to {
					break
				} else if !onMain[undone.ID] {
					s.label(undone.ID, "rolled back")
				}
			}
		case ancestorsOf(m, to)[from.ID]:
			verb = "fast-forward"
		}
		s.moves = append(s.moves, move{entry, verb, fmt.Sprintf("main to %d", to.ID)})
	}
}

// labelUnreferenced explains the snapshots that no branch or tag leads to.
func (s *story) labelUnreferenced(m *iceberg.Metadata, referenced map[int64]bool) {
	logged, published := map[int64]bool{}, map[int64]int64{}
	for _, entry := range m.SnapshotLog {
		logged[entry.SnapshotID] = true
	}
	var strays []*iceberg.Snapshot
	for _, snapshot := range m.Snapshots {
		if !referenced[snapshot.ID] && !logged[snapshot.ID] {
			strays = append(strays, snapshot)
		}
	}
	if len(strays) == 0 {
		return
	}
	for _, snapshot := range m.Snapshots {
		if source := snapshot.Summary().Count("source-snapshot-id"); source != 0 {
			published[source] = snapshot.ID
		}
	}
	for _, stray := range strays {
		wap := stray.Summary()["wap.id"]
		switch {
		case published[stray.ID] != 0:
			s.label(stray.ID, joinWords("staged", wap)+fmt.Sprintf(", published as %d", published[stray.ID]))
		case wap != "" || len(m.SnapshotLog) == 0 || stray.TimestampMs >= m.SnapshotLog[0].TimestampMs:
			s.label(stray.ID, joinWords("staged", wap))
		default:
			s.label(stray.ID, "on no branch")
		}
	}
}
