package connect

import (
	"slices"
	"strings"

	"bergfs/internal/awsconfig"
	"bergfs/internal/catalog/hive"
)

// used are the properties that some catalog reads.
var used = slices.Concat([]string{
	"type", "uri", "warehouse",

	"prefix", "namespace-separator", "rest-page-size", "scan-planning-mode", "s3.remote-signing-enabled",
	"token", "credential", "oauth2-server-uri", "scope", "audience", "resource",
	"rest.auth.type", "rest.auth.basic.username", "rest.auth.basic.password",
	"auth.type", "auth.basic.username", "auth.basic.password",
	"auth.oauth2.client_id", "auth.oauth2.client_secret", "auth.oauth2.token_url", "auth.oauth2.scope", "auth.oauth2.expires_in",
	"auth.oauth2.client-id", "auth.oauth2.client-secret", "auth.oauth2.token-url", "auth.oauth2.expires-in",
	"auth.google.credentials_path", "auth.google.credentials-path", "auth.google.scopes",
	"gcp.auth.credentials-path", "gcp.auth.credentials-json", "gcp.auth.scopes",
	"auth.entra.scopes", "auth.entra.managed_identity_client_id", "auth.entra.managed-identity-client-id",
	"s3.signer", "s3.signer.uri", "s3.signer.endpoint", "signer.uri", "signer.endpoint",
	"rest.sigv4-enabled", "rest.signing-name", "rest.signing-region", "rest.auth.sigv4.delegate-auth-type",
	"rest.access-key-id", "rest.secret-access-key", "rest.session-token", "rest.profile-name", "rest.role-arn",
	"ssl.cabundle", "ssl.client.cert", "ssl.client.key",

	"catalog-name", "jdbc.user", "jdbc.password",

	"glue.id",
}, hive.Properties, awsconfig.Settings("glue").All())

// ignored are spelled right, and turn up in existing configurations, but are
// about writing or about another client's insides.
var ignored = []string{
	"catalog-impl", "py-catalog-impl", "io-impl", "py-io-impl", "cache-enabled", "clients",
	"token-refresh-enabled", "token-exchange-enabled", "token-expires-in-ms", "snapshot-loading-mode",
	"rest-metrics-reporting-enabled", "view-endpoints-supported", "rest.sigv4.max-retries",
	"auth.oauth2.refresh_margin", "auth.oauth2.refresh-margin",
	"echo", "pool_pre_ping", "pool-pre-ping", "init_catalog_tables", "init-catalog-tables", "schema_version", "schema-version",
	"hive.hive2-compatible",
	"lock-check-min-wait-time", "lock-check-max-wait-time", "lock-check-retries",
	"glue.skip-archive", "glue.skip-name-validation", "glue.max-retries", "glue.retry-mode",
}

// families take any name after the prefix.
var families = []string{"header.", "jdbc.", "table-default.", "table-override."}

// Known reports whether a property is a catalog's, rather than a mistake.
func Known(property string) bool {
	return slices.Contains(used, property) || slices.Contains(ignored, property) || hive.Known(property) ||
		slices.ContainsFunc(families, func(prefix string) bool {
			return len(property) > len(prefix) && strings.HasPrefix(property, prefix)
		})
}

// Properties returns the sorted names that catalogs read, to suggest one.
func Properties() []string { return slices.Sorted(slices.Values(used)) }
