package feeds

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"bergfs/iceberg"
	"bergfs/internal/fault"
	"bergfs/internal/rows"
	"bergfs/resolver"
)

// State is a feed over one metadata file of its table. It is never modified.
type State struct {
	feed    *Feed
	binding *binding
	table   *resolver.Table
	// schema is the one that the feed's revision has now.
	schema   *iceberg.Schema
	timeline Timeline
	current  Version
	// removed are the ids of all columns that ever had a name which the selection leaves out.
	removed []int
}

func newState(feed *Feed, b *binding, table *resolver.Table) (*State, error) {
	timeline, err := TimelineOf(table, b.revision.text)
	if err != nil {
		return nil, b.revision.locate(err)
	}
	s := &State{feed: feed, binding: b, table: table, schema: table.CurrentSchema, timeline: timeline}
	if ref, exists := table.Refs[b.revision.text]; exists && !ref.IsBranch() {
		s.schema = table.SchemaOf(timeline.Current().Snapshot)
	}
	if n, lacks := b.lacking(s.schema); lacks {
		return nil, b.droppedError(n)
	}
	if len(b.picks.Removed) > 0 {
		selection, err := b.parseSelection(table.Schemas...)
		if err != nil {
			return nil, b.selection.locate(err)
		}
		s.removed = slices.Concat(b.picks.Removed, selection.Removed)
		slices.Sort(s.removed)
		s.removed = slices.Compact(s.removed)
	}
	s.current = s.withPresentColumns(timeline.Current())
	return s, nil
}

// droppedError names the column to a reader only if the feed has shown it.
func (b *binding) droppedError(n need) error {
	column := "a column that it needs"
	if i := slices.IndexFunc(b.picks.Picks, func(pick rows.Pick) bool { return pick.ID == n.ID }); i >= 0 {
		column = "its column " + b.picks.Picks[i].Name
	}
	return explained{
		error: n.by.locate(fault.Damaged.Errorf("the table no longer has the column %s (field id %d)", n.Path, n.ID).
			WithRemedy("take it out of the feed; if a new column has taken its name, add the schema-id of that as schema: N")),
		toReader: column + " was dropped from its table",
	}
}

// TableUUID changes when another table takes the name of the feed's.
func (s *State) TableUUID() string { return s.table.UUID }

// Current returns the current version, with the columns that the feed has now.
func (s *State) Current() Version { return s.current }

// Versions returns those that a reader may see now.
func (s *State) Versions() Timeline { return s.timeline.since(s.horizon()) }

// horizon is the moment at which the feed's history begins.
func (s *State) horizon() time.Time { return time.Now().Add(-s.binding.kept) }

// errNoVersion is the same whether a version is hidden or never was.
func (s *State) errNoVersion(what string) error {
	history := cmp.Or(s.binding.history.text, "7d")
	return Public(fault.NotFound.Errorf("the feed has no version %s; its history is %s", what, history).
		WithRemedy("snapshots/ lists the versions; if the last one that you loaded is gone, load current/ in full"))
}

// Named returns the version that has a PinnedName.
func (s *State) Named(name string) (Version, error) {
	snapshot, schema, hasSchema := strings.Cut(name, schemaMark)
	version, exists := s.Versions().named(snapshot)
	if exists && hasSchema {
		version, exists = s.withLaterSchema(version, schema)
	}
	if !exists {
		return Version{}, s.errNoVersion(name)
	}
	return version, nil
}

// At returns the version that was current at a time, which is spelled as under at/.
func (s *State) At(text string) (Version, error) {
	instant, err := s.feed.set.options.Catalog.Resolver.ParseInstant(text)
	if err != nil {
		return Version{}, Public(err)
	}
	version, exists := s.Versions().at(instant.Time)
	if !exists {
		return Version{}, s.errNoVersion("at " + text)
	}
	return version, nil
}

// Since is At, but for a time within the feed's history at which the table had no commit
// yet. All rows are new since then.
func (s *State) Since(text string) (Version, error) {
	instant, err := s.feed.set.options.Catalog.Resolver.ParseInstant(text)
	first := s.timeline[0]
	isBeforeFirst := first.Previous == resolver.Empty && instant.Before(first.From)
	if err == nil && isBeforeFirst && instant.After(s.horizon()) {
		return Version{}, nil
	}
	return s.At(text)
}

// verify tries the feed on its revision's present schema.
func (s *State) verify(ctx context.Context) error {
	b := s.binding
	version := withSchema(s.table.Version(nil), s.schema)
	if _, err := s.selectionFor(s.schema); err != nil {
		return b.selection.refuse(err)
	}
	spec, err := s.specFor(version)
	if err != nil {
		return err
	}
	plan, err := s.feed.set.options.Planner.Rows(0, version, spec).Plan(ctx)
	if err != nil {
		return cmp.Or(b.order, b.selection, b.name).refuse(err)
	}
	if _, err := b.encoder.Header(plan.Source.Schema()); err != nil {
		return cmp.Or(b.format, b.name).refuse(err)
	}
	if b.fileName.formatsSplit() {
		splitter, err := b.splitter.splitter(ctx, version)
		if err != nil {
			return err
		}
		if !splitter.IsTemporal() {
			return b.file.refuse(fault.Invalid.Errorf("%s is no date or time", splitter.Name()).WithRemedy("write {split}, without a layout"))
		}
	}
	if b.key.isSet() {
		if _, err := s.changesBetween(version, version); err != nil {
			return b.key.refuse(err)
		}
	}
	return nil
}
