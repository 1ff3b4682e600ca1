package router

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strings"

	"bergfs/internal/fault"
	"bergfs/internal/storage"
)

// merge decides the properties of one request. The grant may be nil.
//
// Options and the endpoint are the user's where given, else the catalog's: only
// the user knows how this host reaches a store.
//
// Credentials come whole from one side. A grant wins, as it does in the engines,
// because the catalog issued it for this very table. The catalog never chooses a
// profile, a role or a file on this host.
//
// The user's credentials, ambient ones included, go to an endpoint that only the
// catalog named in one case: the user named none, and the catalog vends nothing.
// Such a catalog expects its clients to bring keys for its store, and mounting it
// says that the user has done so. A catalog that does vend has no use for them.
func (k *kind) merge(user, catalog storage.Properties, grant *storage.Grant, vends bool) (storage.Properties, error) {
	s := k.settings
	merged := storage.Properties{}
	if grant != nil {
		catalog = overlay(catalog, grant.Properties)
	}
	options := slices.Concat(s.Options, s.Borrowed)
	options.Copy(merged, catalog)
	maps.DeleteFunc(merged, func(key, _ string) bool { return user[otherSpelling(key)] != "" })
	options.Copy(merged, user)
	s.Personal.Copy(merged, user)

	usersEndpoint := s.EndpointIn(user)
	catalogsEndpoint := s.EndpointIn(catalog)
	switch {
	case len(usersEndpoint) > 0:
		maps.Copy(merged, usersEndpoint)
	case grant == nil && k.environmentEndpoint() != "":
		// The environment's endpoint goes with the user's credentials.
	case grant == nil && vends && len(catalogsEndpoint) > 0:
		return nil, fault.Denied.Errorf("the catalog's credentials do not cover this location").
			WithRemedy("to read it with your own, name the store's endpoint with -p %s", s.Endpoint[0])
	default:
		maps.Copy(merged, catalogsEndpoint)
	}

	if grant != nil {
		s.Account.Copy(merged, user)
		s.Account.Copy(merged, catalog)
		maps.Copy(merged, s.SecretsIn(grant.Properties))
		return merged, nil
	}
	s.Account.Copy(merged, catalog)
	slices.Concat(s.Account, s.Identity).Copy(merged, user)
	maps.Copy(merged, s.SecretsIn(user))
	return merged, nil
}

// otherSpelling returns the property that a catalog's option would override, though
// it says the same thing.
func otherSpelling(key string) string {
	if key == "s3.force-virtual-addressing" {
		return "s3.path-style-access"
	}
	_, setting, _ := strings.Cut(key, ".")
	return "client." + setting
}

func overlay(under, over storage.Properties) storage.Properties {
	both := storage.Properties{}
	maps.Copy(both, under)
	maps.Copy(both, over)
	return both
}

// grantFor returns the grant with the longest prefix of location, of those that
// hold a secret for this kind of store.
func (k *kind) grantFor(location string, grants []storage.Grant) (best *storage.Grant) {
	longest := -1
	for i, grant := range grants {
		// Spellings such as s3 and s3a are one, and a prefix may be a bare scheme.
		prefix := respell(grant.Prefix)
		covers := strings.HasPrefix(respell(location), prefix) || strings.HasPrefix(location, grant.Prefix)
		if covers && len(prefix) > longest && k.isServedBy(grant) {
			best, longest = &grants[i], len(prefix)
		}
	}
	return best
}

// isServedBy reports whether a grant holds a secret for this kind of store.
func (k *kind) isServedBy(grant storage.Grant) bool {
	return len(k.settings.SecretsIn(grant.Properties)) > 0
}

func respell(location string) string {
	if _, rest, ok := strings.Cut(location, "://"); ok {
		return storage.Parse(location).Kind() + "://" + rest
	}
	return location
}

func vendsAny(grants []storage.Grant) bool {
	return slices.ContainsFunc(grants, func(grant storage.Grant) bool {
		return slices.ContainsFunc(kinds, func(k *kind) bool { return k.isServedBy(grant) })
	})
}

// fingerprint names a set of properties without revealing them.
func fingerprint(properties storage.Properties) string {
	hash := sha256.New()
	for _, key := range slices.Sorted(maps.Keys(properties)) {
		fmt.Fprintf(hash, "%d:%s%d:%s", len(key), key, len(properties[key]), properties[key])
	}
	return hex.EncodeToString(hash.Sum(nil))
}
