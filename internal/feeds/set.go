package feeds

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"bergfs/cache"
	"bergfs/internal/fault"
	"bergfs/internal/monitor"
	"bergfs/internal/parallel"
	"bergfs/internal/query"
	"bergfs/internal/render"
)

// Options configure a Set.
type Options struct {
	// Path is that of the feeds file.
	Path     string
	Catalog  Catalog
	Planner  *query.Planner
	Renderer *render.Renderer
	Memory   *cache.Memory
	Disk     *cache.Disk
	Monitor  *monitor.Monitor
}

// Set is the feeds of one file. It is safe for concurrent use.
type Set struct {
	options Options
	// readersLog has only what every reader of the feeds may see.
	readersLog *monitor.Monitor
	feeds      atomic.Pointer[map[string]*Feed]

	reloading sync.Mutex
	// revocations counts, by digest, the times that a definition has been taken away.
	revocations map[string]int
}

// Open reads a feeds file, and refuses a mistake in it. A feed that its table has broken
// is only logged, so that it does not take the others with it.
func Open(ctx context.Context, options Options) (*Set, error) {
	s := &Set{options: options, readersLog: monitor.New(monitor.Options{Output: io.Discard}), revocations: map[string]int{}}
	s.feeds.Store(&map[string]*Feed{})
	if err := s.Reload(ctx); err != nil {
		return nil, err
	}
	return s, nil
}

// Names returns the names of the feeds, sorted.
func (s *Set) Names() []string { return slices.Sorted(maps.Keys(*s.feeds.Load())) }

// All returns the feeds by name. The map must not be modified.
func (s *Set) All() map[string]*Feed { return *s.feeds.Load() }

// Find returns a feed, or an error with the nearest name.
func (s *Set) Find(name string) (*Feed, error) {
	feed := s.All()[name]
	if feed == nil {
		return nil, fault.NotFound.Errorf("unknown feed %q", name).WithRemedy("%s", suggest(name, s.Names(), "feeds"))
	}
	return feed, nil
}

// RecentErrors returns the end of the log that the feeds' readers may see.
func (s *Set) RecentErrors() []byte { return s.readersLog.RecentErrors() }

// Reload reads the file again. After an error the feeds are as they were. Otherwise those
// that changed or went are revoked, and the others go on undisturbed.
func (s *Set) Reload(ctx context.Context) error {
	s.reloading.Lock()
	defer s.reloading.Unlock()
	definitions, err := readDefinitions(s.options.Path)
	if err != nil {
		return err
	}
	old := s.All()
	next := map[string]*Feed{}
	var added []*Feed
	for _, d := range definitions {
		feed := old[d.name.text]
		// An edit to one of a feed's keys does not say that the others mean new columns.
		if feed != nil && feed.definition.table.text == d.table.text {
			d.saved = feed.definition.saved
		}
		if feed == nil || feed.definition.digest() != d.digest() {
			feed, err = s.newFeed(d)
			if err != nil {
				return err
			}
			added = append(added, feed)
		}
		next[feed.Name()] = feed
	}
	if err := s.verify(ctx, added); err != nil {
		return err
	}
	s.feeds.Store(&next)
	for name, feed := range old {
		if next[name] != feed {
			feed.isRevoked.Store(true)
			s.revocations[feed.definition.digest()]++
		}
	}
	return nil
}

func (s *Set) newFeed(d *definition) (*Feed, error) {
	table, err := s.options.Catalog.Name(d.table.text)
	if err != nil {
		return nil, d.table.refuse(err)
	}
	identity := d.digest()
	// A definition that comes back must not be taken for its revoked self.
	if count := s.revocations[identity]; count > 0 {
		identity = fmt.Sprint(identity, "+", count)
	}
	return &Feed{definition: d, set: s, table: table, identity: identity}, nil
}

// verify returns the first mistake in the order of the file.
func (s *Set) verify(ctx context.Context, feeds []*Feed) error {
	failures := make([]error, len(feeds))
	err := parallel.Each(ctx, len(feeds), parallel.Requests, func(ctx context.Context, i int) error {
		failures[i] = feeds[i].verify(ctx)
		return ctx.Err()
	})
	if err != nil {
		return err
	}
	if i := slices.IndexFunc(failures, isMistake); i >= 0 {
		return failures[i]
	}
	for i, failure := range failures {
		if failure != nil {
			s.options.Monitor.Error("a feed cannot be read", "feed", feeds[i].Name(), "cause", failure, "remedy", fault.Advice(failure))
		}
	}
	return nil
}
