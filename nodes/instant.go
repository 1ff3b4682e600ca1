package nodes

import (
	"context"
	"path"
	"slices"
	"strings"

	"bergfs/internal/fault"
	"bergfs/internal/parallel"
	"bergfs/resolver"
)

const (
	// instantMark starts the name of a time.
	instantMark = "@"
	// tablesAtOnce is how many metadata files one listing loads side by side. Each may be large.
	tablesAtOnce = 16
)

// lookupInstant finds @<time> in a namespace, after the catalog has failed to find a child
// of that name.
func (d *namespaceDir) lookupInstant(ctx context.Context, name string, failure error) (Node, error) {
	instant, err := d.tree.parseInstant(name)
	if !fault.Is(failure, fault.NotFound) && (err != nil || d.mayHave(ctx, name)) {
		return nil, failure
	}
	if err != nil {
		return nil, err
	}
	if instant.IsRelative {
		return newLink(d.Place, name, instantMark+instant.Name()), nil
	}
	return &instantDir{Place: d.child(name, instantMark), namespace: d, instant: instant}, nil
}

// mayHave asks the listing, for catalogs that refuse an odd name rather than miss it.
func (d *namespaceDir) mayHave(ctx context.Context, fileName string) bool {
	children, err := d.children(ctx)
	return err != nil || slices.ContainsFunc(children, func(child catalogChild) bool { return child.fileName == fileName })
}

// parseInstant reads @<time>. A name that is no attempt at a time is a plain miss.
func (t *Tree) parseInstant(name string) (resolver.Instant, error) {
	spelling := strings.TrimPrefix(name, instantMark)
	instant, err := t.Resolver.ParseInstant(spelling)
	if err != nil && !attemptsTime(nil, spelling) {
		return instant, fault.ErrNoEntry
	}
	return instant, err
}

// lookupInstant finds @<time> at the top of a mount that is one table.
func (d *tableDir) lookupInstant(ctx context.Context, name string) (Node, error) {
	instant, err := d.tree.parseInstant(name)
	if err != nil {
		return nil, err
	}
	version, err := d.tree.Resolver.VersionAt(ctx, d.name, instant)
	if err != nil {
		return unreadableTable(ctx, d.Place, name, err)
	}
	return newLink(d.at(commitTime(version)), name, "rows/"+version.Name()), nil
}

// instantDir is a namespace at one instant. Each table in it is a link to its rows.
type instantDir struct {
	Place
	namespace *namespaceDir
	instant   resolver.Instant
	// below has the file names that lead here from @<time>/.
	below []string
}

// IsInstant reports whether a node is @<time>/, or a namespace in it.
func IsInstant(node Node) bool {
	_, isInstant := node.(*instantDir)
	return isInstant
}

func (d *instantDir) List(ctx context.Context) (Listing, error) {
	children, err := d.namespace.children(ctx)
	if err != nil {
		return Listing{}, err
	}
	entries := make([]Entry, len(children))
	err = parallel.Each(ctx, len(children), tablesAtOnce, func(ctx context.Context, i int) error {
		name := children[i].fileName
		node, err := d.Lookup(ctx, name)
		if err != nil {
			// It was dropped just now, and is listed as the namespace lists it.
			entries[i] = Entry{Name: name, Type: TypeDir, ID: d.child(name).ID}
			return ctx.Err()
		}
		entries[i] = entryOf(name, node)
		return nil
	})
	if err != nil {
		return Listing{}, err
	}
	return sortedListing(entries), nil
}

func (d *instantDir) Lookup(ctx context.Context, name string) (Node, error) {
	child, err := d.namespace.lookupChild(ctx, name)
	if err != nil {
		return nil, err
	}
	node, err := d.atInstant(ctx, name, child)
	if err != nil {
		return unreadableTable(ctx, d.Place, name, err)
	}
	return node, nil
}

// atInstant returns what stands here for one of the namespace's children.
func (d *instantDir) atInstant(ctx context.Context, name string, child Dir) (Node, error) {
	below := append(slices.Clip(d.below), name)
	switch child := child.(type) {
	case *catalogDir:
		resolved, err := child.resolve(ctx)
		if err != nil {
			return nil, err
		}
		return d.atInstant(ctx, name, resolved)
	case *namespaceDir:
		return &instantDir{Place: d.child(name), namespace: child, instant: d.instant, below: below}, nil
	case *tableDir:
		version, err := child.tree.Resolver.VersionAt(ctx, child.name, d.instant)
		if err != nil {
			return nil, err
		}
		target := strings.Repeat("../", len(below)) + path.Join(below...) + "/rows/" + version.Name()
		return newLink(d.at(commitTime(version)), name, target), nil
	}
	return nil, fault.ErrNoEntry
}
