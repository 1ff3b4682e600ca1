package rest

import (
	"maps"
	"slices"
	"strings"

	"bergfs/internal/awsconfig"
	"bergfs/internal/catalog/internal/secret"
	"bergfs/internal/storage"
	"bergfs/internal/storage/azure"
)

var (
	storagePrefixes = []string{"s3.", "client.", "oss.", "gcs.", "adls.", "hdfs."}
	refreshKeys     = []string{
		"client.refresh-credentials-endpoint", "gcs.oauth2.refresh-credentials-endpoint", "adls.refresh-credentials-endpoint",
	}
	// settingPrefixes may look like credentials, but let nobody in: they are keys for
	// encryption, or end in a bucket's name.
	settingPrefixes = []string{"s3.sse.", "s3.access-points.", "gcs.encryption-key", "gcs.decryption-key"}
)

func hasAnyPrefix(text string, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}

// splitStorage parts a server's storage settings from the credentials among them.
func splitStorage(config storage.Properties) (properties, credentials storage.Properties) {
	properties = storage.Properties{}
	credentials = storage.Properties{}
	hasSecret := false
	for key, value := range config {
		switch {
		case value == "", slices.Contains(refreshKeys, key):
		case strings.HasPrefix(key, "s3.signer."):
			// These are the signer's, and Nessie's differ with every load.
		case isExpiryKey(key), strings.HasSuffix(key, ".access-key-id"):
			credentials[key] = value
		case !hasAnyPrefix(key, storagePrefixes) && !awsconfig.CatalogRegions.Has(key):
		case isCredential(key, value):
			credentials[key] = value
			hasSecret = true
		default:
			properties[key] = value
		}
	}
	if !hasSecret {
		return properties, nil
	}
	return properties, credentials
}

func isCredential(key, value string) bool {
	return secret.IsKey(key) && !hasAnyPrefix(key, settingPrefixes) && !azure.IsEndpoint(key, value)
}

// isExpiryKey matches expiration-time, s3.session-token-expires-at-ms,
// gcs.oauth2.token-expires-at and adls.sas-token-expires-at-ms.ACCOUNT, which are
// all in milliseconds.
func isExpiryKey(key string) bool {
	return key == "expiration-time" || strings.Contains(key, "token-expires-at")
}

// tableConfig returns a table's settings over the catalog's.
func (c *Catalog) tableConfig(result loadResult) storage.Properties {
	config := maps.Clone(c.served)
	maps.Copy(config, result.Config)
	return config
}

// setAccess keeps the old pointer if it can, as stores are cached under it.
func (t *table) setAccess(properties storage.Properties, vends, signs bool) {
	if len(properties) == 0 && !vends && !signs {
		t.access = nil
		return
	}
	old := t.access
	if old != nil && maps.Equal(old.Properties, properties) && vends == (old.Vend != nil) && signs == (old.Signer != nil) {
		return
	}
	t.access = &storage.Access{Properties: properties}
	if vends {
		t.access.Vend = t.vend
	}
	if signs {
		t.access.Signer = t.signer
	}
}
