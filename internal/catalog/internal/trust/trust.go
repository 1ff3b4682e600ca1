// Package trust builds TLS settings from PEM files.
package trust

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"io"
	"os"
	"strings"

	"bergfs/internal/fault"
)

// maxBytes is many times a system's whole bundle of authorities.
const maxBytes = 8 << 20

// Config trusts the authorities in one file instead of the system's, and
// presents a client certificate. Any name may be empty; without a key's file,
// the key is in the certificate's.
func Config(authorities, certificate, key string) (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if authorities != "" {
		text, err := read(authorities)
		if err != nil {
			return nil, err
		}
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(text) {
			return nil, fault.Invalid.Errorf("%s holds no certificate", authorities).WithRemedy("name a file in PEM format")
		}
	}
	if certificate == "" && key == "" {
		return config, nil
	}
	public, err := read(cmp.Or(certificate, key))
	if err != nil {
		return nil, err
	}
	private, err := read(cmp.Or(key, certificate))
	if err != nil {
		return nil, err
	}
	pair, err := tls.X509KeyPair(public, private)
	if err != nil {
		return nil, fault.Invalid.Errorf("client certificate %s: %w", certificate, err).
			WithRemedy("name a certificate and its unencrypted key, in PEM format")
	}
	config.Certificates = []tls.Certificate{pair}
	return config, nil
}

func read(path string) ([]byte, error) {
	if strings.Contains(path, "-----BEGIN") {
		return nil, fault.Invalid.Errorf("a certificate or key was given in place of its file's name").
			WithRemedy("save it to a file, and name that")
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, fault.Invalid.Errorf("TLS settings: %w", err).WithRemedy("name a readable file in PEM format")
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, maxBytes))
	if err != nil {
		return nil, fault.Invalid.Errorf("TLS settings: %w", err).WithRemedy("name a readable file in PEM format")
	}
	return text, nil
}
