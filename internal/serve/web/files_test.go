package web_test

import (
	"math/rand/v2"
	"net/http"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/serve/web"
	"bergfs/internal/stack"
	"bergfs/internal/testing/testcorpus"
	"bergfs/internal/testing/testserve"
	"bergfs/internal/testing/testtable"
)

const compacted = orders + "rows/" + testcorpus.Compacted + "/"

func TestEveryListedFileIsTheTreesOwn(t *testing.T) {
	server, client := servePublic(t, testcorpus.Warehouse)
	var check func(dir string)
	check = func(dir string) {
		assert.Equal(t, server.Tree.List(dir), client.Names(web.FileURL(dir)), dir)
		for _, entry := range client.List(web.FileURL(dir)) {
			path := dir + "/" + entry.Name
			switch entry.Type {
			case "directory":
				check(path)
			case "link":
				assert.Equal(t, server.Tree.Readlink(path), entry.Target)
			default:
				body := client.Read(entry.URL)
				assert.Equal(t, server.Tree.Read(path), body, path)
				assert.True(t, entry.Size == nil || *entry.Size == int64(len(body)), "the listed size of %s", path)
			}
		}
	}
	check(testcorpus.Customers)
	check(server.Tree.Resolve(testcorpus.Orders, "rows/current"))
}

func TestALinkIsARedirect(t *testing.T) {
	_, client := servePublic(t, testcorpus.Warehouse)
	client.StaysPut = true
	for path, target := range map[string]string{
		orders + "current":                       orders + "snapshots/" + testcorpus.Compacted + "/",
		orders + "rows/main/all.csv?a=b":         compacted + "all.csv?a=b",
		orders + "rows/main/where/price%3E50/":   compacted + "where/price%3E50/",
		"/files/@2026-03-11/shop/orders/all.csv": compacted + "all.csv",
		"/":                                      "/files/",
	} {
		answer := client.Get(path)
		assert.Equal(t, http.StatusFound, answer.Status, path)
		assert.Equal(t, target, answer.Header.Get("Location"), path)
		assert.Equal(t, "no-store", answer.Header.Get("Cache-Control"), path)
		assert.Contains(t, answer.Body, "curl -L", path)
	}
}

func TestRanges(t *testing.T) {
	table := testtable.New(t, t.TempDir(), testtable.Options{})
	// The stored file is large enough for the kernel to send.
	noise := rand.New(rand.NewPCG(1, 2))
	var rows []testtable.Row
	for id := range 1000 {
		name := make([]byte, 3000)
		for i := range name {
			name[i] = byte('0' + noise.IntN(70))
		}
		rows = append(rows, testtable.Row{"id": id, "name": string(name)})
	}
	snapshot := table.Append(rows...)
	server, client := servePublic(t, table.Dir)
	stored, err := os.ReadFile(snapshot.Data[0].Path)
	require.NoError(t, err)

	for path, whole := range map[string]string{
		client.List("/files/current/data/")[0].URL: string(stored),
		"/files/rows/current/all.csv":              server.Tree.Read("rows/current/all.csv"),
	} {
		size := len(whole)
		for asked, want := range map[string]string{"10-19": whole[10:20], "-8": whole[size-8:], "7-": whole[7:], "5-99999999": whole[5:]} {
			answer := client.Get(path, "Range", "bytes="+asked)
			assert.Equal(t, http.StatusPartialContent, answer.Status, "%s %s", path, asked)
			assert.True(t, want == answer.Body, "%s %s", path, asked)
			assert.True(t, strings.HasSuffix(answer.Header.Get("Content-Range"), "/"+strconv.Itoa(size)))
		}
		assert.Equal(t, http.StatusRequestedRangeNotSatisfiable, client.Get(path, "Range", "bytes="+strconv.Itoa(size)+"-").Status)
		assert.True(t, whole == client.Get(path, "Range", "bytes=0-1,5-6").Body, "several ranges give the whole file")
		assert.Equal(t, strconv.Itoa(size), client.Do(http.MethodHead, path).Header.Get("Content-Length"))
	}
}

