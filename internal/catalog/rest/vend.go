package rest

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"bergfs/internal/awsconfig"
	"bergfs/internal/catalog/internal/secret"
	"bergfs/internal/fault"
	"bergfs/internal/storage"
)

type credential struct {
	Prefix string   `json:"prefix"`
	Config settings `json:"config"`
}

var (
	storagePrefixes = []string{"s3.", "client.", "gcs.", "adls.", "hdfs."}
	refreshKeys     = []string{
		"client.refresh-credentials-endpoint", "gcs.oauth2.refresh-credentials-endpoint", "adls.refresh-credentials-endpoint",
	}
)

// splitStorage parts a server's storage settings from the credentials among them.
func splitStorage(config storage.Properties) (properties, credentials storage.Properties) {
	properties, credentials = storage.Properties{}, storage.Properties{}
	hasSecret := false
	for key, value := range config {
		isSecret := secret.IsKey(key) && !strings.HasPrefix(key, "s3.sse.")
		switch {
		case value == "" || slices.Contains(refreshKeys, key):
		case key == "expiration-time", isExpiryKey(key), strings.HasSuffix(key, ".access-key-id"):
			credentials[key] = value
		case !slices.ContainsFunc(storagePrefixes, func(prefix string) bool { return strings.HasPrefix(key, prefix) }):
		case isSecret:
			credentials[key], hasSecret = value, true
		case !secret.IsKey(key):
			properties[key] = value
		}
	}
	if !hasSecret {
		return properties, nil
	}
	return properties, credentials
}

// isExpiryKey matches s3.session-token-expires-at-ms, gcs.oauth2.token-expires-at
// and adls.sas-token-expires-at-ms.ACCOUNT, which are all in milliseconds.
func isExpiryKey(key string) bool { return strings.Contains(key, "token-expires-at") }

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
		if ms, _ := strconv.ParseInt(value, 10, 64); ms > 0 && (isExpiryKey(key) || key == "expiration-time") {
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

// needsSigner is false when the user has credentials of their own for S3.
func (c *Catalog) needsSigner(config storage.Properties, result loadResult) bool {
	const key = "s3.remote-signing-enabled"
	return (strings.EqualFold(config[key], "true") || result.RemoteSigning != nil) && storage.Parse(result.Location).Kind() == "s3" &&
		!awsconfig.NamesCredentials(c.user, "s3") && !strings.EqualFold(c.user[key], "false")
}

// credentialsEndpoint ignores an endpoint on another server, which would be sent
// the catalog's token.
func (t *table) credentialsEndpoint(config storage.Properties) string {
	c := t.catalog
	if named := config.First(refreshKeys...); named != "" {
		if u, ok := parseURL(resolveEndpoint(c.uri, named)); ok && originOf(u) == c.client.origin {
			return u.String()
		}
	}
	if slices.Contains(c.endpoints, "GET /v1/{prefix}/namespaces/{namespace}/tables/{table}/credentials") {
		return t.url + "/credentials"
	}
	return ""
}

func (t *table) vend(ctx context.Context, renew bool) ([]storage.Grant, error) {
	t.mu.Lock()
	needsSigner := t.needsSigner
	t.mu.Unlock()
	if needsSigner {
		return nil, fault.Unsupported.Errorf("the catalog offers only remote signing, which is not supported").
			WithRemedy("have it vend credentials, or read with your own: -p s3.remote-signing-enabled=false")
	}
	return t.grants.get(ctx, func([]storage.Grant) bool { return renew })
}

// fetchGrants asks the credentials endpoint, and failing that loads the table.
func (t *table) fetchGrants(ctx context.Context) ([]storage.Grant, time.Time, error) {
	t.mu.Lock()
	endpoint := t.credentialsURL
	t.mu.Unlock()
	client := t.catalog.client
	if endpoint != "" {
		var result loadResult
		_, err := client.get(ctx, request{url: endpoint, token: &t.token}, &result)
		if grants := toGrants(result.Credentials); err == nil && len(grants) > 0 {
			return grants, earliest(grants), nil
		}
	}
	var result loadResult
	if _, err := client.get(ctx, request{url: t.url, token: &t.token, limit: maxTableBytes}, &result); err != nil {
		return nil, time.Time{}, fault.KindOf(err).Errorf("cannot renew the table's credentials: %w", err)
	}
	t.token.set(result.Config["token"])
	grants := t.catalog.grantsOf(result)
	if len(grants) == 0 {
		return nil, time.Time{}, fault.Denied.Errorf("%s no longer vends credentials for the table", t.catalog.uri).
			WithRemedy("check the account's privileges on it")
	}
	return grants, earliest(grants), nil
}
