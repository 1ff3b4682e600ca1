package faults

import (
	"io"
	"net/http"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/e2e"
)

func TestATableAndANamespaceOfOneName(t *testing.T) {
	t.Parallel()
	c := newCatalog(t, policy{}, customers, vectors)
	c.register(metadataOf(t, vectors), "shop", "customers", "archive")
	m := c.mount()
	checkTable(t, m.Path("shop/customers.namespace/archive"), vectors)
	checkTable(t, m.Path("shop/customers"), customers)
	assert.Equal(t, []string{"customers", "customers.namespace"}, m.List("shop"))

	c.drop("shop", "customers")
	e2e.Eventually(t, "the namespace has the name", func() bool { return stat(m.Path("shop/customers/archive/current")) == nil })
	e2e.Eventually(t, "it is listed once", func() bool { return len(m.List("shop")) == 1 })
}

func TestAwkwardNames(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("é", 200)
	spellings := map[string]string{
		"a/b": "a%2Fb", "100%": "100%25", "a%2Fb": "a%252Fb", "a b+c": "a b+c", "what?#": "what?#", "line\nbreak": "line%0Abreak",
		"a.b": "a.b", "Case": "Case", "case": "case", "表": "表", "...": "...", "x.namespace": "x%2Enamespace", "-rf": "-rf",
	}
	c := newCatalog(t, policy{}, customers)
	for name := range spellings {
		c.register(metadataOf(t, customers), "odd", name, name)
	}
	c.register(metadataOf(t, customers), "README.txt", long+"1")
	c.register(metadataOf(t, customers), "README.txt", long+"2")
	m, current := c.mount(), "/snapshots/"+currentOf(t, customers)

	var want []string
	for _, spelling := range spellings {
		assert.DirExists(t, m.Path("odd", spelling, spelling)+current, "before any listing")
		assert.Equal(t, []string{spelling}, m.List("odd", spelling))
		want = append(want, spelling)
	}
	assert.ElementsMatch(t, want, m.List("odd"))
	assert.ErrorIs(t, stat(m.Path("odd/CASE")), syscall.ENOENT)

	assert.Subset(t, m.List(), []string{"README.txt", "%52EADME.txt"})
	shortened := m.List("%52EADME.txt")
	require.Len(t, shortened, 2)
	for _, name := range shortened {
		assert.DirExists(t, m.Path("%52EADME.txt", name)+current)
	}
}

func TestATableOpensWithoutPermissionToList(t *testing.T) {
	t.Parallel()
	c := newCatalog(t, policy{forbidsListing: true}, customers, nested)
	m := c.mount()
	checkTable(t, m.Path(customers), customers)
	checkTable(t, m.Path(nested), nested)
	assert.ErrorIs(t, list(m.Dir), syscall.EACCES)
	assert.ErrorIs(t, list(m.Path("shop")), syscall.EACCES)
	for _, r := range c.store.seen("") {
		assert.False(t, r.URL.Query().Has("list-type"), "nor is the store listed")
	}
}

func TestATableIsDroppedAndMadeAgainUnderAReader(t *testing.T) {
	t.Parallel()
	c := newCatalog(t, policy{}, customers, vectors)
	m := c.mount()
	path, location := onlyDataFile(t, m, customers)
	file := open(t, path)

	c.drop("shop", "customers")
	c.register(metadataOf(t, vectors), "shop", "other")
	e2e.Eventually(t, "it is gone", func() bool { return os.IsNotExist(stat(m.Path(customers))) })
	c.register(metadataOf(t, vectors), "shop", "customers")
	e2e.Eventually(t, "it is back", func() bool { return stat(m.Path(customers)) == nil })
	checkTable(t, m.Path(customers), vectors)
	assert.ErrorIs(t, stat(path), syscall.ENOENT)

	got, err := io.ReadAll(file)
	require.NoError(t, err)
	assert.Equal(t, c.store.get(location), got)
}

func TestHangupWaitsForASlowCatalog(t *testing.T) {
	t.Parallel()
	c := newCatalog(t, policy{}, customers)
	c.register(metadataOf(t, customers), "shop", "other")
	m := c.mount("--refresh", "1h")
	require.DirExists(t, m.Path(customers))

	c.drop("shop", "customers")
	c.suffer(only("/tables/customers", func(w http.ResponseWriter, r *http.Request, server http.Handler, _ <-chan struct{}) {
		time.Sleep(400 * time.Millisecond) // longer than a lookup waits when it has an old answer
		server.ServeHTTP(w, r)
	}))
	require.NoError(t, m.Process.Signal(syscall.SIGHUP))
	e2e.Eventually(t, "it has refreshed", func() bool { return strings.Contains(m.Log(), "msg=refreshed") })
	assert.ErrorIs(t, stat(m.Path(customers)), syscall.ENOENT)
}
