package web_test

import (
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/stack"
	"bergfs/internal/testing/testcorpus"
	"bergfs/internal/testing/testserve"
	"bergfs/internal/testing/testtable"
	"bergfs/internal/testing/testtree"
)

// serveOneUser returns a client for a user who has some paths.
func serveOneUser(t *testing.T, source string, paths ...string) (*testserve.Server, testserve.Client) {
	server, client := serve(t, source, testserve.Options{Users: "users:\n" + testserve.User("alice", paths...)})
	return server, client.As("alice")
}

// areHidden checks that each path gets the very answer that a name which is nowhere gets.
func areHidden(t *testing.T, client testserve.Client, dir string, paths ...string) {
	t.Helper()
	miss := client.Get("/files/nowhere")
	require.Equal(t, http.StatusNotFound, miss.Status)
	for _, path := range paths {
		answer := client.Get(dir + path)
		assert.Equal(t, miss.Status, answer.Status, path)
		assert.Equal(t, miss.Body, answer.Body, path)
	}
}

func TestAUserOfOneTable(t *testing.T) {
	server, client := serveOneUser(t, testcorpus.Warehouse, "shop/orders")
	assert.Equal(t, []string{"shop"}, client.Names("/files/"))
	assert.Equal(t, []string{"orders"}, client.Names("/files/shop/"))
	assert.NotContains(t, client.Get("/files/shop/", "Accept", "text/html").Body, "customers")
	for _, path := range []string{"log.txt", "current/data/", "at/2026-03-05/", "rows/main/blame/order_id/all.csv", "diff/empty..main/changes.csv"} {
		assert.NotEmpty(t, client.Read(orders+path))
	}
	assert.Contains(t, client.Get(orders+"rows/main/where/prize%3E5/").Body, "price", "their own mistakes are explained")

	client.StaysPut = true
	areHidden(t, client, "/files/", "README.txt", ".bergfs/", ".bergfs/status.json", ".bergfs/errors.log",
		"shop/customers", "shop/customers/current", "shop/customers/rows/mian", "shop/customer", "shop/orders2", "shop.namespace/customers",
		"shop%2Fcustomers", "shop/orders%2F..%2Fcustomers", "shop/orders/..%2Fcustomers", "shop/orders/%252e%252e/customers", "shop/orders/..%5Ccustomers",
		"@2026-03-11/", "@2026-03-11/shop/customers/all.csv", "shop/@2026-03-11/customers/all.csv", "@yesterday", "@2026-13-45")
	assert.Equal(t, client.Get(orders+"../nothing").Body, client.Get(orders+"../customers").Body)
	assert.NotContains(t, server.Tree.Warnings(), "customers")
}

func TestAUserOfOneNamespace(t *testing.T) {
	_, client := serveOneUser(t, testcorpus.Warehouse, "/shop/")
	assert.Equal(t, client.Read(compacted+"all.csv"), client.Read("/files/shop/@2026-03-11/orders/all.csv"))
	areHidden(t, client, "/files/", "@2026-03-11/", ".bergfs/")
}

func TestAUserOfOneBranch(t *testing.T) {
	table := testtable.New(t, t.TempDir(), testtable.Options{})
	older := table.Append(testtable.Row{"id": 1, "name": "a"})
	table.Tag("secret", older)
	seen := table.Append(testtable.Row{"id": 2, "name": "b"})
	_, client := serveOneUser(t, table.Dir, "rows/main")
	assert.Equal(t, []string{"rows"}, client.Names("/files/"))
	assert.Equal(t, []string{"main"}, client.Names("/files/rows/"))
	assert.Equal(t, "name\nb\n", client.Read("/files/rows/main/where/id=2/select/name/all.csv"))
	assert.NotContains(t, client.Names("/files/rows/main/where/id=2/"), "data")
	areHidden(t, client, "/files/", "log.txt", "current", "snapshots/"+seen.Name(), "rows/secret", "rows/"+older.Name(), "rows/main~1", "rows/mian",
		"@2030-01-01", "rows/main/blame/id/all.csv", "rows/main/limit/1/blame/id/", "rows/main/undo/", "rows/main/where/id=2/data/",
		"rows/main/split/id/id=1/data/")

	latest := table.Append(testtable.Row{"id": 3, "name": "c"})
	assert.Equal(t, "3\n", client.Read("/files/rows/"+latest.Name()+"/count.txt"))
	assert.Equal(t, "2\n", client.Read("/files/rows/"+seen.Name()+"/count.txt"), "a client that was sent there can finish")
}

