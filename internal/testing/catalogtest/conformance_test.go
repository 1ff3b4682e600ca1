//go:build servers

package catalogtest_test

import (
	"context"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/catalog"
	"bergfs/internal/catalog/connect"
	"bergfs/internal/fault"
	"bergfs/internal/storage"
	"bergfs/internal/testing/catalogtest"
	"bergfs/internal/testing/testserver"
)

var sales = []string{"sales"}

// suite is one running catalog, and bergfs's client of it.
type suite struct {
	kind    testserver.Kind
	fixture *catalogtest.Catalog
	catalogtest.Suite
}

func TestMain(m *testing.M) {
	testserver.Isolate()
	m.Run()
}

func TestConformance(t *testing.T) {
	for _, kind := range catalogtest.Kinds {
		t.Run(string(kind), func(t *testing.T) {
			s := suite{kind: kind, fixture: catalogtest.Start(t, kind)}
			s.Suite = catalogtest.Suite{
				Catalog: mustOpen(t, s.fixture.Source, s.fixture.Properties),
				Tables:  s.fixture.Tables,
				Commit:  s.fixture.Commit,
				Nests:   s.fixture.Nests(),
			}
			if kind == testserver.Hive {
				s.BuiltIn = []string{"default"}
			}
			s.Run(t)
			if kind == testserver.REST {
				t.Run("lists in pages", s.listsInPages)
			}
			t.Run("refuses wrong settings", s.refusesWrongSettings)
			t.Run("gives up on a frozen server", s.givesUpOnFrozenServer)
			t.Run("outlives a connection lost at any point", s.outlivesLostConnections)
			t.Run("recovers from an outage", s.recovers)
			t.Run("as a database", s.asDatabase)
		})
	}
}

func open(t *testing.T, uri string, properties storage.Properties) (catalog.Catalog, error) {
	t.Helper()
	source, err := connect.Resolve(uri, properties)
	require.NoError(t, err)
	assert.NotContains(t, source.Display, testserver.Secret)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	c, err := connect.Open(ctx, source)
	if err == nil {
		t.Cleanup(func() { assert.NoError(t, c.Close()) })
	}
	return c, err
}

func mustOpen(t *testing.T, uri string, properties storage.Properties) catalog.Catalog {
	t.Helper()
	c, err := open(t, uri, properties)
	require.NoError(t, err)
	return c
}

func (s suite) listsInPages(t *testing.T) {
	paged := s.Suite
	paged.Catalog = mustOpen(t, s.fixture.Source, storage.Properties{"rest-page-size": "1", "prefix": "warehouse"})
	paged.Lists(t)
}

func (s suite) refusesWrongSettings(t *testing.T) {
	const wrong = "not-the-secret"
	type attempt struct {
		uri   string
		extra storage.Properties
		kind  fault.Kind
	}
	uri := s.fixture.Source
	var attempts []attempt
	switch s.kind {
	case testserver.REST:
		attempts = []attempt{
			{uri + "/elsewhere", nil, fault.Damaged},
			{uri, storage.Properties{"prefix": "nowhere"}, fault.Unavailable},
			{uri, storage.Properties{"credential": "id:" + wrong}, fault.Invalid},
		}
	case testserver.RESTSigV4:
		attempts = []attempt{
			{uri, storage.Properties{"rest.secret-access-key": wrong}, fault.Denied},
			{uri, storage.Properties{"rest.access-key-id": "nobody"}, fault.Denied},
			{uri, storage.Properties{"rest.sigv4-enabled": "false"}, fault.Denied},
		}
	case testserver.Hive:
		attempts = []attempt{{uri, storage.Properties{"hive.kerberos-authentication": "true", "kerberos.keytab": s.fixture.Server.Dir + "/absent"}, fault.Denied}}
		assert.Contains(t, catalogtest.Listing(t, mustOpen(t, uri, storage.Properties{"ugi": "ana:staff"})), "sales/")
	case testserver.Postgres, testserver.MariaDB, testserver.MySQL:
		attempts = []attempt{
			{strings.Replace(uri, testserver.Secret, wrong, 1), nil, fault.Denied},
			{uri, storage.Properties{"jdbc.password": wrong}, fault.Denied},
			{strings.Replace(uri, s.fixture.Server.Address+"/", s.fixture.Server.Address+"/no", 1), nil, fault.Invalid},
		}
		fallthrough
	case catalogtest.SQLite:
		attempts = append(attempts, attempt{uri, storage.Properties{"catalog-name": "TEST"}, fault.Invalid})
	case testserver.Moto:
		// It accepts any credentials.
		attempts = []attempt{{uri, storage.Properties{"glue.secret-access-key": ""}, fault.Invalid}}
	}
	for _, a := range attempts {
		properties := maps.Clone(s.fixture.Properties)
		maps.Copy(properties, a.extra)
		_, err := open(t, a.uri, properties)
		require.Error(t, err, "%v", a)
		assert.Equal(t, a.kind, fault.KindOf(err), err)
		assert.NotEmpty(t, fault.Remedy(err), err)
		assert.NotContains(t, err.Error(), wrong)
		assert.NotContains(t, err.Error(), testserver.Secret)
	}
}

