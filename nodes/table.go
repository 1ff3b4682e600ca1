package nodes

import (
	"context"
	"slices"
	"strings"
	"time"

	"bergfs/internal/fault"
	"bergfs/resolver"
)

// timePatience is how long a stat waits for a table's metadata, only to learn its time.
// Each directory on a path asks, so one outage would otherwise cost several timeouts.
const timePatience = 500 * time.Millisecond

// tableDir is a table's directory. It and its subdirectories hold the table's
// name, not its state, so a shell that sits in one sees new commits.
type tableDir struct {
	Place
	tree *Tree
	name resolver.Name
}

func (d *tableDir) subdirectories() []member {
	return []member{
		{name: "versions", node: &metadataFilesDir{Place: d.child("versions"), table: d}},
		d.revisionMember("snapshots", snapshotsNaming{tree: d.tree}),
		d.revisionMember("refs", refsNaming{}),
		d.revisionMember("at", timesNaming{}),
		d.revisionMember("rows", rowsNaming{tree: d.tree}),
		d.revisionMember("diff", diffNaming{tree: d.tree}),
	}
}

func (d *tableDir) List(ctx context.Context) (Listing, error) {
	table, err := d.tree.Resolver.Table(ctx, d.name)
	if err != nil {
		return Listing{}, err
	}
	// A table in a later format version is still listed, so that its metadata can be read.
	if table.Err != nil && !fault.Is(table.Err, fault.Unsupported) {
		return Listing{}, table.Err
	}
	members := append(d.subdirectories(), member{name: resolver.Current, node: d.currentLink(table)})
	for _, name := range tableFileNames {
		members = append(members, member{name: name, node: d.file(name, table)})
	}
	return listMembers(ctx, members)
}

// LastChange implements Changing with the time of the table's last commit. It never
// fails, because the path to a cached snapshot must stay usable during an outage.
func (d *tableDir) LastChange(ctx context.Context) (time.Time, bool) {
	ctx, cancel := context.WithTimeout(ctx, timePatience)
	defer cancel()
	table, err := d.tree.Resolver.LastReadable(ctx, d.name)
	if err != nil {
		return d.ModTime, true
	}
	return updatedAt(table), true
}

func (d *tableDir) Lookup(ctx context.Context, name string) (Node, error) {
	if slices.Contains(tableFileNames, name) || slices.Contains(unlistedTableFileNames, name) {
		return d.lookupFile(ctx, name)
	}
	if d.tree.SingleTable && strings.HasPrefix(name, instantMark) {
		return d.lookupInstant(ctx, name)
	}
	if name != resolver.Current {
		return findMember(ctx, d.subdirectories(), name)
	}
	table, err := d.tree.Resolver.Table(ctx, d.name)
	if err != nil {
		return nil, err
	}
	return d.currentLink(table), nil
}

func updatedAt(table *resolver.Table) time.Time {
	if table.Metadata == nil || table.LastUpdatedMs <= 0 {
		return unknownTime
	}
	return time.UnixMilli(table.LastUpdatedMs)
}

func (d *tableDir) currentLink(table *resolver.Table) *Link {
	if table.Err != nil {
		place := d.child(resolver.Current)
		place.Life = Momentary
		return &Link{Place: place, Err: table.Err}
	}
	return snapshotLink(d.Place, resolver.Current, "snapshots/", table.Version(table.Current))
}
