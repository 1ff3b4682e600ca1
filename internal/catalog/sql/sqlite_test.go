package sql

import (
	"context"
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/catalog"
	"bergfs/internal/fault"
	"bergfs/internal/storage"
)

// schema is the JDBC catalog's, with a collation that ignores case.
const schema = `
CREATE TABLE iceberg_tables (catalog_name TEXT COLLATE NOCASE, table_namespace TEXT COLLATE NOCASE, table_name TEXT COLLATE NOCASE,
	metadata_location TEXT, previous_metadata_location TEXT, iceberg_type TEXT);
CREATE TABLE iceberg_namespace_properties (catalog_name TEXT, namespace TEXT, property_key TEXT, property_value TEXT);
INSERT INTO iceberg_tables VALUES ('lake', 'sales', 'orders', '/0.json', NULL, 'TABLE');`

var sales = []string{"sales"}

func create(t *testing.T, statements string) (path string, writer *sql.DB) {
	t.Helper()
	path = filepath.Join(t.TempDir(), "my #1 100%.db")
	writer, err := sql.Open("sqlite", fileURI(path, "_pragma=synchronous(OFF)&_pragma=busy_timeout(10000)"))
	require.NoError(t, err)
	writer.SetMaxOpenConns(1)
	t.Cleanup(func() { assert.NoError(t, writer.Close()) })
	run(t, writer, statements)
	return path, writer
}

func run(t *testing.T, db *sql.DB, statements string, args ...any) {
	t.Helper()
	_, err := db.Exec(statements, args...)
	require.NoError(t, err)
}

func open(t *testing.T, uri string, properties storage.Properties) *Catalog {
	t.Helper()
	c, err := Open(t.Context(), uri, properties)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, c.Close()) })
	return c
}

func location(t *testing.T, c *Catalog) string {
	t.Helper()
	pointer, err := c.FindTable(t.Context(), sales, "orders", nil)
	require.NoError(t, err)
	return pointer.Location
}

// contents returns every file next to the database.
func contents(t *testing.T, path string) map[string]string {
	t.Helper()
	entries, err := os.ReadDir(filepath.Dir(path))
	require.NoError(t, err)
	files := map[string]string{}
	for _, entry := range entries {
		bytes, err := os.ReadFile(filepath.Join(filepath.Dir(path), entry.Name()))
		require.NoError(t, err)
		files[entry.Name()] = string(bytes)
	}
	return files
}

func TestNames(t *testing.T) {
	path, _ := create(t, schema+`
		INSERT INTO iceberg_tables VALUES ('lake', 'sales', 'summary', '/v.json', NULL, 'VIEW'), ('lake', 'sales', 'eu', NULL, NULL, NULL),
			('lake', 'sales.eu.north', 't', '/t.json', NULL, NULL), ('lake', 'Sales', 'other', '/t.json', NULL, NULL),
			('lake', 'sales_2', 't', '/t.json', NULL, NULL), ('LAKE', 'foreign', 't', '/t.json', NULL, NULL);
		INSERT INTO iceberg_namespace_properties VALUES ('lake', 'a!%.b', 'exists', 'true')`)
	c := open(t, "sqlite:"+path, storage.Properties{"catalog-name": "lake"})
	for _, test := range []struct {
		namespace []string
		want      []catalog.Entry
	}{
		{nil, []catalog.Entry{{Name: "Sales"}, {Name: "a!%"}, {Name: "sales"}, {Name: "sales_2"}}},
		{sales, []catalog.Entry{{Name: "eu"}, {Name: "eu", Kind: catalog.Table}, {Name: "orders", Kind: catalog.Table}}},
		{[]string{"sales", "eu"}, []catalog.Entry{{Name: "north"}}},
		{[]string{"a!%"}, []catalog.Entry{{Name: "b"}}},
		{[]string{"a!%", "b"}, nil},
	} {
		entries, err := c.List(t.Context(), test.namespace)
		require.NoError(t, err)
		assert.ElementsMatch(t, test.want, entries)
		assert.NoError(t, c.FindNamespace(t.Context(), test.namespace))
	}
	for _, name := range []string{"SALES", "sale_", "%", "sales.eu", "foreign", "\xff", ""} {
		assert.ErrorIs(t, c.FindNamespace(t.Context(), []string{name}), fault.ErrNoEntry, name)
	}
	for name, kind := range map[string]fault.Kind{"Orders": fault.NotFound, "summary": fault.NotFound, "other": fault.NotFound, "eu": fault.Damaged} {
		_, err := c.FindTable(t.Context(), sales, name, nil)
		assert.True(t, fault.Is(err, kind), "%s: %v", name, err)
	}
	for _, name := range []string{"", "Lake"} {
		_, err := Open(t.Context(), "sqlite:"+path, storage.Properties{"catalog-name": name})
		assert.ErrorContains(t, err, `["LAKE" "lake"]`)
	}
}

func TestOldestSchemaFilledAfterMounting(t *testing.T) {
	path, writer := create(t, "CREATE TABLE iceberg_tables (catalog_name, table_namespace, table_name, metadata_location, previous_metadata_location)")
	c := open(t, "sqlite:"+path, nil)
	entries, err := c.List(t.Context(), nil)
	require.NoError(t, err)
	assert.Empty(t, entries)
	run(t, writer, "INSERT INTO iceberg_tables VALUES ('lake', 'sales', 'orders', '/0.json', NULL)")
	assert.Equal(t, "/0.json", location(t, c))
}

