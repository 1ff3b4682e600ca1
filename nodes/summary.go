package nodes

import (
	"context"
	"io"
	"maps"
	"slices"
	"strings"

	"bergfs/iceberg"
	"bergfs/resolver"
)

// diffSummary is summary.json. All of it comes from metadata.
type diffSummary struct {
	From     sideSummary       `json:"from"`
	To       sideSummary       `json:"to"`
	Relation resolver.Relation `json:"relation"`
	Warnings []string          `json:"warnings,omitempty"`
	Commits  []commitSummary   `json:"commits"`
	Added    filesSummary      `json:"added"`
	Removed  filesSummary      `json:"removed"`
	// Partitions are those in which a file was added or removed.
	Partitions    []string               `json:"partitions"`
	SchemaChanges []iceberg.SchemaChange `json:"schema-changes"`
	// Hidden are the left side's columns that the row diff cannot show.
	Hidden      []hiddenColumn `json:"hidden-columns"`
	SpecChanges []specChange   `json:"partition-spec-changes"`
}

type sideSummary struct {
	ID          *snapshotID `json:"snapshot-id"`
	CommittedAt string      `json:"committed-at,omitempty"`
	SchemaID    int         `json:"schema-id"`
}

type commitSummary struct {
	ID          snapshotID  `json:"snapshot-id"`
	ParentID    *snapshotID `json:"parent-snapshot-id"`
	CommittedAt string      `json:"committed-at"`
	Operation   string      `json:"operation,omitempty"`
	iceberg.Author
	Undone bool `json:"undone,omitempty"`
	Gap    bool `json:"includes-expired-commits,omitempty"`
}

type filesSummary struct {
	Data            tally `json:"data"`
	PositionDeletes tally `json:"position-deletes"`
	EqualityDeletes tally `json:"equality-deletes"`
}

type hiddenColumn struct {
	FieldID int    `json:"field-id"`
	Name    string `json:"name"`
}

type specChange struct {
	SpecID int `json:"spec-id"`
	// Change is added or removed: the spec has files on only one side.
	Change string      `json:"change"`
	Fields []specField `json:"fields"`
}

type specField struct {
	FieldID   int    `json:"field-id"`
	Name      string `json:"name"`
	Transform string `json:"transform"`
	SourceID  int    `json:"source-id"`
}

func (c *comparison) writeSummary(ctx context.Context, w io.Writer) error {
	files, err := c.files(ctx)
	if err != nil {
		return err
	}
	before, after := c.schemas[0], c.schemas[1]
	if c.Left.Snapshot == nil {
		before = after
	}
	partitions := map[string]*iceberg.Partition{}
	summary := diffSummary{
		From: summarizeSide(c.Left.Snapshot, before), To: summarizeSide(c.Right.Snapshot, after),
		Relation: c.route.Relation, Warnings: c.route.Warnings, Commits: summarizeCommits(c.route.Steps),
		Added: summarizeFiles(files.Added, partitions), Removed: summarizeFiles(files.Removed, partitions),
		Partitions: []string{}, SchemaChanges: before.ChangesTo(after), Hidden: []hiddenColumn{},
	}
	for _, partition := range slices.SortedFunc(maps.Values(partitions), (*iceberg.Partition).Compare) {
		if len(partition.Values) > 0 {
			summary.Partitions = append(summary.Partitions, strings.Join(resolver.PartitionPath(partition), "/"))
		}
	}
	for _, change := range summary.SchemaChanges {
		if change.Change == "dropped" {
			summary.Hidden = append(summary.Hidden, hiddenColumn{change.FieldID, change.Name})
		}
	}
	if summary.SpecChanges, err = c.specChanges(ctx); err != nil {
		return err
	}
	return writeJSON(w, summary)
}

func summarizeSide(s *iceberg.Snapshot, schema *iceberg.Schema) sideSummary {
	if s == nil {
		return sideSummary{SchemaID: schema.ID}
	}
	return sideSummary{new(snapshotID(s.ID)), s.Time().Format(iceberg.TimeLayout), schema.ID}
}

func summarizeCommits(steps []resolver.Step) []commitSummary {
	commits := make([]commitSummary, len(steps))
	for i, step := range steps {
		s := step.Commit()
		summary := s.Summary()
		commits[i] = commitSummary{snapshotID(s.ID), parentOf(s), s.Time().Format(iceberg.TimeLayout), summary.Operation(), summary.Author(), step.Undo, step.Gap}
	}
	return commits
}

func summarizeFiles(entries []*iceberg.Entry, partitions map[string]*iceberg.Partition) filesSummary {
	var byContent [iceberg.EqualityDeletes + 1]tally
	for _, entry := range entries {
		byContent[entry.Content].add(entry)
		partitions[entry.Partition.Key] = entry.Partition
	}
	return filesSummary{byContent[iceberg.Data], byContent[iceberg.PositionDeletes], byContent[iceberg.EqualityDeletes]}
}

// specChanges goes by the specs that each side's files use, as a snapshot does not
// record which was the default.
func (c *comparison) specChanges(ctx context.Context) ([]specChange, error) {
	var used [2]map[int]bool
	for i, side := range []*resolver.Version{c.Left, c.Right} {
		manifests, err := side.Manifests(ctx)
		if err != nil {
			return nil, err
		}
		used[i] = map[int]bool{}
		for _, m := range manifests {
			if !m.HoldsDeletes && (m.Files[iceberg.Added] != 0 || m.Files[iceberg.Existing] != 0) {
				used[i][m.SpecID] = true
			}
		}
	}
	changes := []specChange{}
	for _, spec := range c.Right.Definitions.Specs {
		// A table that fills or empties has not changed its spec.
		if used[0][spec.ID] == used[1][spec.ID] || len(used[0]) == 0 || len(used[1]) == 0 {
			continue
		}
		change := specChange{SpecID: spec.ID, Change: "removed", Fields: []specField{}}
		if used[1][spec.ID] {
			change.Change = "added"
		}
		for _, field := range spec.Fields {
			change.Fields = append(change.Fields, specField{field.ID, field.Name, field.Transform.String(), field.SourceID})
		}
		changes = append(changes, change)
	}
	return changes, nil
}
