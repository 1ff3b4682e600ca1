package resolver

import (
	"fmt"
	"strconv"

	"github.com/cespare/xxhash/v2"

	"bergfs/iceberg"
)

// Version is a snapshot with the schema to read it in. Inodes keep it alive for a
// long time, so it holds little of its table.
type Version struct {
	// Snapshot is nil for the empty table.
	Snapshot    *iceberg.Snapshot
	Schema      *iceberg.Schema
	Definitions *iceberg.Definitions
	NameMapping string
	Files       *Files
	// Table is the name under which the table was found.
	Table Name

	// ownSchema is set if Schema is the one that the snapshot was written with.
	ownSchema     bool
	mappingDigest uint64
}

// Version returns a snapshot, which may be nil, with its own schema.
func (t *Table) Version(snapshot *iceberg.Snapshot) *Version {
	return t.version(snapshot, t.SchemaOf(snapshot))
}

func (t *Table) version(snapshot *iceberg.Snapshot, schema *iceberg.Schema) *Version {
	return &Version{
		Snapshot:      snapshot,
		Schema:        schema,
		Definitions:   t.Definitions,
		NameMapping:   t.NameMapping,
		Files:         t.Files,
		Table:         t.Name,
		ownSchema:     schema.ID == t.SchemaOf(snapshot).ID,
		mappingDigest: xxhash.Sum64String(t.NameMapping),
	}
}

// SnapshotName is the snapshot's id, or "empty".
func (v *Version) SnapshotName() string {
	if v.Snapshot == nil {
		return Empty
	}
	return strconv.FormatInt(v.Snapshot.ID, 10)
}

// Name is the pinned revision that means this version, such as 123 or 123+schema2.
func (v *Version) Name() string {
	if v.ownSchema {
		return v.SnapshotName()
	}
	return fmt.Sprintf("%s+schema%d", v.SnapshotName(), v.Schema.ID)
}

// snapshotKey identifies a snapshot's files among those of all tables.
type snapshotKey struct {
	table, list string
	id          int64
}

func (v *Version) key() snapshotKey {
	if v.Snapshot == nil {
		return snapshotKey{}
	}
	return snapshotKey{table: v.Files.Identity, list: v.Snapshot.ManifestList, id: v.Snapshot.ID}
}

// Key identifies all that decides the version's files and rows.
func (v *Version) Key() string {
	return fmt.Sprintf("%s %v %d %x %x", v.Files.Identity, v.key(), v.Schema.ID, v.Schema.Digest, v.mappingDigest)
}

// ManifestList returns the file that lists the snapshot's manifests, if any.
func (v *Version) ManifestList() (File, bool) {
	if v.Snapshot == nil {
		return File{}, false
	}
	return File{What: "manifest list", Path: v.Snapshot.ManifestList}, v.Snapshot.ManifestList != ""
}
