// Package vfs is what every protocol needs from the tree: attributes, links, whole
// listings, full reads, and one log line for each failure. A protocol only translates
// its requests into these calls, and their errors into its own codes.
package vfs

import (
	"context"
	"errors"
	"time"

	"bergfs/internal/fault"
	"bergfs/internal/monitor"
	"bergfs/internal/pathwalk"
	"bergfs/internal/sorted"
	"bergfs/nodes"
)

// Options configure an FS.
type Options struct {
	Monitor *monitor.Monitor
	// Code names a failure as the protocol's clients see it, such as EIO.
	Code func(fault.Kind) string
	// RememberedNames is about how many names to remember from listings through links.
	RememberedNames int
	// Lists takes the names that must be remembered beyond that. If it is nil, memory does.
	Lists *sorted.Store
	// Release is bergfs's version, which is part of every ETag.
	Release string
}

// FS serves one tree. It is safe for concurrent use.
type FS struct {
	options Options
	root    *Item
	links   *linkMemory
	walks   *walkMemory
}

// New reads nothing.
func New(root nodes.Dir, options Options) *FS {
	if options.Lists == nil {
		options.Lists = sorted.InMemory()
	}
	links := newLinkMemory(options.RememberedNames, options.Lists)
	return &FS{options: options, root: newItem(nil, "", root), links: links, walks: newWalkMemory()}
}

// RememberedBytes is the memory that is kept about listings through links.
func (f *FS) RememberedBytes() int64 { return NameBytes*f.links.held.Load() + f.walks.bytes.Load() }

// Root returns the top of the tree.
func (f *FS) Root() *Item { return f.root }

// Serve runs one request about an item, or about a name in it. A panic fails only that
// request. A failure is logged, unless it is routine or the caller has left.
func (f *FS) Serve(ctx context.Context, item *Item, name string, request func() error) error {
	err := runSafely(request)
	if err == nil || ctx.Err() != nil || isRoutine(err) {
		return err
	}
	f.options.Monitor.Failure(item.pathOf(name), f.options.Code(fault.KindOf(err)), err)
	return err
}

func runSafely(request func() error) (err error) {
	defer fault.Recover(&err)
	return request()
}

// isRoutine reports whether an error is a plain miss, or a stale file that only needs
// another lookup.
func isRoutine(err error) bool {
	if fault.Is(err, fault.Stale) {
		return fault.Remedy(err) == ""
	}
	return fault.Is(err, fault.NotFound) && errors.Is(err, fault.ErrNoEntry)
}

// Find looks up a name in a directory, without learning a file's size.
func (f *FS) Find(ctx context.Context, dir *Item, name string) (*Item, error) {
	parent, isDir := dir.node.(nodes.Dir)
	if !isDir {
		return nil, fault.ErrNoEntry
	}
	began := time.Now()
	node, err := parent.Lookup(ctx, name)
	if err != nil && ctx.Err() == nil {
		return f.standInForListed(ctx, dir, name, began, err)
	}
	if err != nil {
		return nil, err
	}
	return newItem(dir, name, node), nil
}

// ReadLink returns a link's target.
func (f *FS) ReadLink(item *Item) (string, error) {
	link, isLink := item.node.(*nodes.Link)
	if !isLink {
		return "", fault.Invalid.Errorf("it is not a link")
	}
	if link.Err != nil {
		return "", link.Err
	}
	f.links.followed(item.Path(), item.parent.pathOf(link.Target))
	return link.Target, nil
}

// List returns a directory's whole listing. IsStable says that the directory will list
// the same for every caller from now on.
func (f *FS) List(ctx context.Context, dir *Item) (listing nodes.Listing, isStable bool, err error) {
	node, isDir := dir.node.(nodes.Dir)
	if !isDir {
		return nodes.Listing{}, false, fault.Invalid.Errorf("it is not a directory")
	}
	began := time.Now()
	listing, err = node.List(ctx)
	if err != nil {
		return nodes.Listing{}, false, err
	}
	place, isInventory := dir.inVersion()
	if !isInventory {
		return listing, node.Info().Fixed, nil
	}
	routes := f.links.routesTo(place.version.Path(), began)
	digested := &digestedListing{Listing: listing}
	if err := f.links.listed(routes, place.path, node, digested); err != nil {
		return nodes.Listing{}, false, err
	}
	if f.mixesVersions(ctx, routes, place, digested) {
		return withTripwire(listing), false, nil
	}
	return listing, true, nil
}

// Walk finds the item at a slash-separated path, without learning a file's size. It
// follows a link at the end only if follow is set. The item's Path has no links in it.
func (f *FS) Walk(ctx context.Context, path string, follow bool) (*Item, error) {
	return pathwalk.Walk[*Item](ctx, itemTree{f}, f.root, path, follow)
}

// itemTree implements pathwalk.Tree.
type itemTree struct{ *FS }

func (itemTree) IsDir(item *Item) bool               { return item.Type() == nodes.TypeDir }
func (itemTree) IsLink(item *Item) bool              { return item.Type() == nodes.TypeLink }
func (t itemTree) Follow(link *Item) (string, error) { return t.ReadLink(link) }
