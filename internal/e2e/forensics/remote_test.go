package forensics

import (
	"encoding/xml"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/e2e"
	"bergfs/internal/storage"
	"bergfs/internal/testing/testtable"
)

const remoteTable = "s3://lake/table"

// bucket serves root/lake as s3://lake.
type bucket struct {
	root  string
	flags []string
	// refuse may return a status with which to fail a request.
	refuse atomic.Pointer[func(*http.Request) int]

	mu       sync.Mutex
	requests map[string]int
}

func newBucket(t *testing.T) (*bucket, story) {
	b := &bucket{root: scratch(t), requests: map[string]int{}}
	server := httptest.NewServer(b)
	t.Cleanup(server.Close)
	b.flags = append(e2e.Properties(storage.Properties{
		"s3.endpoint": server.URL, "s3.region": "us-east-1", "s3.access-key-id": "dummy", "s3.secret-access-key": "dummy-secret",
	}), "--cache-dir", t.TempDir())
	return b, newStory(t, b.root+"/lake/table", testtable.Options{Location: remoteTable})
}

func (b *bucket) args(more ...string) []string { return append(append(more, b.flags...), remoteTable) }

func (b *bucket) location(path string) string { return "s3:/" + strings.TrimPrefix(path, b.root) }

func (b *bucket) refuseWhere(status int, test func(*http.Request) bool) {
	b.refuse.Store(new(func(r *http.Request) int { return map[bool]int{true: status}[test(r)] }))
}

func isData(r *http.Request) bool { return strings.HasSuffix(r.URL.Path, ".parquet") }

func (b *bucket) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	b.mu.Lock()
	b.requests[r.URL.Path]++
	b.mu.Unlock()
	if refuse := b.refuse.Load(); refuse != nil {
		if status := (*refuse)(r); status != 0 {
			w.WriteHeader(status)
			return
		}
	}
	if r.URL.Query().Has("list-type") {
		b.list(w, r.URL.Query().Get("prefix"))
	} else if info, err := os.Stat(b.root + r.URL.Path); err != nil || info.IsDir() {
		http.Error(w, "<Error><Code>NoSuchKey</Code></Error>", http.StatusNotFound)
	} else {
		w.Header().Set("ETag", fmt.Sprintf(`"%d"`, info.ModTime().UnixNano()))
		http.ServeFile(w, r, b.root+r.URL.Path)
	}
}

func (b *bucket) list(w http.ResponseWriter, prefix string) {
	type item struct {
		Key    string `xml:",omitempty"`
		Prefix string `xml:",omitempty"`
	}
	var result struct {
		XMLName                  xml.Name `xml:"ListBucketResult"`
		Name                     string
		IsTruncated              bool
		Contents, CommonPrefixes []item
	}
	result.Name = "lake"
	entries, _ := os.ReadDir(filepath.Join(b.root, "lake", prefix)) // a missing directory is empty
	for _, entry := range entries {
		if entry.IsDir() {
			result.CommonPrefixes = append(result.CommonPrefixes, item{Prefix: prefix + entry.Name() + "/"})
		} else {
			result.Contents = append(result.Contents, item{Key: prefix + entry.Name()})
		}
	}
	_ = xml.NewEncoder(w).Encode(result) // the client may have left
}

func TestVerifyAsksOnceAboutEachFile(t *testing.T) {
	t.Parallel()
	b, s := newBucket(t)
	s.Transaction(func() {
		for i := range 10 {
			s.Commit(testtable.Change{Add: []testtable.Data{{Rows: []testtable.Row{row(i, "more")}}}, RewriteManifests: i%2 == 0})
		}
	})
	assert.Empty(t, verify(t, 0, b.args()...).Orphans)
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, path := range e2e.FilesUnder(t, s.Dir) {
		if !strings.HasSuffix(path, ".json") {
			assert.Equal(t, 1, b.requests[strings.TrimPrefix(path, b.root)], path)
		}
	}
}

func TestVerifyIsNotFooledByTheCache(t *testing.T) {
	t.Parallel()
	b, s := newBucket(t)
	warm := e2e.Run(t, append([]string{"cat"}, append(b.args(), "rows/current/all.csv", "rows/current~1/all.csv")...)...)
	require.Equal(t, 0, warm.Status, warm.Stderr)
	verify(t, 0, b.args("--deep")...)

	manifest, cut := manifestOf(s.deleted, addedBy(s.deleted)), addedBy(s.second)
	require.NoError(t, os.Remove(manifest))
	require.NoError(t, os.Truncate(cut.Path, 10))
	assert.Equal(t, []problem{
		{"missing", "manifest", b.location(manifest), 0, 0, names(s.deleted)},
		{"wrong-size", "data-file", cut.Location, cut.Size, 10, names(s.second, s.deleted)},
	}, verify(t, 1, b.args()...).Problems)
}

