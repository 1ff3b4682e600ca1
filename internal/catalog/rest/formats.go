package rest

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/errgroup"

	"bergfs/internal/fault"
)

const (
	// rememberedFormats costs some 300 bytes each.
	rememberedFormats = 65536
	// otherFormatLife is how long a table that has been converted to Iceberg may
	// stay out of listings. It opens by name sooner.
	otherFormatLife = 10 * time.Minute
	// visitTime covers the lookups that a walk makes for one listed name.
	visitTime = 5 * time.Second
)

// formats remembers which listed names are Iceberg tables. Databricks and Glue list
// views and Delta and Hive tables among them, and only a load tells them apart.
type formats struct {
	// areMixed is set for a catalog that is known, or has been seen, to do so.
	areMixed atomic.Bool
	// nested holds the URLs of namespaces that were listed in another. Such a one may
	// share its name with a view.
	nested *lru.Cache[string, struct{}]
	// known is keyed by a table's URL.
	known *lru.Cache[string, format]
	// unchecked holds the URLs of namespaces whose last listing may have shown
	// names of another format.
	unchecked *lru.Cache[string, struct{}]
}

type format struct {
	isOther bool
	// isAwaited is set for a name that an earlier listing showed, until it is looked
	// up. A walk may still be on its way there: find lists a directory again each time
	// it climbs back into it.
	isAwaited bool
	// learned is zero for an Iceberg table, which any load of it checks again.
	learned time.Time
}

func newFormats() *formats {
	f := &formats{}
	// These fail only on a size below 1.
	f.known, _ = lru.New[string, format](rememberedFormats)
	f.unchecked, _ = lru.New[string, struct{}](rememberedFormats)
	f.nested, _ = lru.New[string, struct{}](rememberedFormats)
	return f
}

// isOtherFormat reports whether the catalog said that a name is not an Iceberg table.
func isOtherFormat(err error) bool {
	e, ok := errors.AsType[*statusError](err)
	if !ok {
		return false
	}
	return e.status == http.StatusNotFound && e.exception == "NoSuchIcebergTableException" ||
		e.status == http.StatusBadRequest && strings.Contains(strings.ToLower(e.message), "not an iceberg compatible table")
}

// note takes the outcome of loading a table by name.
func (f *formats) note(namespaceURL, url string, err error) {
	switch {
	case isOtherFormat(err):
		before, ok := f.known.Peek(url)
		if ok && !before.isOther {
			f.unchecked.Add(namespaceURL, struct{}{}) // it has been replaced since it was listed
		}
		f.areMixed.Store(true)
		f.known.Add(url, format{isOther: true, learned: time.Now()})
	case err == nil && f.areMixed.Load():
		f.known.Add(url, format{})
	}
}

func (f *formats) get(url string) (known format, ok bool) {
	known, ok = f.known.Get(url)
	return known, ok && (known.learned.IsZero() || time.Since(known.learned) < otherFormatLife)
}

// visit takes a lookup of a table by name. It reports whether the name came from a
// listing and has just proved not to be Iceberg, so that it need not be loaded.
func (f *formats) visit(namespaceURL, url string) bool {
	known, ok := f.get(url)
	if !ok || !known.isOther {
		return false
	}
	if known.isAwaited {
		known.isAwaited = false
		f.known.Add(url, known)
		f.unchecked.Add(namespaceURL, struct{}{})
	}
	return f.unchecked.Contains(namespaceURL) && time.Since(known.learned) < visitTime
}

// withoutOtherFormats loads each name once, and drops those that are not Iceberg
// tables. A name that cannot be checked in time stays, and is checked by the next listing.
func (c *Catalog) withoutOtherFormats(ctx context.Context, namespace, tables []string) []string {
	isChecked := c.formats.areMixed.Load() && c.checkFormats(ctx, namespace, tables) == nil
	if isChecked {
		c.formats.unchecked.Remove(c.namespaceURL(namespace))
	} else {
		c.formats.unchecked.Add(c.namespaceURL(namespace), struct{}{})
	}
	return slices.DeleteFunc(tables, func(name string) bool {
		known, ok := c.formats.get(c.tableURL(namespace, name))
		return ok && known.isOther
	})
}

// checkFormats leaves a third of the time for the rest of the listing.
func (c *Catalog) checkFormats(ctx context.Context, namespace, tables []string) error {
	if deadline, ok := ctx.Deadline(); ok {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Until(deadline)*2/3)
		defer cancel()
	}
	wereShown := c.formats.unchecked.Contains(c.namespaceURL(namespace))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(idleConnections)
	for _, name := range tables {
		url := c.tableURL(namespace, name)
		if _, ok := c.formats.get(url); !ok && c.addressable(namespace, name) {
			group.Go(func() error { return c.checkFormat(ctx, url, wereShown) })
		}
	}
	return group.Wait()
}

// checkFormat fails only if the catalog gave no answer about the table.
func (c *Catalog) checkFormat(ctx context.Context, url string, wasShown bool) (err error) {
	defer fault.Recover(&err)
	err = c.peek(ctx, url+"?snapshots=refs", &struct{}{})
	switch {
	case err == nil:
		c.formats.known.Add(url, format{})
	case isOtherFormat(err), isMiss(err) && !mayBeLostFile(err):
		c.formats.known.Add(url, format{isOther: true, isAwaited: wasShown, learned: time.Now()})
	case isForbidden(err), fault.Is(err, fault.Damaged), hasStatus(err, http.StatusInternalServerError):
		// Whoever opens the table is told what is wrong with it.
		c.formats.known.Add(url, format{learned: time.Now()})
	default:
		return err
	}
	return nil
}

// holdsOtherFormat reports whether a path is known to name a view or a table of
// another format, and so no namespace.
func (c *Catalog) holdsOtherFormat(path []string) bool {
	if len(path) < 2 || c.formats.nested.Contains(c.namespaceURL(path)) {
		return false
	}
	last := len(path) - 1
	known, ok := c.formats.get(c.tableURL(path[:last], path[last]))
	return ok && known.isOther
}

// findOtherFormat takes such a path for an empty namespace if the last listing may
// have shown it, so that a walk through that listing does not fail.
func (c *Catalog) findOtherFormat(path []string) error {
	if c.formats.unchecked.Contains(c.namespaceURL(path[:len(path)-1])) {
		return nil
	}
	return fault.ErrNoEntry
}
