package httpserver

import (
	"crypto/tls"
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