func TestNothingIsWritten(t *testing.T) {
	for _, mode := range []string{"DELETE", "WAL"} {
		t.Run(mode, func(t *testing.T) {
			path, writer := create(t, "PRAGMA journal_mode="+mode+";"+schema)
			scratch := t.TempDir()
			t.Setenv("TMPDIR", scratch)
			c := open(t, "sqlite:"+path, nil)
			check := func(want string) {
				before := contents(t, path)
				assert.Equal(t, want, location(t, c))
				assert.Equal(t, want, location(t, c))
				assert.Equal(t, before, contents(t, path))
				assert.Empty(t, contents(t, scratch+"/x"))
			}
			for i := range 20 {
				run(t, writer, "UPDATE iceberg_tables SET metadata_location = ?", fmt.Sprintf("/%d.json", i))
				check(fmt.Sprintf("/%d.json", i))
				run(t, writer, "PRAGMA wal_checkpoint(RESTART)")
			}
			run(t, writer, "BEGIN; UPDATE iceberg_tables SET metadata_location = '/uncommitted.json'")
			check("/19.json")
			run(t, writer, "ROLLBACK")
			require.NoError(t, writer.Close())
			require.Len(t, contents(t, path), 1)
			check("/19.json")

			other, writer := create(t, "PRAGMA journal_mode="+mode+";"+schema)
			require.NoError(t, writer.Close())
			require.NoError(t, os.Rename(other, path))
			check("/0.json")
		})
	}
}

func TestSettledCopyIsReused(t *testing.T) {
	path, writer := create(t, "PRAGMA journal_mode=WAL;"+schema)
	for _, file := range []string{path, path + "-wal"} {
		require.NoError(t, os.Chtimes(file, time.Time{}, time.Now().Add(-time.Hour)))
	}
	link := filepath.Join(t.TempDir(), "link.db")
	require.NoError(t, os.Symlink(path, link))
	c := open(t, "sqlite:"+link, nil)
	first := c.db.(*sqlite).replica
	assert.Equal(t, "/0.json", location(t, c))
	assert.Same(t, first, c.db.(*sqlite).replica)
	run(t, writer, "UPDATE iceberg_tables SET metadata_location = '/1.json'")
	assert.Equal(t, "/1.json", location(t, c))
}

func TestBusyWriterNeverTurnsTimeBack(t *testing.T) {
	for _, mode := range []string{"DELETE", "WAL"} {
		path, writer := create(t, "PRAGMA journal_mode="+mode+"; PRAGMA wal_autocheckpoint=8;"+schema)
		c, done := open(t, "sqlite:"+path, nil), make(chan struct{})
		go func() {
			defer close(done)
			for i := 1000; i < 1200; i++ {
				_, err := writer.Exec("UPDATE iceberg_tables SET metadata_location = ?", fmt.Sprintf("/%d.json", i))
				assert.NoError(t, err)
				time.Sleep(time.Millisecond)
			}
		}()
		for last := ""; last != "/1199.json" && !t.Failed(); {
			now := location(t, c)
			assert.GreaterOrEqual(t, now, last)
			last = now
		}
		<-done
	}
}

func TestLockedDatabaseIsAnOutage(t *testing.T) {
	path, writer := create(t, schema)
	c := open(t, "sqlite:"+path, nil)
	run(t, writer, "BEGIN EXCLUSIVE")
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	_, err := c.List(ctx, nil)
	assert.True(t, fault.Is(err, fault.Unavailable), err)
	run(t, writer, "COMMIT")
	assert.Equal(t, "/0.json", location(t, c))
}

func TestSpellings(t *testing.T) {
	path, writer := create(t, schema)
	dir, name := filepath.Split(path)
	t.Chdir(dir)
	for _, uri := range []string{
		"sqlite:" + name, "sqlite:" + path, "sqlite://" + path, "sqlite:///" + path, "sqlite:///" + name, "sqlite://" + name,
		"sqlite+pysqlite:///" + path + "?timeout=5", "jdbc:sqlite:" + path, "JDBC:sqlite:" + fileURI(path, "mode=rwc"),
	} {
		assert.Equal(t, "/0.json", location(t, open(t, uri, nil)), uri)
	}
	c := open(t, "sqlite:"+name, nil)
	t.Chdir(t.TempDir())
	run(t, writer, "UPDATE iceberg_tables SET metadata_location = 'file://wh/1.json'")
	assert.Equal(t, dir+"wh/1.json", location(t, c))
}

func TestBadFiles(t *testing.T) {
	path, _ := create(t, "CREATE TABLE other (x)")
	dir := filepath.Dir(path)
	require.NoError(t, os.WriteFile(dir+"/text", []byte("this is not a database, though it is long enough"), 0o600))
	before := contents(t, path)
	for uri, want := range map[string]string{
		path: "no table iceberg_tables", dir + "/missing.db": "does not exist", dir: "not a file", dir + "/text": "not a database",
		"": "names no file", "///:memory:": "names no file",
	} {
		_, err := Open(t.Context(), "sqlite:"+uri, nil)
		assert.ErrorContains(t, err, want)
		assert.NotEmpty(t, fault.Remedy(err), err)
	}
	assert.Equal(t, before, contents(t, path))
}
