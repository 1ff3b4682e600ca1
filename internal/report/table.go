package report

import (
	"encoding/json"
	"io"
	"maps"
	"slices"

	"bergfs/iceberg"
	"bergfs/resolver"
)

// Metadata writes metadata.json. A table that cannot be read still has one, if its
// metadata file is JSON.
func Metadata(w io.Writer, table *resolver.Table) error {
	if table.Err != nil && !json.Valid(table.Text) {
		return table.Err
	}
	return Indented(w, table.Text)
}

// sourceJSON is the contents of source.json.
type sourceJSON struct {
	Source       string           `json:"source"`
	MetadataFile string           `json:"metadata-file"`
	Reason       string           `json:"reason"`
	Warnings     []string         `json:"warnings,omitempty"`
	Error        string           `json:"error,omitempty"`
	UUID         string           `json:"table-uuid,omitempty"`
	Location     string           `json:"location,omitempty"`
	Relocations  []resolver.Remap `json:"relocations"`
}

// Source writes source.json, which says how a table was found in a source. If the table
// cannot be read, it gives the error, after mask has taken any secrets out of it.
func Source(w io.Writer, table *resolver.Table, source string, mask func(string) string) error {
	contents := sourceJSON{
		Source:       source,
		MetadataFile: table.Location,
		Reason:       table.Pointer.Reason,
		Warnings:     slices.Clone(table.Pointer.Warnings),
		Relocations:  append([]resolver.Remap{}, table.Files.Relocations()...),
	}
	if table.Pointer.History != nil {
		contents.Warnings = append(contents.Warnings, table.Pointer.History.Explanation)
	}
	if table.Err != nil {
		contents.Error = mask(table.Err.Error())
	} else {
		contents.UUID = table.UUID
		contents.Location = table.Metadata.Location
		contents.Warnings = append(contents.Warnings, table.Warnings...)
	}
	return writeJSON(w, contents)
}

type historyLine struct {
	MadeCurrentAt     string      `json:"made-current-at"`
	ID                snapshotID  `json:"snapshot-id"`
	ParentID          *snapshotID `json:"parent-id"`
	IsCurrentAncestor bool        `json:"is-current-ancestor"`
}

// History writes history.jsonl, which has a line for each entry of the snapshot log.
func History(w io.Writer, metadata *iceberg.Metadata) error {
	encoder := newEncoder(w)
	ancestors := ancestorsOf(metadata, metadata.Current)
	for _, entry := range metadata.SnapshotLog {
		line := historyLine{
			MadeCurrentAt:     entry.Time().Format(iceberg.TimeLayout),
			ID:                snapshotID(entry.SnapshotID),
			IsCurrentAncestor: ancestors[entry.SnapshotID],
		}
		snapshot := metadata.Snapshot(entry.SnapshotID)
		if snapshot != nil {
			line.ParentID = parentID(snapshot)
		}
		if err := encoder.Encode(line); err != nil {
			return err
		}
	}
	return nil
}

// ancestorsOf returns the ids of some snapshots and of all that they descend from.
func ancestorsOf(metadata *iceberg.Metadata, heads ...*iceberg.Snapshot) map[int64]bool {
	ancestors := map[int64]bool{}
	for _, head := range heads {
		for snapshot := range metadata.Ancestry(head) {
			if ancestors[snapshot.ID] {
				break
			}
			ancestors[snapshot.ID] = true
		}
	}
	return ancestors
}

type refLine struct {
	Name           string     `json:"name"`
	Type           string     `json:"type"`
	ID             snapshotID `json:"snapshot-id"`
	MaxRefAge      *int64     `json:"max-reference-age-in-ms"`
	MinSnapshots   *int64     `json:"min-snapshots-to-keep"`
	MaxSnapshotAge *int64     `json:"max-snapshot-age-in-ms"`
}

// Refs writes refs.jsonl, which has a line for each branch and tag.
func Refs(w io.Writer, metadata *iceberg.Metadata) error {
	encoder := newEncoder(w)
	for _, name := range slices.Sorted(maps.Keys(metadata.Refs)) {
		ref := metadata.Refs[name]
		line := refLine{
			Name:           name,
			Type:           ref.Type,
			ID:             snapshotID(ref.SnapshotID),
			MaxRefAge:      ref.MaxRefAgeMs,
			MinSnapshots:   ref.MinSnapshotsToKeep,
			MaxSnapshotAge: ref.MaxSnapshotAgeMs,
		}
		if err := encoder.Encode(line); err != nil {
			return err
		}
	}
	return nil
}
