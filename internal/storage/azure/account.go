package azure

import (
	"cmp"
	"encoding/base64"
	"maps"
	"regexp"
	"strings"

	"bergfs/internal/fault"
	"bergfs/internal/storage"
)

var (
	accountName = regexp.MustCompile(`^[a-z0-9][a-z0-9-]*$`)
	// publicHost matches the Blob hosts that Microsoft itself runs in its public cloud.
	publicHost = regexp.MustCompile(`^[a-z0-9-]+\.(blob\.core\.windows\.net|z\d+\.blob\.storage\.azure\.net|blob\.fabric\.microsoft\.com)$`)
)

// place is a container, and its account's Blob host if the location gave one.
type place struct{ host, container string }

// locate reads container@host/key, container/key, and Arrow's host/container/key.
func locate(l storage.Location) (p place, key string) {
	if name, host, ok := strings.Cut(l.Authority, "@"); ok {
		return place{blobHost(host), name}, l.Path
	}
	if strings.Contains(l.Authority, ".") {
		name, key, _ := strings.Cut(l.Path, "/")
		return place{blobHost(l.Authority), name}, key
	}
	return place{container: l.Authority}, l.Path
}

func blobHost(host string) string {
	return strings.Replace(strings.ToLower(host), ".dfs.", ".blob.", 1)
}

func dfsHost(host string) string { return strings.Replace(host, ".blob.", ".dfs.", 1) }

func accountOf(host string) string {
	name, _, _ := strings.Cut(host, ".")
	return name
}

// account is where a container is, and the secrets that were given for there.
type account struct{ name, endpoint, key, sas string }

func (a account) hasSecret() bool { return a.key != "" || a.sas != "" }

// account matches a location's host, which may be "" and is not to be trusted,
// with the properties.
func (b *backend) account(host string) (account, error) {
	p := b.properties
	general := parseConnection(p["adls.connection-string"])
	owner := cmp.Or(p.First(Settings.Account...), general.name)
	name := cmp.Or(accountOf(host), owner, accountOf(b.soleScope()))
	if host != "" && !accountName.MatchString(accountOf(host)) {
		return account{}, fault.Damaged.Errorf("the location's host is no Azure account's")
	}
	if !accountName.MatchString(name) && general.endpoint == "" {
		return account{}, fault.Denied.Errorf("the location names no Azure account").
			WithRemedy("set -p adls.account-name, or write abfss://CONTAINER@ACCOUNT.dfs.core.windows.net")
	}
	if host == "" || host == name {
		host = name + ".blob.core.windows.net"
	}
	isTrusted := b.named[host] || publicHost.MatchString(host)

	a := b.connection(host, general.name == name || general.name == "" && name == owner)
	a.name = name
	if a.endpoint == "" {
		a.endpoint = b.configuredEndpoint(name, name == owner || owner == "")
	}
	isRouted := a.endpoint != ""
	if !isRouted {
		a.endpoint = cmp.Or(p["adls.blob-storage-scheme"], "https") + "://" + host
	}
	a.sas = cmp.Or(a.sas, b.scoped("adls.sas-token.", host, isRouted || isTrusted))
	if !isRouted && !isTrusted && a.sas == "" {
		return account{}, fault.Denied.Errorf("%q is not a host of Azure's public cloud, and no setting names it", host).
			WithRemedy("if you trust it, set -p adls.account-host to it")
	}
	if name == owner || owner == "" && b.named[host] {
		a.sas = cmp.Or(a.sas, p["adls.sas-token"])
		a.key = cmp.Or(a.key, p.First("adls.account-key", "adls.auth.shared-key.account.key"))
	}
	return a, nil
}

// connection returns what the connection strings say about a host. One that holds a
// secret wins over one that is only an endpoint, which may be a catalog's.
func (b *backend) connection(host string, generalApplies bool) account {
	const key = "adls.connection-string"
	keys := []string{key + "." + host, key + "." + dfsHost(host), key + "." + accountOf(host)}
	if generalApplies {
		keys = append(keys, key)
	}
	var first account
	for _, key := range keys {
		candidate := parseConnection(b.properties[key])
		if candidate.hasSecret() {
			return candidate
		}
		first = cmp.Or(first, candidate)
	}
	return first
}

