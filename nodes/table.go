package nodes

import (
	"context"
	"io"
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

// tableFile is a file that describes the table as a whole.
type tableFile struct {
	write func(w io.Writer, tree *Tree, table *resolver.Table) error
	// needsMetadata is unset for what an unreadable table can still show.
	needsMetadata bool
}

var tableFiles = map[string]tableFile{
	"metadata.json":   {writeMetadata, false},
	"source.json":     {writeSource, false},
	"schema.json":     {writeCurrentSchema, true},
	"log.txt":         {writeLog, true},
	"snapshots.jsonl": {writeSnapshots, true},
	"history.jsonl":   {writeHistory, true},
	"refs.jsonl":      {writeRefs, true},
}

func (d *tableDir) subdirectories() []member {
	return []member{
		{name: "versions", node: &versionsDir{d.child("versions"), d, false}},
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
	// A later format version is refused where it matters, and can be browsed.
	if table.Err != nil && !fault.Is(table.Err, fault.Unsupported) {
		return Listing{}, table.Err
	}
	members := append(d.subdirectories(), member{name: resolver.Current, node: d.currentLink(table)})
	for name := range tableFiles {
		members = append(members, member{name: name, node: d.file(name, table)})
	}
	return listMembers(ctx, members)
}

// LastChange implements Changing. It reads no table for the first time, since the
// kernel asks about the top of the mount whatever is looked up in it.
func (d *tableDir) LastChange(ctx context.Context) (time.Time, bool) {
	if !d.tree.Resolver.HasRead(d.name) {
		return time.Time{}, false
	}
	return d.lastCommit(ctx)
}

// lastCommit does not fail, as the way to cached snapshots must stay open in an outage.
func (d *tableDir) lastCommit(ctx context.Context) (time.Time, bool) {
	ctx, cancel := context.WithTimeout(ctx, timePatience)
	defer cancel()
	table, err := d.tree.Resolver.LastReadable(ctx, d.name)
	if err != nil {
		return d.ModTime, true
	}
	return updatedAt(table), true
}

func (d *tableDir) Lookup(ctx context.Context, name string) (Node, error) {
	spec, isFile := tableFiles[name]
	if !isFile && name != resolver.Current {
		return findMember(ctx, d.subdirectories(), name)
	}
	table, err := d.tree.Resolver.Table(ctx, d.name)
	switch {
	case err != nil && isFile && ctx.Err() == nil && !fault.Is(err, fault.NotFound):
		return &failedFile{d.child(name), err}, nil
	case err != nil:
		return nil, err
	case !isFile:
		return d.currentLink(table), nil
	}
	// Render now, while this version of the table is at hand.
	file := d.file(name, table)
	if _, err := file.measure(ctx, spec.renderer(d.tree, table)); err != nil {
		return &failedFile{file.Place, err}, ctx.Err()
	}
	return file, nil
}

func (f tableFile) renderer(tree *Tree, table *resolver.Table) writeFunc {
	return func(_ context.Context, w io.Writer) error {
		if f.needsMetadata && table.Err != nil {
			return table.Err
		}
		return f.write(w, tree, table)
	}
}

// file does not hold on to the table, or every inode would keep one in memory.
func (d *tableDir) file(name string, table *resolver.Table) *generatedFile {
	state := stateOf(table)
	return d.tree.newGeneratedFile(d.child(name, state).at(updatedAt(table)), func(ctx context.Context, w io.Writer) error {
		table, err := d.tree.Resolver.Table(ctx, d.name)
		if err != nil {
			return err
		} else if stateOf(table) != state {
			return errStale
		}
		return tableFiles[name].renderer(d.tree, table)(ctx, w)
	})
}

// stateOf changes whenever any of a table's own files does.
func stateOf(table *resolver.Table) string {
	state := table.Pointer.Location + "\x00" + table.Pointer.Version + "\x00" + table.Pointer.Reason + "\x00" + table.Files.Identity
	for _, warning := range table.Pointer.Warnings {
		state += "\x00" + warning
	}
	if table.Err != nil {
		state += "\x00" + table.Err.Error()
	}
	return state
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

// snapshotLink points at a snapshot's directory.
func snapshotLink(dir Place, name, prefix string, version *resolver.Version) *Link {
	return newLink(dir.at(commitTime(version)), name, prefix+version.SnapshotName())
}

func commitTime(version *resolver.Version) time.Time {
	if version.Snapshot == nil {
		return unknownTime
	}
	return version.Snapshot.Time()
}
