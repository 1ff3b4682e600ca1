package nodes

import (
	"context"

	"bergfs/iceberg"
	"bergfs/internal/fault"
	"bergfs/internal/report"
	"bergfs/resolver"
)

// maxKeptSteps is the longest route that an inode holds. A step keeps its snapshots in
// memory, and each metadata file has its own copy of those.
const maxKeptSteps = 4

// keptRoute is what an inode holds of a diff's route. The kernel may keep an inode for
// every commit of a table, so the steps of a long route are found again when needed.
type keptRoute struct {
	relation     resolver.Relation
	steps        int
	warnings     []string
	hidesHistory bool
	// grouping is kept, as the table forgets old transactions with each new commit.
	grouping resolver.Grouping
	// transaction is nil unless the route makes just one commit.
	transaction *report.TransactionSides
	// short is the whole route, or nil if that is too long to keep.
	short *resolver.Route

	resolver    *resolver.Resolver
	table       resolver.Name
	identity    string
	left, right *iceberg.Snapshot
}

func newKeptRoute(tree *Tree, table *resolver.Table, left, right *iceberg.Snapshot, route resolver.Route) keptRoute {
	kept := keptRoute{
		relation:     route.Relation,
		steps:        len(route.Steps),
		warnings:     route.Warnings,
		hidesHistory: route.HidesHistory,
		grouping:     table.Grouping(route.Steps),
		transaction:  report.TransactionOf(table, route),
		resolver:     tree.Resolver,
		table:        table.Name,
		identity:     table.Files.Identity,
		left:         left,
		right:        right,
	}
	if len(route.Steps) <= maxKeptSteps {
		kept.short = &route
	}
	return kept
}

// heldSteps returns the steps that the route keeps in memory.
func (r keptRoute) heldSteps() []resolver.Step {
	if r.short == nil {
		return nil
	}
	return r.short.Steps
}

var errRouteChanged error = fault.Stale.Errorf("commits of this diff have expired since it was looked up, or its table was replaced").
	WithRemedy("open it again by its full path")

// whole returns the route with its steps.
func (r keptRoute) whole(ctx context.Context) (resolver.Route, error) {
	if r.short != nil {
		return *r.short, nil
	}
	table, err := r.resolver.LastReadable(ctx, r.table)
	if err != nil {
		return resolver.Route{}, err
	}
	left, hasLeft := sameSnapshotIn(table, r.left)
	right, hasRight := sameSnapshotIn(table, r.right)
	if !hasLeft || !hasRight || table.Files.Identity != r.identity {
		return resolver.Route{}, errRouteChanged
	}
	route := table.Route(left, right)
	if route.Relation != r.relation || len(route.Steps) != r.steps {
		return resolver.Route{}, errRouteChanged
	}
	return route, nil
}

// sameSnapshotIn finds a snapshot, which may be nil, in another state of its table.
func sameSnapshotIn(table *resolver.Table, snapshot *iceberg.Snapshot) (*iceberg.Snapshot, bool) {
	if snapshot == nil {
		return nil, true
	}
	same := table.Snapshot(snapshot.ID)
	return same, same != nil
}
