package web_test

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/testing/testcorpus"
	"bergfs/internal/testing/testserve"
	"bergfs/internal/testing/testtable"
	"bergfs/nodes"
)

func TestAcceptChoosesTheListing(t *testing.T) {
	_, client := servePublic(t, testcorpus.Warehouse)
	for accept, want := range map[string]string{
		"":                                  "application/json",
		"*/*":                               "application/json",
		"application/json, text/html":       "application/json",
		"text/html;q=0.1, application/json": "application/json",
		"text/html;q=0":                     "application/json",
		"text/html,application/xhtml+xml,*/*;q=0.8": "text/html; charset=utf-8",
	} {
		header := client.Get(orders, "Accept", accept).Header
		assert.Equal(t, want, header.Get("Content-Type"), accept)
		assert.Equal(t, "Accept", header.Get("Vary"))
	}
}

func TestAListingRendersNothing(t *testing.T) {
	server, client := servePublic(t, testcorpus.Warehouse)
	assert.Contains(t, client.Names(compacted), "all.csv")
	assert.NotEmpty(t, client.Names(compacted+"csv/"))
	assert.Zero(t, server.Tree.Counter("files-decoded"))
}

func TestNamesAreText(t *testing.T) {
	warehouse := t.TempDir()
	names := []string{`<img src=x onerror=alert(1)>`, `a"b'c`, "50% off?#", "a%2Fb", "größe + 1", "two\nlines", `back\slash`}
	for _, name := range names {
		testtable.New(t, warehouse+"/"+name, testtable.Options{}).Append(testtable.Row{"id": 1, "name": "a/b"})
	}
	_, client := servePublic(t, warehouse)
	tables := 0
	for _, entry := range client.List("/files/") {
		if entry.Name != "README.txt" && entry.Name != ".bergfs" {
			tables++
			assert.Equal(t, "id,name\n1,a/b\n", client.Read(entry.URL+"rows/current/where/name='a%2Fb'/all.csv"), entry.Name)
		}
	}
	assert.Equal(t, len(names), tables)

	page := client.Get("/files/", "Accept", "text/html")
	assert.Contains(t, page.Body, "&lt;img src=x onerror=alert(1)&gt;")
	assert.NotContains(t, page.Body, "<img")
	assert.Contains(t, page.Header.Get("Content-Security-Policy"), "default-src 'none'")
}

// serveNumbers serves a directory of some length, in which one entry may be unreadable.
func serveNumbers(t *testing.T, length, unreadable int) testserve.Client {
	listing := nodes.Listing{Len: length, At: func(i int) nodes.Entry {
		if i == unreadable {
			return nodes.Entry{Err: errors.New("the list cannot be read back")}
		}
		return nodes.Entry{Name: fmt.Sprintf("n%05d", i), Type: nodes.TypeDir}
	}}
	_, client := serve(t, t.TempDir(), testserve.Options{IsPublic: true, Root: &scriptedDir{listing: listing}})
	return client
}

func TestALongListingIsWholeAsJSONAndPagedAsHTML(t *testing.T) {
	client := serveNumbers(t, 2500, -1)
	names := client.Names("/files/")
	require.Len(t, names, 2500)
	assert.Equal(t, "n02499", names[2499])

	first := client.Get("/files/", "Accept", "text/html").Body
	assert.Equal(t, 1000, strings.Count(first, "<tr><td>"))
	assert.Contains(t, first, `href="?from=1000"`)
	assert.Contains(t, client.Get("/files/?from=2000", "Accept", "text/html").Body, "2001 to 2500 of 2500")
	assert.Equal(t, http.StatusBadRequest, client.Get("/files/?from=-1", "Accept", "text/html").Status)
}

func TestAListingThatFailsIsNeverAShorterOne(t *testing.T) {
	assert.Equal(t, http.StatusInternalServerError, serveNumbers(t, 5000, 3).Get("/files/").Status)
	assert.Error(t, serveNumbers(t, 5000, 4500).Get("/files/").Broken)
}
