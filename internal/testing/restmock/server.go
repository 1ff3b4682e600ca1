// Package restmock is one REST catalog for tests, with a store and an identity
// service, which passes for any of several hosted catalogs. All are on loopback.
//
// It holds what catalogtest's catalogs hold. Its tokens and keys work until Expire.
package restmock

import (
	"encoding/json"
	"encoding/pem"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"bergfs/internal/testing/testserver"
)

const (
	// Source is what to mount.
	Source = "catalog:hosted"
	// Secret is part of every token and secret key.
	Secret = "restmock-secret"
	// region is one that S3 does not redirect to.
	region = "eu-south-2"
)

type fields = map[string]any

// Server is a running catalog.
type Server struct {
	// URL is the catalog's.
	URL string
	// Tables are keyed by their dotted names.
	Tables map[string]testserver.Table

	profile     Profile
	dir         string
	identityURL string
	store       endpoint

	mu         sync.Mutex
	namespaces []string
	tables     map[string]*table
	// others are the names in sales that are not Iceberg tables.
	others []string
	// generation is that of new credentials, and oldest the first that still works.
	generation, oldest int
	isReader           bool
	// notVended holds the status with which a table is refused to a client that asks for credentials.
	notVended map[string]int
	// checkToken, if set, decides on bearer tokens.
	checkToken func(token string) bool
	requests   []Request
}

// endpoint is where the tables' files are.
type endpoint struct {
	url, region string
	// minIO is nil if the server's own store has them.
	minIO *testserver.Server
}

// Request is one that the catalog, its store or its identity service has answered.
type Request struct {
	Path   string
	Status int
}

// Start runs a catalog until the test ends. It points the environment at the
// catalog's configuration and identity service, so the test cannot be parallel.
func Start(t *testing.T, profile Profile) *Server {
	t.Helper()
	s := &Server{profile: profile, dir: t.TempDir()}
	s.store = endpoint{url: s.listen(t, httptest.NewServer, s.serveStore).URL, region: region}
	s.start(t)
	return s
}

// StartOnMinIO is Start with the files in MinIO, for which the catalog signs.
func StartOnMinIO(t *testing.T, profile Profile, minIO *testserver.Server) *Server {
	t.Helper()
	s := &Server{profile: profile, dir: t.TempDir()}
	s.store = endpoint{url: minIO.URL, region: testserver.Region, minIO: minIO}
	s.start(t)
	minIO.Upload(t, s.dir, profile.root)
	return s
}

func (s *Server) start(t *testing.T) {
	t.Helper()
	s.fill(t)
	s.notVended = map[string]int{}
	s.URL = s.listen(t, httptest.NewServer, s.serveCatalog).URL + s.profile.path
	identity := s.listen(t, httptest.NewTLSServer, s.serveIdentity)
	s.identityURL = identity.URL

	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: identity.Certificate().Raw})
	t.Setenv("SSL_CERT_FILE", writeFile(t, "authority.pem", string(authority)))
	s.setUpLogin(t)
	config := strings.NewReplacer(
		"{catalog}", s.URL, "{identity}", s.identityURL, "{store}", s.store.url, "{secret}", Secret, "\n", "\n    ",
	).Replace(s.profile.Config)
	t.Setenv("PYICEBERG_HOME", filepath.Dir(writeFile(t, ".pyiceberg.yaml", "catalog:\n  hosted:"+config)))
}

func writeFile(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// listen serves one request at a time, and records each before it is answered.
func (s *Server) listen(t *testing.T, start func(http.Handler) *httptest.Server, serve http.HandlerFunc) *httptest.Server {
	server := start(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		answer := httptest.NewRecorder()
		s.mu.Lock()
		serve(answer, r)
		s.requests = append(s.requests, Request{Path: r.URL.Path, Status: answer.Code})
		s.mu.Unlock()
		maps.Copy(w.Header(), answer.Header())
		w.WriteHeader(answer.Code)
		_, _ = answer.Body.WriteTo(w) // the client may have gone
	}))
	t.Cleanup(server.Close)
	return server
}

// Requests returns those so far whose paths hold a text.
func (s *Server) Requests(text string) []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.requests), func(r Request) bool { return !strings.Contains(r.Path, text) })
}

func reply(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // a recorder cannot fail
}
