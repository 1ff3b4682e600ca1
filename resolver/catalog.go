package resolver

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"bergfs/internal/catalog"
	"bergfs/internal/fault"
	"bergfs/internal/fresh"
)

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
	return r.listing(namespace).Ask(ctx, r.options.MaxAge)
}

func (r *Resolver) listing(namespace Name) fresh.Question[[]catalog.Entry] {
	fetch := func(ctx context.Context, _ []catalog.Entry) ([]catalog.Entry, int64, error) {
		ctx, cancel := r.withDeadline(ctx)
		defer cancel()
		entries, err := r.options.Catalog.List(ctx, namespace)
		if err != nil {
			return nil, 0, r.explainTimeout(err)
		}
		slices.SortFunc(entries, func(a, b catalog.Entry) int {
			return cmp.Or(strings.Compare(a.Name, b.Name), cmp.Compare(a.Kind, b.Kind))
		})
		return slices.Compact(entries), int64(entryBytes * len(entries)), nil
	}
	return fresh.Question[[]catalog.Entry]{Keeper: r.answers, Key: listingKey(namespace.key()), Fetch: fetch}
}

// WasListed reports whether a name was in the last listing of its namespace.
func (r *Resolver) WasListed(name Name) bool { return r.lastListingWith(name) != nil }

func (r *Resolver) lastListingWith(name Name) *fresh.Answer[[]catalog.Entry] {
	namespace, last := name.split()
	listing := r.listing(namespace).Last()
	if listing == nil {
		return nil
	}
	_, isListed := slices.BinarySearchFunc(listing.Value, last, func(entry catalog.Entry, name string) int {
		return strings.Compare(entry.Name, name)
	})
	if !isListed {
		return nil
	}
	return listing
}

// Exists returns nil if a name is a table or a namespace. It loads no table.
func (r *Resolver) Exists(ctx context.Context, name Name) error {
	listing := r.lastListingWith(name)
	if listing != nil && r.answers.IsFresh(listing.Stamp, r.options.MaxAge) {
		return nil
	}
	_, err := r.IsTable(ctx, name)
	// A listed name that cannot be resolved must still stat, or globs would skip it.
	if listing != nil && ctx.Err() == nil && !fault.Is(err, fault.NotFound) {
		return nil
	}
	return err
}

// IsTable tells a table from a namespace; where both exist, the table wins.
// During an outage it gives the last answer.
func (r *Resolver) IsTable(ctx context.Context, name Name) (bool, error) {
	fetch := func(ctx context.Context, _ bool) (bool, int64, error) {
		_, tableErr := r.pointer(name).Ask(ctx, r.options.MaxAge)
		if !fresh.IsVerdict(tableErr) {
			return true, 0, tableErr
		}
		// Some catalogs answer "denied" rather than say that a table does not exist.
		namespaceErr := r.FindNamespace(ctx, name)
		if fault.Is(namespaceErr, fault.NotFound) {
			return false, 0, tableErr
		}
		return false, 0, namespaceErr
	}
	question := fresh.Question[bool]{Keeper: r.answers, Key: kindKey(name.key()), Fetch: fetch}
	return question.AskOrLast(ctx, r.options.MaxAge)
}

// FindNamespace returns nil if a namespace exists, or last did before an outage.
func (r *Resolver) FindNamespace(ctx context.Context, name Name) error {
	fetch := func(ctx context.Context, _ bool) (bool, int64, error) {
		ctx, cancel := r.withDeadline(ctx)
		defer cancel()
		return true, 0, r.explainTimeout(r.options.Catalog.FindNamespace(ctx, name))
	}
	question := fresh.Question[bool]{Keeper: r.answers, Key: namespaceKey(name.key()), Fetch: fetch}
	_, err := question.AskOrLast(ctx, r.options.MaxAge)
	return err
}

// pointer asks where a table's current metadata file is.
func (r *Resolver) pointer(name Name) fresh.Question[*catalog.Pointer] {
	fetch := func(ctx context.Context, last *catalog.Pointer) (*catalog.Pointer, int64, error) {
		ctx, cancel := r.withDeadline(ctx)
		defer cancel()
		namespace, table := name.split()
		pointer, err := r.options.Catalog.FindTable(ctx, namespace, table, last)
		if err != nil {
			return nil, 0, r.explainTimeout(err)
		}
		return pointer, int64(len(pointer.Metadata) + len(pointer.Location) + len(pointer.Reason)), nil
	}
	return fresh.Question[*catalog.Pointer]{Keeper: r.answers, Key: pointerKey(name.key()), Fetch: fetch}
}

// withDeadline ends a little early, so that the error too arrives within the timeout.
func (r *Resolver) withDeadline(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(ctx, r.options.Timeout*9/10)
}

// explainTimeout turns a bare deadline error into one that names --timeout.
func (r *Resolver) explainTimeout(err error) error {
	if errors.Is(err, context.DeadlineExceeded) && fault.Is(err, fault.Damaged) {
		return fault.Unavailable.Errorf("no answer within %s: %w", r.options.Timeout, err).
			WithRemedy("check the catalog and the network, or raise --timeout")
	}
	return err
}
