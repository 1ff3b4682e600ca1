package watch

import (
	"slices"
	"strconv"
	"time"

	"bergfs/internal/feeds"
)

// position is the last version that a watch has dealt with. The time tells a snapshot from
// its return by a rollback.
type position struct {
	TableUUID     string    `json:"table-uuid"`
	SnapshotID    string    `json:"snapshot-id"`
	MadeCurrentAt time.Time `json:"made-current-at,omitzero"`
}

func positionOf(s sight, version feeds.Version) *position {
	return &position{TableUUID: s.tableUUID(), SnapshotID: version.Name(), MadeCurrentAt: version.From}
}

// next returns the first version after the position.
func (p *position) next(s sight) (feeds.Version, bool) {
	timeline := s.versions()
	if s.tableUUID() != p.TableUUID {
		return timeline[0], true
	}
	for i, version := range slices.Backward(timeline) {
		if version.Name() == p.SnapshotID && version.From.Equal(p.MadeCurrentAt) {
			return timeline[min(i+1, len(timeline)-1)], i+1 < len(timeline)
		}
	}
	// The position has expired, or its branch was set back.
	for _, version := range timeline {
		if version.From.After(p.MadeCurrentAt) && version.Name() != p.SnapshotID {
			return version, true
		}
	}
	return timeline.Current(), timeline.Current().Name() != p.SnapshotID
}

// leadsTo reports whether it is certain that no version came between.
func (p *position) leadsTo(s sight, version feeds.Version) bool {
	if s.tableUUID() != p.TableUUID || version.Snapshot == nil {
		return false
	}
	parent := version.Snapshot.ParentID
	return version.Previous == p.SnapshotID || parent != nil && strconv.FormatInt(*parent, 10) == p.SnapshotID
}
