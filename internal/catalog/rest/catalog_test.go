package rest

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/catalog"
	"bergfs/internal/fault"
	"bergfs/internal/storage"
)

func TestPrefixIsInsertedAsGiven(t *testing.T) {
	for _, test := range []struct{ byDefault, user, override, want string }{
		{"", "", "catalogs/main", "catalogs/main"},
		{"", "", "arn%3Aaws%3As3tables%2Fbucket", "arn%3Aaws%3As3tables%2Fbucket"},
		{"", "", "main|lake", "main%7Clake"},
		{"default", "", "", "default"},
		{"default", "user", "", "user"},
		{"default", "user", "override", "override"},
	} {
		m, user, overrides := newMock(t), storage.Properties{"warehouse": "s3://a b/+"}, object{}
		if test.user != "" {
			user["prefix"] = test.user
		}
		if test.override != "" {
			overrides["prefix"] = test.override
		}
		m.on("/v1/config", answer(object{"defaults": object{"prefix": test.byDefault, "clients": 4}, "overrides": overrides}))
		m.on("/v1/"+test.want+"/namespaces", answer(object{}))
		m.open(t, user)
		assert.Len(t, m.seen("/v1/"+test.want+"/namespaces"), 1)
		assert.Equal(t, "s3://a b/+", m.seen("/v1/config")[0].FormValue("warehouse"))
	}
}

func TestNamesAreEscaped(t *testing.T) {
	for separator, path := range map[string]string{"": "a%20b%1Fc%2Fd", "%2E": "a%20b.c%2Fd"} {
		m := newMock(t)
		m.on("/v1/config", answer(object{"overrides": object{"namespace-separator": separator}}))
		m.on("/v1/namespaces/"+path+"/tables/x%2By%25", answer(loaded(1, nil)))
		_, err := m.open(t, nil).FindTable(t.Context(), []string{"a b", "c/d"}, "x+y%", nil)
		assert.NoError(t, err)
	}
}

func TestPaging(t *testing.T) {
	m := newMock(t)
	pages := map[string]object{"": identifiers("a"), "t 1+": identifiers(), "t2": identifiers("b")}
	pages[""]["next-page-token"], pages["t 1+"]["next-page-token"], pages["t2"]["next-page-token"] = "t 1+", "t2", nil
	m.on("/v1/namespaces/sales/tables", func(w http.ResponseWriter, r *http.Request) { answer(pages[r.FormValue("pageToken")])(w, r) })
	c := m.open(t, nil)
	entries, err := c.List(t.Context(), sales)
	require.NoError(t, err)
	assert.Equal(t, []catalog.Entry{{Name: "a", Kind: catalog.Table}, {Name: "b", Kind: catalog.Table}}, entries)

	m.on("/v1/namespaces/sales/tables", answer(pages[""]))
	_, err = c.List(t.Context(), sales)
	requireKind(t, fault.Damaged, err)

	m.on("/v1/namespaces/sales/tables", inTurn(answer(pages[""]), failure(http.StatusForbidden, "ForbiddenException")))
	_, err = c.List(t.Context(), sales)
	requireKind(t, fault.Denied, err)
}

func TestServerWithOneLevel(t *testing.T) {
	m := newMock(t)
	c := m.open(t, nil)
	m.on("/v1/namespaces", failure(http.StatusBadRequest, "BadRequestException"))
	m.on("", failure(http.StatusBadRequest, "BadRequestException"))
	entries, err := c.List(t.Context(), sales)
	require.NoError(t, err)
	assert.Equal(t, []catalog.Entry{{Name: "orders", Kind: catalog.Table}}, entries)
	assert.ErrorIs(t, c.FindNamespace(t.Context(), []string{"sales", "orders"}), fault.ErrNoEntry)
}

