package nodes

import (
	"context"
	"fmt"
	"io"
	"slices"

	"bergfs/iceberg"
	"bergfs/resolver"
)

const deletesWarning = `This snapshot has delete files, so the files under data/ still hold rows that
have been deleted or updated. A tool that reads them directly gets those rows back.

For the rows that a query would return, read the table's rows/%s/.
Mount with --strict-data to make such data files refuse to open.
`

// snapshotDir shows what a snapshot stores. It holds no link, so that tar, rsync
// and diff -r do the obvious.
func (t *Tree) snapshotDir(place Place, version *resolver.Version) Dir {
	return &menu{place, func() []item {
		warning := textItem(place, "WARNING.txt", fmt.Sprintf(deletesWarning, version.SnapshotName()))
		warning.when = func(ctx context.Context) (bool, error) { return hasDeletes(ctx, version) }
		return []item{
			t.generatedItem(place, "snapshot.json", func(_ context.Context, w io.Writer) error { return writeSnapshot(w, version.Snapshot) }),
			t.schemaItem(place, version),
			t.partitionItem(place, "data", version, liveFiles{version, false}),
			t.partitionItem(place, "deletes", version, liveFiles{version, true}),
			{name: "metadata", node: t.metadataDir(place.child("metadata"), version)},
			warning,
		}
	}}
}

func (t *Tree) schemaItem(dir Place, version *resolver.Version) item {
	return t.generatedItem(dir, "schema.json", func(_ context.Context, w io.Writer) error { return writeIndented(w, version.Schema.JSON) })
}

// hasDeletes believes a count that says yes, and checks one that says no.
func hasDeletes(ctx context.Context, version *resolver.Version) (bool, error) {
	manifests, err := version.Manifests(ctx)
	if err != nil || slices.ContainsFunc(manifests, func(m iceberg.ManifestFile) bool {
		return m.HoldsDeletes && (m.Files[iceberg.Added] > 0 || m.Files[iceberg.Existing] > 0)
	}) {
		return err == nil, err
	}
	loaded, err := version.Load(ctx, func(m *iceberg.ManifestFile) bool { return m.HoldsDeletes })
	return err == nil && slices.ContainsFunc(loaded, func(m *iceberg.Manifest) bool { return len(m.Entries) > 0 }), err
}

func writeSnapshot(w io.Writer, s *iceberg.Snapshot) error {
	if s == nil {
		return writeJSON(w, map[string]any{"snapshot-id": nil})
	}
	summary := s.Summary()
	return writeJSON(w, struct {
		ID           snapshotID      `json:"snapshot-id"`
		ParentID     *snapshotID     `json:"parent-snapshot-id"`
		Sequence     int64           `json:"sequence-number"`
		TimestampMs  int64           `json:"timestamp-ms"`
		CommittedAt  string          `json:"committed-at"`
		Operation    string          `json:"operation,omitempty"`
		SchemaID     *int            `json:"schema-id,omitempty"`
		ManifestList string          `json:"manifest-list,omitempty"`
		Manifests    []string        `json:"manifests,omitempty"`
		FirstRowID   *int64          `json:"first-row-id,omitempty"`
		AddedRows    *int64          `json:"added-rows,omitempty"`
		KeyID        string          `json:"key-id,omitempty"`
		Summary      iceberg.Summary `json:"summary"`
	}{
		snapshotID(s.ID), parentOf(s), s.Sequence, s.TimestampMs, s.Time().Format(iceberg.TimeLayout), summary.Operation(),
		s.SchemaID, s.ManifestList, s.Manifests, s.FirstRowID, s.AddedRows, s.KeyID, summary,
	})
}
