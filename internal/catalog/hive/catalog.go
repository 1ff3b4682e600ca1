// Package hive reads a Hive Metastore, version 2.3 or later, over Thrift.
package hive

import (
	"context"
	"errors"
	"slices"
	"strings"

	"bergfs/internal/catalog"
	"bergfs/internal/catalog/internal/names"
	"bergfs/internal/fault"
	"bergfs/internal/storage"
)

// batchSize keeps an answer small, though each table brings all its columns.
const batchSize = 100

// Catalog is one of a metastore's catalogs. Its namespaces have one level.
type Catalog struct{ pool *pool }

var _ catalog.Catalog = (*Catalog)(nil)

// Open takes thrift:// URIs separated by commas, and checks that a metastore answers.
func Open(ctx context.Context, uris string, properties storage.Properties) (*Catalog, error) {
	settings, err := readSettings(properties)
	if err != nil {
		return nil, err
	}
	pool, err := newPool(uris, settings)
	if err != nil {
		return nil, err
	}
	c := &Catalog{pool: pool}
	if err := c.check(ctx); err != nil {
		pool.close()
		return nil, err
	}
	return c, nil
}

func (c *Catalog) check(ctx context.Context) error {
	if c.pool.catalog != "" {
		if err := c.pool.checkCatalog(ctx); err != nil {
			return err
		}
	}
	_, err := c.pool.getDatabase(ctx, "default")
	if fault.Is(err, fault.NotFound) || isRefusal(err) {
		return nil
	}
	return err
}

// Close ends the connections.
func (c *Catalog) Close() error {
	c.pool.close()
	return nil
}

// canHold reports whether a metastore, which stores lower case, could hold the
// names. A database's name that starts with "@" or "!", or ends with "#" or "!",
// would be taken for a catalog's.
func canHold(namespace []string, table ...string) bool {
	all := slices.Concat(namespace, table)
	if len(namespace) != 1 || !names.Sendable(all...) || names.HasCapitals(all...) {
		return false
	}
	database := namespace[0]
	return !strings.ContainsAny(database[:1], "@!") && !strings.ContainsAny(database[len(database)-1:], "#!")
}

// missIfAboutName turns an exception over a name that Hive does not allow into a miss.
func missIfAboutName(err error, all ...string) error {
	_, isException := errors.AsType[*exception](err)
	isASCII := !strings.ContainsFunc(strings.Join(all, ""), func(c rune) bool { return c < ' ' || c > '~' })
	if isException && (!isASCII || names.Probed(all...)) {
		return fault.ErrNoEntry
	}
	return err
}

// FindNamespace takes a database that the user may not describe to exist, so
// that the tables in it can be reached.
func (c *Catalog) FindNamespace(ctx context.Context, namespace []string) error {
	if len(namespace) == 0 {
		return nil
	}
	if !canHold(namespace) {
		return fault.ErrNoEntry
	}
	name, err := c.pool.getDatabase(ctx, namespace[0])
	switch {
	case isRefusal(err) && !names.Probed(namespace...):
		return nil
	case err == nil && name != namespace[0]:
		return fault.ErrNoEntry
	}
	return missIfAboutName(err, namespace...)
}

// FindTable reads a table's parameters.
func (c *Catalog) FindTable(ctx context.Context, namespace []string, name string, previous *catalog.Pointer) (*catalog.Pointer, error) {
	if !canHold(namespace, name) {
		return nil, fault.ErrNoEntry
	}
	t, err := c.pool.getTable(ctx, namespace[0], name)
	switch {
	case err != nil:
		return nil, missIfAboutName(err, namespace[0], name)
	case t.name != name || t.database != namespace[0] || !t.isIceberg():
		return nil, fault.ErrNoEntry
	case t.location == "":
		return nil, fault.Damaged.Errorf("the metastore has no metadata_location for %s.%s", t.database, name).
			WithRemedy("if the table is kept by path, mount its directory")
	case previous != nil && previous.Location == t.location:
		return previous, nil
	}
	return &catalog.Pointer{Location: t.location, Reason: "the Hive Metastore names it"}, nil
}

// List returns the databases, or the Iceberg tables of one.
func (c *Catalog) List(ctx context.Context, namespace []string) ([]catalog.Entry, error) {
	if len(namespace) == 0 {
		databases, err := c.pool.getDatabaseNames(ctx)
		return entries(databases, catalog.Namespace), err
	}
	// The tables of a missing database are an empty list.
	if err := c.FindNamespace(ctx, namespace); err != nil {
		return nil, err
	}
	all, err := c.pool.getNames(ctx, "get_all_tables", field{id: 1, value: c.pool.qualify(namespace[0])})
	if err != nil {
		return nil, err
	}
	var kept []string
	for batch := range slices.Chunk(all, batchSize) {
		more, err := c.icebergAmong(ctx, namespace[0], batch)
		if err != nil {
			return nil, err
		}
		kept = append(kept, more...)
	}
	return entries(kept, catalog.Table), nil
}

// icebergAmong splits a batch that the metastore fails on, and keeps the table
// at fault: it may be Iceberg's, and looking it up will say what is wrong.
func (c *Catalog) icebergAmong(ctx context.Context, database string, batch []string) ([]string, error) {
	kept, err := c.pool.getIcebergNames(ctx, database, batch)
	if _, isException := errors.AsType[*exception](err); isException || errors.Is(err, errTooLarge) {
		if len(batch) == 1 {
			return batch, nil
		}
		first, err := c.icebergAmong(ctx, database, batch[:len(batch)/2])
		if err != nil {
			return nil, err
		}
		second, err := c.icebergAmong(ctx, database, batch[len(batch)/2:])
		return slices.Concat(first, second), err
	}
	return kept, err
}

func entries(names []string, kind catalog.Kind) (list []catalog.Entry) {
	for _, name := range names {
		list = append(list, catalog.Entry{Name: name, Kind: kind})
	}
	return list
}
