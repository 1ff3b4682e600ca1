package nodes

import (
	"context"
	"strconv"
	"time"

	"bergfs/iceberg"
	"bergfs/internal/fault"
	"bergfs/resolver"
)

// revisionDir is a directory whose names follow a table's latest metadata.
type revisionDir struct {
	Place
	table *tableDir
	// names returns what is listed; find knows those, and may know more.
	names func(*resolver.Table) []string
	find  func(dir Place, table *resolver.Table, name string) (Node, error)
	// pinned, if set, picks the names that mean the same in any version.
	pinned func(name string) bool
	// isAttempt picks the names whose failure deserves an explanation.
	isAttempt func(table *resolver.Table, name string) bool
	// listed is the type of all that is listed.
	listed Type
}

func (d *revisionDir) List(ctx context.Context) (Listing, error) {
	table, err := d.table.tree.Resolver.Readable(ctx, d.table.name)
	if err != nil {
		return Listing{}, err
	}
	names := d.names(table)
	entries := make([]Entry, len(names))
	for i, name := range names {
		// A name that fails is still listed, so that nobody misses it.
		entries[i] = Entry{name, d.listed, d.child(name).ID}
		if node, err := d.find(d.Place, table, name); err == nil {
			entries[i] = entryOf(name, node)
		}
	}
	return sortedListing(entries), nil
}

func (d *revisionDir) Lookup(ctx context.Context, name string) (Node, error) {
	if isHidden(name) {
		return nil, fault.ErrNoEntry
	}
	pinned := d.pinned != nil && d.pinned(name)
	return resolver.Find(ctx, d.table.tree.Resolver, d.table.name, pinned, func(table *resolver.Table) (Node, error) {
		node, err := d.find(d.Place, table, name)
		isUnreadable := fault.Is(err, fault.Invalid) || fault.Is(err, fault.NotFound)
		if isUnreadable && !d.isAttempt(table, name) {
			return nil, fault.ErrNoEntry
		}
		return node, err
	})
}

// LastChange implements Changing.
func (d *revisionDir) LastChange(ctx context.Context) (time.Time, bool) {
	return d.table.lastCommit(ctx)
}

func snapshotNames(table *resolver.Table) []string {
	names := make([]string, len(table.Snapshots))
	for i, snapshot := range table.Snapshots {
		names[i] = strconv.FormatInt(snapshot.ID, 10)
	}
	return names
}

func refNames(table *resolver.Table) []string {
	names := make([]string, 0, len(table.Refs))
	for name := range table.Refs {
		names = append(names, resolver.RefName(name))
	}
	return names
}

func (d *tableDir) snapshotsDir() Dir {
	find := func(dir Place, table *resolver.Table, name string) (Node, error) {
		if !resolver.IsPinned(name) {
			return nil, fault.ErrNoEntry
		}
		version, err := table.Resolve(name)
		if err != nil {
			return nil, err
		} else if version.SnapshotName() != name {
			return nil, fault.ErrNoEntry
		}
		return d.tree.snapshotDir(dir.child(name, version.Key()).fixedAt(commitTime(version)), version), nil
	}
	return &revisionDir{d.child("snapshots"), d, snapshotNames, find, resolver.IsPinned, attemptsRevision, TypeDir}
}

// linkBy makes links to the snapshots that a method of the table finds.
func linkBy(resolve func(*resolver.Table, string) (*resolver.Version, error)) func(Place, *resolver.Table, string) (Node, error) {
	return func(dir Place, table *resolver.Table, name string) (Node, error) {
		version, err := resolve(table, name)
		if err != nil {
			return nil, err
		}
		return versionLink(dir, name, "../snapshots/", version), nil
	}
}

func (d *tableDir) refsDir() Dir {
	return &revisionDir{d.child("refs"), d, refNames, linkBy((*resolver.Table).Ref), nil, attemptsRevision, TypeLink}
}

func (d *tableDir) atDir() Dir {
	names := func(table *resolver.Table) []string {
		var names []string
		for i, entry := range table.SnapshotLog {
			overruled := i+1 < len(table.SnapshotLog) && table.SnapshotLog[i+1].TimestampMs == entry.TimestampMs
			if !overruled && table.Snapshot(entry.SnapshotID) != nil {
				names = append(names, entry.Time().Format(iceberg.TimeLayout))
			}
		}
		return names
	}
	return &revisionDir{d.child("at"), d, names, linkBy((*resolver.Table).At), nil, attemptsTime, TypeLink}
}