// configuredEndpoint returns the endpoint that the properties give an account, or "".
func (b *backend) configuredEndpoint(name string, isOwner bool) string {
	scheme := cmp.Or(b.properties["adls.blob-storage-scheme"], "https") + "://"
	host, authority := b.properties["adls.account-host"], b.properties["adls.blob-storage-authority"]
	switch {
	case host != "" && isOwner && strings.Contains(host, "://"):
		return host
	case host != "" && isOwner:
		return scheme + blobHost(host)
	case strings.HasPrefix(authority, "."):
		return scheme + name + authority
	case authority != "":
		return scheme + authority + "/" + name
	}
	return ""
}

// scoped returns the property named by a prefix and a host or, if that is
// allowed, by the prefix and the host's account.
func (b *backend) scoped(prefix, host string, byAccount bool) string {
	value := b.properties.First(prefix+host, prefix+dfsHost(host))
	if value == "" && byAccount {
		return b.properties[prefix+accountOf(host)]
	}
	return value
}

// soleScope returns the account or host of the SAS token, if there is just one.
func (b *backend) soleScope() (scope string) {
	for key := range b.properties {
		if rest, ok := strings.CutPrefix(key, "adls.sas-token."); ok {
			if scope != "" {
				return ""
			}
			scope = rest
		}
	}
	return scope
}

// accountKeyBytes is the length of every storage account's key.
const accountKeyBytes = 64

// spellOutCredential moves PyIceberg's adls.credential, which may be any kind of
// secret, to the property for its kind, unless that is set.
func spellOutCredential(properties storage.Properties) storage.Properties {
	credential := properties["adls.credential"]
	if credential == "" {
		return properties
	}
	name := "adls.token"
	key, err := base64.StdEncoding.DecodeString(credential)
	switch {
	case err == nil && len(key) == accountKeyBytes:
		name = "adls.account-key"
	case strings.Contains(credential, "sig="):
		name = "adls.sas-token"
	}
	properties = maps.Clone(properties)
	properties[name] = cmp.Or(properties[name], credential)
	return properties
}

// IsEndpoint reports whether a property is a connection string that gives an endpoint,
// but no key and no signature. Iceberg Java and Nessie name an account's endpoint so.
func IsEndpoint(property, value string) bool {
	if property != "adls.connection-string" && !strings.HasPrefix(property, "adls.connection-string.") {
		return false
	}
	a := parseConnection(value)
	return a.endpoint != "" && !a.hasSecret()
}

// parseConnection reads a connection string, or the URL that Iceberg Java takes
// for one. The SDK's parser does not tell which account it is for.
func parseConnection(text string) account {
	if strings.HasPrefix(text, "http://") || strings.HasPrefix(text, "https://") {
		endpoint, sas, _ := strings.Cut(text, "?")
		text = "BlobEndpoint=" + strings.Replace(endpoint, ".dfs.", ".blob.", 1) + ";SharedAccessSignature=" + sas
	}
	fields := map[string]string{}
	for field := range strings.SplitSeq(text, ";") {
		name, value, _ := strings.Cut(strings.TrimSpace(field), "=")
		fields[name] = value
	}
	a := account{fields["AccountName"], fields["BlobEndpoint"], fields["AccountKey"], fields["SharedAccessSignature"]}
	if _, host, _ := strings.Cut(a.endpoint, "://"); a.name == "" && strings.Contains(host, ".blob.") {
		a.name = accountOf(host)
	}
	if a.endpoint == "" && a.name != "" {
		a.endpoint = cmp.Or(fields["DefaultEndpointsProtocol"], "https") + "://" + a.name + ".blob." +
			cmp.Or(fields["EndpointSuffix"], "core.windows.net")
	}
	return a
}
