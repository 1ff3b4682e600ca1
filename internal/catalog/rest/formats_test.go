package rest

import (
	"context"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/catalog"
	"bergfs/internal/fault"
	"bergfs/internal/storage"
)

const tablesPath = "/v1/namespaces/sales/tables"

var (
	deltaTable = refusal(http.StatusBadRequest, "BadRequestException", "Table 'lake.sales.delta' is not an Iceberg compatible table")
	hiveTable  = refusal(http.StatusNotFound, "NoSuchIcebergTableException", "Input table is not an iceberg table")
	asGlue     = storage.Properties{"rest.signing-name": "glue", "token": "mine"}
)

func tableNames(ctx context.Context, t *testing.T, c *Catalog) (names []string) {
	t.Helper()
	entries, err := c.List(ctx, sales)
	require.NoError(t, err)
	for _, entry := range entries {
		require.Equal(t, catalog.Table, entry.Kind)
		names = append(names, entry.Name)
	}
	return names
}

func TestListingsHoldOnlyIcebergTables(t *testing.T) {
	m := newMock(t)
	m.on(tablesPath, answer(identifiers("broken", "delta", "hive", "lost", "orders", "private", "view")))
	m.on(tablesPath+"/delta", deltaTable)
	m.on(tablesPath+"/hive", hiveTable)
	m.on(tablesPath+"/broken", failure(http.StatusInternalServerError, "RuntimeException"))
	m.on(tablesPath+"/lost", failure(http.StatusNotFound, "NotFoundException"))
	m.on(tablesPath+"/private", failure(http.StatusForbidden, "ForbiddenException"))
	c := m.open(t, asGlue)
	for range 2 {
		assert.Equal(t, []string{"broken", "lost", "orders", "private"}, tableNames(t.Context(), t, c))
	}
	for _, name := range []string{"broken", "delta", "hive", "lost", "orders", "private", "view"} {
		assert.Equal(t, []string{""}, m.delegations(tablesPath+"/"+name), name)
	}

	before := len(m.seen(""))
	_, err := c.FindTable(t.Context(), sales, "delta", nil)
	assert.Equal(t, fault.ErrNoEntry, err)
	assert.Equal(t, fault.ErrNoEntry, c.FindNamespace(t.Context(), []string{"sales", "delta"}))
	assert.Len(t, m.seen(""), before+1)

	m.on(tablesPath+"/delta", answer(loaded(1, nil)))
	_, err = c.FindTable(t.Context(), sales, "delta", nil)
	require.NoError(t, err, "it has been converted")
	assert.Contains(t, tableNames(t.Context(), t, c), "delta")
}

func TestOtherFormatsInAnUnknownCatalog(t *testing.T) {
	m := newMock(t)
	m.on(tablesPath, answer(identifiers("delta", "hive", "orders")))
	m.on(tablesPath+"/delta", deltaTable)
	m.on(tablesPath+"/hive", hiveTable)
	c := m.open(t, nil)
	assert.Len(t, tableNames(t.Context(), t, c), 3)
	assert.Empty(t, m.seen(ordersPath), "a listing loads no table without cause")

	path := []string{"sales", "delta"}
	_, err := c.FindTable(t.Context(), sales, "delta", nil)
	assert.Equal(t, fault.ErrNoEntry, err)
	assert.NoError(t, c.FindNamespace(t.Context(), path), "what was listed can be entered")
	entries, err := c.List(t.Context(), path)
	assert.NoError(t, err)
	assert.Empty(t, entries)

	assert.Equal(t, []string{"orders"}, tableNames(t.Context(), t, c))
	assert.Equal(t, fault.ErrNoEntry, c.FindNamespace(t.Context(), path))
}

func TestUncheckedNamesStayListed(t *testing.T) {
	m := newMock(t)
	m.on(tablesPath, answer(identifiers("delta", "orders")))
	busy := func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "3600")
		w.WriteHeader(http.StatusTooManyRequests)
	}
	m.on(tablesPath+"/delta", inTurn(busy, deltaTable))
	c := m.open(t, asGlue)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	assert.Equal(t, []string{"delta", "orders"}, tableNames(ctx, t, c))
	assert.Equal(t, []string{"orders"}, tableNames(ctx, t, c))
}

func TestTableReplacedByAnotherFormat(t *testing.T) {
	m := newMock(t)
	c := m.open(t, asGlue)
	assert.Equal(t, []string{"orders"}, tableNames(t.Context(), t, c))
	m.on(ordersPath, hiveTable)
	_, err := c.FindTable(t.Context(), sales, "orders", nil)
	assert.Equal(t, fault.ErrNoEntry, err)
	assert.NoError(t, c.FindNamespace(t.Context(), []string{"sales", "orders"}), "what was listed can be entered")
	assert.Empty(t, tableNames(t.Context(), t, c))
}

func TestNamespaceNamedLikeAnotherFormat(t *testing.T) {
	path := []string{"sales", "orders"}
	m := newMock(t)
	m.on(ordersPath, hiveTable)
	m.on("/v1/namespaces", answer(object{"namespaces": [][]string{path}}))
	m.on("/v1/namespaces/sales%1Forders", answer(object{"namespace": path}))
	c := m.open(t, asGlue)
	entries, err := c.List(t.Context(), sales)
	require.NoError(t, err)
	assert.Equal(t, []catalog.Entry{{Name: "orders", Kind: catalog.Namespace}}, entries)
	assert.NoError(t, c.FindNamespace(t.Context(), path))
}

func TestWalkSurvivesAnotherListing(t *testing.T) {
	m := newMock(t)
	m.on(tablesPath, answer(identifiers("delta", "hive", "orders")))
	m.on(tablesPath+"/delta", deltaTable)
	m.on(tablesPath+"/hive", hiveTable)
	c := m.open(t, nil)
	tableNames(t.Context(), t, c)
	for _, name := range []string{"delta", "hive"} {
		_, err := c.FindTable(t.Context(), sales, name, nil)
		assert.Equal(t, fault.ErrNoEntry, err)
		assert.NoError(t, c.FindNamespace(t.Context(), []string{"sales", name}))
		assert.Equal(t, []string{"orders"}, tableNames(t.Context(), t, c))
		assert.Equal(t, fault.ErrNoEntry, c.FindNamespace(t.Context(), []string{"sales", name}))
		assert.Len(t, m.seen(tablesPath+"/"+name), 1)
	}
}
