package watch

import (
	"context"
	"path"

	"bergfs/internal/feeds"
	"bergfs/resolver"
)

// Subject is a table or a feed.
type Subject interface {
	name() subjectName
	look(ctx context.Context) (sight, error)
}

// subjectName has one of its fields set.
type subjectName struct {
	Table string `json:"table,omitempty"`
	Feed  string `json:"feed,omitempty"`
}

func (n subjectName) String() string {
	if n.Feed != "" {
		return "the feed " + n.Feed
	}
	return "the table " + n.Table
}

// sight is a subject at one moment.
type sight interface {
	tableUUID() string
	versions() feeds.Timeline
	// pathOf returns the directory of the tree that has a version's rows.
	pathOf(version string) string
	// pathOfChanges returns "" if the tree cannot compare two versions.
	pathOfChanges(from, to string) string
}

// Table returns the subject whose versions are those of a table's main branch.
func Table(catalog feeds.Catalog, typed string) (Subject, error) {
	name, err := catalog.Name(typed)
	return tableSubject{catalog: catalog, table: name}, err
}

type tableSubject struct {
	catalog feeds.Catalog
	table   resolver.Name
}

func (s tableSubject) name() subjectName {
	if len(s.table) == 0 {
		return subjectName{Table: "."}
	}
	return subjectName{Table: s.table.String()}
}

func (s tableSubject) look(ctx context.Context) (sight, error) {
	table, err := s.catalog.Table(ctx, s.table)
	if err != nil {
		return nil, err
	}
	timeline, err := feeds.TimelineOf(table, "")
	return tableSight{table: table, timeline: timeline}, err
}

type tableSight struct {
	table    *resolver.Table
	timeline feeds.Timeline
}

func (s tableSight) tableUUID() string        { return s.table.UUID }
func (s tableSight) versions() feeds.Timeline { return s.timeline }

func (s tableSight) dir() (dir string) {
	for _, name := range s.table.Name {
		dir = path.Join(dir, resolver.Fit(resolver.Escape(name, func(int) bool { return false })))
	}
	return dir
}

func (s tableSight) pathOf(version string) string { return path.Join(s.dir(), "rows", version) }

func (s tableSight) pathOfChanges(from, to string) string {
	if from != resolver.Empty && s.table.SnapshotNamed(from) == nil {
		return ""
	}
	return path.Join(s.dir(), "diff", from+".."+to)
}

// Feed returns the subject whose versions are those that a feed shows. It follows reloads.
func Feed(set *feeds.Set, name string) Subject { return feedSubject{set: set, feed: name} }

type feedSubject struct {
	set  *feeds.Set
	feed string
}

func (s feedSubject) name() subjectName { return subjectName{Feed: s.feed} }

func (s feedSubject) look(ctx context.Context) (sight, error) {
	feed, err := s.set.Find(s.feed)
	if err != nil {
		return nil, err
	}
	state, err := feed.Latest(ctx)
	return feedSight{feed: feed, state: state}, err
}

type feedSight struct {
	feed  *feeds.Feed
	state *feeds.State
}

func (s feedSight) tableUUID() string        { return s.state.TableUUID() }
func (s feedSight) versions() feeds.Timeline { return s.state.Versions() }

func (s feedSight) pathOf(version string) string {
	return path.Join(s.feed.Name(), "snapshots", version)
}

func (s feedSight) pathOfChanges(from, to string) string {
	if _, err := s.state.Named(from); err != nil || !s.feed.HasKey() {
		return ""
	}
	return path.Join(s.feed.Name(), "changes", from+".."+to)
}
