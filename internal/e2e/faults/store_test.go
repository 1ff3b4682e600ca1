package faults

import (
	"bytes"
	"encoding/xml"
	"fmt"
	"hash/crc32"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"bergfs/internal/e2e"
	"bergfs/internal/storage"
)

// Every secret in these tests starts with secretMark, so that one search finds them all.
const (
	secretMark = "hush-"
	ownKey     = "OWNKEY"
)

// store speaks enough of S3 to be read. It checks who signed, but not the signature.
type store struct {
	*proxy

	mu sync.Mutex
	// objects are keyed by "bucket/key".
	objects map[string]object
	// keys maps each valid access key to its session token.
	keys map[string]string
	// sent counts the bytes of each object that were asked for and written.
	sent map[string]int
}

type object struct {
	data []byte
	etag string
}

// newStore holds some of the corpus's tables, at their recorded locations.
func newStore(t *testing.T, tables ...string) *store {
	s := &store{objects: map[string]object{}, keys: map[string]string{ownKey: secretMark + "session"}, sent: map[string]int{}}
	s.proxy = newProxy(t, http.HandlerFunc(s.serve))
	for _, table := range tables {
		s.upload(filepath.Join(e2e.Warehouse, table), "s3://lake/"+table)
	}
	return s
}

// flags reach the store with the user's own key.
func (s *store) flags(more ...string) []string {
	return append(e2e.Properties(storage.Properties{
		"s3.endpoint": s.URL, "s3.access-key-id": ownKey, "s3.secret-access-key": secretMark + "key", "s3.session-token": secretMark + "session",
	}), more...)
}

func (s *store) upload(dir, location string) {
	for _, path := range e2e.FilesUnder(s.t, dir) {
		data, err := os.ReadFile(path)
		require.NoError(s.t, err)
		s.put(location+strings.TrimPrefix(path, filepath.Clean(dir)), data)
	}
}

func (s *store) put(location string, data []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.objects[strings.TrimPrefix(location, "s3://")] = object{data, fmt.Sprintf(`"%08x"`, crc32.ChecksumIEEE(data))}
}

func (s *store) get(location string) []byte {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.objects[strings.TrimPrefix(location, "s3://")].data
}

func (s *store) remove(location string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.objects, strings.TrimPrefix(location, "s3://"))
}

func (s *store) allow(key, sessionToken string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.keys[key] = sessionToken
}

func (s *store) expireKeys() {
	s.mu.Lock()
	defer s.mu.Unlock()
	clear(s.keys)
}

// bytesSent adds up what was sent of the objects whose names end in a suffix.
func (s *store) bytesSent(suffix string) (total int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for name, count := range s.sent {
		if strings.HasSuffix(name, suffix) {
			total += count
		}
	}
	return total
}

var signedBy = regexp.MustCompile(`Credential=(\w+)/|$`)

func (s *store) serve(w http.ResponseWriter, r *http.Request) {
	name := r.URL.Path[1:]
	s.mu.Lock()
	token, isValid := s.keys[signedBy.FindStringSubmatch(r.Header.Get("Authorization"))[1]]
	found, exists := s.objects[name]
	s.mu.Unlock()
	switch sentToken := r.Header.Get("X-Amz-Security-Token"); {
	case !isValid || token != sentToken:
		w.WriteHeader(http.StatusBadRequest)
		fmt.Fprintf(w, "<Error><Code>ExpiredToken</Code><Message>%[1]s has expired</Message><Token-0>%[1]s</Token-0></Error>", sentToken)
	case r.URL.Query().Has("list-type"):
		s.list(w, strings.TrimSuffix(name, "/"), r.URL.Query().Get("prefix"))
	case !exists:
		w.WriteHeader(http.StatusNotFound)
		fmt.Fprint(w, "<Error><Code>NoSuchKey</Code></Error>")
	default:
		w.Header().Set("Content-Type", "application/octet-stream")
		w.Header().Set("ETag", found.etag)
		http.ServeContent(meter{w, s, name}, r, "", time.Time{}, bytes.NewReader(found.data))
	}
}

func (s *store) list(w http.ResponseWriter, bucket, prefix string) {
	type (
		file struct{ Key string }
		dir  struct{ Prefix string }
	)
	page := struct {
		XMLName        xml.Name `xml:"ListBucketResult"`
		IsTruncated    bool
		Contents       []file
		CommonPrefixes []dir
	}{}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(s.objects)) {
		rest, isInside := strings.CutPrefix(name, bucket+"/"+prefix)
		if child, _, isDir := strings.Cut(rest, "/"); isInside && isDir {
			page.CommonPrefixes = slices.Compact(append(page.CommonPrefixes, dir{prefix + child + "/"}))
		} else if isInside {
			page.Contents = append(page.Contents, file{prefix + child})
		}
	}
	_ = xml.NewEncoder(w).Encode(page)
}

// meter counts before it writes, so that the count includes all that a reader has seen.
type meter struct {
	http.ResponseWriter
	store *store
	name  string
}

func (m meter) Write(p []byte) (int, error) {
	m.store.mu.Lock()
	m.store.sent[m.name] += len(p)
	m.store.mu.Unlock()
	return m.ResponseWriter.Write(p)
}