func TestVerifyTellsOutagesAndRefusalsFromLoss(t *testing.T) {
	t.Parallel()
	for _, status := range []int{http.StatusForbidden, http.StatusServiceUnavailable} {
		for name, test := range map[string]func(*http.Request) bool{
			"data":      isData,
			"contents":  func(r *http.Request) bool { return isData(r) && r.Method == http.MethodGet },
			"manifests": func(r *http.Request) bool { return strings.HasSuffix(r.URL.Path, ".avro") },
		} {
			t.Run(fmt.Sprint(status, " for ", name), func(t *testing.T) {
				t.Parallel()
				b, _ := newBucket(t)
				b.refuseWhere(status, test)
				got := verify(t, 1, b.args("--deep", "--timeout=2s")...)
				assert.Equal(t, "unchecked", got.Status)
				assert.Empty(t, got.Spoiled)
				require.NotEmpty(t, got.Problems, got.Cause)
				for _, p := range got.Problems {
					assert.Equal(t, "unchecked", p.Problem)
				}
			})
		}
	}
}

func TestVerifyGivesUpOnAStoreThatIsDown(t *testing.T) {
	t.Parallel()
	b, s := newBucket(t)
	files := make([]testtable.Data, 150)
	for i := range files {
		files[i].Rows = []testtable.Row{row(i, "more")}
	}
	s.Commit(testtable.Change{Add: files})
	b.refuseWhere(http.StatusServiceUnavailable, isData)
	got := verify(t, 1, b.args("--timeout=2s")...)
	assert.Equal(t, "unchecked", got.Status)
	assert.Contains(t, got.Cause, "gave up")
	assert.Less(t, len(got.Problems), len(files)/2)
}

func TestVerifyNeedsNoListing(t *testing.T) {
	t.Parallel()
	b, s := newBucket(t)
	b.refuseWhere(http.StatusForbidden, func(r *http.Request) bool { return r.URL.Query().Has("list-type") })
	got := verify(t, 0, append(b.flags, s.MetadataLocation)...)
	require.Len(t, got.Doubts, 1)
	assert.Contains(t, got.Doubts[0], "orphans could not be looked for")
}

func TestVerifyChecksTheFileBehindACatalogsMetadata(t *testing.T) {
	t.Parallel()
	b, s := newBucket(t)
	routes := http.NewServeMux()
	answer := func(path, body string) {
		routes.HandleFunc(path, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, body) })
	}
	answer("/v1/config", `{"defaults":{},"overrides":{}}`)
	answer("/v1/namespaces", `{"namespaces":[["ns"]]}`)
	answer("/v1/namespaces/ns/tables/t", fmt.Sprintf(`{"metadata-location":%q,"metadata":%s}`, s.MetadataLocation, e2e.Read(t, s.MetadataPath)))
	catalog := httptest.NewServer(routes)
	defer catalog.Close()
	args := append([]string{catalog.URL, "ns.t"}, b.flags...)
	assert.Empty(t, verify(t, 0, args...).Orphans)

	want := problem{"unreadable", "metadata-file", s.MetadataLocation, 0, 0, names(s.Snapshots...)}
	garble(t, s.MetadataPath)
	assert.Equal(t, []problem{want}, verify(t, 1, args...).Problems)
	want.Problem = "missing"
	require.NoError(t, os.Remove(s.MetadataPath))
	assert.Equal(t, []problem{want}, verify(t, 1, args...).Problems)
}

func TestRemoteEvidenceChecksADownload(t *testing.T) {
	t.Parallel()
	b, _ := newBucket(t)
	result := e2e.Run(t, b.args("verify", "--sha256")...)
	require.Equal(t, 0, result.Status, result.Stderr)
	assert.Equal(t, e2e.Shell(t, b.root, "find lake -type f | LC_ALL=C sort | xargs sha256sum"), result.Stdout)
	assert.Contains(t, result.Stderr, remoteTable+": ok")
}

func TestVerifyShowsProgressOnATerminal(t *testing.T) {
	t.Parallel()
	e2e.NeedProgram(t, "script")
	b, _ := newBucket(t)
	seen := make(chan struct{})
	release := sync.OnceFunc(func() { close(seen) })
	defer release()
	b.refuseWhere(0, func(r *http.Request) bool {
		if isData(r) {
			<-seen
		}
		return false
	})
	screen := filepath.Join(t.TempDir(), "screen")
	command := exec.CommandContext(t.Context(), "script", "-qefc", "bergfs '"+strings.Join(b.args("verify"), "' '")+"'", screen)
	require.NoError(t, command.Start())
	e2e.Eventually(t, "it shows progress", func() bool {
		text, _ := os.ReadFile(screen) // it may not be there yet
		return strings.Contains(string(text), " files, ")
	})
	release()
	require.NoError(t, command.Wait())
	assert.Regexp(t, `\d+%, \d+ of \d+ files, \d+s\r\x1b\[K`+remoteTable+": ok", string(e2e.Read(t, screen)))
}
