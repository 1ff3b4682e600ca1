//go:build servers

package hosted

import (
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/e2e"
	"bergfs/internal/storage"
	"bergfs/internal/testing/restmock"
	"bergfs/internal/testing/testserver"
)

func TestMinIOTakesRemoteSignatures(t *testing.T) {
	minIO := testserver.Start(t, testserver.MinIO)
	minIO.MakeBucket(t, "lake")
	for _, profile := range []restmock.Profile{restmock.Lakekeeper, restmock.Nessie} {
		t.Run(profile.Name, func(t *testing.T) {
			s := restmock.StartOnMinIO(t, profile, minIO)
			m := mount(t)
			checkRows(t, m, s, "sales.orders")
			require.NotEmpty(t, m.List("sales/returns/snapshots"))
			s.Expire()
			checkRows(t, m, s, "sales.returns")
			checkQuiet(t, m)
			verify(t)
			require.NotEmpty(t, s.Requests("sign"))

			unsigned := e2e.Run(t, "cat", restmock.Source, "sales/orders/rows/current/all.csv", "--cache-dir", t.TempDir(), "-p", "s3.anonymous=true")
			assert.Contains(t, unsigned.Stderr, "403", "the bucket is private")
		})
	}
}

func TestRealOAuth2Server(t *testing.T) {
	provider := testserver.StartOIDC(t)
	for client, properties := range map[string]storage.Properties{
		"form": {"credential": "form:" + testserver.OIDCSecret, "oauth2-server-uri": provider.TokenURL, "scope": "catalog"},
		"basic": {
			"auth.type": "oauth2", "auth.oauth2.token_url": provider.TokenURL, "auth.oauth2.scope": "catalog",
			"auth.oauth2.client_id": "basic", "auth.oauth2.client_secret": testserver.OIDCSecret,
		},
	} {
		t.Run(client, func(t *testing.T) {
			s := restmock.Start(t, restmock.Lakekeeper)
			var last atomic.Value
			s.CheckTokensWith(func(token string) bool {
				last.Store(token)
				isActive, err := provider.IsActive(token)
				assert.NoError(t, err)
				return isActive
			})
			m := mount(t, e2e.Properties(properties)...)
			checkRows(t, m, s, "sales.orders")
			first := last.Load().(string)
			require.NoError(t, provider.Revoke(client, first))
			checkRows(t, m, s, "sales.returns")
			assert.NotEqual(t, first, last.Load())
			checkQuiet(t, m)

			checkRefused(t, testserver.Replace(properties, testserver.OIDCSecret, wrongSecret), "invalid_client", "check")
		})
	}
}
