package nodes

import (
	"context"
	"strings"

	"bergfs/iceberg"
	"bergfs/internal/fault"
	"bergfs/internal/query"
	"bergfs/resolver"
)

func (v *rowsView) splitMembers() []member {
	if v.spec.Split != nil {
		return nil
	}
	const name = "split"
	return []member{{name: name, node: &splitDir{Place: v.child(name), view: v}}}
}

// splitDir is split/. It lists nothing, and takes a column or a partition field.
type splitDir struct {
	Place
	view *rowsView
}

func (d *splitDir) List(context.Context) (Listing, error) { return Listing{}, nil }

func (d *splitDir) Lookup(ctx context.Context, name string) (Node, error) {
	splitter, err := query.ParseSplit(ctx, resolver.Unescape(name), d.view.version)
	if fault.Is(err, fault.Invalid) && (isHidden(name) || !attemptsKey(name, d.view.version.Schema)) {
		return nil, fault.ErrNoEntry
	}
	if err != nil {
		return nil, err
	}
	return &valuesDir{Place: d.child(name), view: d.view, splitter: splitter}, nil
}

// valuesDir is split/<name>/, which has a view for each value.
type valuesDir struct {
	Place
	view     *rowsView
	splitter *query.Splitter
}

func (d *valuesDir) List(ctx context.Context) (Listing, error) {
	found, err := d.view.query.SplitValues(ctx, d.splitter)
	if err != nil {
		return Listing{}, err
	}
	entryAt := func(i int) Entry {
		name := found.Values[i].Name
		return Entry{Name: name, Type: TypeDir, ID: d.child(name).ID}
	}
	return Listing{Len: len(found.Values), At: entryAt}, nil
}

func (d *valuesDir) Lookup(ctx context.Context, name string) (Node, error) {
	value, err := d.valueOf(ctx, name)
	if err != nil {
		return nil, err
	}
	spec := d.view.spec
	spec.Split = d.splitter.Split(value)
	return d.view.withSpec(d.child(name), spec), nil
}

// valueOf needs the listing only for a name that was cut. Any other value has a view,
// which is empty if no row has that value.
func (d *valuesDir) valueOf(ctx context.Context, name string) (iceberg.Value, error) {
	value, isValue := d.splitter.ValueOf(name)
	switch {
	case isValue:
		return value, nil
	case !resolver.IsPartitionName(name) || strings.Contains(name, "*"):
		return iceberg.Value{}, fault.ErrNoEntry
	case !resolver.EndsInHash(name):
		return iceberg.Value{}, fault.Invalid.Errorf("%q names no value of %s", name, d.splitter.Name()).
			WithRemedy("write it like %s, as this directory lists it", d.splitter.Example())
	}
	found, err := d.view.query.SplitValues(ctx, d.splitter)
	if err != nil {
		return iceberg.Value{}, err
	}
	value, isValue = found.Find(name)
	if !isValue {
		return iceberg.Value{}, fault.ErrNoEntry
	}
	return value, nil
}
