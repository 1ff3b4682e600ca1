package nodes

import (
	"context"
	"slices"
	"strings"
	"time"

	"bergfs/internal/catalog"
	"bergfs/internal/fault"
	"bergfs/resolver"
)

// namespaceSuffix marks a namespace that shares its name with a table.
const namespaceSuffix = ".namespace"

// namespaceDir lists tables and namespaces, and loads none of them.
type namespaceDir struct {
	Place
	tree *Tree
	name resolver.Name
}

// spell escapes what would be no file name, or would be taken for another.
func (d *namespaceDir) spell(name, suffix string) string {
	if name == "" {
		return "%" + suffix
	}
	reserved := name == "." || name == ".." || len(d.name) == 0 && (name == readmeName || name == controlName)
	return resolver.Fit(resolver.Escape(name, func(i int) bool {
		return i == 0 && reserved || name[i:] == namespaceSuffix
	}) + suffix)
}

// child is a name in the catalog, as the directory spells it.
type child struct {
	spelling, name, suffix string
}

func (d *namespaceDir) children(ctx context.Context) ([]child, error) {
	entries, err := d.tree.Resolver.List(ctx, d.name)
	children := make([]child, len(entries))
	for i, entry := range entries {
		children[i].name = entry.Name
		shared := i > 0 && entries[i-1].Name == entry.Name || i+1 < len(entries) && entries[i+1].Name == entry.Name
		if shared && entry.Kind == catalog.Namespace {
			children[i].suffix = namespaceSuffix
		}
		children[i].spelling = d.spell(entry.Name, children[i].suffix)
	}
	return children, err
}

func (d *namespaceDir) List(ctx context.Context) (Listing, error) {
	children, err := d.children(ctx)
	if err != nil {
		return Listing{}, err
	}
	entries := make([]Entry, len(children))
	for i, child := range children {
		entries[i] = Entry{child.spelling, TypeDir, d.child(child.spelling).ID}
	}
	return sortedListing(entries), nil
}

func (d *namespaceDir) Lookup(ctx context.Context, spelling string) (Node, error) {
	found, err := d.parse(ctx, spelling)
	if err != nil {
		return nil, err
	}
	place, name := d.child(spelling), d.name.Child(found.name)
	if found.suffix != "" {
		return &namespaceDir{place, d.tree, name}, d.tree.Resolver.FindNamespace(ctx, name)
	}
	return &catalogDir{place, d.tree, name}, d.tree.Resolver.Exists(ctx, name)
}

// parse inverts spell. Only a name that was cut short needs the listing.
func (d *namespaceDir) parse(ctx context.Context, spelling string) (child, error) {
	escaped := strings.TrimSuffix(spelling, namespaceSuffix)
	found := child{spelling, resolver.Unescape(escaped), spelling[len(escaped):]}
	if escaped == "%" {
		found.name = ""
	}
	if resolver.MayBeCut(spelling) {
		children, err := d.children(ctx)
		if err != nil {
			return child{}, err
		}
		if i := slices.IndexFunc(children, func(c child) bool { return c.spelling == spelling }); i >= 0 {
			return children[i], nil
		}
	}
	if d.spell(found.name, found.suffix) != spelling {
		return child{}, fault.ErrNoEntry
	}
	return found, nil
}

// catalogDir is a table or a namespace. It asks which each time it is entered,
// since finding out has a cost, and a directory can become a table.
type catalogDir struct {
	Place
	tree *Tree
	name resolver.Name
}

func (d *catalogDir) decide(ctx context.Context) (Dir, error) {
	isTable, err := d.tree.Resolver.IsTable(ctx, d.name)
	if isTable {
		return &tableDir{d.Place, d.tree, d.name}, err
	}
	return &namespaceDir{d.Place, d.tree, d.name}, err
}

func (d *catalogDir) List(ctx context.Context) (Listing, error) {
	dir, err := d.decide(ctx)
	if err != nil {
		return Listing{}, err
	}
	return dir.List(ctx)
}

func (d *catalogDir) Lookup(ctx context.Context, name string) (Node, error) {
	dir, err := d.decide(ctx)
	if err != nil {
		return nil, err
	}
	return dir.Lookup(ctx, name)
}

// LastChange implements Changing. A table that was only seen in a listing is not read
// for its time, or ls -l would read every table of a namespace.
func (d *catalogDir) LastChange(ctx context.Context) (time.Time, bool) {
	if !d.tree.Resolver.HasRead(d.name) && d.tree.Resolver.WasListed(d.name) {
		return time.Time{}, false
	}
	isTable, err := d.tree.Resolver.IsTable(ctx, d.name)
	if err != nil || !isTable {
		return d.ModTime, true
	}
	table := &tableDir{Place: d.Place, tree: d.tree, name: d.name}
	return table.lastCommit(ctx)
}