func TestOnlyTheCatalogCanSayNotFound(t *testing.T) {
	for name, route := range map[string]http.HandlerFunc{
		"a proxy's page":     html(http.StatusNotFound),
		"a proxy's JSON":     status(http.StatusNotFound, object{"message": "no Route matched"}),
		"a lost warehouse":   failure(http.StatusNotFound, "NoSuchWarehouseException"),
		"a login page":       html(http.StatusOK),
		"an unasked-for 304": html(http.StatusNotModified),
	} {
		t.Run(name, func(t *testing.T) {
			m := newMock(t)
			c := m.open(t, nil)
			for _, path := range []string{"", ordersPath, "/v1/namespaces", "/v1/namespaces/sales", "/v1/namespaces/sales/tables"} {
				m.on(path, route)
			}
			_, err := c.FindTable(t.Context(), sales, "orders", nil)
			requireKind(t, fault.Damaged, err)
			requireKind(t, fault.Damaged, c.FindNamespace(t.Context(), sales))
			_, err = c.List(t.Context(), sales)
			requireKind(t, fault.Damaged, err)
		})
	}
}

func TestRejectedNamesAreMisses(t *testing.T) {
	for _, code := range []int{http.StatusBadRequest, http.StatusForbidden, http.StatusNotFound, http.StatusInternalServerError} {
		m := newMock(t)
		m.on("", html(code))
		c := m.open(t, nil)
		_, err := c.FindTable(t.Context(), sales, ".git", nil)
		assert.ErrorIs(t, err, fault.ErrNoEntry, code)
		assert.ErrorIs(t, c.FindNamespace(t.Context(), []string{"*"}), fault.ErrNoEntry, code)

		m.on(ordersPath, html(code))
		_, err = c.FindTable(t.Context(), sales, "orders", nil)
		assert.NotEqual(t, fault.NotFound, fault.KindOf(err), "the listing has it")
	}
}

func TestAccountThatMayOnlyLoadTables(t *testing.T) {
	m, forbid := newMock(t), failure(http.StatusForbidden, "ForbiddenException")
	for _, path := range []string{"", "/v1/namespaces", "/v1/namespaces/sales", "/v1/namespaces/sales/tables"} {
		m.on(path, forbid)
	}
	_, err := Open(t.Context(), m.URL, nil)
	requireKind(t, fault.Denied, err)
	c := m.open(t, storage.Properties{"token": "reader"})
	require.NoError(t, c.FindNamespace(t.Context(), sales))
	_, err = c.FindTable(t.Context(), sales, "orders", nil)
	require.NoError(t, err)
	assert.ErrorIs(t, c.FindNamespace(t.Context(), []string{".git"}), fault.ErrNoEntry)
	_, err = c.List(t.Context(), sales)
	requireKind(t, fault.Denied, err)
	_, err = c.FindTable(t.Context(), sales, "salaries", nil)
	requireKind(t, fault.Denied, err)

	m.on("/v1/config", forbid)
	requireKind(t, fault.Denied, c.FindNamespace(t.Context(), sales))
}

func TestCaseFoldingMakesNoAlias(t *testing.T) {
	const capitalized = "/v1/namespaces/sales/tables/Orders"
	other := loaded(1, nil)
	other["metadata"] = object{"table-uuid": "another"}
	forbid := failure(http.StatusForbidden, "ForbiddenException")
	for name, test := range map[string]struct {
		table, listing http.HandlerFunc
		exists         bool
	}{
		"alias":                  {answer(loaded(1, nil)), answer(identifiers("orders")), false},
		"alias, unlistable":      {answer(loaded(1, nil)), forbid, false},
		"the true spelling":      {answer(loaded(1, nil)), answer(identifiers("Orders")), true},
		"two tables":             {answer(other), answer(identifiers("orders", "Orders")), true},
		"two tables, unlistable": {answer(other), forbid, true},
	} {
		m := newMock(t)
		m.on(capitalized, test.table)
		m.on("/v1/namespaces/sales/tables", test.listing)
		_, err := m.open(t, nil).FindTable(t.Context(), sales, "Orders", nil)
		assert.Equal(t, map[bool]error{false: fault.ErrNoEntry}[test.exists], err, name)
	}

	m := newMock(t)
	m.on("/v1/namespaces/Sales", answer(object{"namespace": []string{"Sales"}}))
	m.on("/v1/namespaces/Sales/tables", answer(identifiers("orders")))
	m.on("/v1/namespaces/Sales/tables/orders", answer(loaded(1, nil)))
	c, folded := m.open(t, nil), []string{"Sales"}
	assert.ErrorIs(t, c.FindNamespace(t.Context(), folded), fault.ErrNoEntry)
	_, err := c.List(t.Context(), folded)
	assert.ErrorIs(t, err, fault.ErrNoEntry)
	_, err = c.FindTable(t.Context(), folded, "orders", nil)
	assert.ErrorIs(t, err, fault.ErrNoEntry)
}

