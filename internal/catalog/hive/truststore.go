package hive

import (
	"bytes"
	"cmp"
	"crypto/x509"
	"errors"
	"io"
	"os"

	"github.com/pavlo-v-chernykh/keystore-go/v4"
	"software.sslmate.com/src/go-pkcs12"

	"bergfs/internal/fault"
)

const (
	// maxTruststoreBytes is many times Java's own bundle of authorities.
	maxTruststoreBytes = 8 << 20
	// javasPassword is that of the truststore that comes with Java, and of most copies of it.
	javasPassword = "changeit"
	jksMagic      = "\xfe\xed\xfe\xed"
)

// addTruststore adds the authorities in a JKS, PKCS #12 or PEM file to a pool, which may be nil.
func addTruststore(pool *x509.CertPool, path, password string) (*x509.CertPool, error) {
	stored, err := readTruststore(path)
	if err != nil {
		return nil, fault.Invalid.Errorf("cannot read the truststore: %w", err).
			WithRemedy("name a JKS, PKCS #12 or PEM file in hive.metastore.truststore.path")
	}
	if pool == nil {
		pool = x509.NewCertPool()
	}
	if pool.AppendCertsFromPEM(stored) {
		return pool, nil
	}
	certificates, err := decodeTruststore(stored, password)
	if err != nil || len(certificates) == 0 {
		return nil, fault.Invalid.Errorf("the truststore %s has another password, or is no JKS, PKCS #12 or PEM file of trusted certificates", path).
			WithRemedy("set -p hive.metastore.truststore.password, or export it with `keytool -list -rfc` and name that file")
	}
	for _, certificate := range certificates {
		pool.AddCert(certificate)
	}
	return pool, nil
}

func readTruststore(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, maxTruststoreBytes))
}

func decodeTruststore(stored []byte, password string) (_ []*x509.Certificate, err error) {
	defer fault.Recover(&err)
	if bytes.HasPrefix(stored, []byte(jksMagic)) {
		return decodeJKS(stored, cmp.Or(password, javasPassword))
	}
	certificates, err := pkcs12.DecodeTrustStore(stored, password)
	if errors.Is(err, pkcs12.ErrIncorrectPassword) && password == "" {
		return pkcs12.DecodeTrustStore(stored, javasPassword)
	}
	return certificates, err
}

// decodeJKS leaves out what Go cannot parse, as Java's bundle holds some very old certificates.
func decodeJKS(stored []byte, password string) ([]*x509.Certificate, error) {
	store := keystore.New()
	if err := store.Load(bytes.NewReader(stored), []byte(password)); err != nil {
		return nil, err
	}
	var certificates []*x509.Certificate
	for _, alias := range store.Aliases() {
		entry, err := store.GetTrustedCertificateEntry(alias)
		if err != nil {
			continue
		}
		certificate, err := x509.ParseCertificate(entry.Certificate.Content)
		if err == nil {
			certificates = append(certificates, certificate)
		}
	}
	return certificates, nil
}
