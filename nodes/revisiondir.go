package nodes

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"bergfs/internal/fault"
	"bergfs/resolver"
)

// revisionDir is a directory such as refs/ or rows/, whose names follow the table's
// latest metadata.
type revisionDir struct {
	Place
	table  *tableDir
	naming revisionNaming
}

// revisionNaming says what the names in one revisionDir mean.
type revisionNaming interface {
	// listed returns the names that are listed, and the type that all of them have.
	listed(table *resolver.Table) ([]string, Type)
	// find returns the node for a name, listed or not, in the directory at dir.
	find(dir Place, table *resolver.Table, name string) (Node, error)
	// isPinned reports whether a name means the same whatever is committed later.
	isPinned(name string) bool
	// isAttempt reports whether a name that was not found deserves an explanation.
	isAttempt(table *resolver.Table, name string) bool
}

// watchfulNaming is a revisionNaming that hears of the names that are asked for.
type watchfulNaming interface {
	lookedUp(table *resolver.Table, name string)
}

func (d *tableDir) revisionMember(name string, naming revisionNaming) member {
	return member{name: name, node: &revisionDir{Place: d.child(name), table: d, naming: naming}}
}

func (d *revisionDir) List(ctx context.Context) (Listing, error) {
	table, err := d.table.tree.Resolver.Readable(ctx, d.table.name)
	if err != nil {
		return Listing{}, err
	}
	names, listedType := d.naming.listed(table)
	entries := make([]Entry, len(names))
	for i, name := range names {
		node, err := d.naming.find(d.Place, table, name)
		if err != nil {
			// A name that fails is still listed, so that nobody misses it.
			entries[i] = Entry{Name: name, Type: listedType, ID: d.child(name).ID}
			continue
		}
		entries[i] = entryOf(name, node)
	}
	return sortedListing(entries), nil
}

func (d *revisionDir) Lookup(ctx context.Context, name string) (Node, error) {
	if isHidden(name) {
		return nil, fault.ErrNoEntry
	}
	if d.naming.isPinned(name) {
		node, err := d.lookupPinned(ctx, name)
		if !errors.Is(err, errAbbreviated) {
			return node, err
		}
	}
	return resolver.Find(ctx, d.table.tree.Resolver, d.table.name, false, func(table *resolver.Table) (Node, error) {
		return d.find(table, name)
	})
}

// errAbbreviated says that a name which looks pinned has only the start of an id. It is a
// miss, so the catalog is first asked whether a new snapshot has that very id.
var errAbbreviated error = fault.NotFound.Errorf("no snapshot has that whole id")

func (d *revisionDir) lookupPinned(ctx context.Context, name string) (Node, error) {
	return resolver.Find(ctx, d.table.tree.Resolver, d.table.name, true, func(table *resolver.Table) (Node, error) {
		if slices.ContainsFunc(strings.Split(name, pairSeparator), table.Abbreviates) {
			return nil, errAbbreviated
		}
		return d.find(table, name)
	})
}

func (d *revisionDir) find(table *resolver.Table, name string) (Node, error) {
	if watchful, ok := d.naming.(watchfulNaming); ok {
		watchful.lookedUp(table, name)
	}
	node, err := d.naming.find(d.Place, table, name)
	isUnknown := fault.Is(err, fault.Invalid) || fault.Is(err, fault.NotFound)
	if isUnknown && !d.naming.isAttempt(table, name) {
		return nil, fault.ErrNoEntry
	}
	return node, err
}

// LastChange implements Changing.
func (d *revisionDir) LastChange(ctx context.Context) (time.Time, bool) {
	return d.table.LastChange(ctx)
}