func TestTransientFaultsAreRetried(t *testing.T) {
	m := newMock(t)
	cut := func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", "100")
		fmt.Fprint(w, "{")
	}
	m.on(ordersPath, inTurn(html(http.StatusTooManyRequests), cut, html(http.StatusBadGateway), html(http.StatusInternalServerError), answer(loaded(1, nil))))
	c := m.open(t, nil)
	_, err := c.FindTable(t.Context(), sales, "orders", nil)
	require.NoError(t, err)
	assert.Len(t, m.seen(ordersPath), 5)

	m.on(ordersPath, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "3600")
		w.WriteHeader(http.StatusServiceUnavailable)
	})
	_, err = c.FindTable(t.Context(), sales, "orders", nil)
	requireKind(t, fault.Unavailable, err)
	assert.Len(t, m.seen(ordersPath), 6, "it asked for more time than there is")

	ctx, cancel := context.WithCancel(t.Context())
	m.on(ordersPath, func(_ http.ResponseWriter, r *http.Request) { cancel(); <-r.Context().Done() })
	_, err = c.FindTable(ctx, sales, "orders", nil)
	assert.ErrorIs(t, err, context.Canceled)
}

func TestAnswersAreBounded(t *testing.T) {
	m := newMock(t)
	m.on("/v1/config", func(w http.ResponseWriter, _ *http.Request) {
		for blank, err := []byte(strings.Repeat(" ", 1<<20)), error(nil); err == nil; {
			_, err = w.Write(blank)
		}
	})
	_, err := Open(t.Context(), m.URL, nil)
	assert.ErrorContains(t, err, "larger than 64 MiB")
}

func TestWrongURLs(t *testing.T) {
	m := newMock(t)
	m.on("/page/v1/config", html(http.StatusOK))
	m.on("/json/v1/config", answer(object{"status": "up"}))
	for uri, kind := range map[string]fault.Kind{
		m.URL + "/v1": fault.Damaged, m.URL + "/page": fault.Damaged, m.URL + "/json?token=hunter2": fault.Damaged,
		strings.Replace(m.URL, "http://", "https://me:hunter2@", 1): fault.Invalid, "http://": fault.Invalid,
	} {
		_, err := Open(t.Context(), uri, nil)
		requireKind(t, kind, err, "hunter2")
		assert.NotEmpty(t, fault.Remedy(err))
	}
}

func TestAccountThatMayListOnlyTables(t *testing.T) {
	m := newMock(t)
	m.on("/v1/namespaces", failure(http.StatusForbidden, "ForbiddenException"))
	c := m.open(t, storage.Properties{"token": "reader"})
	assert.Equal(t, []string{"orders"}, tableNames(t.Context(), t, c))
	_, err := c.List(t.Context(), nil)
	requireKind(t, fault.Denied, err)
}

func TestEmptyCatalogThatCannotPage(t *testing.T) {
	m := newMock(t)
	m.on("/v1/namespaces", func(w http.ResponseWriter, r *http.Request) {
		if r.Form.Has("pageSize") {
			refusal(http.StatusInternalServerError, "IndexOutOfBoundsException", "toIndex = 1")(w, r)
			return
		}
		answer(object{"namespaces": []string{}})(w, r)
	})
	entries, err := m.open(t, nil).List(t.Context(), nil)
	require.NoError(t, err)
	assert.Empty(t, entries)
}
