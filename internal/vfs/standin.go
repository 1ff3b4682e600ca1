package vfs

import (
	"context"
	"time"

	"github.com/cespare/xxhash/v2"

	"bergfs/internal/fault"
	"bergfs/internal/storage"
	"bergfs/nodes"
)

// A tool lists a directory through a link such as rows/current, and then looks up each
// name through the link again. If a commit lands in between, some names are gone, and
// most tools skip those without a word. So such a name gets a stand-in, which exists
// and fails to open.

// standInForListed returns the item for a name whose lookup failed, or that error if
// the name was never listed.
func (f *FS) standInForListed(ctx context.Context, dir *Item, name string, began time.Time, lookupErr error) (*Item, error) {
	place, isInventory := dir.inVersion()
	if !isInventory {
		return nil, lookupErr
	}
	isMiss := fault.Is(lookupErr, fault.NotFound)
	for _, r := range f.links.routesTo(place.version.Path(), began) {
		if isMiss && isTripwire(name) {
			tripwire := newStandInFile(dir.node.Info(), name, movedError(r, "while its directories were being listed"))
			return newStandInItem(dir, name, tripwire, r), nil
		}
		past, err := f.links.lastListing(r, f.links.hash(place.path, name))
		if err != nil {
			return nil, err
		}
		if past == nil || isMiss && past.move >= r.move {
			continue
		}
		failure := lookupErr
		if isMiss {
			failure = movedError(r, "after this name was listed through it")
		}
		if past.dir == nil {
			return newStandInItem(dir, name, newStandInFile(dir.node.Info(), name, failure), r), nil
		}
		former := &standInDir{Place: dir.node.Info(), former: past.dir, failure: failure}
		node, err := former.Lookup(ctx, name)
		if err != nil {
			return nil, err
		}
		return newStandInItem(dir, name, node, r), nil
	}
	return nil, lookupErr
}

func newStandInItem(dir *Item, name string, node nodes.Node, r route) *Item {
	item := newItem(dir, name, node)
	item.listedThrough = r.link
	return item
}

// StandsInFor returns the path of the link through which a stand-in's name was listed.
func (i *Item) StandsInFor() (link string, isStandIn bool) {
	if i.listedThrough == nil {
		return "", false
	}
	return i.listedThrough.path, true
}

func movedError(r route, when string) error {
	return fault.Stale.Errorf("%s moved to another version %s", r.link.path, when).
		WithRemedy("read again; to stay on one version, first resolve the link with realpath -e %s/. and read under the result", r.link.path)
}

func standInPlace(dir nodes.Place, name string) nodes.Place {
	// Like every ID it has 63 bits, and is neither 0 nor 1.
	id := (dir.ID^xxhash.Sum64String(name))>>1 | 2
	return nodes.Place{ID: id, ModTime: dir.ModTime, Life: nodes.Momentary}
}

// standInFile exists, and fails to open.
type standInFile struct {
	nodes.Place
	failure error
}

func newStandInFile(dir nodes.Place, name string, failure error) *standInFile {
	return &standInFile{Place: standInPlace(dir, name), failure: failure}
}

func (s *standInFile) Stat(context.Context) (nodes.Stat, error) { return nodes.Stat{}, s.failure }

func (s *standInFile) Open(context.Context, nodes.Stat) (storage.File, error) { return nil, s.failure }

// standInDir lists what the former directory does, as stand-ins. A directory that
// failed to open would be skipped just as a missing one is.
type standInDir struct {
	nodes.Place
	former  nodes.Dir
	failure error
}

func (s *standInDir) List(ctx context.Context) (nodes.Listing, error) {
	listing, err := s.former.List(ctx)
	if err != nil && ctx.Err() == nil {
		// The former version has expired, so only a tripwire can stand for its files.
		return withTripwire(nodes.Listing{}), nil
	}
	return listing, err
}

func (s *standInDir) Lookup(ctx context.Context, name string) (nodes.Node, error) {
	node, err := s.former.Lookup(ctx, name)
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if fault.Is(err, fault.NotFound) && !isTripwire(name) {
		return nil, err
	}
	if dir, isDir := node.(nodes.Dir); isDir && err == nil {
		return &standInDir{Place: standInPlace(s.Place, name), former: dir, failure: s.failure}, nil
	}
	return newStandInFile(s.Place, name, s.failure), nil
}
