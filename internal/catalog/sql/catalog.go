// Package sql reads the tables that Iceberg's JDBC catalog and PyIceberg's SQL
// catalog keep in SQLite, PostgreSQL or MySQL.
package sql

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"

	"bergfs/internal/catalog"
	"bergfs/internal/catalog/internal/names"
	"bergfs/internal/fault"
	"bergfs/internal/storage"
)

// Catalog is one of the catalogs of a database.
type Catalog struct {
	db database
	// name is nil while the database is empty and the user chose none.
	name atomic.Pointer[string]
}

var _ catalog.Catalog = (*Catalog)(nil)

// relation is one of the database's own tables, as opposed to an Iceberg table.
type relation struct{ name, namespaceColumn string }

var (
	tables = relation{"iceberg_tables", "table_namespace"}
	// Early releases of the JDBC catalog had no table of properties.
	namespaceProperties = relation{"iceberg_namespace_properties", "namespace"}
	// Either may be the only one that mentions a catalog or a namespace.
	relations = []relation{tables, namespaceProperties}
)

// Open connects, and settles which of the database's catalogs is meant.
func Open(ctx context.Context, uri string, properties storage.Properties) (*Catalog, error) {
	db, err := openDatabase(uri, properties)
	if err != nil {
		return nil, err
	}
	c := &Catalog{db: db}
	if err := c.chooseName(ctx, properties["catalog-name"]); err != nil {
		return nil, errors.Join(err, db.close())
	}
	return c, nil
}

// Close ends the connections.
func (c *Catalog) Close() error { return c.db.close() }

func (c *Catalog) chooseName(ctx context.Context, wanted string) error {
	found := map[string]bool{}
	for _, from := range relations {
		query := fmt.Sprintf("SELECT DISTINCT %s AS catalog_name FROM %s", c.db.exact("catalog_name"), from.name)
		rows, err := c.read(ctx, from, query)
		if err != nil {
			return err
		}
		for _, row := range rows {
			found[row.catalog] = true
		}
		if found[wanted] {
			break
		}
	}
	existing := slices.Sorted(maps.Keys(found))
	switch {
	case wanted != "" && len(existing) > 0 && !found[wanted]:
		return fault.Invalid.Errorf("%s holds no catalog %q, only %q", c.db, wanted, existing).
			WithRemedy("choose one with -p catalog-name=NAME")
	case wanted != "":
		c.name.Store(&wanted)
	case len(existing) > 1:
		return fault.Invalid.Errorf("%s holds several catalogs: %q", c.db, existing).
			WithRemedy("choose one with -p catalog-name=NAME")
	case len(existing) == 1:
		c.name.CompareAndSwap(nil, &existing[0])
	}
	return nil
}

func (c *Catalog) read(ctx context.Context, from relation, query string, args ...any) ([]row, error) {
	rows, err := c.db.query(ctx, query, args...)
	switch {
	case errors.Is(err, errUnstorable), errors.Is(err, errNoTable) && from != tables:
		return nil, nil
	case errors.Is(err, errNoTable):
		return nil, fault.Damaged.Errorf("%s is not an Iceberg catalog: it has no table iceberg_tables", c.db).
			WithRemedy("check the database, and on PostgreSQL the schema (?currentSchema=NAME)")
	}
	return rows, err
}

// readOwn returns this catalog's rows that meet a condition. The database only
// narrows them down, as its collation may ignore case and trailing spaces.
func (c *Catalog) readOwn(ctx context.Context, from relation, columns, condition string, args ...any) ([]row, error) {
	if c.name.Load() == nil {
		if err := c.chooseName(ctx, ""); err != nil || c.name.Load() == nil {
			return nil, err
		}
	}
	name := *c.name.Load()
	query := fmt.Sprintf("SELECT %s FROM %s WHERE catalog_name = ? AND (%s)", columns, from.name, condition)
	rows, err := c.read(ctx, from, query, append([]any{name}, args...)...)
	return slices.DeleteFunc(rows, func(r row) bool { return r.catalog != name }), err
}

