package access

import (
	"context"
	"slices"
	"sync"
	"time"

	"bergfs/internal/vfs"
)

// A user's path may pass through a link, as shop/orders/rows/main does. It then grants
// where the link leads now, and for a while where it was last seen to lead, so that a
// client which was sent to a snapshot id can finish reading there.

const (
	// trailLife is how long a link's former target stays readable.
	trailLife = time.Hour
	// maxTrails is how many former targets of one path do.
	maxTrails = 256
)

// reach is what a user may do with a place.
type reach uint8

const (
	// outside does not exist for the user.
	outside reach = iota
	// onTheWay leads to one of their paths, and shows nothing else.
	onTheWay
	inside
)

// grants are one user's paths.
type grants struct {
	files *vfs.FS
	all   []*grant
	// onMissing is told of a path that leads nowhere.
	onMissing func(path string)
	// mu guards what the grants have learned.
	mu sync.RWMutex
}

type grant struct {
	// written is the path as the users file has it.
	written trail
	// isPlain is set once the path is known to have no link in it.
	isPlain bool
	// followed is where its links have led, oldest first.
	followed []trail
}

// trail is a walk along a path at one time.
type trail struct {
	stops []stop
	end   []string
	// until is zero for a trail that never expires.
	until time.Time
}

type stop struct {
	names []string
	// isWritten is false for a name that comes from a link's target, which is not listed.
	isWritten bool
}

func newGrants(files *vfs.FS, paths []string, onMissing func(path string)) *grants {
	g := &grants{files: files, onMissing: onMissing}
	for _, path := range paths {
		written := trail{end: namesOf(path)}
		for i := range written.end {
			written.stops = append(written.stops, stop{names: written.end[:i+1], isWritten: true})
		}
		g.all = append(g.all, &grant{written: written, isPlain: len(written.end) == 0})
	}
	return g
}

// trails visits those that hold now.
func (g *grant) trails(visit func(*trail) bool) {
	if !visit(&g.written) {
		return
	}
	now := time.Now()
	for i := range slices.Backward(g.followed) {
		if now.After(g.followed[i].until) || !visit(&g.followed[i]) {
			return
		}
	}
}

func (t *trail) passes(names []string) bool {
	return len(names) == 0 || slices.ContainsFunc(t.stops, func(s stop) bool { return slices.Equal(s.names, names) })
}

// trails visits those of all grants.
func (g *grants) trails(visit func(*trail) bool) {
	g.mu.RLock()
	defer g.mu.RUnlock()
	for _, one := range g.all {
		for t := range one.trails {
			if !visit(t) {
				return
			}
		}
	}
}

// known goes by what has been learned so far.
func (g *grants) known(p place) reach {
	best := outside
	for t := range g.trails {
		if p.isCoveredBy(t.end) {
			return inside
		}
		if t.passes(p.names) {
			best = onTheWay
		}
	}
	return best
}

// reachOf follows the links in the user's paths if it has to. What it does and returns
// never depends on whether the place exists.
func (g *grants) reachOf(ctx context.Context, dir place, name string) (reach, error) {
	p := dir.child(name)
	if found := g.known(p); found != outside {
		return found, nil
	}
	err := g.follow(ctx, dir, nil)
	if found := g.known(p); found != outside {
		return found, nil
	}
	return outside, err
}

// coversWhole reports whether one path has the place and all below it, steps included.
func (g *grants) coversWhole(p place) bool {
	for t := range g.trails {
		if hasPrefix(p.names, t.end) && p.stepsBarredBy(t.end) == nil {
			return true
		}
	}
	return false
}

// seesCauses reports whether errors at a place can name only what the user may know of.
// That is not so in a view that a step has narrowed for them.
func (g *grants) seesCauses(p place) bool {
	for t := range g.trails {
		if hasPrefix(p.names, t.end) && (p.viewDepth == 0 || len(t.end) <= p.viewDepth) {
			return true
		}
	}
	return false
}

// namesIn returns the sorted names in a directory that lead to the user's paths.
func (g *grants) namesIn(dir place) []string {
	var names []string
	for t := range g.trails {
		for _, s := range t.stops {
			if s.isWritten && len(s.names) == len(dir.names)+1 && hasPrefix(s.names, dir.names) {
				names = append(names, s.names[len(dir.names)])
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
