package resolver

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"bergfs/iceberg"
	"bergfs/internal/fault"
)

// idPrefixPattern asks for six digits, so that a number is seldom taken for an id by chance.
var idPrefixPattern = regexp.MustCompile(`^-?\d{6,}$`)

// maxShownIDs bounds the error about a prefix that many snapshots have.
const maxShownIDs = 10

// findSnapshot returns the snapshot that has an id, or else the only one whose id starts so.
func (t *Table) findSnapshot(id string) (*iceberg.Snapshot, error) {
	snapshot := t.SnapshotNamed(id)
	if snapshot != nil {
		return snapshot, nil
	}
	ids := t.idsStartingWith(id)
	switch {
	case len(ids) == 0:
		return nil, fault.NotFound.Errorf("unknown snapshot %s", id).WithRemedy("it may have expired; snapshots/ lists those that remain")
	case len(ids) == 1:
		return t.SnapshotNamed(ids[0]), nil
	}
	shown := strings.Join(ids[:min(len(ids), maxShownIDs)], ", ")
	if len(ids) > maxShownIDs {
		shown += " and more"
	}
	return nil, fault.Invalid.Errorf("%d snapshots start with %s: %s", len(ids), id, shown).WithRemedy("give more digits")
}

// idsStartingWith returns nothing for the whole id of a snapshot, even one that has
// expired, since that must never come to mean another.
func (t *Table) idsStartingWith(prefix string) []string {
	if !idPrefixPattern.MatchString(prefix) || t.hasHadSnapshot(prefix) {
		return nil
	}
	var ids []string
	for _, snapshot := range t.Snapshots {
		id := strconv.FormatInt(snapshot.ID, 10)
		if strings.HasPrefix(id, prefix) {
			ids = append(ids, id)
		}
	}
	return ids
}

func (t *Table) hasHadSnapshot(name string) bool {
	id, err := strconv.ParseInt(name, 10, 64)
	if err != nil {
		return false
	}
	_, wasSeen := t.Files.CommitTime(id)
	isParent := func(s *iceberg.Snapshot) bool { return s.ParentID != nil && *s.ParentID == id }
	isLogged := func(entry iceberg.LogEntry) bool { return entry.SnapshotID == id }
	return wasSeen || t.Snapshot(id) != nil || slices.ContainsFunc(t.Snapshots, isParent) || slices.ContainsFunc(t.SnapshotLog, isLogged)
}

// Abbreviates reports whether a revision that looks pinned has only the start of an id.
// The next commit may make that ambiguous.
func (t *Table) Abbreviates(revision string) bool {
	pinned := pinnedPattern.FindStringSubmatch(revision)
	return pinned != nil && len(t.idsStartingWith(pinned[1])) > 0
}
