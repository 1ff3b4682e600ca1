package vfs

import (
	"cmp"
	"context"
	"path"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cespare/xxhash/v2"
	lru "github.com/hashicorp/golang-lru/v2"

	"bergfs/nodes"
)

// A tool that lists partition directories one by one through a link can get some from
// one version and the rest from the next. Every name would open, and yet rows that the
// commit moved would be lost. So each caller's walk is followed, and once it fits
// neither version, its listings get a tripwire: one more file, which fails to open.

const (
	// walkAge is the longest pause between two listings of one walk.
	walkAge = time.Minute
	// followedWalks lets 64 callers walk at once.
	followedWalks = 64 * routesPerVersion
	tripwireStem  = "version-changed-while-listing"
)

// Caller is a context that can name the process or the session behind a request.
// Without one, walks are not followed.
type Caller interface {
	Caller() (id uint64, isKnown bool)
}

type walkKey struct {
	caller uint64
	link   string
}

type walkMemory struct {
	walks *lru.Cache[walkKey, *walk]
	// bytes is what all of the walks take.
	bytes atomic.Int64
}

func newWalkMemory() *walkMemory {
	m := new(walkMemory)
	// The constructor fails only for a size below 1.
	m.walks, _ = lru.New[walkKey, *walk](followedWalks)
	return m
}

// start returns a walk that has one listing. What it takes counts until it is collected.
func (m *walkMemory) start(place versionPlace, digest uint64) *walk {
	w := &walk{memory: m, bytes: new(atomic.Int64), version: place.version, digests: map[string]uint64{}, began: time.Now()}
	runtime.AddCleanup(w, func(bytes *atomic.Int64) { m.bytes.Add(-bytes.Load()) }, w.bytes)
	w.record(place.path, digest)
	return w
}

// walk is the directories that one caller has listed, from the top down.
type walk struct {
	memory *walkMemory
	bytes  *atomic.Int64

	mu sync.Mutex
	// version has the same listings as the caller was given, unless the walk is mixed.
	version *Item
	isMixed bool
	// digests identify the listings, by their paths in the version.
	digests map[string]uint64
	began   time.Time
	touched time.Time
}

// stepBytes is about what a listing adds to a walk, beyond its path.
const stepBytes = 50

func (w *walk) record(dirPath string, digest uint64) {
	if _, isRepeat := w.digests[dirPath]; !isRepeat {
		bytes := int64(stepBytes + len(dirPath))
		w.bytes.Add(bytes)
		w.memory.bytes.Add(bytes)
	}
	w.digests[dirPath] = digest
	w.touched = time.Now()
}

// mixesVersions notes a listing, and reports whether the caller's walk now fits no
// version. It may have come by any of the routes, so there is a walk for each.
func (f *FS) mixesVersions(ctx context.Context, routes []route, place versionPlace, listing *digestedListing) bool {
	caller, hasCaller := ctx.(Caller)
	if !hasCaller || len(routes) == 0 {
		return false
	}
	id, isKnown := caller.Caller()
	if !isKnown {
		return false
	}
	isMixed := false
	for _, r := range routes {
		if f.walks.note(ctx, id, r, place, listing) {
			isMixed = true
		}
	}
	return isMixed
}

// note adds a listing to the caller's walk through one link, or begins a walk with it.
func (m *walkMemory) note(ctx context.Context, caller uint64, r route, place versionPlace, listing *digestedListing) (isMixed bool) {
	key := walkKey{caller: caller, link: r.link.path}
	if w, ok := m.walks.Get(key); ok {
		goesOn, isMixed := w.step(ctx, r, place, listing)
		if goesOn {
			return isMixed
		}
		m.walks.Remove(key)
	}
	// Subdirectories are listed first, and a walk needs some.
	if listing.Len > 0 && listing.At(0).Type == nodes.TypeDir {
		m.walks.Add(key, m.start(place, listing.digest()))
	}
	return false
}

// step adds a listing to the walk, unless that ends it.
func (w *walk) step(ctx context.Context, r route, place versionPlace, listing *digestedListing) (goesOn, isMixed bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	isSameVersion := w.version.node.Info().ID == place.version.node.Info().ID
	if !isSameVersion && r.followed.Before(w.began) {
		// The link has not led there during this walk. So the caller has named that
		// version itself, as diff -r of two snapshots does.
		return true, false
	}
	_, hasParent := w.digests[path.Dir(place.path)]
	_, isRepeat := w.digests[place.path]
	if !hasParent || isRepeat && !isSameVersion || time.Since(w.touched) > walkAge {
		return false, false
	}
	digest := listing.digest()
	switch {
	case isSameVersion || w.isMixed:
	case listsAs(ctx, w.version, place.path, digest):
	case w.fits(ctx, place.version):
		w.version = place.version
	default:
		w.isMixed = true
	}
	w.record(place.path, digest)
	return true, w.isMixed
}

// fits reports whether a version would have given the same listings.
func (w *walk) fits(ctx context.Context, version *Item) bool {
	for dir, digest := range w.digests {
		if !listsAs(ctx, version, dir, digest) {
			return false
		}
	}
	return true
}

func listsAs(ctx context.Context, version *Item, dirPath string, digest uint64) bool {
	node, err := nodes.Walk(ctx, version.node.(nodes.Dir), dirPath, false)
	dir, isDir := node.(nodes.Dir)
	if err != nil || !isDir {
		return false
	}
	listing, err := dir.List(ctx)
	digested := digestedListing{Listing: listing}
	return err == nil && digested.digest() == digest
}

// digestedListing learns its digest the first time that its names are gone through.
type digestedListing struct {
	nodes.Listing
	sum    uint64
	hasSum bool
}

// eachHash visits the hash of each name.
func (l *digestedListing) eachHash(visit func(hash uint64) error) error {
	each := l.EachName
	if each == nil {
		each = l.eachNameByIndex
	}
	l.sum = 0
	err := each(func(name []byte) error {
		hash := xxhash.Sum64(name)
		l.sum += hash
		return visit(hash)
	})
	l.hasSum = err == nil
	return err
}

func (l *digestedListing) eachNameByIndex(visit func(name []byte) error) error {
	var name []byte
	for i := range l.Len {
		entry := l.At(i)
		if entry.Err != nil {
			return entry.Err
		}
		name = append(name[:0], entry.Name...)
		if err := visit(name); err != nil {
			return err
		}
	}
	return nil
}

// digest ignores an error in reading the listing, which its caller will meet too.
func (l *digestedListing) digest() uint64 {
	if !l.hasSum {
		_ = l.eachHash(func(uint64) error { return nil })
	}
	return l.sum
}

// withTripwire adds a file that patterns such as *.parquet match as they do its neighbours.
func withTripwire(listing nodes.Listing) nodes.Listing {
	extension := ""
	if listing.Len > 0 && listing.At(listing.Len-1).Type == nodes.TypeFile {
		extension = path.Ext(listing.At(listing.Len - 1).Name)
	}
	name := tripwireStem + cmp.Or(extension, ".parquet")
	tripwire := nodes.Entry{Name: name, Type: nodes.TypeFile, ID: standInPlace(nodes.Place{}, name).ID}
	return nodes.Listing{Len: listing.Len + 1, At: func(i int) nodes.Entry {
		if i == listing.Len {
			return tripwire
		}
		return listing.At(i)
	}}
}

func isTripwire(name string) bool { return strings.HasPrefix(name, tripwireStem+".") }
