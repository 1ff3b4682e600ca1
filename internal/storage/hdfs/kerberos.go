package hdfs

import (
	"cmp"
	"errors"
	"os"
	"strconv"
	"strings"

	krb "github.com/jcmturner/gokrb5/v8/client"
	krbconfig "github.com/jcmturner/gokrb5/v8/config"
	"github.com/jcmturner/gokrb5/v8/credentials"

	"bergfs/internal/fault"
)

func (b *backend) usesKerberos() bool {
	return b.properties["hdfs.kerberos_ticket"] != "" || strings.EqualFold(b.conf["hadoop.security.authentication"], "kerberos")
}

func kerberosClient(cache string) (*krb.Client, error) {
	cache = cmp.Or(cache, os.Getenv("KRB5CCNAME"), "/tmp/krb5cc_"+strconv.Itoa(os.Getuid()))
	cache = strings.TrimPrefix(cache, "FILE:")
	tickets, err := loadTickets(cache)
	if err != nil {
		return nil, fault.Denied.Errorf("there is no Kerberos ticket in the file %s", cache).
			WithRemedy("run kinit, with KRB5CCNAME set to a FILE: cache")
	}
	config, err := krbconfig.Load(cmp.Or(os.Getenv("KRB5_CONFIG"), "/etc/krb5.conf"))
	if _, isHarmless := errors.AsType[krbconfig.UnsupportedDirective](err); err != nil && !isHarmless {
		return nil, fault.Invalid.Errorf("cannot read Kerberos's configuration: %w", err)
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
