package access

import (
	"context"
	"slices"
	"time"

	"bergfs/internal/fault"
	"bergfs/internal/parallel"
	"bergfs/internal/vfs"
	"bergfs/nodes"
)

const (
	// MaxDescribed is the most entries that Describe takes at once. It is S3's page.
	MaxDescribed = 1000
	// describers is how many entries are looked at side by side.
	describers = 8
	// sizingPatience ends before a client's usual timeout of a minute does.
	sizingPatience = 45 * time.Second
)

var errSlowSizing error = fault.Unavailable.Errorf("%w rows to count for the sizes in this listing", ErrBusy).
	WithRemedy("list it again, as the sizes that were found are kept")

// List returns a directory's whole listing, in the tree's order. An entry with Err set
// must fail the caller's answer.
func (v *View) List(ctx context.Context, dir *vfs.Item) (listing nodes.Listing, err error) {
	err = v.serve(ctx, dir, "", func() (err error) {
		listing, err = v.list(ctx, dir)
		return err
	})
	return listing, err
}

func (v *View) list(ctx context.Context, dir *vfs.Item) (nodes.Listing, error) {
	at := placeOf(dir)
	if v.grants.known(at) != inside {
		return v.listWays(ctx, dir, at)
	}
	listing, err := v.listAll(ctx, dir)
	if err != nil || !at.holdsSteps() {
		return listing, err
	}
	var entries []nodes.Entry
	for i := range listing.Len {
		entry := listing.At(i)
		if entry.Err != nil || v.grants.known(at.child(entry.Name)) != outside {
			entries = append(entries, entry)
		}
	}
	return listingOf(entries), nil
}

// listAll counts a listing as a render where it goes through rows: for the values of a
// split, and to see whether a key is unique.
func (v *View) listAll(ctx context.Context, dir *vfs.Item) (nodes.Listing, error) {
	step := dir.Parent().Name()
	if dir.Version() != nil && (step == "split" || step == "by") {
		if err := v.renders.take(ctx, dir.Path()); err != nil {
			return nodes.Listing{}, err
		}
		defer v.renders.give(dir.Path())
	}
	listing, _, err := v.files.List(ctx, dir)
	return listing, err
}

// listWays lists a directory above the user's paths, without asking what else is in it.
func (v *View) listWays(ctx context.Context, dir *vfs.Item, at place) (nodes.Listing, error) {
	names := v.grants.namesIn(at)
	entries := make([]nodes.Entry, len(names))
	err := parallel.Each(ctx, len(names), describers, func(ctx context.Context, i int) error {
		item, err := v.find(ctx, dir, names[i])
		if fault.Is(err, fault.NotFound) {
			v.grants.onMissing(pathOf(at.child(names[i]).names))
			return nil
		}
		if err == nil {
			entries[i] = nodes.Entry{Name: names[i], Type: item.Type(), ID: item.Attributes().ID}
		}
		return err
	})
	if err != nil {
		return nodes.Listing{}, err
	}
	return listingOf(slices.DeleteFunc(entries, func(entry nodes.Entry) bool { return entry.Name == "" })), nil
}

func listingOf(entries []nodes.Entry) nodes.Listing {
	return nodes.Listing{Len: len(entries), At: func(i int) nodes.Entry { return entries[i] }}
}

// Sizes says which sizes a listing needs.
type Sizes uint8

const (
	// CheapSizes renders nothing.
	CheapSizes Sizes = iota
	// AllSizes counts rows where it must, for a bounded time.
	AllSizes
)

// Described is an entry of a listing, with its details.
type Described struct {
	nodes.Entry
	// Item is nil for a directory, since looking at one can mean reading a table.
	Item *vfs.Item
	// HasSize is set for a file whose Attributes have its exact size.
	HasSize bool
	// Target is set for a link.
	Target string
	// Failure is why this one file cannot be served, or this link cannot be followed.
	Failure error
}

// Describe looks at up to MaxDescribed entries of a directory. It leaves none out.
func (v *View) Describe(ctx context.Context, dir *vfs.Item, entries []nodes.Entry, sizes Sizes) ([]Described, error) {
	if len(entries) > MaxDescribed {
		return nil, fault.Invalid.Errorf("at most %d entries are described at once", MaxDescribed)
	}
	if sizes == AllSizes {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, sizingPatience, errSlowSizing)
		defer cancel()
	}
	described := make([]Described, len(entries))
	err := parallel.Each(ctx, len(entries), min(describers, v.renders.limit), func(ctx context.Context, i int) (err error) {
		described[i], err = v.describe(ctx, dir, entries[i], sizes)
		return err
	})
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return described, err
}

func (v *View) describe(ctx context.Context, dir *vfs.Item, entry nodes.Entry, sizes Sizes) (Described, error) {
	described := Described{Entry: entry}
	if entry.Err != nil {
		return described, v.serve(ctx, dir, "", func() error { return entry.Err })
	}
	if entry.Type == nodes.TypeDir {
		return described, nil
	}
	described.Item, described.Failure = v.Find(ctx, dir, entry.Name)
	if described.Failure != nil {
		return described, nil //nolint:nilerr // the entry carries its failure
	}
	if described.Item.Type() == nodes.TypeLink {
		described.Target, described.Failure = v.ReadLink(ctx, described.Item)
		return described, nil
	}
	if sizes == CheapSizes && !v.IsSized(described.Item) {
		return described, nil
	}
	item, err := v.Stat(ctx, described.Item)
	if err != nil {
		return described, err
	}
	described.Item = item
	described.HasSize = !item.HasFailed()
	described.Failure = v.Failure(ctx, item)
	return described, nil
}
