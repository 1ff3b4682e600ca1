package httpserver

import (
	"crypto/tls"
	"net"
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

// HostFor returns a host that the certificate is for, and that should lead to a listener's
// address, or "". The address is nil or unspecified for every interface.
func (c *Certificate) HostFor(typed string, address net.IP) string {
	leaf := c.current.Load().Leaf
	hosts := []string{typed}
	switch {
	case address.IsLoopback():
		hosts = append(hosts, "localhost", address.String())
	case address == nil || address.IsUnspecified():
		hosts = slices.Clone(leaf.DNSNames)
		for _, certified := range leaf.IPAddresses {
			hosts = append(hosts, certified.String())
		}
	default:
		hosts = slices.Concat(hosts, []string{address.String()}, leaf.DNSNames)
	}
	for _, host := range hosts {
		if !strings.Contains(host, "*") && leaf.VerifyHostname(host) == nil {
			return host
		}
	}
	return ""
}

func (c *Certificate) get(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	return c.current.Load(), nil
}
