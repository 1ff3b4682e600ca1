package web_test

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/fault"
	"bergfs/internal/testing/testcorpus"
	"bergfs/internal/testing/testserve"
)

// failsAloud accepts a broken connection too, as a slow failure comes after the status.
func failsAloud(t *testing.T, answer testserve.Answer, path string) {
	t.Helper()
	assert.True(t, answer.Status >= 500 || answer.Broken != nil, "%s: %d %s", path, answer.Status, answer.Body)
	assert.NotContains(t, answer.Body, "no such file", path)
}

func TestDamageIsNeverAMissOrACleanEnd(t *testing.T) {
	const snapshot = testcorpus.Load1
	view := "rows/" + snapshot + "/"
	ofRows := []string{view + "all.csv", view + "all.xlsx", view + "preview.txt", "diff/" + snapshot + "/changes.csv"}
	ofFiles := append([]string{view, view + "csv/", view + "count.txt", "snapshots/" + snapshot + "/data/"}, ofRows...)
	for name, test := range map[string]struct {
		file  func(table *testcorpus.Copy, snapshot string) string
		paths []string
	}{
		"data file":     {file: (*testcorpus.Copy).DataFile, paths: ofRows},
		"manifest":      {file: (*testcorpus.Copy).Manifest, paths: ofFiles},
		"manifest list": {file: (*testcorpus.Copy).ManifestList, paths: ofFiles},
	} {
		for how, damage := range map[string]testcorpus.Damage{"missing": testcorpus.Removed, "cut": testcorpus.Halved} {
			t.Run(name+" "+how, func(t *testing.T) {
				table := testcorpus.CopyOf(t, testcorpus.Orders)
				damage(t, test.file(table, snapshot))
				_, client := servePublic(t, table.Warehouse)
				for _, path := range test.paths {
					failsAloud(t, client.Get(orders+path), path)
					failsAloud(t, client.Get(orders+path, "Range", "bytes=0-5"), path)
				}
			})
		}
	}
}

func TestAMissingStoredFileIsListedAndFails(t *testing.T) {
	table := testcorpus.CopyOf(t, testcorpus.Customers)
	testcorpus.Removed(t, table.DataFile(*table.Answer.Current))
	_, client := servePublic(t, table.Warehouse)
	entries := client.List("/files/shop/customers/current/data/")
	require.Len(t, entries, 1)
	assert.NotEmpty(t, entries[0].Error)
	assert.Nil(t, entries[0].Size)
	assert.Equal(t, http.StatusInternalServerError, client.Get(entries[0].URL).Status)
	assert.Equal(t, http.StatusInternalServerError, client.Do(http.MethodHead, entries[0].URL).Status)
}

func TestDamagedMetadataIsNeverAMiss(t *testing.T) {
	table := testcorpus.CopyOf(t, testcorpus.Orders)
	testcorpus.Halved(t, table.MetadataFile())
	users := "users:\n" + testserve.User("all", "/") + testserve.User("table", "shop/orders") + testserve.User("branch", "shop/orders/rows/main")
	_, client := serve(t, table.Warehouse, testserve.Options{Users: users})
	for _, user := range []string{"all", "table", "branch"} {
		for _, path := range []string{orders + "rows/", orders + "rows/main/all.csv", compacted + "all.csv"} {
			failsAloud(t, client.As(user).Get(path), user+" "+path)
		}
	}
	failsAloud(t, client.As("all").Get("/files/@2026-03-05/shop/orders/all.csv"), "an instant")
	assert.Contains(t, client.As("table").Get(orders+"rows/main/").Body, ".metadata.json")
	assert.NotContains(t, client.As("branch").Get(orders+"rows/main/").Body, ".metadata.json", "a cause can name what is outside their path")
}

func TestAnOutageIs503(t *testing.T) {
	_, client := serveFiles(t, testserve.Options{}, map[string]*scriptedFile{"a.csv": {write: func(context.Context, io.Writer) error {
		return fault.Unavailable.Errorf("the store gave no answer")
	}}})
	for _, method := range []string{http.MethodGet, http.MethodHead} {
		answer := client.Do(method, "/files/a.csv")
		assert.Equal(t, http.StatusServiceUnavailable, answer.Status)
		assert.NotEmpty(t, answer.Header.Get("Retry-After"))
		assert.Empty(t, answer.Header.Get("Etag"))
	}
}

func TestALateFailureBreaksTheConnection(t *testing.T) {
	start := strings.Repeat("1,a\n", 100_000)
	server, client := serveFiles(t, testserve.Options{}, map[string]*scriptedFile{
		"damaged.csv": writing(start, errors.New("a page is damaged")),
		"cut.csv":     writing(start, io.EOF),
		"panic.csv": {write: func(_ context.Context, w io.Writer) error {
			_, _ = io.WriteString(w, start)
			panic("a bug")
		}},
	})
	for _, name := range []string{"damaged.csv", "cut.csv", "panic.csv"} {
		answer := client.Get("/files/" + name)
		assert.Equal(t, http.StatusOK, answer.Status, name)
		assert.Error(t, answer.Broken, name)
		server.AwaitLog("path=/files/" + name + " result=broken")
	}
	assert.Contains(t, server.Tree.Warnings(), "a page is damaged")

	// In HTTP/1.0 a closed connection is a clean end, so the failure must come first.
	conn, err := net.Dial("tcp", strings.TrimPrefix(client.URL, "http://"))
	require.NoError(t, err)
	defer conn.Close()
	_, err = io.WriteString(conn, "GET /files/damaged.csv HTTP/1.0\r\n\r\n")
	require.NoError(t, err)
	answer, err := io.ReadAll(conn)
	require.NoError(t, err)
	assert.True(t, strings.HasPrefix(string(answer), "HTTP/1.0 500"), "%.100s", answer)
}
