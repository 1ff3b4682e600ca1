//go:build servers

package sources

import (
	"io"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/e2e"
	"bergfs/internal/storage"
	"bergfs/internal/testing/catalogtest"
	"bergfs/internal/testing/testserver"
)

// suite is one running catalog, and a mount of it that lasts through all checks.
type suite struct {
	*catalogtest.Catalog
	kind testserver.Kind
	m    *e2e.Mounted
}

func TestCatalogs(t *testing.T) {
	t.Parallel()
	for _, kind := range catalogtest.Kinds {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			s := suite{Catalog: catalogtest.Start(t, kind), kind: kind}
			s.m = mount(t, s.Source, s.Properties, "--refresh", "200ms", "--timeout", s.timeout())
			t.Run("serves its tables", s.servesTables)
			t.Run("mounts as the docs spell it", s.mountsAsDocumented)
			t.Run("refuses wrong settings", s.refusesWrongSettings)
			if kind != testserver.RESTSigV4 { // each write to it takes two restarts
				t.Run("shows a commit", s.showsCommit)
				t.Run("outlives a restart", s.outlivesRestart)
			}
		})
	}
}

// timeout is short for the one catalog whose outage is a stall, which is waited out.
func (s suite) timeout() string {
	if s.kind == testserver.Moto {
		return "20s"
	}
	return "1m"
}

func (s suite) servesTables(t *testing.T) {
	for name, table := range s.Tables {
		checkTable(t, s.m.Path(strings.Split(name, ".")...), table)
	}
	inSales := []string{"orders", "returns"}
	if s.Nests() {
		inSales = append(inSales, "emea")
	}
	assert.ElementsMatch(t, inSales, e2e.List(t, s.m.Path("sales")))
	assert.Empty(t, e2e.List(t, s.m.Path("empty")))
	for _, name := range []string{"missing", "sales/missing", "sales/plain", "sales/summary", "sales/Orders", ".git"} {
		_, err := os.Stat(s.m.Path(name))
		assert.ErrorIs(t, err, syscall.ENOENT, name)
	}
	assert.NotRegexp(t, "level=(WARN|ERROR)", s.m.Log())
}

// mountsAsDocumented tries the examples in docs/sources.md that differ from s.Source.
func (s suite) mountsAsDocumented(t *testing.T) {
	source, properties := s.Source, s.Properties
	switch s.kind {
	case catalogtest.SQLite:
		source = "sqlite:" + strings.TrimPrefix(source, "sqlite:///")
	case testserver.Postgres:
		source, _, _ = strings.Cut(source, "?")
		properties = storage.Properties{"catalog-name": testserver.CatalogName}
	case testserver.MariaDB:
		source += "?unix_socket=" + s.Server.Dir + "/socket"
	case testserver.MySQL:
		source = "jdbc:mysql://" + s.Server.Address + "/iceberg?sslMode=VERIFY_CA&ssl_ca=" + s.Server.Dir + "/data/ca.pem"
		properties = storage.Properties{"jdbc.user": testserver.User, "jdbc.password": testserver.Secret}
	case testserver.Hive:
		source = "thrift://" + testserver.Reserve(t) + "," + source
		properties = storage.Properties{"ugi": "reader:analysts"}
	case testserver.REST:
		properties = with(properties, storage.Properties{"warehouse": "s3://warehouse"})
	default:
		return
	}
	checkTable(t, mount(t, source, properties).Path("sales/orders"), s.Tables["sales.orders"])
}

