package hive

import (
	"context"
	"strings"

	"github.com/apache/thrift/lib/go/thrift"

	"bergfs/internal/catalog/internal/secret"
	"bergfs/internal/fault"
)

// A metastore of Hive 3 or later holds several catalogs, each with its own databases.

// defaultCatalog is what they call the only catalog of Hive 2.
const defaultCatalog = "hive"

// qualify names a database for the calls that are older than catalogs.
func (p *pool) qualify(database string) string {
	if p.catalog == "" {
		return database
	}
	return "@" + p.catalog + "#" + database
}

// tablesRequest is a GetTableRequest for one name, or a GetTablesRequest for a list of them.
func (p *pool) tablesRequest(database string, names any) []field {
	request := []field{{id: 1, value: database}, {id: 2, value: names}, capabilities}
	if p.catalog != "" {
		request = append(request, field{id: 4, value: p.catalog})
	}
	return []field{{id: 1, value: request}}
}

func (p *pool) getDatabaseNames(ctx context.Context) ([]string, error) {
	if p.catalog == "" {
		return p.getNames(ctx, "get_all_databases")
	}
	return p.getNames(ctx, "get_databases", field{id: 1, value: p.qualify("")})
}

// checkCatalog makes sure that the named catalog exists. Otherwise it would look empty,
// and Hive 2 would ignore the name and give the tables of its own.
func (p *pool) checkCatalog(ctx context.Context) error {
	err := p.call(ctx, methodCall{
		method: "get_catalog", args: []field{{id: 1, value: []field{{id: 1, value: p.catalog}}}},
		missing: 1, returns: thrift.STRUCT,
		read: func(d *decoder) { d.skip(thrift.STRUCT) },
	})
	switch {
	case isRefusal(err):
		return nil
	case isUnknownMethod(err) && p.catalog == defaultCatalog:
		p.catalog = ""
		return nil
	case isUnknownMethod(err):
		return fault.Unsupported.Errorf("the metastore has no catalog %q, as catalogs came with Hive 3", p.catalog).
			WithRemedy("leave out metastore.catalog.default")
	case fault.Is(err, fault.NotFound):
		return fault.Invalid.Errorf("the metastore has no catalog %q", p.catalog).
			WithRemedy("set -p metastore.catalog.default to one that it has%s", p.describeCatalogs(ctx))
	}
	return err
}

// describeCatalogs returns the end of a remedy, or "" if the catalogs cannot be listed.
func (p *pool) describeCatalogs(ctx context.Context) string {
	var names []string
	err := p.call(ctx, methodCall{method: "get_catalogs", returns: thrift.STRUCT, read: func(d *decoder) {
		d.field(1, thrift.LIST, func() { names = d.texts() })
	}})
	if err != nil {
		return ""
	}
	return ": " + secret.Quote(strings.Join(names, ", "))
}