func TestOneDownloadNeverMixesTwoCommits(t *testing.T) {
	table := testtable.New(t, t.TempDir(), testtable.Options{})
	first := table.Append(testtable.Row{"id": 1, "name": "a"})
	_, client := servePublic(t, table.Dir)
	const moving = "/files/rows/current/all.csv"
	streamed := client.Get(moving)
	etag := streamed.Header.Get("Etag")
	assert.Regexp(t, `^"[^"]+"$`, etag)
	assert.Equal(t, http.StatusNotModified, client.Get(moving, "If-None-Match", etag).Status)
	assert.Equal(t, etag, client.Do(http.MethodHead, moving).Header.Get("Etag"), "sizing keeps the tag")
	assert.Equal(t, "1,a\n", client.Get(moving, "If-Range", etag, "Range", "bytes=8-").Body)

	// This commit has the first one's time, so a date cannot tell the two apart.
	table.Commit(testtable.Change{Remove: testtable.All, Add: []testtable.Data{{Rows: []testtable.Row{{"id": 2, "name": "b"}}}}, Time: first.Time})
	assert.Equal(t, http.StatusPreconditionFailed, client.Get(moving, "If-Match", etag).Status)
	assert.Equal(t, http.StatusPreconditionFailed, client.Get(moving, "If-Match", etag, "Range", "bytes=8-").Status)
	for _, validator := range []string{etag, streamed.Header.Get("Last-Modified")} {
		assert.Equal(t, "id,name\n2,b\n", client.Get(moving, "If-Range", validator, "Range", "bytes=8-").Body)
	}
	assert.Equal(t, "id,name\n2,b\n", client.Get(moving, "If-None-Match", etag).Body)
	assert.Equal(t, "1,a\n", client.Get("/files/rows/"+first.Name()+"/all.csv", "If-Match", etag, "Range", "bytes=8-").Body)
}

func TestAFilePastMaxRenderStillStreams(t *testing.T) {
	server, client := serve(t, testcorpus.Warehouse, testserve.Options{IsPublic: true, Edit: func(config *stack.Config) { config.MaxRender = 1 }})
	rows := len(testcorpus.AnswerFor(t, testcorpus.Orders).CurrentRows)
	assert.Len(t, testcorpus.Lines(client.Read(compacted+"all.jsonl")), rows)
	server.Tree.IsQuiet()
	assert.Len(t, testcorpus.Lines(client.Get(compacted+"all.jsonl", "Range", "bytes=0-").Body), rows)

	head := client.Do(http.MethodHead, compacted+"all.jsonl")
	assert.Equal(t, http.StatusOK, head.Status)
	assert.Empty(t, head.Header.Get("Content-Length"))
	part := client.Get(compacted+"all.jsonl", "Range", "bytes=5-")
	assert.Equal(t, http.StatusRequestEntityTooLarge, part.Status)
	assert.Contains(t, part.Body, "ask for the whole file")
}

func TestAStoredFileIsNeverHTML(t *testing.T) {
	table := testtable.New(t, t.TempDir(), testtable.Options{})
	var files []testtable.Data
	for _, name := range []string{"a.html", "b.svg", "c.xml", "d.js", "e", `"f"; g.htm`} {
		files = append(files, testtable.Data{Name: name, Rows: []testtable.Row{{"id": 1}}})
	}
	for _, file := range table.Commit(testtable.Change{Add: files}).Data {
		require.NoError(t, os.WriteFile(file.Path, []byte("<!doctype html><script>alert(1)</script>"), 0o644))
	}
	_, client := servePublic(t, table.Dir)
	entries := client.List("/files/current/data/")
	require.Len(t, entries, len(files))
	for _, entry := range entries {
		header := client.Get(entry.URL, "Accept", "text/html").Header
		assert.Equal(t, "application/octet-stream", header.Get("Content-Type"), entry.Name)
		assert.Equal(t, "nosniff", header.Get("X-Content-Type-Options"))
		assert.Contains(t, header.Get("Content-Disposition"), "attachment")
		assert.Contains(t, header.Get("Content-Security-Policy"), "sandbox")
	}
}

