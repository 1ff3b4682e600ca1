package nodes

import (
	"context"
	"time"

	"bergfs/resolver"
)

// catalogDir is a table or a namespace. It asks which each time it is entered,
// since finding out has a cost, and a directory can become a table.
type catalogDir struct {
	Place
	tree *Tree
	name resolver.Name
}

// resolve returns the table or the namespace that the name is now.
func (d *catalogDir) resolve(ctx context.Context) (Dir, error) {
	isTable, err := d.tree.Resolver.IsTable(ctx, d.name)
	if err != nil {
		return nil, err
	}
	if isTable {
		return &tableDir{Place: d.Place, tree: d.tree, name: d.name}, nil
	}
	return &namespaceDir{Place: d.Place, tree: d.tree, name: d.name}, nil
}

func (d *catalogDir) List(ctx context.Context) (Listing, error) {
	dir, err := d.resolve(ctx)
	if err != nil {
		return Listing{}, err
	}
	return dir.List(ctx)
}

func (d *catalogDir) Lookup(ctx context.Context, name string) (Node, error) {
	dir, err := d.resolve(ctx)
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
	return table.LastChange(ctx)
}
