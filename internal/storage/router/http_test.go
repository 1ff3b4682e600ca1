package router

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/fault"
	"bergfs/internal/storage"
)

// overHTTP runs a test for each HTTP store, with the store's bucket as root.
func overHTTP(t *testing.T, handler http.HandlerFunc, test func(t *testing.T, m *mock, backend storage.Backend, root string)) {
	for _, root := range []string{"s3://bucket", "gs://bucket", "abfs://bucket"} {
		t.Run(storage.Parse(root).Scheme, func(t *testing.T) {
			m := newMock(t, handler)
			properties := overlay(s3At(m, "user"), storage.Properties{
				"gcs.service.host": m.URL, "gcs.oauth2.token": "gcs-secret",
				"adls.account-host": m.URL, "adls.sas-token.account": "sig=sas-secret",
			})
			test(t, m, backendOf(t, Options{Properties: properties}, root), root)
		})
	}
}

func TestHTTPFaults(t *testing.T) {
	elsewhere := newMock(t, serveObject)
	for status, kind := range map[int]fault.Kind{
		301: fault.Damaged, 302: fault.Damaged, 307: fault.Damaged, 401: fault.Denied, 403: fault.Denied,
		408: fault.Unavailable, 429: fault.Unavailable, 500: fault.Unavailable, 501: fault.Damaged, 503: fault.Unavailable,
	} {
		quote := func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Location", elsewhere.URL+r.RequestURI)
			w.WriteHeader(status)
			fmt.Fprintf(w, "<Error><Code>Oops</Code><Message>%s\n%s</Message></Error>", url.QueryEscape(r.RequestURI), r.Header)
		}
		overHTTP(t, quote, func(t *testing.T, m *mock, backend storage.Backend, root string) {
			_, err := backend.Stat(t.Context(), root+"/key")
			requireFault(t, kind, err)
			_, _, err = backend.List(t.Context(), root+"/key", "")
			requireFault(t, kind, err)
			_, _, err = get(t, backend, root+"/key", 0, 1)
			requireFault(t, kind, err)
			assert.ErrorContains(t, err, root+"/key: ")
			assert.ErrorContains(t, err, fmt.Sprint(status))
			assert.Len(t, m.seen(), 3, "one attempt a call")
		})
	}
	assert.Empty(t, elsewhere.seen(), "a redirect was followed")
}

func TestClosedPortHidesTheURL(t *testing.T) {
	overHTTP(t, serveObject, func(t *testing.T, m *mock, backend storage.Backend, root string) {
		m.Close()
		_, err := backend.Stat(t.Context(), root+"/line\nbreak")
		requireFault(t, fault.Unavailable, err)
		assert.ErrorContains(t, err, m.host())
	})
}

func TestKeysAreSentLiterally(t *testing.T) {
	overHTTP(t, serveObject, func(t *testing.T, m *mock, backend storage.Backend, root string) {
		for _, key := range []string{"a//b", "/a", "a/./b", "a/../b", "../a", "a/..", "a%2Fb+c d", "\x00\x1f\x7f\xff", "a?b#c"} {
			_, _, err := get(t, backend, root+"/"+key, 0, 1)
			require.NoError(t, err)
			assert.Equal(t, "/bucket/"+key, strings.Replace(m.seen()[0].URL.Path, "/storage/v1/b/bucket/o/", "/bucket/", 1))
		}
	})
}

func TestBucketCannotChangeTheHost(t *testing.T) {
	overHTTP(t, serveObject, func(t *testing.T, m *mock, backend storage.Backend, root string) {
		for _, bucket := range []string{"", "..", "a#", "a?", "a:80", "id:my-secret@bucket"} {
			_, err := backend.Stat(t.Context(), strings.Replace(root, "bucket", bucket, 1)+"/key")
			requireFault(t, fault.Damaged, err)
		}
		assert.Empty(t, m.seen())
	})
}

