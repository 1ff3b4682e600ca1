package glue

import (
	"context"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/glue"

	"bergfs/internal/catalog"
	"bergfs/internal/fault"
)

const (
	// pageSize is the most that Glue allows.
	pageSize = 100
	// maxPages is ten times what Glue's quota of tables needs.
	maxPages = 100_000
)

// List returns the databases, or the Iceberg tables of one.
func (c *Catalog) List(ctx context.Context, namespace []string) ([]catalog.Entry, error) {
	if len(namespace) == 0 {
		return c.listDatabases(ctx)
	}
	if err := c.FindNamespace(ctx, namespace); err != nil {
		return nil, err
	}
	return c.listTables(ctx, namespace[0])
}

func (c *Catalog) listDatabases(ctx context.Context) ([]catalog.Entry, error) {
	return allPages(func(token *string) (entries []catalog.Entry, next *string, err error) {
		out, err := call(ctx, c, "GetDatabases", c.client.GetDatabases,
			&glue.GetDatabasesInput{CatalogId: c.id, MaxResults: aws.Int32(pageSize), NextToken: token})
		if err != nil {
			return nil, nil, err
		}
		for _, database := range out.DatabaseList {
			entries = append(entries, catalog.Entry{Name: aws.ToString(database.Name), Kind: catalog.Namespace})
		}
		return entries, out.NextToken, nil
	})
}

func (c *Catalog) listTables(ctx context.Context, database string) ([]catalog.Entry, error) {
	return allPages(func(token *string) (entries []catalog.Entry, next *string, err error) {
		out, err := call(ctx, c, "GetTables", c.client.GetTables,
			&glue.GetTablesInput{CatalogId: c.id, DatabaseName: &database, MaxResults: aws.Int32(pageSize), NextToken: token})
		if err != nil {
			return nil, nil, err
		}
		for _, table := range out.TableList {
			if isIceberg(&table) {
				entries = append(entries, catalog.Entry{Name: aws.ToString(table.Name), Kind: catalog.Table})
			}
		}
		return entries, out.NextToken, nil
	})
}

func allPages(page func(token *string) ([]catalog.Entry, *string, error)) ([]catalog.Entry, error) {
	var all []catalog.Entry
	seen := map[string]bool{}
	for token := (*string)(nil); ; {
		entries, next, err := page(token)
		if err != nil {
			return nil, err
		}
		if all = append(all, entries...); aws.ToString(next) == "" {
			slices.SortFunc(all, func(a, b catalog.Entry) int { return strings.Compare(a.Name, b.Name) })
			return slices.Compact(all), nil
		}
		if seen[*next] || len(seen) >= maxPages {
			return nil, fault.Damaged.Errorf("a listing of Glue does not end").WithRemedy("open tables by name")
		}
		token, seen[*next] = next, true
	}
}
