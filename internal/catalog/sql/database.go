package sql

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"

	"bergfs/internal/catalog/internal/address"
	"bergfs/internal/fault"
	"bergfs/internal/storage"
)

// maxResultBytes holds about a million tables of one namespace.
const maxResultBytes = 256 << 20

var (
	errNoTable = errors.New("no such table")
	// errUnstorable is for a name outside the database's character set.
	errUnstorable = errors.New("the database cannot hold this name")
)

// database is what differs between the products. Its String holds no secret.
type database interface {
	fmt.Stringer
	// query runs a SELECT whose placeholders are "?", and retries it.
	query(ctx context.Context, query string, args ...any) ([]row, error)
	// exact wraps a column so that DISTINCT compares its bytes.
	exact(column string) string
	// locate says where a recorded location is.
	locate(recorded string) string
	close() error
}

func openDatabase(uri string, properties storage.Properties) (database, error) {
	isJDBC := len(uri) > len("jdbc:") && strings.EqualFold(uri[:len("jdbc:")], "jdbc:")
	if isJDBC {
		uri = uri[len("jdbc:"):]
	}
	scheme, rest, _ := strings.Cut(uri, ":")
	product, _, _ := strings.Cut(strings.ToLower(scheme), "+")
	if product == "sqlite" {
		return openSQLite(rest, isJDBC)
	}
	a, err := address.Parse(uri)
	if err != nil {
		return nil, err
	}
	a.Scheme = product
	for key, value := range properties {
		if name, ok := strings.CutPrefix(key, "jdbc."); ok {
			a.Query[name] = value
		}
	}
	if user := a.Query["user"]; user != "" {
		a.User = user
	}
	if password := a.Query["password"]; password != "" {
		a.Password = password
	}
	switch product {
	case "postgresql", "postgres":
		return openPostgres(a)
	case "mysql", "mariadb":
		return openMySQL(a)
	}
	return nil, fault.Unsupported.Errorf("%s databases are not supported", product).
		WithRemedy("use SQLite, PostgreSQL, MySQL or MariaDB")
}

// row holds whichever columns of iceberg_tables a query returned.
type row struct{ catalog, namespace, name, location, kind string }

// isTable also accepts the first version of the schema, which has no kinds.
func (r row) isTable() bool { return r.kind == "" || strings.EqualFold(r.kind, "TABLE") }

func scanRows(result *sql.Rows) ([]row, error) {
	columns, err := result.Columns()
	if err != nil {
		return nil, err
	}
	var catalog, namespace, name, location, kind, other sql.NullString
	wanted := map[string]*sql.NullString{
		"catalog_name": &catalog, "table_namespace": &namespace, "table_name": &name,
		"metadata_location": &location, "iceberg_type": &kind,
	}
	targets := make([]any, len(columns))
	for i, column := range columns {
		targets[i] = &other
		if target := wanted[strings.ToLower(column)]; target != nil {
			targets[i] = target
		}
	}
	var rows []row
	for size := 0; result.Next(); {
		if err := result.Scan(targets...); err != nil {
			return nil, err
		}
		rows = append(rows, row{catalog.String, namespace.String, name.String, location.String, kind.String})
		if size += len(catalog.String) + len(namespace.String) + len(name.String) + len(location.String); size > maxResultBytes {
			return nil, fault.Damaged.Errorf("a listing of the SQL catalog is larger than %d bytes", maxResultBytes).
				WithRemedy("open tables by name")
		}
	}
	return rows, result.Err()
}
