package access

import (
	"context"
	"slices"
	"time"

	"bergfs/internal/fault"
	"bergfs/internal/parallel"
	"bergfs/internal/pathwalk"
	"bergfs/internal/vfs"
	"bergfs/nodes"
)

// follow walks the paths that pass a place and may have links. If seen is not nil, it is
// a link that the user has just read, which counts even if it has moved since.
func (g *grants) follow(ctx context.Context, at place, seen *vfs.Item) error {
	passing := g.passing(at)
	failures := make([]error, len(passing))
	err := parallel.Each(ctx, len(passing), parallel.Requests, func(ctx context.Context, i int) error {
		walk := &trailWalk{files: g.files, seen: seen}
		end, err := pathwalk.Walk[*vfs.Item](ctx, walk, g.files.Root(), pathOf(passing[i].written.end), true)
		switch {
		case err == nil:
			g.learn(passing[i], walk, end)
		case fault.Is(err, fault.NotFound):
			g.onMissing(pathOf(passing[i].written.end))
		case walk.depth <= len(at.names)+1:
			// A table's links climb one directory at most, so a failure further down
			// cannot hide anything here.
			failures[i] = err
		}
		return nil
	})
	for _, failure := range failures {
		if failure != nil {
			return failure
		}
	}
	return err
}

func (g *grants) passing(at place) []*grant {
	g.mu.RLock()
	defer g.mu.RUnlock()
	var passing []*grant
	for _, one := range g.all {
		for t := range one.trails {
			if !one.isPlain && t.passes(at.names) {
				passing = append(passing, one)
				break
			}
		}
	}
	return passing
}

func (g *grants) learn(one *grant, walk *trailWalk, end *vfs.Item) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !walk.hasLinks {
		// What stands in for a table that cannot be read may be a link again later.
		one.isPlain = end.Attributes().NameLife != nodes.Momentary
		return
	}
	latest := trail{stops: walk.stops, end: namesOf(end.Path()), until: time.Now().Add(trailLife)}
	one.followed = slices.DeleteFunc(one.followed, func(t trail) bool { return slices.Equal(t.end, latest.end) })
	one.followed = append(one.followed[max(0, len(one.followed)+1-maxTrails):], latest)
}

// trailWalk is a pathwalk.Tree that notes where it goes.
type trailWalk struct {
	files *vfs.FS
	seen  *vfs.Item

	stops    []stop
	hasLinks bool
	// depth is that of the directory that was last looked in.
	depth int
	// unwritten counts the coming names that are from a link's target.
	unwritten int
}

func (*trailWalk) IsDir(item *vfs.Item) bool  { return item.Type() == nodes.TypeDir }
func (*trailWalk) IsLink(item *vfs.Item) bool { return item.Type() == nodes.TypeLink }

func (w *trailWalk) Find(ctx context.Context, dir *vfs.Item, name string) (*vfs.Item, error) {
	names := append(namesOf(dir.Path()), name)
	w.depth = len(names) - 1
	w.stops = append(w.stops, stop{names: names, isWritten: w.unwritten == 0})
	w.unwritten = max(0, w.unwritten-1)
	if w.seen != nil && w.seen.Path() == pathOf(names) {
		return w.seen, nil
	}
	return w.files.Find(ctx, dir, name)
}

func (w *trailWalk) Follow(link *vfs.Item) (string, error) {
	target, err := w.files.ReadLink(link)
	w.hasLinks = true
	for _, name := range namesOf(target) {
		if name != ".." {
			w.unwritten++
		}
	}
	return target, err
}