func TestTextSaysThatItIsUTF8OnlyIfItIs(t *testing.T) {
	_, client := servePublic(t, testcorpus.Warehouse)
	for path, want := range map[string]string{
		"all.csv":                            "text/csv; charset=utf-8",
		"preview.txt":                        "text/plain; charset=utf-8",
		"as/csv,encoding=ISO-8859-1/all.csv": "text/csv",
		"as/csv,compress=gzip/all.csv.gz":    "application/gzip",
	} {
		assert.Equal(t, want, client.Get(compacted+path).Header.Get("Content-Type"), path)
	}
	assert.Equal(t, "text/plain; charset=utf-8", client.Get("/files/encodings/orc_runs/log.txt").Header.Get("Content-Type"))
}

func TestBadRequests(t *testing.T) {
	_, client := servePublic(t, testcorpus.Warehouse)
	for path, status := range map[string]int{
		orders + "nothing":                               http.StatusNotFound,
		orders + "log.txt/below":                         http.StatusNotFound,
		orders + "a%00b":                                 http.StatusNotFound,
		"/nothing":                                       http.StatusNotFound,
		orders + "../customers/":                         http.StatusBadRequest,
		orders + "%2e%2e/customers/":                     http.StatusBadRequest,
		compacted + "where/prize%3E5/all.csv":            http.StatusBadRequest,
		compacted + "where/" + strings.Repeat("a", 5000): http.StatusRequestURITooLong,
		orders + strings.Repeat("a/", 200):               http.StatusRequestURITooLong,
	} {
		assert.Equal(t, status, client.Get(path).Status, path)
	}
	assert.Equal(t, http.StatusRequestHeaderFieldsTooLarge, client.Get(orders, "X-Padding", strings.Repeat("a", 40<<10)).Status)
	for _, method := range []string{http.MethodPut, http.MethodPost, http.MethodDelete, "PROPFIND"} {
		assert.Equal(t, http.StatusMethodNotAllowed, client.Do(method, orders+"log.txt").Status, method)
	}

	text := client.Get(compacted+"where/%3Cscript%3E%1B/", "Accept", "text/html")
	assert.Equal(t, "text/plain; charset=utf-8", text.Header.Get("Content-Type"))
	assert.NotContains(t, text.Body, "\x1b")
	problem := testcorpus.Parse(t, []byte(client.Get(orders+"rows/mian", "Accept", "application/json").Body)).(testcorpus.Object)
	assert.Contains(t, problem["error"], "mian")
	assert.NotEmpty(t, problem["remedy"])
}

func TestProbesAreMissesThatAreNotLogged(t *testing.T) {
	_, client := servePublic(t, testcorpus.Warehouse)
	diff := orders + "diff/" + testcorpus.Load2 + "/"
	dirs := []string{"/", "/files/", orders, orders + "at/", orders + "rows/", orders + "diff/", diff + "by/", diff + "where/"}
	for _, step := range []string{"where", "select", "order", "limit", "split", "blame", "undo", "as"} {
		dirs = append(dirs, compacted+step+"/")
	}
	for _, dir := range dirs {
		for _, probe := range []string{"desktop.ini", "Desktop.ini", "Thumbs.db", ".DS_Store", "._all.csv", "favicon.ico", "index.html", "autorun.inf"} {
			assert.Equal(t, http.StatusNotFound, client.Get(dir+probe).Status, dir+probe)
		}
	}
	assert.Empty(t, client.Read("/files/.bergfs/errors.log"))
}
