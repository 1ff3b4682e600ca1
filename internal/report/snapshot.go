package report

import (
	"io"

	"bergfs/iceberg"
)

// snapshotJSON is the contents of snapshot.json.
type snapshotJSON struct {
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
}

// Snapshot writes snapshot.json. The snapshot is nil for the empty table.
func Snapshot(w io.Writer, snapshot *iceberg.Snapshot) error {
	if snapshot == nil {
		return writeJSON(w, map[string]any{"snapshot-id": nil})
	}
	summary := snapshot.Summary()
	return writeJSON(w, snapshotJSON{
		ID:           snapshotID(snapshot.ID),
		ParentID:     parentID(snapshot),
		Sequence:     snapshot.Sequence,
		TimestampMs:  snapshot.TimestampMs,
		CommittedAt:  committedAt(snapshot),
		Operation:    summary.Operation(),
		SchemaID:     snapshot.SchemaID,
		ManifestList: snapshot.ManifestList,
		Manifests:    snapshot.Manifests,
		FirstRowID:   snapshot.FirstRowID,
		AddedRows:    snapshot.AddedRows,
		KeyID:        snapshot.KeyID,
		Summary:      summary,
	})
}

type snapshotLine struct {
	CommittedAt  string          `json:"committed-at"`
	ID           snapshotID      `json:"snapshot-id"`
	ParentID     *snapshotID     `json:"parent-id"`
	Sequence     int64           `json:"sequence-number"`
	Operation    string          `json:"operation,omitempty"`
	ManifestList string          `json:"manifest-list,omitempty"`
	Summary      iceberg.Summary `json:"summary"`
}

// Snapshots writes snapshots.jsonl, which has a line for each snapshot.
func Snapshots(w io.Writer, metadata *iceberg.Metadata) error {
	encoder := newEncoder(w)
	for _, snapshot := range metadata.Snapshots {
		summary := snapshot.Summary()
		line := snapshotLine{
			CommittedAt:  committedAt(snapshot),
			ID:           snapshotID(snapshot.ID),
			ParentID:     parentID(snapshot),
			Sequence:     snapshot.Sequence,
			Operation:    summary.Operation(),
			ManifestList: snapshot.ManifestList,
			Summary:      summary,
		}
		if err := encoder.Encode(line); err != nil {
			return err
		}
	}
	return nil
}
