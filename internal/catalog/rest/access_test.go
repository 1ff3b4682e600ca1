package rest

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/storage"
)

func TestSettingsAreNotTakenForCredentials(t *testing.T) {
	settings := storage.Properties{
		"adls.connection-string.lake": "https://lake.dfs.core.windows.net",
		"s3.access-points.secrets":    "arn:aws:s3:eu-north-1:123456789012:accesspoint/reader",
		"s3.sse.type":                 "custom", "s3.sse.key": "a2V5", "s3.sse.md5": "bWQ1",
		"oss.endpoint": "https://oss.invalid", "rest.signing-region": "eu-north-1",
	}
	m := newMock(t)
	m.on("/v1/config", answer(object{"defaults": settings}))
	access := find(t, m.open(t, nil), nil).Access
	assert.Equal(t, settings, access.Properties)
	assert.Nil(t, access.Vend)
}

func TestCredentialsAreNotTakenForSettings(t *testing.T) {
	for _, config := range []storage.Properties{
		{"adls.connection-string.lake": "https://lake.dfs.core.windows.net?sv=1&sig=abcd"},
		{"adls.connection-string.lake": "AccountName=lake;AccountKey=abcd"},
		{
			"client.access-key-id": "id", "client.access-key-secret": "abcd", "client.security-token": "efgh",
			"client.security-token-expires-at-ms": "4102444800000",
		},
	} {
		properties, credentials := splitStorage(config)
		assert.Empty(t, properties)
		assert.Equal(t, config, credentials)
	}
}

func TestRenewedCredentialsCoverAllThatTheFirstDid(t *testing.T) {
	const orders, apart = "s3://lake/orders", "s3://apart/orders"
	first := keys("first")
	renewed := keys("renewed")
	grant := func(prefix string, config object) object { return object{"prefix": prefix, "config": config} }
	for name, test := range map[string]struct {
		config           object
		loaded, endpoint []object
		// want has the key for each prefix. The table has "first" when it is loaded again.
		want map[string]string
	}{
		"one credential": {
			config: first, loaded: []object{grant(orders, first)}, endpoint: []object{grant(orders, renewed)},
			want: map[string]string{orders: "renewed", "": "renewed"},
		},
		"one credential, repeated": {
			config: first, endpoint: []object{grant(orders, renewed), grant(apart, renewed)},
			want: map[string]string{orders: "renewed", apart: "renewed", "": "renewed"},
		},
		"one for each store": {
			config: first, endpoint: []object{grant("gs://lake", object{"gcs.oauth2.token": "abcd"}), grant(orders, renewed)},
			want: map[string]string{"gs://lake": "", orders: "renewed", "": "renewed"},
		},
		"never more than the first": {
			loaded: []object{grant(orders, first)}, endpoint: []object{grant(orders, renewed)},
			want: map[string]string{orders: "renewed"},
		},
		"several credentials": {
			config: first, endpoint: []object{grant(orders, renewed), grant(apart, keys("other"))},
			want: map[string]string{"": "first"},
		},
		"a prefix is missing": {
			loaded: []object{grant(orders, first), grant(apart, first)}, endpoint: []object{grant(orders, renewed)},
			want: map[string]string{orders: "first", apart: "first"},
		},
	} {
		m := newMock(t)
		m.on("/v1/config", answer(object{"defaults": object{"client.refresh-credentials-endpoint": "v1/credentials"}}))
		result := loaded(1, test.config)
		result["storage-credentials"] = test.loaded
		m.on(ordersPath, answer(result))
		m.on("/v1/credentials", answer(object{"storage-credentials": test.endpoint}))
		access := find(t, m.open(t, nil), nil).Access
		for range 2 {
			grants, err := access.Vend(t.Context(), true)
			require.NoError(t, err)
			got := map[string]string{}
			for _, g := range grants {
				got[g.Prefix] = g.Properties["s3.access-key-id"]
			}
			assert.Equal(t, test.want, got, name)
		}
	}
}

func TestRenewedCredentialsKeepTheirEndpoint(t *testing.T) {
	first := keys("first")
	first["s3.endpoint"] = "http://store.invalid"
	result := loaded(1, object{"client.refresh-credentials-endpoint": "v1/credentials"})
	result["storage-credentials"] = []object{{"prefix": "s3://lake/orders", "config": first}}
	m := newMock(t)
	m.on(ordersPath, answer(result))
	m.on("/v1/credentials", answer(vending("renewed", nil)))
	grants, err := find(t, m.open(t, nil), nil).Access.Vend(t.Context(), true)
	require.NoError(t, err)
	assert.Subset(t, grants[0].Properties, storage.Properties{"s3.access-key-id": "renewed", "s3.endpoint": "http://store.invalid"})
}
