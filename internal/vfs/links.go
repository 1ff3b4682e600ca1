package vfs

import (
	"hash/maphash"
	"maps"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"bergfs/nodes"
)

const (
	// routeAge is how long after a link was followed a request below its target counts
	// as having come through it. Requests do not say which way they came.
	routeAge = time.Minute
	// routesPerVersion is how many links to one version are told apart.
	routesPerVersion = 4
	// recentLinks only has to outlast one path's walk, while others are listed.
	recentLinks = 4096
	// minRememberedNames covers ordinary tables under any memory limit.
	minRememberedNames = 100_000
)

// linkMemory remembers the names that were listed through each link, so that they can
// be told from names that never existed after the link has moved on.
type linkMemory struct {
	seed  maphash.Seed
	limit int

	mu sync.Mutex
	// unlisted and withNames hold the links by their paths. They are apart so that ls -l
	// of a directory of links does not push out the names.
	unlisted, withNames *simplelru.LRU[string, *movingLink]
	// routes has the links that led to each version's path, newest first.
	routes *simplelru.LRU[string, []route]
	names  int
}

type movingLink struct {
	path, target string
	// moves counts the times that the target has changed.
	moves int
	// oldestMove is the first whose names are still remembered.
	oldestMove int
	// listed has the last listing that held each name, by a hash of the name's path.
	listed map[uint64]*pastListing
}

// route is a link as it was when somebody followed it.
type route struct {
	link     *movingLink
	move     int
	followed time.Time
}

type pastListing struct {
	move int
	// dir is kept only if it has subdirectories, which may have to be listed again.
	dir nodes.Dir
}

func newLinkMemory(limit int) *linkMemory {
	m := &linkMemory{seed: maphash.MakeSeed(), limit: max(limit, minRememberedNames)}
	// The constructor fails only for a size below 1.
	m.unlisted, _ = simplelru.NewLRU[string, *movingLink](recentLinks, nil)
	m.routes, _ = simplelru.NewLRU[string, []route](recentLinks, nil)
	m.withNames, _ = simplelru.NewLRU(math.MaxInt, func(_ string, link *movingLink) {
		m.names -= len(link.listed) + linkWeight
		link.listed = nil
	})
	return m
}

// linkWeight is about how many names take as much memory as a link does.
const linkWeight = 20

func (m *linkMemory) hash(dir, name string) uint64 {
	return maphash.Comparable(m.seed, [2]string{dir, name})
}

// followed notes where a link has just led.
func (m *linkMemory) followed(linkPath, target string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	link, isKnown := m.withNames.Get(linkPath)
	if !isKnown {
		link, isKnown = m.unlisted.Get(linkPath)
	}
	if !isKnown {
		link = &movingLink{path: linkPath}
		m.unlisted.Add(linkPath, link)
	}
	if link.target != target {
		link.target = target
		link.moves++
	}
	routes := []route{{link: link, move: link.moves, followed: time.Now()}}
	others, _ := m.routes.Get(target)
	for _, other := range others {
		if other.link != link && len(routes) < routesPerVersion {
			routes = append(routes, other)
		}
	}
	m.routes.Add(target, routes)
}

// routesTo returns the links through which a request may have come, likeliest first.
func (m *linkMemory) routesTo(version string, began time.Time) []route {
	m.mu.Lock()
	defer m.mu.Unlock()
	routes, _ := m.routes.Get(version)
	return slices.DeleteFunc(slices.Clone(routes), func(r route) bool { return began.Sub(r.followed) > routeAge })
}

// listed remembers a listing. The path leads from the version to the directory.
func (m *linkMemory) listed(routes []route, path string, dir nodes.Dir, listing nodes.Listing) {
	// The empty name stands for the listing as a whole.
	whole := m.hash(path, "")
	routes = slices.DeleteFunc(slices.Clone(routes), func(r route) bool {
		past := m.lastListing(r, whole)
		return past != nil && past.move >= r.move
	})
	if len(routes) == 0 {
		return
	}
	hashes := append(make([]uint64, 0, listing.Len+1), whole)
	var parent nodes.Dir
	for i := range listing.Len {
		entry := listing.At(i)
		hashes = append(hashes, m.hash(path, entry.Name))
		if entry.Type == nodes.TypeDir {
			parent = dir
		}
	}
	for _, r := range slices.Backward(routes) {
		m.remember(r.link, &pastListing{move: r.move, dir: parent}, hashes)
	}
}

func (m *linkMemory) remember(link *movingLink, listing *pastListing, hashes []uint64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if link.listed == nil {
		link.listed = make(map[uint64]*pastListing, len(hashes))
		m.unlisted.Remove(link.path)
		m.withNames.Remove(link.path)
		m.names += linkWeight
	}
	m.withNames.Add(link.path, link)
	before := len(link.listed)
	for _, hash := range hashes {
		link.listed[hash] = listing
	}
	m.names += len(link.listed) - before
	for m.names > m.limit && m.withNames.Len() > 1 {
		m.withNames.RemoveOldest()
	}
	if m.names > m.limit {
		m.forgetOlderHalf(link)
	}
}

// forgetOlderHalf keeps the names of the link's last two targets whatever their number,
// since a reader is most likely to be in one of those.
func (m *linkMemory) forgetOlderHalf(link *movingLink) {
	if link.oldestMove >= link.moves-1 {
		return
	}
	link.oldestMove = (link.oldestMove + link.moves) / 2
	before := len(link.listed)
	maps.DeleteFunc(link.listed, func(_ uint64, past *pastListing) bool { return past.move < link.oldestMove })
	m.names -= before - len(link.listed)
}

// lastListing returns the last listing through a route that held a name, or nil.
func (m *linkMemory) lastListing(r route, hash uint64) *pastListing {
	m.mu.Lock()
	defer m.mu.Unlock()
	return r.link.listed[hash]
}