func TestIgnoredRange(t *testing.T) {
	whole := func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, content) }
	overHTTP(t, whole, func(t *testing.T, _ *mock, backend storage.Backend, root string) {
		got, info, err := get(t, backend, root+"/key", 3, 4)
		require.NoError(t, err)
		assert.Equal(t, "3456", string(got))
		assert.EqualValues(t, len(content), info.Size)
	})
}

func TestWrongAnswersAreErrors(t *testing.T) {
	for span, kind := range map[string]fault.Kind{
		"bytes 5-6/10": fault.Damaged, "bytes 3-4/*": fault.Damaged, "bytes 3-4/10": fault.Unavailable,
	} {
		partial := func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Range", span)
			w.WriteHeader(http.StatusPartialContent)
			fmt.Fprint(w, "34")
		}
		overHTTP(t, partial, func(t *testing.T, _ *mock, backend storage.Backend, root string) {
			_, _, err := get(t, backend, root+"/key", 3, 4)
			requireFault(t, kind, err)
			assert.NotErrorIs(t, err, io.EOF)
		})
	}
}

func TestWebPageIsNotAnEmptyDirectory(t *testing.T) {
	for _, text := range []string{"<html><body>Log in</body></html>", "{}", ""} {
		page := func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, text) }
		overHTTP(t, page, func(t *testing.T, _ *mock, backend storage.Backend, root string) {
			_, _, err := backend.List(t.Context(), root, "")
			assert.Error(t, err)
		})
	}
}

func TestParallelStreamsKeepTheirConnections(t *testing.T) {
	const streams = 64
	var arrived atomic.Pointer[sync.WaitGroup]
	together := func(w http.ResponseWriter, r *http.Request) {
		arrived.Load().Done()
		arrived.Load().Wait()
		serveObject(w, r)
	}
	overHTTP(t, together, func(t *testing.T, m *mock, backend storage.Backend, root string) {
		for range 3 {
			var done sync.WaitGroup
			arrived.Store(new(sync.WaitGroup))
			arrived.Load().Add(streams)
			for range streams {
				done.Go(func() {
					_, _, err := get(t, backend, root+"/key", 0, 4)
					assert.NoError(t, err)
				})
			}
			done.Wait()
		}
		connections := map[string]bool{}
		for _, r := range m.seen() {
			connections[r.RemoteAddr] = true
		}
		// On a busy machine net/http drops the odd one. Without reuse there are three times as many.
		assert.Less(t, len(connections), streams*3/2)
	})
}

func TestS3FindsTheRegion(t *testing.T) {
	for _, status := range []int{http.StatusMovedPermanently, http.StatusBadRequest} {
		m := newMock(t, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("X-Amz-Bucket-Region", "eu-north-1")
			if _, region := signer(r); region != "eu-north-1" {
				w.WriteHeader(status)
				return
			}
			serveObject(w, r)
		})
		store := newRouter(t, Options{Properties: s3At(m, "user")}).Store(nil)
		for _, requests := range []int{2, 1} {
			_, err := store.Stat(t.Context(), "s3://bucket/key")
			require.NoError(t, err)
			assert.Len(t, m.seen(), requests)
		}
	}
}

func TestS3ThrottlingIsRetried(t *testing.T) {
	var calls atomic.Int32
	m := newMock(t, func(w http.ResponseWriter, r *http.Request) {
		if calls.Add(1) < 3 {
			http.Error(w, "<Error><Code>SlowDown</Code></Error>", http.StatusServiceUnavailable)
			return
		}
		serveObject(w, r)
	})
	got, err := read(t, newRouter(t, Options{Properties: s3At(m, "user")}).Store(nil), "s3://bucket/key")
	require.NoError(t, err)
	assert.Equal(t, content, got)
}

