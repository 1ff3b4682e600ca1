package router

import (
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/fault"
	"bergfs/internal/storage"
	"bergfs/internal/storage/remote"
	"bergfs/internal/testing/testserver"
)

func TestMain(m *testing.M) {
	testserver.Isolate()
	m.Run()
}

func newRouter(t *testing.T, options Options) *Router {
	options.Shared = remote.NewShared(remote.Options{Timeout: 20 * time.Second})
	t.Cleanup(func() { assert.NoError(t, options.Shared.Close()) })
	return New(options)
}

// backendOf returns what lies under the retries and caches of a router's own store.
func backendOf(t *testing.T, options Options, location string) storage.Backend {
	r := newRouter(t, options)
	for _, k := range kinds {
		if k.name == storage.Parse(location).Kind() {
			return &route{store: r.own, kind: k}
		}
	}
	t.Fatalf("no store serves %s", location)
	return nil
}

func get(t *testing.T, backend storage.Backend, location string, offset, length int64) ([]byte, storage.Info, error) {
	body, info, err := backend.Get(t.Context(), location, offset, length)
	if err != nil {
		return nil, info, err
	}
	defer body.Close()
	data, err := io.ReadAll(body)
	return data, info, err
}

func read(t *testing.T, store storage.Store, location string) (string, error) {
	data, err := store.ReadAll(t.Context(), storage.Object{Location: location}, 1<<30)
	return string(data), err
}

// requireFault also checks that the error is one short line without a secret.
// Every secret in these tests contains the word.
func requireFault(t *testing.T, kind fault.Kind, err error) {
	t.Helper()
	require.Error(t, err)
	require.Equal(t, kind, fault.KindOf(err), err.Error())
	assert.NotContains(t, err.Error(), "\n")
	assert.Less(t, len(err.Error()), 300, err.Error())
	for _, secret := range []string{"-secret", "sig=", "Signature=", "YmVyZ2ZzLXNlY3JldA"} {
		assert.NotContains(t, strings.ReplaceAll(err.Error()+fault.Remedy(err), "client-secret", ""), secret)
	}
	if kind != fault.Damaged {
		assert.NotErrorIs(t, err, fs.ErrNotExist)
	}
}

func requireMissing(t *testing.T, err error) {
	t.Helper()
	requireFault(t, fault.Damaged, err)
	require.ErrorIs(t, err, fs.ErrNotExist)
}

// mock is a loopback server that remembers its requests.
type mock struct {
	*httptest.Server
	mu       sync.Mutex
	requests []*http.Request
}

func newMock(t *testing.T, handler http.HandlerFunc) *mock {
	m := &mock{}
	m.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		m.mu.Lock()
		m.requests = append(m.requests, r)
		m.mu.Unlock()
		handler(w, r)
	}))
	t.Cleanup(m.Close)
	return m
}

func (m *mock) host() string { return m.Listener.Addr().String() }

// seen returns the requests since it was last called.
func (m *mock) seen() (requests []*http.Request) {
	m.mu.Lock()
	defer m.mu.Unlock()
	requests, m.requests = m.requests, nil
	return requests
}

const content = "0123456789"

// serveObject answers a download as all three HTTP stores do.
func serveObject(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("ETag", `"1"`)
	w.Header().Set("X-Goog-Generation", "1")
	if span := r.Header.Get("X-Ms-Range"); span != "" {
		r = r.Clone(r.Context())
		r.Header.Set("Range", span)
	}
	http.ServeContent(w, r, "", time.Time{}, strings.NewReader(content))
}

func s3Keys(id string) storage.Properties {
	return storage.Properties{"s3.access-key-id": id, "s3.secret-access-key": id + "-secret", "s3.session-token": id + "-secret-token"}
}

func s3At(m *mock, id string) storage.Properties {
	return overlay(s3Keys(id), storage.Properties{"s3.endpoint": m.URL})
}

// signer returns the key and region that signed an S3 request.
func signer(r *http.Request) (id, region string) {
	_, scope, _ := strings.Cut(r.Header.Get("Authorization"), "Credential=")
	if parts := strings.Split(scope, "/"); len(parts) > 2 {
		return parts[0], parts[2]
	}
	return "", ""
}
