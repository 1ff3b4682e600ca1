//go:build servers

package sources

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"

	"bergfs/internal/e2e"
	"bergfs/internal/storage"
	"bergfs/internal/testing/testserver"
)

const pyIcebergWithKerberos = `
catalog:
  lake:
    uri: %s
    hive:
      kerberos-authentication: true
      kerberos-service-name: hive
`

func TestHiveWithKerberosAndTLS(t *testing.T) {
	hive := testserver.Start(t, testserver.HiveSecure)
	table := hive.WriteTable(t, "sales", "orders")
	t.Setenv("KRB5_CONFIG", hive.Dir+"/conf/krb5.conf")
	t.Setenv("KRB5CCNAME", hive.Dir+"/bergfs.ticket")
	sasl := storage.Properties{"hive.metastore.sasl.enabled": "true"}
	tls := storage.Properties{
		"hive.metastore.use.SSL":             "true",
		"hive.metastore.truststore.path":     hive.Dir + "/trust.jks",
		"hive.metastore.truststore.password": testserver.Secret,
	}
	check := func(t *testing.T, m *e2e.Mounted) {
		checkTable(t, m.Path("sales/orders"), table)
		assert.NotContains(t, m.Log(), "unknown property")
	}

	t.Run("each protection", func(t *testing.T) {
		for _, port := range []testserver.HivePort{testserver.HiveAuthentication, testserver.HiveIntegrity, testserver.HivePrivacy} {
			check(t, mount(t, hive.HiveURL(port), sasl))
		}
	})

	t.Run("PyIceberg's configuration", func(t *testing.T) {
		config := writeFile(t, ".pyiceberg.yaml", fmt.Sprintf(pyIcebergWithKerberos, hive.HiveURL(testserver.HivePrivacy)))
		t.Setenv("PYICEBERG_HOME", filepath.Dir(config))
		check(t, mount(t, "catalog:lake", nil))
	})

	t.Run("a keytab and TLS, across a restart", func(t *testing.T) {
		t.Setenv("KRB5CCNAME", hive.Dir+"/expired.ticket")
		m := mount(t, hive.HiveURL(testserver.HiveTLSAndKerberos), with(sasl, tls, storage.Properties{
			"hive.metastore.kerberos.principal": "hive/_HOST@BERGFS.TEST",
			"kerberos.keytab":                   hive.Dir + "/bergfs.keytab",
		}))
		hive.Restart(t)
		check(t, m)
	})

	t.Run("explains a refusal", func(t *testing.T) {
		checkRefused(t, "requires Kerberos", hive.HiveURL(testserver.HivePrivacy), nil)
		checkRefused(t, "does not use Kerberos", hive.HiveURL(testserver.HivePlain), sasl)
		checkRefused(t, "refuses the Kerberos ticket", hive.HiveURL(testserver.HivePrivacy),
			with(sasl, storage.Properties{"hive.kerberos-service-name": "nn"}))
		checkRefused(t, "asks for privacy", hive.HiveURL(testserver.HiveIntegrity),
			with(sasl, storage.Properties{"hadoop.rpc.protection": "privacy"}))
		checkRefused(t, "requires TLS", hive.HiveURL(testserver.HiveTLS), nil)
		checkRefused(t, "does not answer in TLS", hive.HiveURL(testserver.HivePlain), tls)
		checkRefused(t, "another password", hive.HiveURL(testserver.HiveTLS),
			with(tls, storage.Properties{"hive.metastore.truststore.password": wrongSecret}))
	})
}