// The mock is the proxy here, so that it sees the host that was asked for.
func TestS3Addressing(t *testing.T) {
	m := newMock(t, serveObject)
	for setting, want := range map[string]string{
		"s3.region=eu-west-1":              "http://store.test/bucket/key",
		"s3.path-style-access=false":       "http://bucket.store.test/key",
		"s3.force-virtual-addressing=True": "http://bucket.store.test/key",
	} {
		key, value, _ := strings.Cut(setting, "=")
		properties := overlay(s3Keys("user"), storage.Properties{"s3.endpoint": "http://store.test", "s3.proxy-uri": m.URL, key: value})
		_, err := newRouter(t, Options{Properties: properties}).Store(nil).Stat(t.Context(), "s3://bucket/key")
		require.NoError(t, err)
		assert.Equal(t, want, m.seen()[0].RequestURI)
	}
}

func TestAnonymousAndRequesterPays(t *testing.T) {
	m := newMock(t, serveObject)
	store := newRouter(t, Options{Properties: storage.Properties{
		"s3.endpoint": m.URL, "s3.anonymous": "true", "s3.requester-pays": "true",
		"gcs.service.host": m.URL, "gcs.no-auth": "true", "gcs.user-project": "payer",
		"adls.account-host": m.URL, "adls.account-name": "account", "adls.anon": "true",
	}}).Store(nil)
	for _, location := range []string{"s3://bucket/key", "gs://bucket/key", "abfs://bucket/key"} {
		_, err := read(t, store, location)
		require.NoError(t, err)
	}
	requests := m.seen()
	require.Len(t, requests, 3)
	for _, r := range requests {
		assert.Empty(t, r.Header.Get("Authorization"))
	}
	assert.Equal(t, "requester", requests[0].Header.Get("X-Amz-Request-Payer"))
	assert.Equal(t, "payer", requests[1].URL.Query().Get("userProject"))
}

func TestPrivateAuthority(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(serveObject))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	options := Options{Properties: overlay(s3Keys("user"), storage.Properties{"s3.endpoint": server.URL})}
	_, err := read(t, newRouter(t, options).Store(nil), "s3://bucket/key")
	requireFault(t, fault.Damaged, err)
	assert.Contains(t, fault.Remedy(err), "SSL_CERT_FILE")

	t.Setenv("AWS_CA_BUNDLE", writeFile(t, "ca.pem", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	_, err = read(t, newRouter(t, options).Store(nil), "s3://bucket/key")
	assert.NoError(t, err)
}

func TestGoogleServiceAccount(t *testing.T) {
	var status atomic.Int32
	issuer := newMock(t, func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(int(status.Load()))
		fmt.Fprint(w, `{"access_token": "issued-secret", "token_type": "Bearer", "expires_in": 3600}`)
	})
	key, err := rsa.GenerateKey(rand.Reader, 1024)
	require.NoError(t, err)
	account, err := json.Marshal(map[string]string{
		"type": "service_account", "client_email": "reader@example.test", "token_uri": issuer.URL,
		"private_key": string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})),
	})
	require.NoError(t, err)
	m := newMock(t, serveObject)
	properties := storage.Properties{"gcs.service.host": m.URL, "gcs.credentials-file": writeFile(t, "key.json", account)}
	backend := backendOf(t, Options{Properties: properties}, "gs://bucket")

	for answer, kind := range map[int32]fault.Kind{400: fault.Denied, 503: fault.Unavailable} {
		status.Store(answer)
		_, _, err := get(t, backend, "gs://bucket/key", 0, 1)
		requireFault(t, kind, err)
	}
	status.Store(http.StatusOK)
	issuer.seen()
	for range 2 {
		_, _, err := get(t, backend, "gs://bucket/key", 0, 1)
		require.NoError(t, err)
		assert.Equal(t, "Bearer issued-secret", m.seen()[0].Header.Get("Authorization"))
	}
	assert.Len(t, issuer.seen(), 1)
}

func writeFile(t *testing.T, name string, data []byte) string {
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, data, 0o600))
	return path
}
