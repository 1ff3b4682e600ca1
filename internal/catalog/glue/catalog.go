// Package glue reads the AWS Glue Data Catalog through its own API.
package glue

import (
	"context"
	"errors"
	"slices"
	"strings"
	"unicode"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/glue"
	"github.com/aws/aws-sdk-go-v2/service/glue/types"

	"bergfs/internal/catalog"
	"bergfs/internal/catalog/internal/names"
	"bergfs/internal/fault"
	"bergfs/internal/storage"
)

// maxNameBytes is Glue's own limit.
const maxNameBytes = 255

// Catalog is one Glue catalog. Its namespaces have one level.
type Catalog struct {
	client *glue.Client
	// id is nil for the caller's own account.
	id *string
}

var _ catalog.Catalog = (*Catalog)(nil)

// Open takes glue: or glue:CATALOG-ID, and makes one call.
func Open(ctx context.Context, uri string, properties storage.Properties) (*Catalog, error) {
	client, err := newClient(ctx, properties)
	if err != nil {
		return nil, err
	}
	c := &Catalog{client: client}
	_, id, _ := strings.Cut(uri, ":")
	if strings.ContainsAny(id, "?@") {
		return nil, fault.Invalid.Errorf("a glue: source takes only a catalog's id").WithRemedy("give settings with -p, as in -p glue.region=…")
	}
	if id = strings.Trim(id, "/"); properties["glue.id"] != "" {
		id = properties["glue.id"]
	}
	if id != "" {
		c.id = &id
	}
	_, err = call(ctx, c, "GetDatabases", client.GetDatabases, &glue.GetDatabasesInput{CatalogId: c.id, MaxResults: aws.Int32(1)})
	switch {
	case err == nil, errors.Is(err, errForbidden):
		return c, nil
	case fault.Is(err, fault.NotFound):
		return nil, fault.Invalid.Errorf("Glue has no catalog %q", id).WithRemedy("check -p glue.id=… and -p glue.region=…")
	case fault.Remedy(err) == "":
		return nil, fault.KindOf(err).Errorf("%w", err).WithRemedy("check -p glue.region=…, -p glue.endpoint=… and -p glue.id=…")
	}
	return nil, err
}

// Close does nothing, as connections are shared with the stores.
func (*Catalog) Close() error { return nil }

// canHold reports whether the names are within Glue's rules.
func canHold(namespace []string, table ...string) bool {
	all := slices.Concat(namespace, table)
	return len(namespace) == 1 && names.Sendable(all...) && !slices.ContainsFunc(all, func(name string) bool {
		return len(name) > maxNameBytes || strings.ContainsFunc(name, unicode.IsControl)
	})
}

// missIfAboutName turns a complaint about a name into a miss.
func missIfAboutName(err error, all ...string) error {
	if errors.Is(err, errInvalidInput) && (!names.Plain(all...) || names.HasCapitals(all...)) ||
		errors.Is(err, errForbidden) && names.Probed(all...) {
		return fault.ErrNoEntry
	}
	return err
}

// isAlias reports whether Glue found a name only by ignoring its case.
func isAlias(asked string, found *string) bool {
	return asked != aws.ToString(found) && strings.EqualFold(strings.TrimSpace(asked), aws.ToString(found))
}

func isIceberg(t *types.Table) bool {
	return t != nil && strings.EqualFold(t.Parameters["table_type"], "iceberg") && !strings.HasSuffix(aws.ToString(t.TableType), "_VIEW")
}

// FindNamespace takes a database that the account may not describe to exist, so
// that the tables in it can be reached.
func (c *Catalog) FindNamespace(ctx context.Context, namespace []string) error {
	if len(namespace) == 0 {
		return nil
	}
	if !canHold(namespace) {
		return fault.ErrNoEntry
	}
	out, err := call(ctx, c, "GetDatabase", c.client.GetDatabase, &glue.GetDatabaseInput{CatalogId: c.id, Name: &namespace[0]})
	switch {
	case errors.Is(err, errForbidden) && names.HasCapitals(namespace...):
		return fault.ErrNoEntry // Glue stores lower case
	case errors.Is(err, errForbidden) && !names.Probed(namespace...):
		return nil
	case err != nil:
		return missIfAboutName(err, namespace...)
	case out.Database == nil:
		return errNotGlue
	case isAlias(namespace[0], out.Database.Name):
		return fault.ErrNoEntry
	}
	return nil
}

// FindTable reads a table's parameters.
func (c *Catalog) FindTable(ctx context.Context, namespace []string, name string, previous *catalog.Pointer) (*catalog.Pointer, error) {
	if !canHold(namespace, name) {
		return nil, fault.ErrNoEntry
	}
	out, err := call(ctx, c, "GetTable", c.client.GetTable, &glue.GetTableInput{CatalogId: c.id, DatabaseName: &namespace[0], Name: &name})
	switch {
	case err != nil:
		return nil, missIfAboutName(err, namespace[0], name)
	case out.Table == nil:
		return nil, errNotGlue
	case !isIceberg(out.Table) || isAlias(name, out.Table.Name) || isAlias(namespace[0], out.Table.DatabaseName):
		return nil, fault.ErrNoEntry
	}
	location := out.Table.Parameters["metadata_location"]
	if location == "" {
		return nil, fault.Damaged.Errorf("Glue has no metadata_location for %s.%s", namespace[0], name).
			WithRemedy("register the table again, or mount its directory")
	}
	if previous != nil && previous.Location == location {
		return previous, nil
	}
	return &catalog.Pointer{Location: location, Reason: "AWS Glue names it"}, nil
}
