// Package resolver leads from a name to a table, from a revision to a snapshot,
// and from a snapshot to its files. It reads only what the question needs, and
// decides how stale an answer may be.
package resolver

import (
	"slices"
	"strings"
	"time"

	"bergfs/cache"
	"bergfs/internal/catalog"
	"bergfs/internal/fresh"
	"bergfs/internal/inventory"
	"bergfs/internal/monitor"
	"bergfs/internal/sorted"
	"bergfs/internal/storage"
)

// Options configure a Resolver.
type Options struct {
	Catalog catalog.Catalog
	// Store returns the store for one table. If tableDir is not "", the table may read
	// from that directory even though it is outside the source.
	Store   func(tableDir string, access *storage.Access) storage.Store
	Remaps  []Remap
	Memory  *cache.Memory
	Monitor *monitor.Monitor
	// MaxAge is how long the catalog's answers are reused.
	MaxAge time.Duration
	// Timeout bounds each call to the catalog.
	Timeout time.Duration
	// Zone is that of times written without one.
	Zone *time.Location
	// Lists keeps the lists of files. If it is nil, all of them stay in memory.
	Lists *sorted.Store
}

// Resolver is safe for concurrent use.
type Resolver struct {
	options Options
	answers *fresh.Keeper
	loads   cache.Flights[loadKey, *Table]
	packer  *inventory.Packer

	metadataReads, listReads, manifestReads, fileOpens *monitor.Counter
	manifestSearches                                   *monitor.Counter
}

// New returns a Resolver. It reads nothing until it is asked a question.
func New(options Options) *Resolver {
	options.Remaps = longestFirst(options.Remaps)
	if options.Lists == nil {
		options.Lists = sorted.InMemory()
	}
	counter := options.Monitor.Counter
	return &Resolver{
		options:          options,
		answers:          fresh.NewKeeper(options.Memory),
		packer:           inventory.NewPacker(options.Lists, fileNaming{}),
		metadataReads:    counter("metadata-files-read", "Table metadata files read."),
		listReads:        counter("manifest-lists-read", "Manifest lists read."),
		manifestReads:    counter("manifests-read", "Manifests read."),
		manifestSearches: counter("manifests-searched", "Manifests searched for a file's name, without being decoded."),
		fileOpens:        counter("files-opened", "Data, delete and raw metadata files opened."),
	}
}

// Refresh makes the next question about any moving name go to the catalog.
func (r *Resolver) Refresh() { r.answers.Refresh() }

// Name is the path of a namespace or a table. The empty name is the root
// namespace, or the table when the source is just one.
type Name []string

// Child returns the name of something in a namespace.
func (n Name) Child(name string) Name { return append(slices.Clip(n), name) }

func (n Name) String() string { return strings.Join(n, ".") }

func (n Name) key() string { return strings.Join(n, "\x00") }

func (n Name) split() (namespace []string, last string) {
	if len(n) == 0 {
		return nil, ""
	}
	return n[:len(n)-1], n[len(n)-1]
}
