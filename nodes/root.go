package nodes

import (
	"bytes"
	"context"
	_ "embed"
	"slices"
	"time"

	"bergfs/cache"
	"bergfs/internal/monitor"
	"bergfs/internal/rows"
	"bergfs/resolver"
)

//go:embed README.txt
var readme string

const (
	readmeName  = "README.txt"
	controlName = ".bergfs"
)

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
}

// Root returns the top of the tree. It reads nothing.
func (t *Tree) Root() Dir {
	place := Place{ID: 1, ModTime: t.Started}
	var contents Dir = &namespaceDir{place, t, nil}
	if t.SingleTable {
		contents = &tableDir{place, t, nil}
	}
	return &rootDir{Dir: contents, own: []member{
		textMember(place, readmeName, readme),
		{name: controlName, node: t.controlDir(place.child(controlName))},
	}}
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
	for _, member := range r.own {
		entries = append(entries, entryOf(member.name, member.node))
	}
	return sortedListing(entries), nil
}

func (r *rootDir) Lookup(ctx context.Context, name string) (Node, error) {
	if slices.ContainsFunc(r.own, func(member member) bool { return member.name == name }) {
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

func (t *Tree) controlDir(place Place) Dir {
	live := func(name string, contents []byte) member {
		file := &textFile{place.child(name, string(contents)), contents}
		file.Life = Momentary
		return member{name: name, node: file}
	}
	return newSmallDir(place, memberFunc(func() []member {
		return []member{live("errors.log", t.Monitor.RecentErrors()), live("status.json", t.status())}
	}))
}

// status holds nothing that reading it would change, so that its size is still
// right when tar opens it.
func (t *Tree) status() []byte {
	counters := map[string]int64{}
	for _, metric := range t.Monitor.Metrics() {
		if !metric.Unsteady {
			counters[metric.Name] = metric.Value()
		}
	}
	var text bytes.Buffer
	_ = writeJSON(&text, struct { // strings and numbers always encode
		Version  string           `json:"version"`
		Source   string           `json:"source"`
		Started  string           `json:"started-at"`
		Counters map[string]int64 `json:"counters"`
	}{t.Release, t.Source, t.Started.UTC().Format(time.RFC3339), counters})
	return text.Bytes()
}
