//go:build servers

package sources

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"bergfs/internal/storage"
	"bergfs/internal/testing/testserver"
)

func TestPostgresAsJavaUsesIt(t *testing.T) {
	t.Parallel()
	postgres := testserver.Start(t, testserver.Postgres)
	table := postgres.WriteTable(t, "sales", "orders")
	source := "jdbc:postgresql://" + postgres.Address + "/postgres"
	login := storage.Properties{"jdbc.user": testserver.User, "jdbc.password": testserver.Secret}
	check := func(t *testing.T, source string) {
		m := mount(t, source, login)
		assert.Equal(t, []string{"orders"}, m.List("sales"))
		checkTable(t, m.Path("sales/orders"), table)
	}
	t.Run("without TLS", func(t *testing.T) { check(t, source) })

	postgres.RestartAs(t, testserver.PostgresTLS)
	withQuery := func(query string) string { return source + "?" + strings.ReplaceAll(query, "DIR", postgres.Dir) }
	const client = "sslcert=DIR/client.pem&sslkey=DIR/client.key"
	t.Run("with TLS", func(t *testing.T) {
		for _, query := range []string{
			client,
			client + "&ssl=true&sslrootcert=DIR/server.pem&channelBinding=require",
			"sslmode=verify-ca&sslrootcert=DIR/server.pem&sslcert=DIR/client.pem&sslkey=DIR/locked.key&sslpassword=" + testserver.Secret,
		} {
			check(t, withQuery(query))
		}
	})
	t.Run("with wrong TLS settings", func(t *testing.T) {
		for query, causeAndRemedy := range map[string]string{
			"sslmode=disable":               "no encryption.*wants TLS",
			"sslmode=require":               "requires a valid client certificate.*sslcert=FILE",
			client + "&sslmode=verify-full": "unknown authority.*sslrootcert=FILE",
			client + "&sslmode=verify-ca":   "unknown authority.*sslrootcert=FILE",

			"sslcert=DIR/client.pem&sslkey=DIR/client.pk8":                            "sslkey.*openssl pkey",
			"sslcert=DIR/client.pem&sslkey=DIR/locked.key&sslpassword=" + wrongSecret: "key.*parameters",
		} {
			assert.Regexp(t, "(?s)"+causeAndRemedy, checkRefused(t, "", withQuery(query), login), query)
		}
	})
}
