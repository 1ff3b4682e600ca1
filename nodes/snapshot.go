package nodes

import (
	"context"
	"io"
	"time"

	"bergfs/internal/report"
	"bergfs/resolver"
)

// snapshotContents is snapshots/<id>/, which shows what a snapshot stores. It holds no
// link, so that tar, rsync and diff -r do the obvious thing.
type snapshotContents struct {
	place   Place
	tree    *Tree
	version *resolver.Version
}

func (t *Tree) snapshotDir(place Place, version *resolver.Version) Dir {
	return newSmallDir(place, &snapshotContents{place: place, tree: t, version: version})
}

func (c *snapshotContents) members() []member {
	warning := &rawDataWarning{
		tree:       c.tree,
		place:      c.place.child(warningName),
		version:    c.version,
		hasDeletes: func(ctx context.Context) (bool, error) { return hasDeleteFiles(ctx, c.version) },
		sample:     c.version.Sample,
	}
	return []member{
		c.tree.generatedMember(c.place, "snapshot.json", c.writeSnapshot),
		c.tree.schemaMember(c.place, c.version),
		c.tree.partitionMember(c.place, "data", c.version, liveFiles{version: c.version}),
		c.tree.partitionMember(c.place, "deletes", c.version, liveFiles{version: c.version, deletes: true}),
		{name: "metadata", node: c.tree.metadataDir(c.place.child("metadata"), c.version)},
		warning.member(),
	}
}

func (c *snapshotContents) writeSnapshot(_ context.Context, w io.Writer) error {
	return report.Snapshot(w, c.version.Snapshot)
}

func (t *Tree) schemaMember(dir Place, version *resolver.Version) member {
	return t.generatedMember(dir, "schema.json", func(_ context.Context, w io.Writer) error {
		return report.Indented(w, version.Schema.JSON)
	})
}

// snapshotLink points at a snapshot's directory. The prefix is the path to snapshots/.
func snapshotLink(dir Place, name, prefix string, version *resolver.Version) *Link {
	return newLink(dir.at(commitTime(version)), name, prefix+version.SnapshotName())
}

func commitTime(version *resolver.Version) time.Time {
	if version.Snapshot == nil {
		return unknownTime
	}
	return version.Snapshot.Time()
}
