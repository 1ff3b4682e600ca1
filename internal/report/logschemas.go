package report

import (
	"fmt"
	"slices"
	"strings"

	"bergfs/iceberg"
)

// maxSchemaChanges is the most that one line names. A diff's summary.json has them all.
const maxSchemaChanges = 8

// describeSchemaChanges returns no text if two snapshots have the same columns, or if
// either does not record its schema.
func describeSchemaChanges(metadata *iceberg.Metadata, parent, child *iceberg.Snapshot) []string {
	if !recordsSchema(metadata, parent) || !recordsSchema(metadata, child) {
		return nil
	}
	return describeSchemas("schema", metadata.SchemaOf(parent), metadata.SchemaOf(child))
}

// describeLatestSchema returns what has changed since main's last commit.
func describeLatestSchema(table *iceberg.Metadata) []string {
	return describeSchemas("schema, since main's last commit", table.SchemaOf(table.Current), table.CurrentSchema)
}

func recordsSchema(metadata *iceberg.Metadata, snapshot *iceberg.Snapshot) bool {
	return snapshot.SchemaID != nil && metadata.Schema(*snapshot.SchemaID) != nil
}

func describeSchemas(title string, before, after *iceberg.Schema) []string {
	if before.ID == after.ID {
		return nil
	}
	changes := before.ChangesTo(after)
	var texts []string
	var whole iceberg.SchemaChange
	for _, change := range changes {
		// The fields of a new or dropped column go without saying.
		if change.Change == whole.Change && strings.HasPrefix(change.Name, whole.Name+".") {
			continue
		}
		if change.Change == "added" || change.Change == "dropped" {
			whole = change
		}
		texts = append(texts, describeSchemaChange(change))
	}
	if len(texts) == 0 && !slices.EqualFunc(before.Columns(), after.Columns(), isSameColumn) {
		texts = []string{"reordered the columns"}
	}
	if len(texts) == 0 {
		return nil
	}
	if len(texts) > maxSchemaChanges {
		texts = append(texts[:maxSchemaChanges], fmt.Sprintf("and %d more", len(texts)-maxSchemaChanges))
	}
	return []string{title + ": " + strings.Join(texts, ", ")}
}

func isSameColumn(a, b iceberg.Column) bool { return a.ID == b.ID }

func describeSchemaChange(change iceberg.SchemaChange) string {
	switch change.Change {
	case "added":
		return fmt.Sprintf("added %s (%s)", change.Name, change.Type)
	case "dropped":
		return "dropped " + change.Name
	case "renamed":
		return fmt.Sprintf("renamed %s to %s", change.From, change.To)
	case "made-optional", "made-required":
		return fmt.Sprintf("made %s %s", change.Name, strings.TrimPrefix(change.Change, "made-"))
	}
	return fmt.Sprintf("%s %s from %s to %s", change.Change, change.Name, change.From, change.To)
}
