package httpserver

import (
	"crypto/tls"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"

	"bergfs/internal/fault"
)

// Certificate is a certificate and its key, which can be read again.
type Certificate struct {
	certFile, keyFile string
	current           atomic.Pointer[tls.Certificate]
}

// LoadCertificate reads two PEM files.
func LoadCertificate(certFile, keyFile string) (*Certificate, error) {
	c := &Certificate{certFile: certFile, keyFile: keyFile}
	return c, c.Reload()
}

// Reload keeps the old certificate after a mistake.
func (c *Certificate) Reload() error {
	loaded, err := tls.LoadX509KeyPair(c.certFile, c.keyFile)
	if err != nil {
		return fault.Invalid.Errorf("the certificate %s with the key %s cannot be used: %w", c.certFile, c.keyFile, err).
			WithRemedy("give --tls-cert the chain and --tls-key its unencrypted key, both as PEM")
	}
	c.current.Store(&loaded)
	return nil
}

// Names returns the host names that the certificate is for.
func (c *Certificate) Names() []string { return c.current.Load().Leaf.DNSNames }

func (c *Certificate) get(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	return c.current.Load(), nil
}

// CheckHost refuses a request that calls the server by a name which is not its own. A page
// from elsewhere could otherwise point its own name here, and read the answers.
func (w *Response) CheckHost(r *http.Request) error {
	host := strings.TrimSuffix((&url.URL{Host: r.Host}).Hostname(), ".")
	if w.server.isCalled(host) {
		return nil
	}
	return fault.Denied.Errorf("this server does not answer to the name %q", host).WithRemedy("use its address, or start it with --allow-host")
}

func (s *Server) isCalled(host string) bool {
	options := s.options
	_, err := netip.ParseAddr(host)
	isHost := func(name string) bool { return strings.EqualFold(name, host) }
	switch {
	// Only HTTP/1.0 sends no name, and no browser speaks that.
	case err == nil, host == "", isHost("localhost"), slices.ContainsFunc(options.Hosts, isHost):
		return true
	case options.Certificate != nil && options.Certificate.current.Load().Leaf.VerifyHostname(host) == nil:
		return true
	}
	return options.IsBehindProxy && len(options.Hosts) == 0
}
