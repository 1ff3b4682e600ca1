package rest

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"bergfs/internal/fault"
	"bergfs/internal/storage"
)

type credential struct {
	Prefix string   `json:"prefix"`
	Config settings `json:"config"`
}

// grantsOf puts the credentials in a table's config, or else in the catalog's,
// under the empty prefix, where any of its storage-credentials wins over them.
func (c *Catalog) grantsOf(result loadResult) []storage.Grant {
	grants := toGrants(result.Credentials)
	if slices.ContainsFunc(grants, func(g storage.Grant) bool { return g.Prefix == "" }) {
		return grants
	}
	for _, config := range []storage.Properties{storage.Properties(result.Config), c.served} {
		if _, credentials := splitStorage(config); credentials != nil {
			return append(grants, newGrant("", credentials))
		}
	}
	return grants
}

func toGrants(credentials []credential) (grants []storage.Grant) {
	for _, c := range credentials {
		if len(c.Config) > 0 {
			grants = append(grants, newGrant(c.Prefix, storage.Properties(c.Config)))
		}
	}
	return grants
}

func newGrant(prefix string, properties storage.Properties) storage.Grant {
	grant := storage.Grant{Prefix: prefix, Properties: maps.Clone(properties)}
	for key, value := range properties {
		if ms, _ := strconv.ParseInt(value, 10, 64); ms > 0 && isExpiryKey(key) {
			grant.Expires = earlier(grant.Expires, time.UnixMilli(ms))
		}
	}
	return grant
}

func earliest(grants []storage.Grant) (expires time.Time) {
	for _, grant := range grants {
		expires = earlier(expires, grant.Expires)
	}
	return expires
}

// earlier takes the zero time for never.
func earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

// credentialsEndpoint ignores an endpoint on another server, which would be sent
// the catalog's token.
func (t *table) credentialsEndpoint(config storage.Properties) string {
	c := t.catalog
	if named := config.First(refreshKeys...); named != "" {
		if u, ok := parseURL(c.asMounted(resolveEndpoint(c.uri, named))); ok && originOf(u) == c.client.origin {
			return u.String()
		}
	}
	if slices.Contains(c.endpoints, "GET /v1/{prefix}/namespaces/{namespace}/tables/{table}/credentials") {
		return t.url + "/credentials"
	}
	return ""
}

func (t *table) vend(ctx context.Context, renew bool) ([]storage.Grant, error) {
	return t.grants.get(ctx, func([]storage.Grant) bool { return renew })
}

// lastGrants is empty if the table has none, or was loaded without asking for any.
func (t *table) lastGrants() []storage.Grant {
	if last := t.grants.current.Load(); last != nil {
		return last.value
	}
	return nil
}

// fetchGrants asks the credentials endpoint. If that fails, or covers less than
// the last grants did, it loads the table.
func (t *table) fetchGrants(ctx context.Context) ([]storage.Grant, time.Time, error) {
	if len(t.lastGrants()) == 0 {
		grants, err := t.askAfterAll(ctx)
		return grants, earliest(grants), err
	}
	fromEndpoint, isEnough := t.askCredentialsEndpoint(ctx)
	if isEnough {
		return fromEndpoint, earliest(fromEndpoint), nil
	}
	result, err := t.reload(ctx)
	if err != nil {
		return nil, time.Time{}, fault.KindOf(err).Errorf("cannot renew the table's credentials: %w", err)
	}
	grants := t.catalog.grantsOf(result)
	if len(grants) == 0 {
		grants = fromEndpoint
	}
	if len(grants) == 0 {
		return nil, time.Time{}, fault.Denied.Errorf("%s no longer vends credentials for the table", t.catalog.uri).
			WithRemedy("%s", privilegeRemedies[t.catalog.client.vendor])
	}
	return grants, earliest(grants), nil
}

// askCredentialsEndpoint also reports whether the grants cover all that the last did.
func (t *table) askCredentialsEndpoint(ctx context.Context) (grants []storage.Grant, isEnough bool) {
	t.mu.Lock()
	endpoint := t.credentialsURL
	t.mu.Unlock()
	if endpoint == "" {
		return nil, false
	}
	var result loadResult
	if _, err := t.catalog.client.call(ctx, request{url: endpoint, token: &t.token}, &result); err != nil {
		return nil, false
	}
	grants = toGrants(result.Credentials)
	if len(grants) == 0 {
		return nil, false
	}
	return t.catalog.succeed(t.lastGrants(), grants)
}

// succeed makes new grants stand in for old ones, and reports whether they all can.
//
// Polaris and Gravitino label a credential with the table's location, though it
// covers write.data.path too. A load also has it in config, for any location. So a
// store's only new credential takes the empty prefix as well.
func (c *Catalog) succeed(old, renewed []storage.Grant) (grants []storage.Grant, isEnough bool) {
	_, catalogWide := splitStorage(c.served)
	grants = slices.Clone(renewed)
	for _, before := range old {
		sameStore := slices.DeleteFunc(slices.Clone(renewed), func(g storage.Grant) bool { return storeOf(g) != storeOf(before) })
		covering := slices.IndexFunc(sameStore, func(g storage.Grant) bool { return strings.HasPrefix(before.Prefix, g.Prefix) })
		switch {
		case covering >= 0:
			keepSettings(sameStore[covering], before)
		case before.Prefix == "" && maps.Equal(before.Properties, catalogWide):
			grants = append(grants, before)
		case before.Prefix == "" && isOneCredential(sameStore):
			grants = append(grants, newGrant("", sameStore[0].Properties))
		default:
			return renewed, false
		}
	}
	return grants, true
}

// storeOf returns the family of properties that a grant's credentials are in.
func storeOf(grant storage.Grant) string {
	for key := range grant.Properties {
		family, _, _ := strings.Cut(key, ".")
		if family == "gcs" || family == "adls" {
			return family
		}
	}
	return "s3"
}

// isOneCredential allows for Nessie, which repeats a credential for each prefix.
func isOneCredential(grants []storage.Grant) bool {
	differs := func(g storage.Grant) bool { return !maps.Equal(g.Properties, grants[0].Properties) }
	return len(grants) > 0 && !slices.ContainsFunc(grants, differs)
}

// keepSettings gives a new grant the endpoint, region and so on that only the old
// one came with.
func keepSettings(renewed, old storage.Grant) {
	properties, _ := splitStorage(old.Properties)
	for key, value := range properties {
		if renewed.Prefix == old.Prefix && renewed.Properties[key] == "" {
			renewed.Properties[key] = value
		}
	}
}
