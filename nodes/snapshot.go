package nodes

import (
	"context"
	"io"

	"bergfs/iceberg"
	"bergfs/resolver"
)

// snapshotDir shows what a snapshot stores. It holds no link, so that tar, rsync
// and diff -r do the obvious.
func (t *Tree) snapshotDir(place Place, version *resolver.Version) Dir {
	return newSmallDir(place, memberFunc(func() []member {
		warning := &rawDataWarning{
			tree:       t,
			place:      place.child(warningName),
			version:    version,
			hasDeletes: func(ctx context.Context) (bool, error) { return hasDeleteFiles(ctx, version) },
			sample:     version.Sample,
		}
		return []member{
			t.generatedMember(place, "snapshot.json", func(_ context.Context, w io.Writer) error { return writeSnapshot(w, version.Snapshot) }),
			t.schemaMember(place, version),
			t.partitionMember(place, "data", version, liveFiles{version, false}),
			t.partitionMember(place, "deletes", version, liveFiles{version, true}),
			{name: "metadata", node: t.metadataDir(place.child("metadata"), version)},
			warning.member(),
		}
	}))
}

func (t *Tree) schemaMember(dir Place, version *resolver.Version) member {
	return t.generatedMember(dir, "schema.json", func(_ context.Context, w io.Writer) error { return writeIndented(w, version.Schema.JSON) })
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
