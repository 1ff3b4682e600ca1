// Package resolver leads from a name to a table, from a revision to a snapshot,
// and from a snapshot to its files. It reads only what the question needs, and
// decides how stale an answer may be.
package resolver

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"bergfs/cache"
	"bergfs/internal/catalog"
	"bergfs/internal/fault"
	"bergfs/internal/monitor"
	"bergfs/internal/storage"
)

// Options configure a Resolver.
type Options struct {
	Catalog catalog.Catalog
	// Store returns the store for one table, which was found in a directory, or "".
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
}

// Resolver is safe for concurrent use.
type Resolver struct {
	options Options
	checks  cache.Flights[any, any]
	// epoch is the time of the last Refresh, or nil. Epochs compare by address.
	epoch atomic.Pointer[time.Time]
	// hanging is set from a wait for the catalog that was given up, to its next answer.
	hanging atomic.Bool

	metadataReads, listReads, manifestReads, fileOpens *monitor.Counter
}

// New reads nothing.
func New(options Options) *Resolver {
	options.Remaps = longestFirst(options.Remaps)
	counter := options.Monitor.Counter
	return &Resolver{
		options:       options,
		metadataReads: counter("metadata-files-read", "Table metadata files read."),
		listReads:     counter("manifest-lists-read", "Manifest lists read."),
		manifestReads: counter("manifests-read", "Manifests read."),
		fileOpens:     counter("files-opened", "Data, delete and raw metadata files opened."),
	}
}

// Refresh makes the next question about any moving name go to the catalog.
func (r *Resolver) Refresh() { r.epoch.Store(new(time.Now())) }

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

type (
	listingKey   string
	pointerKey   string
	kindKey      string
	namespaceKey string
)

// entryBytes is about what a catalog.Entry and its name take.
const entryBytes = 64

// List returns a namespace's children, sorted by name.
func (r *Resolver) List(ctx context.Context, namespace Name) ([]catalog.Entry, error) {
	return moving(ctx, r, listingKey(namespace.key()), r.options.MaxAge, func(ctx context.Context, _ []catalog.Entry) ([]catalog.Entry, int64, error) {
		ctx, cancel := r.withDeadline(ctx)
		defer cancel()
		entries, err := r.options.Catalog.List(ctx, namespace)
		slices.SortFunc(entries, func(a, b catalog.Entry) int {
			return cmp.Or(strings.Compare(a.Name, b.Name), cmp.Compare(a.Kind, b.Kind))
		})
		return slices.Compact(entries), int64(entryBytes * len(entries)), err
	})
}

// Exists returns nil if a name is a table or a namespace. It loads no table.
func (r *Resolver) Exists(ctx context.Context, name Name) error {
	namespace, last := name.split()
	listing := cache.Get[answer[[]catalog.Entry]](r.options.Memory, listingKey(Name(namespace).key()))
	var listed bool
	if listing != nil {
		_, listed = slices.BinarySearchFunc(listing.value, last, func(e catalog.Entry, name string) int { return strings.Compare(e.Name, name) })
	}
	if listed && r.isFresh(listing.stamp, r.options.MaxAge) {
		return nil
	}
	// A listed name that cannot be resolved must still stat, or globs would skip it.
	_, err := r.IsTable(ctx, name)
	if listed && ctx.Err() == nil && !fault.Is(err, fault.NotFound) {
		return nil
	}
	return err
}

// IsTable tells a table from a namespace; where both exist, the table wins.
// During an outage it gives the last answer.
func (r *Resolver) IsTable(ctx context.Context, name Name) (bool, error) {
	return steady(ctx, r, kindKey(name.key()), func(ctx context.Context, _ bool) (bool, int64, error) {
		_, err := r.pointer(ctx, name, r.options.MaxAge)
		// Some catalogs refuse to say that a table does not exist.
		if !fault.Is(err, fault.NotFound) && !fault.Is(err, fault.Denied) {
			return true, 0, err
		}
		other := r.FindNamespace(ctx, name)
		if fault.Is(other, fault.NotFound) {
			return false, 0, err
		}
		return false, 0, other
	})
}

// FindNamespace returns nil if a namespace exists, or last did before an outage.
func (r *Resolver) FindNamespace(ctx context.Context, name Name) error {
	_, err := steady(ctx, r, namespaceKey(name.key()), func(ctx context.Context, _ bool) (bool, int64, error) {
		ctx, cancel := r.withDeadline(ctx)
		defer cancel()
		return true, 0, r.options.Catalog.FindNamespace(ctx, name)
	})
	return err
}

func (r *Resolver) pointer(ctx context.Context, name Name, maxAge time.Duration) (*catalog.Pointer, error) {
	return moving(ctx, r, pointerKey(name.key()), maxAge, func(ctx context.Context, previous *catalog.Pointer) (*catalog.Pointer, int64, error) {
		ctx, cancel := r.withDeadline(ctx)
		defer cancel()
		namespace, table := name.split()
		pointer, err := r.options.Catalog.FindTable(ctx, namespace, table, previous)
		if err != nil {
			return nil, 0, err
		}
		return pointer, int64(len(pointer.Metadata) + len(pointer.Location) + len(pointer.Reason)), nil
	})
}

// withDeadline leaves time for the error, too, to arrive within the timeout.
func (r *Resolver) withDeadline(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(ctx, r.options.Timeout*9/10)
}

// explainTimeout names the flag behind a bare deadline error.
func (r *Resolver) explainTimeout(err error) error {
	if errors.Is(err, context.DeadlineExceeded) && fault.Is(err, fault.Damaged) {
		return fault.Unavailable.Errorf("no answer within %s: %w", r.options.Timeout, err).
			WithRemedy("check the catalog and the network, or raise --timeout")
	}
	return err
}
