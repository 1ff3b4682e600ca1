package nodes

import (
	"context"

	"bergfs/iceberg"
	"bergfs/internal/fault"
	"bergfs/internal/query"
	"bergfs/resolver"
)

// historyMembers are the steps that read the commits before a view's version.
func (v *rowsView) historyMembers() []member {
	var members []member
	if v.spec.Blame == nil {
		members = append(members, v.historyMember("blame", blameNaming{view: v}))
	}
	if v.spec.Filter == nil && v.spec.Split == nil && !v.spec.IsShaped() {
		members = append(members, v.historyMember("undo", undoNaming{view: v}))
	}
	return members
}

func (v *rowsView) historyMember(name string, naming historyNaming) member {
	return member{name: name, node: &historyDir{Place: v.child(name), view: v, naming: naming}}
}

// historyDir is a directory such as blame/, which lists nothing. It lies under a snapshot id,
// but what its names mean depends on how much of the history the table still has.
type historyDir struct {
	Place
	view   *rowsView
	naming historyNaming
}

// historyNaming says what the names in one historyDir mean.
type historyNaming interface {
	// find returns the node for a name in the directory at dir. Head is the view's snapshot.
	find(dir Place, table *resolver.Table, head *iceberg.Snapshot, name string) (Node, error)
	// isPinned reports whether a name needs nothing that a later commit can move.
	isPinned(name string) bool
}

var errVersionGone error = fault.Stale.Errorf("this snapshot has expired since it was looked up, or its table was replaced").
	WithRemedy("open it again by its full path")

func (d *historyDir) List(context.Context) (Listing, error) { return Listing{}, nil }

func (d *historyDir) Lookup(ctx context.Context, name string) (Node, error) {
	if isHidden(name) {
		return nil, fault.ErrNoEntry
	}
	version := d.view.version
	// Its children are then Moving.
	dir := d.Place
	dir.Fixed = false
	find := func(table *resolver.Table) (Node, error) {
		head, remains := sameSnapshotIn(table, version.Snapshot)
		if !remains || table.Files.Identity != version.Files.Identity {
			return nil, errVersionGone
		}
		return d.naming.find(dir, table, head, name)
	}
	return resolver.Find(ctx, d.view.tree.Resolver, version.Table, d.naming.isPinned(name), find)
}

// Find implements query.RouteFinder.
func (r keptRoute) Find(ctx context.Context) (resolver.Route, error) { return r.whole(ctx) }

func (w *Weight) addTrail(trail query.Trail) {
	w.add(nodeBytes + len(trail.Grouping))
	for _, step := range trail.Route.(keptRoute).heldSteps() {
		w.add(stepBytes)
		w.addSnapshot(step.Commit())
	}
}

// blameNaming is blame/, whose names are keys.
type blameNaming struct{ view *rowsView }

func (blameNaming) isPinned(string) bool { return true }

func (n blameNaming) find(dir Place, table *resolver.Table, head *iceberg.Snapshot, name string) (Node, error) {
	view := n.view
	columns, err := keyColumns(name, view.version.Schema)
	if err != nil {
		return nil, refusal(err, attemptsKey(name, view.version.Schema))
	}
	route := table.Route(nil, head)
	kept := newKeptRoute(view.tree, table, nil, head, route)
	trail := query.NewBlameTrail(table, route, kept)
	spec := view.spec
	spec.Blame = &query.Blame{By: columns, Trail: trail, Monitor: view.tree.Monitor}
	return view.withSpec(dir.child(name, trail.Digest).fixedAt(dir.ModTime), spec), nil
}
