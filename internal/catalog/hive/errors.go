package hive

import (
	"crypto/tls"
	"errors"
	"io"
	"net"
	"syscall"

	"bergfs/internal/catalog/internal/retry"
	"bergfs/internal/catalog/internal/secret"
	"bergfs/internal/fault"
	"bergfs/internal/kerberos"
)

// In the errors of a connection's setup, "it" is the metastore, which explain names.
var (
	errNeedsSASL error = fault.Denied.Errorf("it requires Kerberos (SASL)").
			WithRemedy("set -p hive.metastore.sasl.enabled=true, and run kinit or name a keytab with -p kerberos.keytab")
	errNoSASL error = fault.Denied.Errorf("it does not use Kerberos (SASL), so it cannot prove who it is").
			WithRemedy("if that is right, leave out hive.metastore.sasl.enabled and hive.kerberos-authentication")
	errNeedsTLS error = fault.Damaged.Errorf("it requires TLS").
			WithRemedy("set -p hive.metastore.use.ssl=true")
)

// explain classifies what made a connection useless.
func explain(host string, err error) error {
	const remedy = "check the host and port; the framed, compact and HTTP transports are not supported"
	if known, ok := errors.AsType[*fault.Error](err); ok {
		return fault.KindOf(known).Errorf("the metastore at %s: %w", host, known)
	}
	switch {
	case errors.Is(err, kerberos.ErrTampered):
		return fault.Damaged.Errorf("%s: %w", host, err).WithRemedy("check what lies between this host and the metastore")
	case errors.Is(err, errMalformed), errors.Is(err, errTooLarge):
		return fault.Damaged.Errorf("%s: %w", host, err).WithRemedy(remedy)
	}
	return fault.Unavailable.Errorf("no answer from the metastore at %s: %w", host, err).WithRemedy(remedy)
}

// explainHandshake classifies a failure to start TLS.
func explainHandshake(err error) error {
	const withoutTLS = "if it does not use TLS, leave out hive.metastore.use.ssl"
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return fault.Damaged.Errorf("%w", secret.Hide(err)).
			WithRemedy("name the metastore by a host in its certificate, and its authority with -p hive.metastore.truststore.path or -p ssl.cabundle")
	}
	if _, ok := errors.AsType[tls.RecordHeaderError](err); ok {
		return fault.Damaged.Errorf("it does not answer in TLS").WithRemedy(withoutTLS)
	}
	if isAlert(err) {
		return explainAlert(err)
	}
	// A metastore without TLS hangs up or waits, but so does a load balancer during an outage.
	return fault.Unavailable.Errorf("it does not answer in TLS: %w", retry.Briefly(err)).WithRemedy(withoutTLS)
}

// isAlert reports that the other side of a TLS connection has refused it.
func isAlert(err error) bool {
	cause, ok := errors.AsType[*net.OpError](err)
	return ok && cause.Op == "remote error"
}

func explainAlert(err error) error {
	return fault.Denied.Errorf("it refuses the TLS connection: %w", err).
		WithRemedy("it may want a client certificate that it trusts: set -p ssl.client.cert and -p ssl.client.key; it must offer TLS 1.2 or later")
}

func isHangUp(err error) bool {
	return errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE)
}
