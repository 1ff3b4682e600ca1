package sql

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/catalog/internal/address"
	"bergfs/internal/fault"
)

func parse(t *testing.T, uri string) address.Address {
	t.Helper()
	a, err := address.Parse(uri)
	require.NoError(t, err)
	return a
}

func TestPostgresURL(t *testing.T) {
	config, err := postgresConfig(parse(t, "postgresql://me:p@ss/w#rd@db:6543/lake?ssl=true&currentSchema=ice&tcpKeepAlive=true&options=-c%20a=b"))
	require.NoError(t, err)
	assert.Equal(t, []any{"me", "p@ss/w#rd", "db", uint16(6543), "lake"}, []any{config.User, config.Password, config.Host, config.Port, config.Database})
	assert.False(t, config.TLSConfig.InsecureSkipVerify)
	assert.Empty(t, config.Fallbacks)
	assert.Equal(t, map[string]string{"search_path": "ice", "options": "-c a=b", "application_name": "bergfs", "client_encoding": "UTF8"}, config.RuntimeParams)

	_, err = postgresConfig(parse(t, "postgresql://me:hunter2@db/lake?sslmode=wrong&sslpassword=hunter2"))
	require.True(t, fault.Is(err, fault.Invalid), err)
	assert.NotContains(t, err.Error(), "hunter2")
}

func TestMySQLNeverWeakensTLS(t *testing.T) {
	type security struct{ encrypts, insists, checksChain, checksName bool }
	for query, want := range map[string]security{
		"":                             {encrypts: true},
		"useSSL=false":                 {},
		"useSSL=true":                  {true, true, false, false},
		"sslMode=REQUIRED":             {true, true, false, false},
		"ssl-mode=VERIFY_CA":           {true, true, true, false},
		"verifyServerCertificate=true": {true, true, true, false},
		"sslMode=VERIFY_IDENTITY":      {true, true, true, true},
		"tls=true":                     {true, true, true, true},
	} {
		config, err := mysqlConfig(parse(t, "mysql://db/lake?"+query))
		require.NoError(t, err)
		var got security
		if c := config.TLS; c != nil {
			got = security{true, !config.AllowFallbackToPlaintext, !c.InsecureSkipVerify || c.VerifyConnection != nil, !c.InsecureSkipVerify}
		}
		assert.Equal(t, want, got, query)
		assert.Equal(t, "db:3306", config.Addr)
	}
	_, err := mysqlConfig(parse(t, "mysql://db/lake?sslMode=REQUIRE"))
	assert.True(t, fault.Is(err, fault.Invalid), err)
}
