package wire

import (
	"crypto/tls"
	"crypto/x509"
	"net"
	"net/http"
	"net/url"
	"time"
)

const (
	// idleConnections lets 64 parallel streams, and the metadata reads beside
	// them, each find a warm connection.
	idleConnections = 128
	// idleTimeout is under the 20 seconds after which S3 drops a connection.
	idleTimeout = 18 * time.Second
	// connectTimeout leaves time to try another of a service's addresses.
	connectTimeout = 10 * time.Second
)

// Client is shared by all stores, so that connections outlast credentials.
var Client = NewClient(nil, nil)

// NewClient returns a client that follows no redirect and decompresses nothing.
// Nil means the system's authorities, and the environment's proxy.
func NewClient(authorities *x509.CertPool, proxy *url.URL) *http.Client {
	// With its own dialer a transport speaks only HTTP/1.1, which suits us:
	// HTTP/2 would put every stream on one connection.
	transport := &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: connectTimeout}).DialContext,
		TLSClientConfig:     &tls.Config{RootCAs: authorities},
		TLSHandshakeTimeout: connectTimeout,
		MaxIdleConnsPerHost: idleConnections,
		IdleConnTimeout:     idleTimeout,
		DisableCompression:  true,
	}
	if proxy != nil {
		transport.Proxy = http.ProxyURL(proxy)
	}
	return &http.Client{
		Transport:     transport,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}
