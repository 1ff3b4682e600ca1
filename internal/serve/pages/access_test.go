package pages_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"bergfs/internal/testing/testserve"
	"bergfs/internal/testing/testtable"
	"bergfs/internal/testing/testtree"
)

// secretWarehouse says "secret" in each kind of thing that a narrow path hides.
func secretWarehouse(t *testing.T) string {
	warehouse, table := newTable(t, testtable.Options{
		Columns:    testtable.Columns("id long", "name string", "secret_column string"),
		Properties: map[string]string{"owner": "secret-property"},
	})
	table.Tag("secret-tag", table.Append(row(1, "secret-past"), testtable.Row{"id": int64(9), "name": "secret-row", "secret_column": "secret-cell"}))
	update(table, map[string]string{"user": "secret-user"}, testtable.Row{"id": int64(1), "name": "shared", "secret_column": "secret-cell"})
	testtable.New(t, warehouse+"/shop/secret_table", testtable.Options{}).Append(row(1, "a"))
	testtable.New(t, warehouse+"/secret_namespace/other", testtable.Options{})
	return warehouse
}

func siteFor(t *testing.T, warehouse string, paths ...string) *site {
	s := openSite(t, warehouse, testserve.Options{Users: "users:\n" + testserve.User("ann", paths...)}, endless)
	s.user = "ann"
	return s
}

func TestEveryLinkWorksAndShowsOnlyWhatIsShared(t *testing.T) {
	warehouse := secretWarehouse(t)
	history := []string{"secret-past", "secret-tag", "secret-user", "secret-property"}
	others := []string{"secret_table", "secret_namespace"}
	for path, hidden := range map[string][]string{
		"shop/orders":           others,
		"shop/orders/rows":      append([]string{"secret-property"}, others...),
		"shop/orders/diff":      append([]string{"secret-property", "secret-tag"}, others...),
		"shop/orders/rows/main": append(history, others...),
		"shop/orders/rows/main/select/id,name/where/id=1":             {"secret"},
		"shop/orders/rows/main/select/id,name/where/id=1/all.csv":     {"secret"},
		"shop/orders/rows/main/select/id,name/where/id=1/as/csv":      {"secret"},
		"shop/orders/diff/main/select/id,name/where/id=1/changes.csv": {"secret_", "secret-cell", "secret-row", "secret-tag", "secret-user"},
	} {
		t.Run(path, func(t *testing.T) {
			sawRows := false
			siteFor(t, warehouse, path).crawl(25, func(address string, a *answer) {
				sawRows = sawRows || strings.Contains(a.body, "1,shared")
				for _, text := range hidden {
					assert.NotContains(t, a.body, text, address)
				}
			})
			assert.True(t, sawRows)
		})
	}
}

func TestNoParameterWidensANarrowPath(t *testing.T) {
	const shared = rowsURL + "/select/id,name/where/id=1"
	s := siteFor(t, secretWarehouse(t), strings.TrimPrefix(shared, "/browse/"))

	page := s.get(tableURL).follow(".name")
	assert.Equal(t, []string{"1|shared"}, page.cells())
	assert.Empty(t, page.all("input[name=where], input[name=blame], input[name=rev], thead a[href]"))
	assert.Contains(t, page.text(".same"), "curl -fL -u ann ")
	for _, query := range []string{
		"where=secret_column='x'", "order=secret_column", "column=secret_column", "blame=1&by=id", "rev=main~1", "rev=secret-tag", "at=2026-03-01T09:01",
	} {
		refused := s.try(shared + "?" + query)
		assert.Contains(t, []int{http.StatusBadRequest, http.StatusNotFound}, refused.status, query)
		assert.Subset(t, []string{"1|shared"}, refused.cells(), query)
	}
	for _, part := range []string{"history", "chart", "totals", "storage"} {
		assert.Equal(t, http.StatusNotFound, s.try(tableURL+"?part="+part).status, part)
	}
	assert.Equal(t, "Table, shared in part", s.get(tableURL+"?part=facts").text("body"))

	// A name that exists and one that does not get the same page.
	for existing, missing := range map[string]string{"secret_table": "absent_table", "orders/rows/secret-tag": "orders/rows/absent-tag"} {
		first := s.try("/browse/shop/" + existing)
		second := s.try("/browse/shop/" + missing)
		assert.Equal(t, http.StatusNotFound, first.status)
		assert.Equal(t, second.body, strings.ReplaceAll(first.body, "secret", "absent"))
	}
}

func TestFeedsShowNothingOfTheirTables(t *testing.T) {
	const feeds = "feeds:\n  partner:\n    table: shop.orders\n    select: id, name\n    where: id = 1\n    key: id\n"
	s := openSite(t, secretWarehouse(t), testserve.Options{Edit: testtree.WithFeeds(t, feeds)}, endless)

	page := s.get("/")
	assert.Equal(t, []string{"partner"}, page.texts(".name"))
	assert.Equal(t, "id,name\n1,shared\n", page.follow(".name").follow(`.part-delivery a[href$=".csv"]`).body)
	s.crawl(10, func(address string, a *answer) {
		assert.NotContains(t, a.body, "secret", address)
		assert.NotContains(t, a.body, "orders", address)
	})
	assert.Equal(t, http.StatusNotFound, s.try(tableURL).status)
}
