package stack

import (
	"context"

	"bergfs/internal/fault"
	"bergfs/internal/feeds"
	"bergfs/nodes"
)

// Catalog finds the source's tables by the names that people type.
func (s *Stack) Catalog() feeds.Catalog {
	catalog := feeds.Catalog{Resolver: s.Resolver}
	if s.SingleTable {
		catalog.OnlyTable = s.Source
	}
	return catalog
}

func (s *Stack) openFeeds(ctx context.Context, path string) (err error) {
	s.Feeds, err = feeds.Open(ctx, feeds.Options{
		Path:     path,
		Catalog:  s.Catalog(),
		Planner:  s.Planner,
		Renderer: s.Renderer,
		Memory:   s.Memory,
		Disk:     s.Disk,
		Monitor:  s.Monitor,
	})
	return err
}

// HasFeeds reports whether feeds stand in place of the tables. If so, nothing but Root
// may be shown to a client.
func (s *Stack) HasFeeds() bool { return s.Feeds != nil }

// Root returns the top of the tree: the feeds if there are any, and else the tables.
func (s *Stack) Root() nodes.Dir {
	if s.HasFeeds() {
		return s.FeedsRoot(s.Feeds)
	}
	return s.Tree.Root()
}

// Reload makes the next question about a moving name go to the catalog, and reads the feeds
// file again. If that is wrong, the feeds stay as they were.
func (s *Stack) Reload(ctx context.Context) {
	s.Resolver.Refresh()
	if !s.HasFeeds() {
		return
	}
	if err := s.Feeds.Reload(ctx); err != nil {
		s.Monitor.Error("the feeds file was not read again, so the feeds are as they were", "cause", err, "remedy", fault.Advice(err))
		return
	}
	s.Monitor.Info("the feeds file was read again", "feeds", len(s.Feeds.All()))
}
