package web_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/stack"
	"bergfs/internal/testing/testserve"
	"bergfs/internal/testing/testtable"
)

// startCatalog returns the URL of a REST catalog that has one table, as shop.orders.
func startCatalog(t *testing.T, table *testtable.Table, isDown *atomic.Bool) string {
	metadata, err := os.ReadFile(table.MetadataPath)
	assert.NoError(t, err)
	answers := map[string]string{
		"/v1/config":                        `{"defaults": {}, "overrides": {}}`,
		"/v1/namespaces":                    `{"namespaces": [["shop"]]}`,
		"/v1/namespaces/shop":               `{"namespace": ["shop"]}`,
		"/v1/namespaces/shop/tables":        `{"identifiers": [{"namespace": ["shop"], "name": "orders"}]}`,
		"/v1/namespaces/shop/tables/orders": fmt.Sprintf(`{"metadata-location": %q, "metadata": %s}`, table.MetadataLocation, metadata),
	}
	catalog := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		answer, isKnown := answers[r.URL.Path]
		switch {
		case isDown.Load():
			w.WriteHeader(http.StatusServiceUnavailable)
		case r.URL.Query().Has("parent"):
			fmt.Fprint(w, `{"namespaces": []}`)
		case isKnown:
			fmt.Fprint(w, answer)
		default:
			http.Error(w, `{"error": {"type": "NoSuchNamespaceException", "code": 404}}`, http.StatusNotFound)
		}
	}))
	t.Cleanup(catalog.Close)
	return catalog.URL
}

func TestAnOutageOfTheCatalogIsNeverAMiss(t *testing.T) {
	t.Parallel()
	table := testtable.New(t, t.TempDir(), testtable.Options{})
	pinned := orders + "rows/" + table.Append(testtable.Row{"id": 1, "name": "a"}).Name() + "/all.csv"
	var isDown atomic.Bool
	users := "users:\n" + testserve.User("all", "/") + testserve.User("branch", "shop/orders/rows/main")
	_, client := serve(t, startCatalog(t, table, &isDown), testserve.Options{Users: users, Edit: func(config *stack.Config) {
		config.Timeout = 10 * time.Second
	}})

	isDown.Store(true)
	t.Run("during", func(t *testing.T) {
		for _, user := range []string{"all", "branch"} {
			for _, path := range []string{"/files/shop/", orders + "rows/main/all.csv", pinned} {
				t.Run(user+path, func(t *testing.T) {
					t.Parallel()
					assert.Equal(t, http.StatusServiceUnavailable, client.As(user).Get(path).Status)
				})
			}
		}
	})
	isDown.Store(false)
	for _, user := range []string{"all", "branch"} {
		assert.Eventually(t, func() bool { return client.As(user).Get(pinned).Body == "id,name\n1,a\n" }, testserve.Patience, 10*time.Millisecond, user)
	}
}

func TestAWarehouseThatIsGoneIsNeverAMiss(t *testing.T) {
	warehouse := filepath.Join(t.TempDir(), "warehouse")
	for _, name := range []string{"orders", "unseen"} {
		testtable.New(t, filepath.Join(warehouse, "shop", name), testtable.Options{})
	}
	_, client := serve(t, warehouse, testserve.Options{IsPublic: true, Edit: func(config *stack.Config) { config.Refresh = time.Nanosecond }})
	require.Equal(t, http.StatusOK, client.Get(orders+"log.txt").Status)

	require.NoError(t, os.Rename(warehouse, warehouse+".moved"))
	for _, path := range []string{"/files/", "/files/shop/", orders + "log.txt", "/files/shop/unseen/log.txt"} {
		answer := client.Get(path)
		assert.Equal(t, http.StatusInternalServerError, answer.Status, path)
		assert.Contains(t, answer.Body, "is no longer there", path)
	}
	require.NoError(t, os.Rename(warehouse+".moved", warehouse))
	assert.Eventually(t, func() bool { return client.Get(orders+"log.txt").Status == http.StatusOK }, testserve.Patience, 10*time.Millisecond)
}
