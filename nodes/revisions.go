package nodes

import (
	"strconv"
	"strings"

	"bergfs/iceberg"
	"bergfs/internal/fault"
	"bergfs/resolver"
)

// snapshotsNaming is snapshots/, which has a directory for each snapshot id.
type snapshotsNaming struct{ tree *Tree }

func (snapshotsNaming) listed(table *resolver.Table) ([]string, Type) {
	names := make([]string, len(table.Snapshots))
	for i, snapshot := range table.Snapshots {
		names[i] = strconv.FormatInt(snapshot.ID, 10)
	}
	return names, TypeDir
}

func (n snapshotsNaming) find(dir Place, table *resolver.Table, name string) (Node, error) {
	if !resolver.IsPinned(name) {
		return nil, fault.ErrNoEntry
	}
	version, err := table.Resolve(name)
	if err != nil {
		return nil, err
	}
	if table.Abbreviates(name) && strings.HasPrefix(version.SnapshotName(), name) {
		return snapshotLink(dir, name, "", version), nil
	}
	if version.SnapshotName() != name {
		return nil, fault.ErrNoEntry
	}
	place := dir.child(name, version.Key()).fixedAt(commitTime(version))
	return n.tree.snapshotDir(place, version), nil
}

func (snapshotsNaming) isPinned(name string) bool { return resolver.IsPinned(name) }

func (snapshotsNaming) isAttempt(table *resolver.Table, name string) bool {
	return attemptsRevision(table, name)
}

// refsNaming is refs/, which has a link for each branch and tag.
type refsNaming struct{}

func (refsNaming) listed(table *resolver.Table) ([]string, Type) { return refNames(table), TypeLink }

func (refsNaming) find(dir Place, table *resolver.Table, name string) (Node, error) {
	version, err := table.Ref(name)
	if err != nil {
		return nil, err
	}
	return snapshotLink(dir, name, "../snapshots/", version), nil
}

func (refsNaming) isPinned(string) bool { return false }

func (refsNaming) isAttempt(table *resolver.Table, name string) bool {
	return attemptsRevision(table, name)
}

func refNames(table *resolver.Table) []string {
	names := make([]string, 0, len(table.Refs))
	for name := range table.Refs {
		names = append(names, resolver.RefName(name))
	}
	return names
}

// timesNaming is at/, which lists a link for each entry of the snapshot log and takes
// any other time by name.
type timesNaming struct{}

func (timesNaming) listed(table *resolver.Table) ([]string, Type) {
	log := table.SnapshotLog
	var names []string
	for i, entry := range log {
		// Of the entries in one millisecond, only the last can be reached by its time.
		isSuperseded := i+1 < len(log) && log[i+1].TimestampMs == entry.TimestampMs
		if !isSuperseded && table.Snapshot(entry.SnapshotID) != nil {
			names = append(names, entry.Time().Format(iceberg.TimeLayout))
		}
	}
	return names, TypeLink
}

func (timesNaming) find(dir Place, table *resolver.Table, name string) (Node, error) {
	version, err := table.At(name)
	if err != nil {
		return nil, err
	}
	return snapshotLink(dir, name, "../snapshots/", version), nil
}

// lookedUp implements watchfulNaming. A listing names every entry, and so deserves no warning.
func (timesNaming) lookedUp(table *resolver.Table, name string) {
	version, err := table.At(name)
	if err == nil {
		table.WarnIfUnseen(version)
	}
}

func (timesNaming) isPinned(string) bool { return false }

func (timesNaming) isAttempt(table *resolver.Table, name string) bool {
	return attemptsTime(table, name)
}
