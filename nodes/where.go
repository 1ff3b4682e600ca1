package nodes

import (
	"context"

	"bergfs/iceberg"
	"bergfs/internal/fault"
	"bergfs/resolver"
)

// filterable is a view that where/ can narrow.
type filterable interface {
	filtered(place Place, filter *iceberg.Filter) Dir
}

// filterDir is where/. It lists nothing, and takes a filter or a partition directory's name.
type filterDir struct {
	Place
	version *resolver.Version
	view    filterable
}

func filterMember(dir Place, version *resolver.Version, view filterable) member {
	const name = "where"
	return member{name: name, node: &filterDir{Place: dir.child(name), version: version, view: view}}
}

func (d *filterDir) List(context.Context) (Listing, error) { return Listing{}, nil }

func (d *filterDir) Lookup(ctx context.Context, name string) (Node, error) {
	if isHidden(name) {
		return nil, fault.ErrNoEntry
	}
	filter, err := d.version.ParseFilter(ctx, name)
	if fault.Is(err, fault.Invalid) && !attemptsFilter(resolver.Unescape(name), d.version.Schema) {
		return nil, fault.ErrNoEntry
	}
	if err != nil {
		return nil, err
	}
	return d.view.filtered(d.child(name), filter), nil
}
