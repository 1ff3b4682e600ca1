package kerberos

import (
	"errors"
	"regexp"
	"strings"
	"syscall"

	"github.com/jcmturner/gokrb5/v8/krberror"

	"bergfs/internal/fault"
)

// The functions below go by an error's text, as the libraries keep nothing else of it.

// errorName matches the name of a KDC's refusal, such as KDC_ERR_PREAUTH_FAILED.
var errorName = regexp.MustCompile(`\b(KDC|KRB|KRB_AP)_ERR_[A-Z_]+`)

// Explain classifies a failure to get a ticket for a service. The remedy is for a
// service that the KDC does not know.
func Explain(err error, service, remedy string) error {
	if known := explainKDC(err); known != nil {
		return known
	}
	if strings.Contains(err.Error(), "KDC_ERR_S_PRINCIPAL_UNKNOWN") {
		return fault.Denied.Errorf("the Kerberos KDC knows no service %q", service).WithRemedy("%s", remedy)
	}
	return fault.Denied.Errorf("cannot log in with Kerberos: %.300q", err.Error()).WithRemedy("run kinit")
}

func explainKeytabLogin(err error, principal, path string) error {
	if known := explainKDC(err); known != nil {
		return known
	}
	cause := errorName.FindString(err.Error())
	if cause == "" {
		cause = "its keys do not fit the KDC's answer"
	}
	return fault.Denied.Errorf("cannot log in to Kerberos as %s with the keytab %s: %s", principal, path, cause).
		WithRemedy("try `kinit -k -t KEYTAB PRINCIPAL`; a keytab is void once the principal's keys have changed")
}

// explainKDC knows the failures that any exchange with a KDC can have, and returns nil for others.
func explainKDC(err error) error {
	text := err.Error()
	switch {
	case strings.Contains(text, "no KDC"):
		return fault.Invalid.Errorf("Kerberos's configuration names no KDC for the ticket's realm").
			WithRemedy("add the realm to the file that KRB5_CONFIG names, or to /etc/krb5.conf; included files are not read")
	case strings.Contains(text, krberror.NetworkingError):
		cause := errors.New("no answer")
		if strings.Contains(text, syscall.ECONNREFUSED.Error()) {
			cause = syscall.ECONNREFUSED // which is not worth a whole timeout
		}
		return fault.Unavailable.Errorf("the Kerberos KDC is out of reach: %w", cause).
			WithRemedy("check that it is up, and its address in krb5.conf")
	case strings.Contains(text, "KRB_AP_ERR_SKEW"), strings.Contains(text, "clock skew"):
		return fault.Denied.Errorf("this host's clock is too far from the Kerberos KDC's").WithRemedy("set the clock")
	}
	return nil
}
