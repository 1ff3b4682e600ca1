package nodes

import (
	"context"
	"slices"
	"strings"

	"bergfs/internal/fault"
)

// menu is a directory with a handful of known names.
type menu struct {
	Place
	items func() []item
}

type item struct {
	name string
	node Node
	// when, if set, is asked only about this item, or for a listing.
	when func(ctx context.Context) (bool, error)
	// openByName lets the item be looked up also when it is not listed.
	openByName bool
}

func (m *menu) List(ctx context.Context) (Listing, error) { return listItems(ctx, m.items()) }

func (m *menu) Lookup(ctx context.Context, name string) (Node, error) {
	return findItem(ctx, m.items(), name)
}

func listItems(ctx context.Context, items []item) (Listing, error) {
	var entries []Entry
	for _, item := range items {
		if item.when != nil {
			if listed, err := item.when(ctx); err != nil {
				return Listing{}, err
			} else if !listed {
				continue
			}
		}
		entries = append(entries, entryOf(item.name, item.node))
	}
	return sortedListing(entries), nil
}

func findItem(ctx context.Context, items []item, name string) (Node, error) {
	i := slices.IndexFunc(items, func(item item) bool { return item.name == name })
	if i < 0 {
		return nil, fault.ErrNoEntry
	}
	if item := items[i]; item.when != nil && !item.openByName {
		if exists, err := item.when(ctx); err != nil {
			return nil, err
		} else if !exists {
			return nil, fault.ErrNoEntry
		}
	}
	return items[i].node, nil
}

func sortedListing(entries []Entry) Listing {
	slices.SortFunc(entries, func(a, b Entry) int { return strings.Compare(a.Name, b.Name) })
	return listingOf(entries)
}

// dir is a directory that is defined by its two operations. Without list, it is
// empty to look at and parses any name.
type dir struct {
	Place
	list   func(ctx context.Context) (Listing, error)
	lookup func(ctx context.Context, name string) (Node, error)
}

func (d *dir) List(ctx context.Context) (Listing, error) {
	if d.list == nil {
		return Listing{}, nil
	}
	return d.list(ctx)
}

func (d *dir) Lookup(ctx context.Context, name string) (Node, error) {
	if d.list == nil && isHidden(name) {
		return nil, fault.ErrNoEntry
	}
	return d.lookup(ctx, name)
}

// unless turns the test for listing some files into that for listing the note which
// says that they open by name.
func unless(listed func(context.Context) (bool, error)) func(context.Context) (bool, error) {
	return func(ctx context.Context) (bool, error) {
		ok, err := listed(ctx)
		return !ok, err
	}
}
