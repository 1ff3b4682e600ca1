package report

import (
	"context"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"bergfs/iceberg"
	"bergfs/internal/commits"
	"bergfs/resolver"
)

// Comparison is what summary.json is made from.
type Comparison struct {
	// Left and Right are the two versions that are compared.
	Left, Right *resolver.Version
	// LeftSchema and RightSchema are the schemas that the sides have on their own.
	LeftSchema, RightSchema *iceberg.Schema
	Route                   resolver.Route
	// Transaction may be nil.
	Transaction *TransactionSides
	Files       *resolver.FileDiff
}

// TransactionSides are the revisions before and after a transaction, so that
// diff/<from>..<to> is all of it.
type TransactionSides struct {
	// From is a snapshot's id, which may have expired, or "empty".
	From string `json:"from"`
	To   string `json:"to"`
}

// TransactionOf returns nil unless a route makes just one commit.
func TransactionOf(table *resolver.Table, route resolver.Route) *TransactionSides {
	if route.Relation != resolver.Ancestor || len(route.Steps) != 1 {
		return nil
	}
	transaction := table.Transactions().Of(route.Steps[0].Commit())
	sides := &TransactionSides{From: resolver.Empty, To: strconv.FormatInt(transaction.Last().ID, 10)}
	if parent := transaction.First().ParentID; parent != nil {
		sides.From = strconv.FormatInt(*parent, 10)
	}
	return sides
}

// diffSummary is the contents of summary.json.
type diffSummary struct {
	From        sideSummary       `json:"from"`
	To          sideSummary       `json:"to"`
	Relation    resolver.Relation `json:"relation"`
	Warnings    []string          `json:"warnings,omitempty"`
	Commits     []commitSummary   `json:"commits"`
	Transaction *TransactionSides `json:"transaction,omitempty"`
	Added       contentTotals     `json:"added"`
	Removed     contentTotals     `json:"removed"`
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

type hiddenColumn struct {
	FieldID int    `json:"field-id"`
	Name    string `json:"name"`
}

type specChange struct {
	SpecID int `json:"spec-id"`
	// Change is "added" or "removed", by the side on which the spec has files.
	Change string      `json:"change"`
	Fields []specField `json:"fields"`
}

type specField struct {
	FieldID   int    `json:"field-id"`
	Name      string `json:"name"`
	Transform string `json:"transform"`
	SourceID  int    `json:"source-id"`
}

// Summary writes a diff's summary.json.
func Summary(ctx context.Context, w io.Writer, c Comparison) error {
	before := c.LeftSchema
	if c.Left.Snapshot == nil {
		// An empty table has no schema of its own that could have changed.
		before = c.RightSchema
	}
	schemaChanges := before.ChangesTo(c.RightSchema)
	specChanges, err := findSpecChanges(ctx, c.Left, c.Right)
	if err != nil {
		return err
	}
	return writeJSON(w, diffSummary{
		From:          summarizeSide(c.Left.Snapshot, before),
		To:            summarizeSide(c.Right.Snapshot, c.RightSchema),
		Relation:      c.Route.Relation,
		Warnings:      c.Route.Warnings,
		Commits:       summarizeCommits(c.Route.Steps),
		Transaction:   c.Transaction,
		Added:         summarizeFiles(c.Files.Added),
		Removed:       summarizeFiles(c.Files.Removed),
		Partitions:    changedPartitions(c.Files),
		SchemaChanges: schemaChanges,
		Hidden:        hiddenColumns(schemaChanges),
		SpecChanges:   specChanges,
	})
}

func summarizeSide(snapshot *iceberg.Snapshot, schema *iceberg.Schema) sideSummary {
	if snapshot == nil {
		return sideSummary{SchemaID: schema.ID}
	}
	return sideSummary{ID: new(snapshotID(snapshot.ID)), CommittedAt: committedAt(snapshot), SchemaID: schema.ID}
}

func summarizeCommits(steps []resolver.Step) []commitSummary {
	summaries := make([]commitSummary, len(steps))
	for i, step := range steps {
		snapshot := step.Commit()
		summary := snapshot.Summary()
		summaries[i] = commitSummary{
			ID:          snapshotID(snapshot.ID),
			ParentID:    parentID(snapshot),
			CommittedAt: committedAt(snapshot),
			Operation:   summary.Operation(),
			Author:      commits.AuthorOf(snapshot).Author,
			Undone:      step.Undo,
			Gap:         step.Gap,
		}
	}
	return summaries
}

func summarizeFiles(entries []*iceberg.Entry) contentTotals {
	var sum contentTotals
	for _, entry := range entries {
		sum.add(entry)
	}
	return sum
}

// changedPartitions returns the paths of the partitions that gained or lost a file.
func changedPartitions(files *resolver.FileDiff) []string {
	partitions := map[string]*iceberg.Partition{}
	for _, entry := range slices.Concat(files.Added, files.Removed) {
		partitions[entry.Partition.Key] = entry.Partition
	}
	paths := []string{}
	for _, partition := range slices.SortedFunc(maps.Values(partitions), (*iceberg.Partition).Compare) {
		if len(partition.Values) > 0 {
			paths = append(paths, strings.Join(resolver.PartitionPath(partition), "/"))
		}
	}
	return paths
}

func hiddenColumns(changes []iceberg.SchemaChange) []hiddenColumn {
	hidden := []hiddenColumn{}
	for _, change := range changes {
		if change.Change == "dropped" {
			hidden = append(hidden, hiddenColumn{FieldID: change.FieldID, Name: change.Name})
		}
	}
	return hidden
}

// findSpecChanges goes by the specs that each side's files use, because a snapshot does
// not record which spec was the default.
func findSpecChanges(ctx context.Context, left, right *resolver.Version) ([]specChange, error) {
	before, err := usedSpecs(ctx, left)
	if err != nil {
		return nil, err
	}
	after, err := usedSpecs(ctx, right)
	if err != nil {
		return nil, err
	}
	changes := []specChange{}
	if len(before) == 0 || len(after) == 0 {
		// A table that fills or empties has not changed its spec.
		return changes, nil
	}
	for _, spec := range right.Definitions.Specs {
		if before[spec.ID] == after[spec.ID] {
			continue
		}
		change := specChange{SpecID: spec.ID, Change: "removed", Fields: []specField{}}
		if after[spec.ID] {
			change.Change = "added"
		}
		for _, field := range spec.Fields {
			change.Fields = append(change.Fields, specField{
				FieldID:   field.ID,
				Name:      field.Name,
				Transform: field.Transform.String(),
				SourceID:  field.SourceID,
			})
		}
		changes = append(changes, change)
	}
	return changes, nil
}

// usedSpecs returns the ids of the specs under which a version has live data files.
func usedSpecs(ctx context.Context, version *resolver.Version) (map[int]bool, error) {
	manifests, err := version.Manifests(ctx)
	if err != nil {
		return nil, err
	}
	used := map[int]bool{}
	for _, manifest := range manifests {
		hasLiveFiles := manifest.Files[iceberg.Added] != 0 || manifest.Files[iceberg.Existing] != 0
		if hasLiveFiles && !manifest.HoldsDeletes {
			used[manifest.SpecID] = true
		}
	}
	return used, nil
}
