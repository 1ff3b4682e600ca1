package hdfs

import (
	"cmp"
	"errors"
	"os"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"time"

	krb "github.com/jcmturner/gokrb5/v8/client"
	krbconfig "github.com/jcmturner/gokrb5/v8/config"
	"github.com/jcmturner/gokrb5/v8/credentials"
	"github.com/jcmturner/gokrb5/v8/iana/nametype"
	"github.com/jcmturner/gokrb5/v8/krberror"
	"github.com/jcmturner/gokrb5/v8/types"

	"bergfs/internal/fault"
)

const useFileCache = "set KRB5CCNAME to FILE:PATH, and run kinit"

// cacheType matches the start of a name such as KEYRING:persistent:1000.
var cacheType = regexp.MustCompile(`^[A-Z]+:`)

func (b *backend) usesKerberos() bool {
	return b.properties["hdfs.kerberos_ticket"] != "" || strings.EqualFold(b.conf["hadoop.security.authentication"], "kerberos")
}

func kerberosClient(cache string) (*krb.Client, error) {
	cache = cmp.Or(cache, os.Getenv("KRB5CCNAME"), "/tmp/krb5cc_"+strconv.Itoa(os.Getuid()))
	cache = strings.TrimPrefix(cache, "FILE:")
	if cacheType.MatchString(cache) {
		return nil, fault.Denied.Errorf("the Kerberos cache %s is not a file, so it cannot be read", cache).WithRemedy(useFileCache)
	}
	tickets, err := loadTickets(cache)
	if err != nil {
		return nil, fault.Denied.Errorf("there is no Kerberos ticket in the file %s", cache).WithRemedy(useFileCache)
	}
	if end := expiry(tickets); !end.IsZero() && time.Now().After(end) {
		return nil, fault.Denied.Errorf("the Kerberos ticket in %s expired at %s", cache, end.UTC().Format(time.RFC3339)).
			WithRemedy("run kinit; a mount finds the new ticket by itself")
	}
	config, err := krbconfig.Load(cmp.Or(os.Getenv("KRB5_CONFIG"), "/etc/krb5.conf"))
	if _, isHarmless := errors.AsType[krbconfig.UnsupportedDirective](err); err != nil && !isHarmless {
		return nil, fault.Invalid.Errorf("cannot read Kerberos's configuration: %w", err).WithRemedy("name its file in KRB5_CONFIG")
	}
	client, err := krb.NewFromCCache(tickets, config)
	if err != nil {
		return nil, fault.Denied.Errorf("cannot use the Kerberos tickets in %s: %w", cache, err).WithRemedy("run kinit")
	}
	return client, nil
}

// loadTickets survives the library's panic on a short file.
func loadTickets(path string) (_ *credentials.CCache, err error) {
	defer fault.Recover(&err)
	return credentials.LoadCCache(path)
}

// expiry is when the ticket that gets other tickets ends, or zero if there is none.
func expiry(tickets *credentials.CCache) time.Time {
	granter := types.NewPrincipalName(nametype.KRB_NT_SRV_INST, "krbtgt/"+tickets.GetClientRealm())
	if ticket, ok := tickets.GetEntry(granter); ok {
		return ticket.EndTime
	}
	return time.Time{}
}

// explainLogin goes by the error's text, as the libraries keep nothing else of it.
func explainLogin(err error, service string) error {
	switch text := err.Error(); {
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
	case strings.Contains(text, "KDC_ERR_S_PRINCIPAL_UNKNOWN"):
		return fault.Denied.Errorf("the Kerberos KDC knows no service %q", service).
			WithRemedy("check dfs.namenode.kerberos.principal, and name the NameNode by the host in its principal")
	}
	return fault.Denied.Errorf("cannot log in with Kerberos: %.300q", err.Error()).WithRemedy("run kinit")
}
