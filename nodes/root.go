package nodes

import (
	"context"
	_ "embed"
	"slices"
	"time"

	"bergfs/cache"
	"bergfs/internal/monitor"
	"bergfs/internal/query"
	"bergfs/internal/render"
	"bergfs/internal/rows"
	"bergfs/internal/spool"
	"bergfs/resolver"
)

//go:embed README.txt
var readme string

const readmeName = "README.txt"

// Tree is what all nodes share.
type Tree struct {
	Resolver *resolver.Resolver
	Rows     *rows.Engine
	Memory   *cache.Memory
	Disk     *cache.Disk
	Monitor  *monitor.Monitor
	// Source is what was mounted, without its secrets.
	Source string
	// Release is bergfs's version.
	Release string
	// SingleTable makes the root that table's directory.
	SingleTable bool
	// StrictData makes a data file that has deleted rows refuse to open.
	StrictData bool
	// MaxRender is the most stored bytes that one file may be rendered from.
	MaxRender int64
	Started   time.Time
	// Planner leads from a version to its rows, and Renderer from those to files.
	Planner  *query.Planner
	Renderer *render.Renderer
	// Spool makes bytes as they are read.
	Spool *spool.Spool
}

// Root returns the top of the tree. It reads nothing.
func (t *Tree) Root() Dir {
	place := Place{ID: 1, ModTime: t.Started}
	var source Dir = &namespaceDir{Place: place, tree: t}
	if t.SingleTable {
		source = &tableDir{Place: place, tree: t}
	}
	own := []member{textMember(place, readmeName, readme), t.controlMember(place)}
	return &rootDir{Dir: source, own: own}
}

// rootDir adds bergfs's own files to the source's.
type rootDir struct {
	Dir
	own []member
}

func (r *rootDir) List(ctx context.Context) (Listing, error) {
	listing, err := r.Dir.List(ctx)
	if err != nil {
		return Listing{}, err
	}
	entries := make([]Entry, 0, listing.Len+len(r.own))
	for i := range listing.Len {
		entries = append(entries, listing.At(i))
	}
	for _, m := range r.own {
		entries = append(entries, entryOf(m.name, m.node))
	}
	return sortedListing(entries), nil
}

func (r *rootDir) Lookup(ctx context.Context, name string) (Node, error) {
	if slices.ContainsFunc(r.own, func(m member) bool { return m.name == name }) {
		return findMember(ctx, r.own, name)
	}
	return r.Dir.Lookup(ctx, name)
}

// LastChange implements Changing.
func (r *rootDir) LastChange(ctx context.Context) (time.Time, bool) {
	table, isTable := r.Dir.(Changing)
	if !isTable {
		return r.Info().ModTime, true
	}
	return table.LastChange(ctx)
}
