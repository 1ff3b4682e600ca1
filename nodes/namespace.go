package nodes

import (
	"context"
	"strings"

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

// catalogChild is a table or a namespace inside a namespaceDir.
type catalogChild struct {
	// name is the child's name in the catalog, and fileName its name in the directory.
	name, fileName string
	// suffix is namespaceSuffix or "".
	suffix string
}

// emptyName is the file name of a table or namespace whose own name is empty.
const emptyName = "%"

// fileName escapes a name that no file can have, or that would be taken for another.
func (d *namespaceDir) fileName(name, suffix string) string {
	if name == "" {
		return emptyName + suffix
	}
	isRootsOwn := len(d.name) == 0 && (name == readmeName || name == controlName)
	isReserved := name == "." || name == ".." || isRootsOwn
	escaped := resolver.Escape(name, func(i int) bool {
		return (i == 0 && isReserved) || name[i:] == namespaceSuffix
	})
	return resolver.Fit(escaped + suffix)
}

func (d *namespaceDir) children(ctx context.Context) ([]catalogChild, error) {
	entries, err := d.tree.Resolver.List(ctx, d.name)
	if err != nil {
		return nil, err
	}
	children := make([]catalogChild, len(entries))
	for i, entry := range entries {
		suffix := ""
		if entry.Kind == catalog.Namespace && isNameShared(entries, i) {
			suffix = namespaceSuffix
		}
		children[i] = catalogChild{name: entry.Name, fileName: d.fileName(entry.Name, suffix), suffix: suffix}
	}
	return children, nil
}

// isNameShared reports whether an entry of a sorted listing has its neighbour's name.
func isNameShared(entries []catalog.Entry, i int) bool {
	if i > 0 && entries[i-1].Name == entries[i].Name {
		return true
	}
	return i+1 < len(entries) && entries[i+1].Name == entries[i].Name
}

func (d *namespaceDir) List(ctx context.Context) (Listing, error) {
	children, err := d.children(ctx)
	if err != nil {
		return Listing{}, err
	}
	entries := make([]Entry, len(children))
	for i, child := range children {
		entries[i] = Entry{Name: child.fileName, Type: TypeDir, ID: d.child(child.fileName).ID}
	}
	return sortedListing(entries), nil
}

func (d *namespaceDir) Lookup(ctx context.Context, fileName string) (Node, error) {
	child, err := d.lookupChild(ctx, fileName)
	if err != nil && strings.HasPrefix(fileName, instantMark) {
		return d.lookupInstant(ctx, fileName, err)
	}
	return child, err
}

// lookupChild finds one of the catalog's own names.
func (d *namespaceDir) lookupChild(ctx context.Context, fileName string) (Dir, error) {
	child, err := d.parse(ctx, fileName)
	if err != nil {
		return nil, err
	}
	place := d.child(fileName)
	name := d.name.Child(child.name)
	if child.suffix != "" {
		if err := d.tree.Resolver.FindNamespace(ctx, name); err != nil {
			return nil, err
		}
		return &namespaceDir{Place: place, tree: d.tree, name: name}, nil
	}
	if err := d.tree.Resolver.Exists(ctx, name); err != nil {
		return nil, err
	}
	return &catalogDir{Place: place, tree: d.tree, name: name}, nil
}

// parse is the inverse of fileName. Only a name that was cut short needs the listing.
func (d *namespaceDir) parse(ctx context.Context, fileName string) (catalogChild, error) {
	if resolver.MayBeCut(fileName) {
		children, err := d.children(ctx)
		if err != nil {
			return catalogChild{}, err
		}
		for _, child := range children {
			if child.fileName == fileName {
				return child, nil
			}
		}
	}
	escaped := strings.TrimSuffix(fileName, namespaceSuffix)
	child := catalogChild{fileName: fileName, suffix: fileName[len(escaped):]}
	if escaped != emptyName {
		child.name = resolver.Unescape(escaped)
	}
	// Each child has one file name, so other ways of escaping it are misses.
	if d.fileName(child.name, child.suffix) != fileName {
		return catalogChild{}, fault.ErrNoEntry
	}
	return child, nil
}