func (s suite) assertUnavailable(t *testing.T) {
	t.Helper()
	for _, call := range []func(context.Context) error{
		func(ctx context.Context) error { _, err := s.FindTable(ctx, sales, "orders", nil); return err },
		func(ctx context.Context) error { _, err := s.FindTable(ctx, sales, "missing", nil); return err },
		func(ctx context.Context) error { _, err := s.List(ctx, nil); return err },
		func(ctx context.Context) error { return s.FindNamespace(ctx, sales) },
	} {
		ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
		err := call(ctx)
		cancel()
		if assert.True(t, fault.Is(err, fault.Unavailable), "%v", err) {
			assert.NotContains(t, err.Error(), testserver.Secret)
		}
	}
}

func (s suite) givesUpOnFrozenServer(t *testing.T) {
	if s.kind == catalogtest.SQLite || s.kind == testserver.Postgres {
		t.Skip("no one process serves the open connections")
	}
	s.fixture.Server.Pause(t)
	s.assertUnavailable(t)
	s.fixture.Server.Resume()
	s.Finds(t)
}

func (s suite) outlivesLostConnections(t *testing.T) {
	if s.kind == catalogtest.SQLite {
		t.Skip("it has no connection")
	}
	relay := s.fixture.Server.NewRelay(t)
	uri, properties := relay.Reroute(s.fixture.Source, s.fixture.Properties)
	source, err := connect.Resolve(uri, properties)
	require.NoError(t, err)
	isOutage := func(_ context.Context, err error) {
		// The loss may come after all that the call needs.
		assert.True(t, err == nil || fault.Is(err, fault.Unavailable), "%v", err)
	}
	relay.LoseEachAnswer(t, func(ctx context.Context) error {
		c, err := connect.Open(ctx, source)
		if err == nil {
			_ = c.Close()
		}
		return err
	}, isOutage)

	s.Catalog = mustOpen(t, uri, properties)
	relay.LoseEachAnswer(t, func(ctx context.Context) error {
		if _, err := s.FindTable(ctx, sales, "orders", nil); err != nil {
			return err
		}
		entries, err := s.List(ctx, sales)
		if err == nil {
			assert.Subset(t, entries, []catalog.Entry{{Name: "orders", Kind: catalog.Table}, {Name: "returns", Kind: catalog.Table}})
		}
		return err
	}, func(ctx context.Context, err error) {
		isOutage(ctx, err)
		assert.NoError(t, s.FindNamespace(ctx, sales))
	})
}

func (s suite) recovers(t *testing.T) {
	restore := s.fixture.Interrupt(t)
	s.assertUnavailable(t)
	restore()
	s.Finds(t)
	s.Lists(t)
}

const migrate = `
from sqlalchemy import text
with catalog.engine.begin() as connection:
    run = lambda statement: connection.execute(text(statement))
    run("ALTER TABLE iceberg_tables ADD COLUMN iceberg_type VARCHAR(5)")
    run("UPDATE iceberg_tables SET iceberg_type = 'TABLE' WHERE table_name = 'orders'")
    run("INSERT INTO iceberg_tables VALUES ('test', 'sales', 'summary', 'view.json', NULL, 'VIEW')")
    run("INSERT INTO iceberg_tables VALUES ('test', 'Sales', 'other', '/other.json', NULL, NULL)")
    run("INSERT INTO iceberg_tables VALUES ('Test', 'foreign', 'other', '/other.json', NULL, NULL)")
`

// asDatabase comes last, as it changes the catalog.
func (s suite) asDatabase(t *testing.T) {
	scheme, rest, _ := strings.Cut(s.fixture.Source, ":")
	spellings, isDatabase := map[string][]string{
		"sqlite":     {"sqlite+pysqlite:" + rest, "jdbc:sqlite:" + strings.TrimPrefix(rest, "///")},
		"postgresql": {"postgresql+psycopg2:" + rest, "postgres:" + rest, "jdbc:postgresql://HOST/postgres?currentSchema=public&prepareThreshold=0"},
		"mysql":      {"mysql+pymysql:" + rest + "?charset=utf8mb4", "jdbc:mysql://HOST/iceberg?useSSL=false&serverTimezone=UTC"},
	}[scheme]
	if !isDatabase {
		t.Skip("not a database")
	}
	for _, uri := range spellings {
		properties := storage.Properties{}
		if strings.Contains(uri, "HOST") {
			uri = strings.Replace(uri, "HOST", s.fixture.Server.Address, 1)
			properties = storage.Properties{"jdbc.user": testserver.User, "jdbc.password": testserver.Secret}
		}
		assert.Equal(t, []string{"empty/", "sales/"}, catalogtest.Listing(t, mustOpen(t, uri, properties)), uri)
	}

	s.fixture.Python(t, migrate)
	assert.Equal(t, []string{"Sales/", "empty/", "sales/"}, catalogtest.Listing(t, s))
	assert.Equal(t, []string{"emea/", "orders", "returns"}, catalogtest.Listing(t, s, "sales"))
	assert.Equal(t, []string{"other"}, catalogtest.Listing(t, s, "Sales"))
	for _, name := range []string{"summary", "other"} {
		_, err := s.FindTable(t.Context(), sales, name, nil)
		assert.ErrorIs(t, err, fault.ErrNoEntry)
	}
	s.Finds(t)
	_, err := open(t, s.fixture.Source, nil)
	assert.ErrorContains(t, err, `["Test" "test"]`)
}
