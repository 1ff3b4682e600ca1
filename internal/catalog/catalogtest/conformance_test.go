//go:build servers

package catalogtest_test

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/catalog"
	"bergfs/internal/catalog/catalogtest"
	"bergfs/internal/catalog/connect"
	"bergfs/internal/fault"
	"bergfs/internal/storage"
	"bergfs/internal/testserver"
)

var sales = []string{"sales"}

// suite is one running catalog, and bergfs's client of it.
type suite struct {
	kind    testserver.Kind
	fixture *catalogtest.Catalog
	catalog.Catalog
}

func TestMain(m *testing.M) {
	testserver.Isolate()
	m.Run()
}

func TestConformance(t *testing.T) {
	for _, kind := range catalogtest.Kinds {
		t.Run(string(kind), func(t *testing.T) {
			s := suite{kind: kind, fixture: catalogtest.Start(t, kind)}
			s.Catalog = mustOpen(t, s.fixture.Source, s.fixture.Properties)
			t.Run("lists", s.lists)
			t.Run("finds", s.finds)
			t.Run("misses", s.misses)
			t.Run("serves many at once", s.servesManyAtOnce)
			t.Run("sees a commit", s.seesCommit)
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

// listing spells a namespace with a slash after it, as ls -F does.
func listing(t *testing.T, c catalog.Catalog, namespace ...string) (names []string) {
	t.Helper()
	entries, err := c.List(t.Context(), namespace)
	require.NoError(t, err)
	for _, entry := range entries {
		names = append(names, entry.Name+map[catalog.Kind]string{catalog.Namespace: "/"}[entry.Kind])
	}
	slices.Sort(names)
	return names
}

func (s suite) lists(t *testing.T) {
	root, inSales := []string{"empty/", "sales/"}, []string{"orders", "returns"}
	if s.kind == testserver.Hive {
		root = append(root, "default/")
	}
	if s.fixture.Nests() {
		inSales = append(inSales, "emea/")
		assert.Equal(t, []string{"leads"}, listing(t, s, "sales", "emea"))
	}
	assert.ElementsMatch(t, root, listing(t, s))
	assert.ElementsMatch(t, inSales, listing(t, s, "sales"))
	assert.Empty(t, listing(t, s, "empty"))

	if s.kind == testserver.REST {
		paged := mustOpen(t, s.fixture.Source, storage.Properties{"rest-page-size": "1", "prefix": "warehouse"})
		assert.ElementsMatch(t, root, listing(t, paged))
		assert.ElementsMatch(t, inSales, listing(t, paged, "sales"))
	}
}

func (s suite) finds(t *testing.T) {
	require.NoError(t, s.FindNamespace(t.Context(), nil))
	require.NoError(t, s.FindNamespace(t.Context(), []string{"empty"}))
	require.GreaterOrEqual(t, len(s.fixture.Tables), 2)
	for name, table := range s.fixture.Tables {
		levels := strings.Split(name, ".")
		namespace := levels[:len(levels)-1]
		require.NoError(t, s.FindNamespace(t.Context(), namespace))
		pointer, err := s.FindTable(t.Context(), namespace, levels[len(levels)-1], nil)
		require.NoError(t, err)
		assert.Equal(t, table.MetadataLocation, pointer.Location)
		assert.NotEmpty(t, pointer.Reason)
	}
}

func (s suite) misses(t *testing.T) {
	for _, name := range []string{
		"missing", "plain", "summary", "Orders", "ORDERS", "Sales", "orders ", " orders", "sales ", "órders", "order_", "ord%", "sale_", "s%",
		".git", ".Trash-1000", "autorun.inf", "HEAD", "*", "o*", "?", "[a-z]", "a b", "a+b", "a/b", "a#b", "a;b", "a'b\"c\\", "a|b", "%", "%zz",
		"@hive#sales", "!", "_x", "-", "sales.emea", "sales\x1femea", "emea.leads", ".", "..", "😀", "\xff\xfe", "a\nb", "\x01", strings.Repeat("x", 255),
	} {
		for _, parent := range [][]string{nil, sales, {"missing"}} {
			path := append(slices.Clone(parent), name)
			_, err := s.FindTable(t.Context(), parent, name, nil)
			assert.ErrorIs(t, err, fault.ErrNoEntry, "table %q", path)
			assert.ErrorIs(t, s.FindNamespace(t.Context(), path), fault.ErrNoEntry, "namespace %q", path)
		}
		_, err := s.List(t.Context(), []string{name})
		assert.ErrorIs(t, err, fault.ErrNoEntry, "listing of %q", name)
		for _, table := range []string{"orders", "leads"} {
			_, err = s.FindTable(t.Context(), []string{name}, table, nil)
			assert.ErrorIs(t, err, fault.ErrNoEntry, "%s in %q", table, name)
		}
	}
	assert.ErrorIs(t, s.FindNamespace(t.Context(), []string{"sales", "orders"}), fault.ErrNoEntry, "a table is no namespace")
	_, err := s.FindTable(t.Context(), sales, "emea", nil)
	assert.ErrorIs(t, err, fault.ErrNoEntry, "a namespace is no table")
}

func (s suite) servesManyAtOnce(t *testing.T) {
	var group sync.WaitGroup
	for i := range 32 {
		group.Go(func() {
			name := []string{"orders", "returns"}[i%2]
			if pointer, err := s.FindTable(t.Context(), sales, name, nil); assert.NoError(t, err) {
				assert.Equal(t, s.fixture.Tables["sales."+name].MetadataLocation, pointer.Location)
			}
		})
	}
	group.Wait()
}

func (s suite) seesCommit(t *testing.T) {
	before, err := s.FindTable(t.Context(), sales, "orders", nil)
	require.NoError(t, err)
	same, err := s.FindTable(t.Context(), sales, "orders", before)
	require.NoError(t, err)
	assert.Same(t, before, same)

	table := s.fixture.Commit(t, "sales.orders")
	after, err := s.FindTable(t.Context(), sales, "orders", before)
	require.NoError(t, err)
	assert.Equal(t, table.MetadataLocation, after.Location)
	assert.NotEqual(t, before.Location, after.Location)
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
		attempts = []attempt{{uri, storage.Properties{"hive.kerberos-authentication": "true"}, fault.Unsupported}}
		assert.Contains(t, listing(t, mustOpen(t, uri, storage.Properties{"ugi": "ana:staff"})), "sales/")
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
	s.finds(t)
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
	s.finds(t)
	s.lists(t)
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
		assert.Equal(t, []string{"empty/", "sales/"}, listing(t, mustOpen(t, uri, properties)), uri)
	}

	s.fixture.Python(t, migrate)
	assert.Equal(t, []string{"Sales/", "empty/", "sales/"}, listing(t, s))
	assert.Equal(t, []string{"emea/", "orders", "returns"}, listing(t, s, "sales"))
	assert.Equal(t, []string{"other"}, listing(t, s, "Sales"))
	for _, name := range []string{"summary", "other"} {
		_, err := s.FindTable(t.Context(), sales, name, nil)
		assert.ErrorIs(t, err, fault.ErrNoEntry)
	}
	s.finds(t)
	_, err := open(t, s.fixture.Source, nil)
	assert.ErrorContains(t, err, `["Test" "test"]`)
}