func (s suite) refusesWrongSettings(t *testing.T) {
	if s.kind == catalogtest.SQLite {
		checkRefused(t, "catalog.db.old", s.Source+".old", nil)
		checkRefused(t, "text.db", "sqlite:"+writeFile(t, "text.db", strings.Repeat("no database\n", 100)), nil)
		checkRefused(t, "prod", s.Source, storage.Properties{"catalog-name": "prod"})
		return
	}
	nobody := testserver.Reserve(t)
	checkRefused(t, nobody, strings.Replace(s.Source, s.Server.Address, nobody, 1), testserver.Replace(s.Properties, s.Server.Address, nobody))
	switch s.kind {
	case testserver.REST:
		checkRefused(t, "404", s.Source+"/v1", s.Properties)
		checkRefused(t, "cannot get a token", s.Source, with(s.Properties, storage.Properties{"credential": "id:" + wrongSecret}))
	case testserver.RESTSigV4:
		checkRefused(t, "403", s.Source, testserver.Replace(s.Properties, testserver.Secret, wrongSecret))
	case testserver.Postgres:
		preferringTLS, _, _ := strings.Cut(s.Source, "?")
		checkRefused(t, "refused the login: FATAL: password", strings.Replace(preferringTLS, testserver.Secret, wrongSecret, 1), nil)
	case testserver.MariaDB:
		checkRefused(t, testserver.User, strings.Replace(s.Source, testserver.Secret, wrongSecret, 1), nil)
		checkRefused(t, "does not support TLS", s.Source+"?sslMode=REQUIRED", nil)
	case testserver.MySQL:
		checkRefused(t, testserver.User, strings.Replace(s.Source, testserver.Secret, wrongSecret, 1), nil)
		assert.Contains(t, checkRefused(t, "unknown authority", s.Source+"?sslMode=VERIFY_CA", nil), "ssl_ca=FILE")
		// The certificate that MySQL makes for itself names no host.
		checkRefused(t, "certificate", s.Source+"?sslMode=VERIFY_IDENTITY&ssl_ca="+s.Server.Dir+"/data/ca.pem", nil)
	case testserver.Moto:
		// It accepts any key.
		checkRefused(t, "incomplete", s.Source, with(s.Properties, storage.Properties{"glue.secret-access-key": ""}))
	}
}

func (s suite) showsCommit(t *testing.T) {
	dir := s.m.Path("sales/orders")
	before, opened := map[string][]byte{}, map[string]*os.File{}
	for _, name := range []string{"metadata.json", "snapshots.jsonl", "rows/current/all.csv"} {
		file, err := os.Open(dir + "/" + name)
		require.NoError(t, err)
		defer file.Close()
		before[name], opened[name] = e2e.Read(t, dir+"/"+name), file
	}

	table := s.Commit(t, "sales.orders")
	e2e.Eventually(t, "the commit shows", func() bool {
		current, _ := os.Readlink(dir + "/current")
		rows, _ := os.Readlink(dir + "/rows/current")
		id := strconv.FormatInt(table.Snapshots[1], 10)
		return current == "snapshots/"+id && rows == id
	})
	checkTable(t, dir, table)
	for name, file := range opened {
		e2e.Eventually(t, name+" is replaced", func() bool {
			now, err := os.ReadFile(dir + "/" + name)
			return err == nil && string(now) != string(before[name])
		})
		kept, err := io.ReadAll(file)
		require.NoError(t, err)
		assert.Equal(t, string(before[name]), string(kept), name)
	}
}

func (s suite) outlivesRestart(t *testing.T) {
	pinned := s.m.Path("sales/returns/rows", strconv.FormatInt(s.Tables["sales.returns"].Snapshots[0], 10), "all.csv")
	rows := e2e.Read(t, pinned)

	restore := s.Interrupt(t)
	_, err := os.Stat(s.m.Path("sales/never-asked-for"))
	assert.ErrorIs(t, err, syscall.EIO)
	e2e.Eventually(t, "the listing fails", func() bool {
		var entries []os.DirEntry
		entries, err = os.ReadDir(s.m.Path("sales"))
		assert.True(t, err != nil || len(entries) > 0, "an outage looks like an empty directory")
		return err != nil
	})
	assert.ErrorIs(t, err, syscall.EIO)
	assert.Equal(t, rows, e2e.Read(t, pinned))

	restore()
	e2e.Eventually(t, "it has recovered", func() bool {
		_, err := os.ReadDir(s.m.Path("sales"))
		return err == nil
	})
	for name, table := range s.Tables {
		dir := s.m.Path(strings.Split(name, ".")...)
		// A check that began in the outage can fail after it.
		e2e.Eventually(t, name+" is found again", func() bool {
			_, err := os.ReadDir(dir + "/snapshots")
			return err == nil
		})
		checkTable(t, dir, table)
	}
}
