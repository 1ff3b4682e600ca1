package hive

import (
	"cmp"
	"crypto/tls"
	"maps"
	"slices"
	"strings"

	"bergfs/internal/catalog/internal/trust"
	"bergfs/internal/fault"
	"bergfs/internal/kerberos"
	"bergfs/internal/storage"
)

// Properties are the settings that Open reads, besides kerberos.Properties and those of
// TLS that all catalogs share. Known accepts their other spellings too.
var Properties = []string{
	"ugi", "metastore.catalog.default",
	"hive.metastore.sasl.enabled", "hive.kerberos-authentication",
	"hive.metastore.kerberos.principal", "hive.kerberos-service-name", "hadoop.rpc.protection",
	"hive.metastore.client.keytab", "hive.metastore.client.principal",
	"hive.metastore.use.ssl", "hive.metastore.truststore.path", "hive.metastore.truststore.password",
}

// Known reports whether a property is one of Properties, in any spelling.
func Known(property string) bool { return nameOf(property) != "" }

// nameOf returns the one of Properties that a key spells, or "". Hive writes use.SSL and
// PyIceberg lowers every key. Hive 3 also takes its names without "hive.", and Spark
// passes a catalog's Hadoop settings on from behind "hadoop.".
func nameOf(key string) string {
	key = strings.ToLower(key)
	for _, spelling := range []string{key, strings.TrimPrefix(key, "hadoop.")} {
		for _, name := range Properties {
			if spelling == name || strings.HasPrefix(spelling, "metastore.") && "hive."+spelling == name {
				return name
			}
		}
	}
	return ""
}

// settings say how to reach a metastore, and which of its catalogs to read.
type settings struct {
	ugi string
	// catalog is "" for the metastore's default.
	catalog string
	// tls and sasl are nil when they are off.
	tls  *tls.Config
	sasl *saslSettings
}

type saslSettings struct {
	login kerberos.Login
	// service is the metastore's principal, in which _HOST stands for its host.
	service string
	// protections are those that the user accepts, the most wanted first.
	protections []protection
}

func readSettings(given storage.Properties) (settings, error) {
	properties := storage.Properties{}
	maps.Copy(properties, given)
	for _, key := range slices.Sorted(maps.Keys(given)) {
		name := nameOf(key)
		if name != "" && properties[name] == "" {
			properties[name] = given[key]
		}
	}
	s := settings{ugi: properties["ugi"], catalog: strings.ToLower(properties["metastore.catalog.default"])}
	if strings.ContainsAny(s.catalog, "@#!") {
		return s, fault.Invalid.Errorf("%q cannot be the name of a metastore's catalog", s.catalog).
			WithRemedy("set -p metastore.catalog.default to the plain name, such as spark")
	}
	var err error
	s.tls, err = readTLS(properties)
	if err != nil {
		return s, err
	}
	s.sasl, err = readSASL(properties)
	return s, err
}

func readTLS(properties storage.Properties) (*tls.Config, error) {
	isOn, err := anyIsOn(properties, "hive.metastore.use.ssl")
	if !isOn {
		return nil, err
	}
	config, err := trust.Config(properties["ssl.cabundle"], properties["ssl.client.cert"], properties["ssl.client.key"])
	if err != nil {
		return nil, err
	}
	path := properties["hive.metastore.truststore.path"]
	if path != "" {
		config.RootCAs, err = addTruststore(config.RootCAs, path, properties["hive.metastore.truststore.password"])
	}
	return config, err
}

func readSASL(properties storage.Properties) (*saslSettings, error) {
	isOn, err := anyIsOn(properties, "hive.metastore.sasl.enabled", "hive.kerberos-authentication")
	if !isOn {
		return nil, err
	}
	s := &saslSettings{login: kerberos.LoginFrom(properties)}
	s.login.Keytab = cmp.Or(properties["hive.metastore.client.keytab"], s.login.Keytab)
	s.login.Principal = cmp.Or(properties["hive.metastore.client.principal"], s.login.Principal)

	serviceName := cmp.Or(properties["hive.kerberos-service-name"], "hive")
	s.service = cmp.Or(properties["hive.metastore.kerberos.principal"], serviceName+"/_HOST")
	if !strings.Contains(s.service, "/") {
		return nil, fault.Invalid.Errorf("hive.metastore.kerberos.principal names no host: %q", s.service).
			WithRemedy("give the metastore's principal, not your own, such as hive/_HOST@EXAMPLE.COM")
	}
	s.protections, err = parseProtections(properties["hadoop.rpc.protection"])
	return s, err
}

// anyIsOn takes PyIceberg's words for true and false. It refuses others, since a
// mistyped word would turn security off.
func anyIsOn(properties storage.Properties, keys ...string) (bool, error) {
	isOn := false
	for _, key := range keys {
		switch strings.ToLower(strings.TrimSpace(properties[key])) {
		case "true", "t", "yes", "y", "on", "1":
			isOn = true
		case "", "false", "f", "no", "n", "off", "0":
		default:
			return false, fault.Invalid.Errorf("%s must be true or false", key).WithRemedy("set -p %s=true, or leave it out", key)
		}
	}
	return isOn, nil
}
