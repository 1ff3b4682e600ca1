package rest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/fault"
	"bergfs/internal/storage"
	"bergfs/internal/testing/testserver"
)

func TestMain(m *testing.M) {
	testserver.Isolate()
	m.Run()
}

type object = map[string]any

var sales = []string{"sales"}

const ordersPath = "/v1/namespaces/sales/tables/orders"

// mock answers as rest.yaml says, for a catalog with the table sales.orders.
// Tests replace its routes, which are keyed by the escaped path.
type mock struct {
	*httptest.Server
	mu       sync.Mutex
	routes   map[string]http.HandlerFunc
	requests []*http.Request
}

func newMock(t *testing.T) *mock {
	m := unstartedMock(t)
	m.Start()
	return m
}

func unstartedMock(t *testing.T) *mock {
	m := &mock{routes: map[string]http.HandlerFunc{
		"/v1/config":                  answer(object{"defaults": object{}, "overrides": object{}}),
		"/v1/namespaces":              answer(object{"namespaces": [][]string{sales}}),
		"/v1/namespaces/sales":        answer(object{"namespace": sales}),
		"/v1/namespaces/sales/tables": answer(identifiers("orders")),
		ordersPath:                    answer(loaded(1, nil)),
		"":                            failure(http.StatusNotFound, "NoSuchTableException"),
	}}
	m.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_ = r.ParseForm()
		m.mu.Lock()
		m.requests = append(m.requests, r)
		route, ok := m.routes[r.URL.EscapedPath()]
		if !ok {
			route = m.routes[""]
		}
		m.mu.Unlock()
		route(w, r)
	}))
	t.Cleanup(m.Close)
	return m
}

func (m *mock) on(path string, route http.HandlerFunc) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.routes[path] = route
}

// seen returns the requests for a path, or all for "".
func (m *mock) seen(path string) []*http.Request {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(m.requests), func(r *http.Request) bool { return path != "" && r.URL.EscapedPath() != path })
}

func (m *mock) authorizations(path string) (values []string) {
	for _, r := range m.seen(path) {
		values = append(values, r.Header.Get("Authorization"))
	}
	return values
}

func (m *mock) open(t *testing.T, properties storage.Properties) *Catalog {
	t.Helper()
	c, err := Open(t.Context(), m.URL, properties)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, c.Close()) })
	return c
}

func answer(body any) http.HandlerFunc { return status(http.StatusOK, body) }

func status(code int, body any) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(code)
		_ = json.NewEncoder(w).Encode(body)
	}
}

func failure(code int, exception string) http.HandlerFunc { return refusal(code, exception, "no") }

func refusal(code int, exception, message string) http.HandlerFunc {
	return status(code, object{"error": object{"code": code, "type": exception, "message": message}})
}

func html(code int) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(code)
		fmt.Fprint(w, "<html>proxy</html>")
	}
}

// inTurn repeats its last route.
func inTurn(routes ...http.HandlerFunc) http.HandlerFunc {
	var mu sync.Mutex
	return func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		route := routes[0]
		routes = routes[min(1, len(routes)-1):]
		mu.Unlock()
		route(w, r)
	}
}

func identifiers(names ...string) object {
	list := []object{}
	for _, name := range names {
		list = append(list, object{"namespace": sales, "name": name})
	}
	return object{"identifiers": list}
}

func loaded(version int, config object) object {
	return object{
		"metadata-location": fmt.Sprintf("s3://lake/orders/metadata/%d.metadata.json", version),
		"metadata":          object{"table-uuid": "9c12d441-03fe-4693-9a96-a0705ddf69c1", "last-updated-ms": version},
		"config":            config,
	}
}

func requireKind(t *testing.T, kind fault.Kind, err error, secrets ...string) {
	t.Helper()
	require.Error(t, err)
	require.Equal(t, kind, fault.KindOf(err), err)
	for _, secret := range secrets {
		require.False(t, strings.Contains(err.Error()+fault.Remedy(err), secret), err)
	}
}
