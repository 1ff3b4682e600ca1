// Package catalogtest starts real catalogs and has PyIceberg fill them. Tests
// that use it carry the build tag "servers", and call testserver.Isolate first.
package catalogtest

import (
	_ "embed"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"bergfs/internal/storage"
	"bergfs/internal/testing/testserver"
)

// SQLite is the one kind of catalog that has no server.
const SQLite testserver.Kind = "sqlite"

// Kinds are all the catalogs that Start knows.
var Kinds = []testserver.Kind{
	testserver.REST, testserver.RESTSigV4, testserver.Hive, testserver.Moto,
	SQLite, testserver.Postgres, testserver.MariaDB, testserver.MySQL,
}

//go:embed fill.py
var fill string

// Catalog holds the namespace empty, and the tables sales.orders and
// sales.returns. Where namespaces nest, it also holds sales.emea.leads; Hive and
// Glue instead have a table of another format, sales.plain, and a view,
// sales.summary.
type Catalog struct {
	// Source and Properties are what to mount, with access to the tables' files.
	Source     string
	Properties storage.Properties
	// Warehouse is the directory under which the tables are.
	Warehouse string
	// Tables are keyed by their dotted names, as PyIceberg last wrote them.
	Tables map[string]testserver.Table
	// Server is nil for SQLite.
	Server *testserver.Server

	kind testserver.Kind
	file string
}

// Start runs and fills a catalog, which lasts until the test ends.
func Start(t testing.TB, kind testserver.Kind) *Catalog {
	t.Helper()
	c := &Catalog{kind: kind, Properties: storage.Properties{}}
	if kind == SQLite {
		dir := t.TempDir()
		c.file = filepath.Join(dir, "catalog.db")
		c.Source, c.Warehouse = "sqlite:///"+c.file, "file://"+dir+"/warehouse"
	} else {
		c.startServer(t)
	}
	output := c.python(t, fill)
	c.demandSignatures(t)
	require.NoError(t, json.Unmarshal([]byte(output), &c.Tables), output)
	return c
}

func (c *Catalog) startServer(t testing.TB) {
	t.Helper()
	if c.kind == testserver.RESTSigV4 {
		c.Server = testserver.Start(t, testserver.REST)
	} else {
		c.Server = testserver.Start(t, c.kind)
	}
	c.Source, c.Warehouse = c.Server.URL, c.Server.Warehouse
	maps.Copy(c.Properties, c.Server.Properties)
	switch c.kind {
	case testserver.Moto:
		c.Source = "glue:"
	case testserver.RESTSigV4:
		maps.Copy(c.Properties, storage.Properties{
			"rest.sigv4-enabled": "true", "rest.signing-name": "s3tables", "rest.signing-region": testserver.Region,
			"rest.access-key-id": testserver.User, "rest.secret-access-key": testserver.Secret,
		})
	}
}

const sqlitePrelude = `
import json, os, sys
import pyarrow as pa
from pyiceberg.catalog import load_catalog
catalog = load_catalog("` + testserver.CatalogName + `", type="sql", uri=sys.argv.pop(1), warehouse=sys.argv.pop(1))
`

// Python runs a program in which catalog is PyIceberg's client of this catalog,
// and json, os, sys and pa (PyArrow) are imported. It returns what was printed.
func (c *Catalog) Python(t testing.TB, program string, args ...string) string {
	t.Helper()
	if c.kind == testserver.RESTSigV4 {
		// The server refuses PyIceberg's signed writes.
		c.Server.RestartAs(t, testserver.REST)
	}
	output := c.python(t, program, args...)
	c.demandSignatures(t)
	return output
}

func (c *Catalog) python(t testing.TB, program string, args ...string) string {
	t.Helper()
	if c.kind == SQLite {
		return testserver.Python(t, sqlitePrelude+program, append([]string{c.Source, c.Warehouse}, args...)...)
	}
	return c.Server.Python(t, program, args...)
}

func (c *Catalog) demandSignatures(t testing.TB) {
	t.Helper()
	if c.kind == testserver.RESTSigV4 {
		c.Server.RestartAs(t, c.kind)
	}
}

// Commit has PyIceberg append a row to a table, given by its dotted name.
func (c *Catalog) Commit(t testing.TB, name string) testserver.Table {
	t.Helper()
	var table testserver.Table
	output := c.Python(t, fill, name)
	require.NoError(t, json.Unmarshal([]byte(output), &table), output)
	c.Tables[name] = table
	return table
}

// Nests reports whether namespaces can hold namespaces.
func (c *Catalog) Nests() bool { return c.kind != testserver.Hive && c.kind != testserver.Moto }

// Interrupt makes the catalog unreachable until restore is called.
func (c *Catalog) Interrupt(t testing.TB) (restore func()) {
	t.Helper()
	switch c.kind {
	case SQLite:
		require.NoError(t, os.Rename(c.file, c.file+".away"))
		return func() { require.NoError(t, os.Rename(c.file+".away", c.file)) }
	case testserver.Moto:
		// It would come back empty from a restart.
		c.Server.Pause(t)
		return c.Server.Resume
	}
	c.Server.Stop(t)
	return func() { c.Server.Restart(t) }
}