func TestAUserOfOneView(t *testing.T) {
	table := testtable.New(t, t.TempDir(), testtable.Options{})
	table.Append(testtable.Row{"id": 1, "name": "a"}, testtable.Row{"id": 2, "name": "b"}, testtable.Row{"id": 3, "name": "c"})

	_, client := serveOneUser(t, table.Dir, "rows/main/where/id>1")
	assert.Equal(t, "name\nc\n", client.Read("/files/rows/main/where/id%3E1/order/id%20desc/limit/1/select/name/all.csv"))
	areHidden(t, client, "/files/rows/main/", "all.csv", "count.txt", "where/id%3E0/all.csv", "where/id%3E1/data/", "where/id%3E1/split/id/",
		"where/id%3E1/where/id=1/all.csv", "where/id%3E1/blame/id/")

	_, client = serveOneUser(t, table.Dir, "rows/main/select/id")
	assert.Equal(t, "1\n2\n3\n", client.Read("/files/rows/main/select/id/as/csv,header=false/all.csv"))
	areHidden(t, client, "/files/rows/main/", "schema.json", "select/name/all.csv", "select/id/where/name='a'/all.csv",
		"select/id/order/name/all.csv", "select/id/split/name/", "select/id/limit/2/where/name='a'/all.csv")

	_, client = serveOneUser(t, table.Dir, "rows/main/limit/1")
	areHidden(t, client, "/files/rows/main/limit/", "2/all.csv", "1/where/id=2/all.csv", "1/order/id%20desc/all.csv")
}

func TestALinkDoesNotLeadOutside(t *testing.T) {
	_, client := serveOneUser(t, testcorpus.Warehouse, "shop/orders/refs", "shop/@2026-03-11")
	for _, path := range []string{orders + "refs/main/snapshot.json", "/files/shop/@2026-03-11/orders/all.csv"} {
		answer := client.Get(path)
		assert.Equal(t, http.StatusForbidden, answer.Status, path)
		assert.NotContains(t, answer.Body, testcorpus.Compacted)
	}
	assert.NotContains(t, client.Read(orders+"refs/"), testcorpus.Compacted)
}

func TestAPathThroughATimeRecoversWithItsTable(t *testing.T) {
	table := testcorpus.CopyOf(t, testcorpus.Orders)
	metadata := testcorpus.ReadFile(t, table.MetadataFile())
	testcorpus.Halved(t, table.MetadataFile())
	const path = "shop/@2026-03-11/orders"
	_, client := serveOneUser(t, table.Warehouse, path)
	areHidden(t, client, "/files/shop/", "customers")
	assert.Equal(t, http.StatusInternalServerError, client.Get("/files/"+path+"/all.csv").Status)

	testcorpus.Write(t, table.MetadataFile(), metadata)
	assert.Contains(t, client.Read("/files/"+path+"/all.csv"), "order_id")
}

func TestAPathThatLeadsNowhereIsLogged(t *testing.T) {
	server, client := serveOneUser(t, testcorpus.Warehouse, "shop.orders")
	assert.Empty(t, client.Names("/files/"))
	assert.Contains(t, server.Tree.Warnings(), "user=alice path=shop.orders")
}

func TestUsersOfFeeds(t *testing.T) {
	const feeds = "feeds:\n  billing:\n    table: shop.orders\n    select: order_id\n  people:\n    table: shop.customers\n"
	feedsFile := testtree.FeedsFile(t, feeds)
	users := "users:\n" + testserve.User("partner", "billing") + testserve.User("loader", "billing/current") + testserve.User("all", "/")
	server, client := serve(t, testcorpus.Warehouse, testserve.Options{Users: users, Edit: func(config *stack.Config) { config.Feeds = feedsFile }})
	for _, user := range []string{"partner", "loader"} {
		client := client.As(user)
		assert.Equal(t, []string{"billing"}, client.Names("/files/"))
		assert.True(t, strings.HasPrefix(client.Read("/files/billing/current/all.csv"), "order_id\n"))
		assert.Contains(t, client.Read("/files/billing/current/SHA256SUMS"), "all.csv")
		areHidden(t, client, "/files/", "people", "people/current/all.csv", ".bergfs/errors.log", "README.txt", "shop/orders", "@2026-03-11",
			"billing/current/where/price%3E5/all.csv", "billing/current/select/price/all.csv")
	}
	assert.Equal(t, []string{"current"}, client.As("loader").Names("/files/billing/"))
	areHidden(t, client.As("all"), "/files/", "shop", "shop/orders/log.txt")
	assert.Equal(t, "text/csv", client.As("all").Get("/files/people/current/all.csv").Header.Get("Content-Type"), "a feed may have any encoding")

	etag := client.As("partner").Get("/files/billing/current/all.csv").Header.Get("Etag")
	require.NoError(t, os.WriteFile(feedsFile, []byte(strings.Replace(feeds, "order_id", "status", 1)), 0o644))
	server.Tree.Reload(t.Context())
	changed := client.As("partner").Get("/files/billing/current/all.csv", "If-None-Match", etag)
	assert.True(t, strings.HasPrefix(changed.Body, "status\n"), changed.Body)
}
