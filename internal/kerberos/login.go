// Package kerberos logs in to Kerberos for HDFS and the Hive Metastore, and protects
// the messages that are exchanged with a service.
package kerberos

import (
	"cmp"
	"errors"
	"os"
	"strings"

	krb "github.com/jcmturner/gokrb5/v8/client"
	krbconfig "github.com/jcmturner/gokrb5/v8/config"
	"github.com/jcmturner/gokrb5/v8/credentials"

	"bergfs/internal/fault"
	"bergfs/internal/storage"
)

// Properties are the settings that LoginFrom reads.
var Properties = []string{"kerberos.keytab", "kerberos.principal", "hdfs.kerberos_ticket"}

// Login says where a user's tickets come from. Its zero value is the environment's cache.
type Login struct {
	// Cache names a credential cache, which kinit fills.
	Cache string
	// Keytab, if set, is used instead of a cache.
	Keytab string
	// Principal chooses among the keytab's. By default it is the first.
	Principal string
}

// LoginFrom reads a login from the user's properties.
func LoginFrom(properties storage.Properties) Login {
	return Login{
		Cache:     properties["hdfs.kerberos_ticket"],
		Keytab:    properties["kerberos.keytab"],
		Principal: properties["kerberos.principal"],
	}
}

// Client reads the cache, or logs in with the keytab, anew. Call it for each connection,
// so that a login lasts through expired tickets and replaced keys. It may wait for the KDC.
func (l Login) Client() (*krb.Client, error) {
	tickets, err := l.tickets()
	if err != nil {
		return nil, err
	}
	config, err := loadConfig()
	if err != nil {
		return nil, err
	}
	client, err := krb.NewFromCCache(tickets, config)
	if err != nil {
		return nil, fault.Denied.Errorf("cannot use the Kerberos tickets: %w", err).WithRemedy("run kinit")
	}
	return client, nil
}

func (l Login) tickets() (*credentials.CCache, error) {
	if l.Keytab != "" {
		return ticketsFromKeytab(l.Keytab, l.Principal)
	}
	tickets, err := ticketsFromCache(l.Cache)
	// MIT's library also turns to this variable when the cache has no good ticket. A cache
	// that a property names is the user's choice of whom to be, so nothing replaces it.
	fallback := os.Getenv("KRB5_CLIENT_KTNAME")
	if err != nil && fallback != "" && l.Cache == "" {
		return ticketsFromKeytab(fallback, l.Principal)
	}
	return tickets, err
}

func loadConfig() (*krbconfig.Config, error) {
	config, err := krbconfig.Load(cmp.Or(os.Getenv("KRB5_CONFIG"), "/etc/krb5.conf"))
	if _, isHarmless := errors.AsType[krbconfig.UnsupportedDirective](err); err != nil && !isHarmless {
		return nil, fault.Invalid.Errorf("cannot read Kerberos's configuration: %w", err).WithRemedy("name its file in KRB5_CONFIG")
	}
	return config, nil
}

// OnHost replaces the _HOST in a principal such as hive/_HOST@REALM, as Hadoop does.
func OnHost(principal, host string) string {
	return strings.Replace(principal, "/_HOST", "/"+strings.ToLower(host), 1)
}
