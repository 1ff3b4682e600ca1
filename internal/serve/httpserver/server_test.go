package httpserver_test

import (
	"context"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/serve/httpserver"
	"bergfs/internal/serve/listen"
	"bergfs/internal/serve/web"
	"bergfs/internal/testing/testserve"
)

const readme = "/files/README.txt"

func serve(t *testing.T, edit func(*httpserver.Options)) (*testserve.Server, testserve.Client) {
	server := testserve.Open(t, t.TempDir(), testserve.Options{IsPublic: true})
	options := server.HTTPOptions("http")
	edit(&options)
	address := server.Listen(httpserver.New(options, web.New(server.Gate, nil)))
	if options.Certificate != nil {
		return server, testserve.Client{T: t, URL: "https://" + address}
	}
	return server, testserve.Client{T: t, URL: "http://" + address}
}

func TestTheHostIsChecked(t *testing.T) {
	for name, test := range map[string]struct {
		hosts             []string
		isBehindProxy     bool
		answered, refused []string
	}{
		"by default":              {answered: []string{"localhost:1", "LOCALHOST.", "127.0.0.1", "[::1]:80"}, refused: []string{"other.example", "localhost.other.example"}},
		"with names":              {hosts: []string{"Lake.example:8443"}, answered: []string{"lake.example:443"}, refused: []string{"a.lake.example"}},
		"behind a proxy":          {isBehindProxy: true, answered: []string{"other.example"}},
		"behind a proxy, by name": {isBehindProxy: true, hosts: []string{"lake.example"}, answered: []string{"lake.example"}, refused: []string{"other.example"}},
	} {
		_, client := serve(t, func(options *httpserver.Options) {
			options.Hosts = test.hosts
			options.IsBehindProxy = test.isBehindProxy
		})
		for _, host := range test.answered {
			assert.Equal(t, http.StatusOK, client.Get(readme, "Host", host).Status, "%s: %s", name, host)
		}
		for _, host := range test.refused {
			answer := client.Get(readme, "Host", host)
			assert.Equal(t, http.StatusMisdirectedRequest, answer.Status, "%s: %s", name, host)
			assert.Contains(t, answer.Body, "--allow-host")
			assert.Equal(t, http.StatusOK, client.Get("/healthz", "Host", host).Status)
		}
	}
}

func TestOnlyAProxyMayNameTheClient(t *testing.T) {
	for isBehindProxy, want := range map[bool]string{false: "client=127.0.0.1 ", true: "client=192.0.2.2 "} {
		server, client := serve(t, func(options *httpserver.Options) { options.IsBehindProxy = isBehindProxy })
		client.Get(readme, "X-Forwarded-For", "192.0.2.1, 192.0.2.2")
		server.AwaitLog(want)
	}
}

func TestACertificateIsReadAgain(t *testing.T) {
	certFile := filepath.Join(t.TempDir(), "cert.pem")
	keyFile := filepath.Join(t.TempDir(), "key.pem")
	first := testserve.WriteCertificate(t, certFile, keyFile)
	certificate, err := httpserver.LoadCertificate(certFile, keyFile)
	require.NoError(t, err)
	_, client := serve(t, func(options *httpserver.Options) { options.Certificate = certificate })
	isTrustedBy := func(config *tls.Config) bool {
		client.TLS = config
		return client.Get(readme, "Host", testserve.CertifiedName).Status == http.StatusOK
	}
	assert.True(t, isTrustedBy(first))

	second := testserve.WriteCertificate(t, certFile, keyFile)
	require.NoError(t, certificate.Reload())
	assert.False(t, isTrustedBy(first))
	assert.True(t, isTrustedBy(second))

	require.NoError(t, os.WriteFile(keyFile, nil, 0o600))
	assert.ErrorContains(t, certificate.Reload(), keyFile)
	assert.True(t, isTrustedBy(second), "a mistake changes nothing")
}

func TestThePrintedHostIsOneThatTheCertificateIsFor(t *testing.T) {
	certFile := filepath.Join(t.TempDir(), "cert.pem")
	keyFile := filepath.Join(t.TempDir(), "key.pem")
	testserve.WriteCertificate(t, certFile, keyFile)
	certificate, err := httpserver.LoadCertificate(certFile, keyFile)
	require.NoError(t, err)
	assert.Equal(t, testserve.CertifiedName, certificate.HostFor("", nil))
	assert.Equal(t, testserve.CertifiedName, certificate.HostFor("192.0.2.1", net.ParseIP("192.0.2.1")))
	assert.Equal(t, "127.0.0.1", certificate.HostFor("localhost", net.ParseIP("127.0.0.1")))
	assert.Empty(t, certificate.HostFor("::1", net.IPv6loopback), "its name need not lead to loopback")
}

func TestAConnectionPastTheLimitIsToldSo(t *testing.T) {
	_, client := serve(t, func(*httpserver.Options) {})
	dial := func() net.Conn {
		conn, err := net.Dial("tcp", client.URL[len("http://"):])
		require.NoError(t, err)
		t.Cleanup(func() { _ = conn.Close() })
		return conn
	}
	for range listen.MaxConnections {
		// After a request, the server keeps a connection for a minute.
		_, err := io.WriteString(dial(), "HEAD /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n")
		require.NoError(t, err)
	}
	answer, err := io.ReadAll(dial())
	require.NoError(t, err)
	assert.Regexp(t, `(?s)^HTTP/1.1 503 .*too many connections\n$`, string(answer))
}

// waiting is a handler that sends a word, and another when it is told to.
type waiting chan struct{}

func (resume waiting) Serve(w *httpserver.Response, r *http.Request) {
	_, _ = io.WriteString(w, "start ")
	w.Flush()
	select {
	case <-resume:
		_, _ = io.WriteString(w, "end")
	case <-r.Context().Done():
		w.Reset()
	}
}

func TestAStopLetsADownloadFinishOrBreaksIt(t *testing.T) {
	for _, isPatient := range []bool{true, false} {
		tree := testserve.Open(t, t.TempDir(), testserve.Options{})
		resume := make(waiting)
		server := httpserver.New(tree.HTTPOptions("http"), resume)
		client := testserve.Client{T: t, URL: "http://" + tree.Listen(server)}
		body := client.Open("/")
		ctx, giveUp := context.WithCancel(t.Context())
		if isPatient {
			go server.Stop(ctx)
			close(resume)
		} else {
			giveUp()
			server.Stop(ctx)
			assert.Contains(t, tree.Log(), "result=broken bytes=6", "the process may end once Stop returns")
		}
		text, err := io.ReadAll(body)
		assert.Equal(t, isPatient, err == nil, "%q, %v", text, err)
		giveUp()
	}
}

func TestHeadersAreBounded(t *testing.T) {
	_, client := serve(t, func(*httpserver.Options) {})
	assert.Equal(t, http.StatusOK, client.Get(readme, "X-Filler", strings.Repeat("a", 31<<10)).Status)
	_, client = serve(t, func(*httpserver.Options) {})
	assert.Equal(t, http.StatusRequestHeaderFieldsTooLarge, client.Get(readme, "X-Filler", strings.Repeat("a", 32<<10)).Status)
}
