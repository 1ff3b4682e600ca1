package vfs

import (
	"hash/maphash"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/hashicorp/golang-lru/v2/simplelru"

	"bergfs/internal/sorted"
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
	// namesAtOnce is how many names of a listing are hashed before they are remembered.
	namesAtOnce = 8192
)

// linkMemory remembers the names that were listed through each link, so that they can
// be told from names that never existed after the link has moved on.
type linkMemory struct {
	seed  maphash.Seed
	limit int
	store *sorted.Store
	// held counts the names that are in memory. It changes only under the lock.
	held atomic.Int64

	mu sync.Mutex
	// unlisted and withNames hold the links by their paths. They are apart so that ls -l
	// of a directory of links does not push out the names.
	unlisted, withNames *simplelru.LRU[string, *movingLink]
	// routes has the links that led to each version's path, newest first.
	routes *simplelru.LRU[string, []route]
	// names counts all names, wherever they are.
	names int
}

type movingLink struct {
	path, target string
	// moves counts the times that the target has changed.
	moves int
	// oldestMove is the first whose names are still remembered.
	oldestMove int
	// listed is nil while no names are remembered.
	listed *nameSet
	// listings counts those that are being remembered just now.
	listings int
}

// route is a link as it was when somebody followed it.
type route struct {
	link     *movingLink
	move     int
	followed time.Time
}

func newLinkMemory(limit int, store *sorted.Store) *linkMemory {
	m := &linkMemory{seed: maphash.MakeSeed(), limit: max(limit, minRememberedNames), store: store}
	// The constructor fails only for a size below 1.
	m.unlisted, _ = simplelru.NewLRU[string, *movingLink](recentLinks, nil)
	m.routes, _ = simplelru.NewLRU[string, []route](recentLinks, nil)
	m.withNames, _ = simplelru.NewLRU(math.MaxInt, func(_ string, link *movingLink) {
		m.count(link.listed, -1)
		link.listed = nil
	})
	return m
}

// linkWeight is about how many names take as much memory as a link does.
const linkWeight = 20

// count adds a set to the totals, or with a sign of -1 takes it off.
func (m *linkMemory) count(set *nameSet, sign int) {
	m.names += sign * (set.len() + linkWeight)
	m.held.Add(int64(sign * (set.held() + linkWeight)))
}

func (m *linkMemory) hash(dir, name string) uint64 {
	return maphash.String(m.seed, dir) ^ xxhash.Sum64String(name)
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
func (m *linkMemory) listed(routes []route, path string, dir nodes.Dir, listing *digestedListing) error {
	// The empty name stands for the listing as a whole.
	whole := m.hash(path, "")
	routes = slices.DeleteFunc(slices.Clone(routes), func(r route) bool {
		// After an error the names are remembered afresh.
		past, _ := m.find(r, whole)
		return past != nil && past.move >= r.move
	})
	if len(routes) == 0 {
		return nil
	}
	m.countListings(routes, 1)
	defer m.countListings(routes, -1)
	// Subdirectories are listed first.
	hasSubdirectories := listing.Len > 0 && listing.At(0).Type == nodes.TypeDir
	pasts := make([]*pastListing, len(routes))
	for i, r := range routes {
		pasts[i] = &pastListing{move: r.move}
		if hasSubdirectories {
			pasts[i].dir = dir
		}
	}
	hashes := make([]uint64, 0, min(listing.Len, namesAtOnce))
	flush := func(completed ...uint64) error {
		for i, r := range slices.Backward(routes) {
			if err := m.remember(r.link, pasts[i], hashes, completed); err != nil {
				return err
			}
		}
		return nil
	}
	pathHash := maphash.String(m.seed, path)
	err := listing.eachHash(func(nameHash uint64) error {
		if len(hashes) == namesAtOnce {
			if err := flush(); err != nil {
				return err
			}
			hashes = make([]uint64, 0, namesAtOnce)
		}
		hashes = append(hashes, pathHash^nameHash)
		return nil
	})
	if err != nil {
		return err
	}
	return flush(whole)
}

func (m *linkMemory) countListings(routes []route, change int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, r := range routes {
		r.link.listings += change
	}
}

// remember adds the hashes of some names, and those of listings that are now complete.
func (m *linkMemory) remember(link *movingLink, listing *pastListing, hashes, completed []uint64) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if link.listed == nil {
		link.listed = newNameSet()
		m.unlisted.Remove(link.path)
		m.withNames.Remove(link.path)
	} else {
		m.count(link.listed, -1)
	}
	m.withNames.Add(link.path, link)
	link.listed.add(listing, hashes)
	for _, hash := range completed {
		link.listed.recent[hash] = listing
	}
	m.count(link.listed, 1)
	if m.names > m.limit {
		m.index(link.listed)
	}
	for m.names > m.limit {
		_, oldest, _ := m.withNames.GetOldest()
		if oldest.listings > 0 {
			return m.shrink(link)
		}
		m.withNames.RemoveOldest()
	}
	return nil
}

// shrink forgets the older half of a link's targets. It keeps the names of the last two
// whatever their number, since a reader is most likely to be in one of those, and spills
// them if they are too many to hold.
func (m *linkMemory) shrink(link *movingLink) error {
	others := m.held.Load() - int64(len(link.listed.recent))
	m.count(link.listed, -1)
	defer m.count(link.listed, 1)
	if link.oldestMove < link.moves-1 {
		link.oldestMove = (link.oldestMove + link.moves) / 2
		link.listed.forgetBefore(link.oldestMove)
	}
	recent := len(link.listed.recent)
	if recent >= namesAtOnce && int(others)+recent > m.limit {
		return link.listed.spill(m.store)
	}
	return nil
}

func (m *linkMemory) index(set *nameSet) {
	m.count(set, -1)
	set.index()
	m.count(set, 1)
}

// lastListing returns the last listing through a route that held a name, or nil.
func (m *linkMemory) lastListing(r route, hash uint64) (*pastListing, error) {
	m.mu.Lock()
	if r.link.listed != nil {
		m.index(r.link.listed)
	}
	m.mu.Unlock()
	return m.find(r, hash)
}

// find is lastListing for a hash that is not pending, such as that of a whole listing.
func (m *linkMemory) find(r route, hash uint64) (*pastListing, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if r.link.listed == nil {
		return nil, nil
	}
	return r.link.listed.find(hash)
}
