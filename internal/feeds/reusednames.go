package feeds

import (
	"slices"
	"time"

	"bergfs/iceberg"
	"bergfs/internal/fault"
	"bergfs/resolver"
)

// checkUnambiguous deals with a name that has belonged to two columns. A file that was saved
// after the name last moved means the present column. An older one is refused: nothing
// records which it meant, and the other may be one that the reader must not see.
func (b *binding) checkUnambiguous(n need, table *resolver.Table) error {
	if b.named != nil && n.isSpelledIn(b.named) {
		return nil
	}
	other := slices.IndexFunc(b.schemas, n.isAnotherIn)
	meant := slices.IndexFunc(b.schemas, n.isSpelledIn)
	if other < 0 || meant < 0 {
		return nil
	}
	otherID := b.schemas[other].ID
	meantID := b.schemas[meant].ID
	reused := fault.Damaged.Errorf("%s is one column in schema %d, and another in schema %d", n.Path, otherID, meantID)
	if !n.isSpelledIn(table.CurrentSchema) || b.saved.Before(n.spelledSince(table)) {
		return n.by.locate(reused.WithRemedy("say which the feed means, by adding schema: %d or schema: %d to it", otherID, meantID))
	}
	b.assumptions = append(b.assumptions, n.by.locate(reused.WithRemedy(
		"add schema: %d to the feed, or it may fail at a later start; add schema: %d if it means the earlier column", meantID, otherID)))
	return nil
}

// isSpelledIn reports whether the name is the column's in a schema.
func (n need) isSpelledIn(schema *iceberg.Schema) bool {
	column, err := schema.Find(n.Path)
	return err == nil && column.ID == n.ID
}

// isAnotherIn reports whether the name is another column's in a schema.
func (n need) isAnotherIn(schema *iceberg.Schema) bool {
	column, err := schema.Find(n.Path)
	return err == nil && column.ID != n.ID
}

// spelledSince returns a time from which the present column has had the name for certain.
// A schema has no time, but the commits that were made in it do.
func (n need) spelledSince(table *resolver.Table) time.Time {
	since := time.UnixMilli(table.LastUpdatedMs)
	for _, snapshot := range slices.Backward(table.Snapshots) {
		if snapshot.SchemaID == nil || !n.isSpelledIn(table.SchemaOf(snapshot)) {
			break
		}
		since = snapshot.Time()
	}
	return since
}
