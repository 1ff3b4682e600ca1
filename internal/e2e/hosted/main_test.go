// Package hosted mounts mocks of the hosted REST catalogs, with the settings that
// their users have.
package hosted

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/catalog"
	"bergfs/internal/catalog/connect"
	"bergfs/internal/e2e"
	"bergfs/internal/storage"
	"bergfs/internal/testing/restmock"
	"bergfs/internal/testing/testserver"
)

func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) != "bergfs" {
		keepOnLoopback()
	}
	e2e.Main(m)
}

// keepOnLoopback names a proxy that ends the run. Go sends it whatever is not for loopback.
func keepOnLoopback() {
	proxy := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		go panic("a test tried to reach " + r.Host) // the server would recover from its own goroutine's
	}))
	for name, value := range map[string]string{"HTTP_PROXY": proxy.URL, "HTTPS_PROXY": proxy.URL, "NO_PROXY": "", "no_proxy": ""} {
		_ = os.Setenv(name, value) // the names are valid
	}
}

// open opens the catalog that was last started, in this process.
func open(t *testing.T, properties storage.Properties) (catalog.Catalog, error) {
	t.Helper()
	source, err := connect.Resolve(restmock.Source, properties)
	require.NoError(t, err)
	opened, err := connect.Open(t.Context(), source)
	if err == nil {
		t.Cleanup(func() { assert.NoError(t, opened.Close()) })
	}
	return opened, err
}

// mount mounts the catalog that was last started, and checks at the end that no secret
// has been shown.
func mount(t *testing.T, flags ...string) *e2e.Mounted {
	t.Helper()
	m := e2e.Mount(t, restmock.Source, flags...)
	t.Cleanup(func() {
		shown := m.Log() + e2e.Shell(t, m.Dir, "cat .bergfs/*")
		assert.NotContains(t, shown, restmock.Secret)
		assert.NotContains(t, shown, testserver.Secret)
	})
	return m
}

func checkRows(t *testing.T, m *e2e.Mounted, s *restmock.Server, name string) {
	t.Helper()
	var rows []json.RawMessage
	for _, row := range s.Tables[name].Rows {
		text, err := json.Marshal(row)
		require.NoError(t, err)
		rows = append(rows, text)
	}
	defer func() {
		if t.Failed() {
			t.Log(m.Log())
		}
	}()
	e2e.CheckView(t, m.Path(strings.ReplaceAll(name, ".", "/"), "rows/current"), []string{"id", "city"}, rows)
}

func checkQuiet(t *testing.T, m *e2e.Mounted) {
	t.Helper()
	assert.NotRegexp(t, "level=(WARN|ERROR)", m.Log())
}

// verify expects no damage, and returns the report.
func verify(t *testing.T, args ...string) string {
	t.Helper()
	result := e2e.Run(t, append([]string{"verify", restmock.Source, "--cache-dir", t.TempDir()}, args...)...)
	assert.Zero(t, result.Status, result)
	assert.NotContains(t, result.Stdout+result.Stderr, restmock.Secret)
	return result.Stdout
}
