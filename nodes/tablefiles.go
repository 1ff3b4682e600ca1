package nodes

import (
	"encoding/json"
	"io"
	"maps"
	"slices"

	"bergfs/iceberg"
	"bergfs/resolver"
)

func writeMetadata(w io.Writer, _ *Tree, table *resolver.Table) error {
	if table.Err != nil && !json.Valid(table.Text) {
		return table.Err
	}
	return writeIndented(w, table.Text)
}

func writeCurrentSchema(w io.Writer, _ *Tree, table *resolver.Table) error {
	return writeIndented(w, table.CurrentSchema.JSON)
}

func writeSource(w io.Writer, tree *Tree, table *resolver.Table) error {
	source := struct {
		Source       string           `json:"source"`
		MetadataFile string           `json:"metadata-file"`
		Reason       string           `json:"reason"`
		Warnings     []string         `json:"warnings,omitempty"`
		Error        string           `json:"error,omitempty"`
		UUID         string           `json:"table-uuid,omitempty"`
		Location     string           `json:"location,omitempty"`
		Relocations  []resolver.Remap `json:"relocations"`
	}{
		Source: tree.Source, MetadataFile: table.Location, Reason: table.Pointer.Reason, Warnings: table.Pointer.Warnings,
		Relocations: append([]resolver.Remap{}, table.Files.Relocations()...),
	}
	if history := table.Pointer.History; history != nil {
		source.Warnings = append(slices.Clone(source.Warnings), history.Explanation)
	}
	if table.Err != nil {
		source.Error = tree.Monitor.Mask(table.Err.Error())
	} else {
		source.UUID = table.UUID
		source.Location = table.Metadata.Location
		source.Warnings = slices.Concat(source.Warnings, table.Warnings)
	}
	return writeJSON(w, source)
}

func writeSnapshots(w io.Writer, _ *Tree, table *resolver.Table) error {
	encoder := newEncoder(w)
	for _, s := range table.Snapshots {
		summary := s.Summary()
		err := encoder.Encode(struct {
			CommittedAt  string          `json:"committed-at"`
			ID           snapshotID      `json:"snapshot-id"`
			ParentID     *snapshotID     `json:"parent-id"`
			Sequence     int64           `json:"sequence-number"`
			Operation    string          `json:"operation,omitempty"`
			ManifestList string          `json:"manifest-list,omitempty"`
			Summary      iceberg.Summary `json:"summary"`
		}{s.Time().Format(iceberg.TimeLayout), snapshotID(s.ID), parentOf(s), s.Sequence, summary.Operation(), s.ManifestList, summary})
		if err != nil {
			return err
		}
	}
	return nil
}

func ancestorsOf(metadata *iceberg.Metadata, tips ...*iceberg.Snapshot) map[int64]bool {
	ancestors := map[int64]bool{}
	for _, tip := range tips {
		for s := range metadata.Ancestry(tip) {
			if ancestors[s.ID] {
				break
			}
			ancestors[s.ID] = true
		}
	}
	return ancestors
}

func writeHistory(w io.Writer, _ *Tree, table *resolver.Table) error {
	encoder, ancestors := newEncoder(w), ancestorsOf(table.Metadata, table.Current)
	for _, entry := range table.SnapshotLog {
		row := struct {
			MadeCurrentAt     string      `json:"made-current-at"`
			ID                snapshotID  `json:"snapshot-id"`
			ParentID          *snapshotID `json:"parent-id"`
			IsCurrentAncestor bool        `json:"is-current-ancestor"`
		}{entry.Time().Format(iceberg.TimeLayout), snapshotID(entry.SnapshotID), nil, ancestors[entry.SnapshotID]}
		if s := table.Snapshot(entry.SnapshotID); s != nil {
			row.ParentID = parentOf(s)
		}
		if err := encoder.Encode(row); err != nil {
			return err
		}
	}
	return nil
}

func writeRefs(w io.Writer, _ *Tree, table *resolver.Table) error {
	encoder := newEncoder(w)
	for _, name := range slices.Sorted(maps.Keys(table.Refs)) {
		ref := table.Refs[name]
		err := encoder.Encode(struct {
			Name           string     `json:"name"`
			Type           string     `json:"type"`
			ID             snapshotID `json:"snapshot-id"`
			MaxRefAge      *int64     `json:"max-reference-age-in-ms"`
			MinSnapshots   *int64     `json:"min-snapshots-to-keep"`
			MaxSnapshotAge *int64     `json:"max-snapshot-age-in-ms"`
		}{name, ref.Type, snapshotID(ref.SnapshotID), ref.MaxRefAgeMs, ref.MinSnapshotsToKeep, ref.MaxSnapshotAgeMs})
		if err != nil {
			return err
		}
	}
	return nil
}