// storedNamespace spells a namespace as it is stored, if it could be.
func storedNamespace(namespace []string) (joined string, ok bool) {
	dotted := slices.ContainsFunc(namespace, func(level string) bool { return strings.Contains(level, ".") })
	return strings.Join(namespace, "."), !dotted && names.Sendable(namespace...)
}

var escapeLike = strings.NewReplacer("!", "!!", "%", "!%", "_", "!_").Replace

// childrenOf returns the children of a namespace that one relation mentions, and
// whether it mentions the namespace itself or anything under it.
func (c *Catalog) childrenOf(ctx context.Context, from relation, parent string) (children []string, exists bool, err error) {
	prefix := parent + "."
	if parent == "" {
		prefix = ""
	}
	columns := fmt.Sprintf("DISTINCT %s AS catalog_name, %s AS table_namespace", c.db.exact("catalog_name"), c.db.exact(from.namespaceColumn))
	condition := fmt.Sprintf("%[1]s = ? OR %[1]s LIKE ? ESCAPE '!'", from.namespaceColumn)
	rows, err := c.readOwn(ctx, from, columns, condition, parent, escapeLike(prefix)+"%")
	for _, row := range rows {
		rest, under := strings.CutPrefix(row.namespace, prefix)
		exists = exists || under || row.namespace == parent
		if child, _, _ := strings.Cut(rest, "."); under && child != "" {
			children = append(children, child)
		}
	}
	return children, exists || parent == "", err
}

// List returns a namespace's tables and the namespaces that rows imply.
func (c *Catalog) List(ctx context.Context, namespace []string) ([]catalog.Entry, error) {
	parent, ok := storedNamespace(namespace)
	if !ok {
		return nil, fault.ErrNoEntry
	}
	var children []string
	exists := false
	for _, from := range relations {
		more, mentioned, err := c.childrenOf(ctx, from, parent)
		if err != nil {
			return nil, err
		}
		children, exists = append(children, more...), exists || mentioned
	}
	if !exists {
		return nil, fault.ErrNoEntry
	}
	rows, err := c.readOwn(ctx, tables, "*", "table_namespace = ?", parent)
	if err != nil {
		return nil, err
	}
	var entries []catalog.Entry
	slices.Sort(children)
	for _, child := range slices.Compact(children) {
		entries = append(entries, catalog.Entry{Name: child, Kind: catalog.Namespace})
	}
	for _, row := range rows {
		if row.namespace == parent && row.isTable() && row.name != "" {
			entries = append(entries, catalog.Entry{Name: row.name, Kind: catalog.Table})
		}
	}
	return entries, nil
}

// FindNamespace accepts a namespace that holds or implies any row.
func (c *Catalog) FindNamespace(ctx context.Context, namespace []string) error {
	joined, ok := storedNamespace(namespace)
	if !ok {
		return fault.ErrNoEntry
	}
	if len(namespace) == 0 {
		return nil
	}
	for _, from := range relations {
		if _, exists, err := c.childrenOf(ctx, from, joined); exists || err != nil {
			return err
		}
	}
	return fault.ErrNoEntry
}

// FindTable reads a table's row.
func (c *Catalog) FindTable(ctx context.Context, namespace []string, name string, previous *catalog.Pointer) (*catalog.Pointer, error) {
	joined, ok := storedNamespace(namespace)
	if !ok || !names.Sendable(name) {
		return nil, fault.ErrNoEntry
	}
	// "*" serves both versions of the schema, and a migration while mounted.
	rows, err := c.readOwn(ctx, tables, "*", "table_namespace = ? AND table_name = ?", joined, name)
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(rows, func(r row) bool { return r.namespace == joined && r.name == name && r.isTable() })
	if i < 0 {
		return nil, fault.ErrNoEntry
	}
	if rows[i].location == "" {
		return nil, fault.Damaged.Errorf("%s has no metadata_location for table %q", c.db, name).
			WithRemedy("register the table again, or mount its directory")
	}
	location := c.db.locate(rows[i].location)
	if previous != nil && previous.Location == location {
		return previous, nil
	}
	return &catalog.Pointer{Location: location, Reason: fmt.Sprintf("the SQL catalog %q names it", rows[i].catalog)}, nil
}
