//go:build servers

package hive

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jcmturner/gokrb5/v8/iana/etypeID"
	"github.com/jcmturner/gokrb5/v8/keytab"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/catalog"
	"bergfs/internal/fault"
	"bergfs/internal/storage"
	"bergfs/internal/testing/testserver"
)

// secured is a real metastore behind a real KDC, with one table.
type secured struct {
	*testserver.Server
	table testserver.Table
}

func TestSecuredMetastore(t *testing.T) {
	s := secured{Server: testserver.Start(t, testserver.HiveSecure)}
	s.table = s.WriteTable(t, "sales", "orders")
	t.Setenv("KRB5_CONFIG", s.Dir+"/conf/krb5.conf")
	t.Setenv("KRB5CCNAME", s.Dir+"/bergfs.ticket")
	t.Setenv("KRB5_CLIENT_KTNAME", "")

	t.Run("ways in", s.waysIn)
	t.Run("refusals", s.refusals)
	t.Run("ciphers", s.ciphers)
	t.Run("what travels", s.whatTravels)
	t.Run("a changed answer", s.changedAnswer)
	t.Run("a login lasts", s.loginLasts)
}

// properties reads KEY=VALUE words, in which DIR is the server's directory.
func (s secured) properties(words string) storage.Properties {
	properties := storage.Properties{}
	for word := range strings.FieldsSeq(words) {
		key, value, _ := strings.Cut(word, "=")
		properties[key] = strings.Replace(value, "DIR", s.Dir, 1)
	}
	return properties
}

func (s secured) check(t *testing.T, c *Catalog) {
	t.Helper()
	listed, err := c.List(t.Context(), sales)
	require.NoError(t, err)
	assert.Equal(t, entries([]string{"orders"}, catalog.Table), listed)
	pointer, err := c.FindTable(t.Context(), sales, "orders", nil)
	require.NoError(t, err)
	assert.Equal(t, s.table.MetadataLocation, pointer.Location)
	_, err = c.FindTable(t.Context(), sales, "missing", nil)
	assert.ErrorIs(t, err, fault.ErrNoEntry)

	// This request is several times any buffer on the way.
	names := []string{"orders"}
	for i := range batchSize - 1 {
		names = append(names, fmt.Sprintf("t%0127d", i))
	}
	kept, err := c.pool.getIcebergNames(t.Context(), "sales", names)
	require.NoError(t, err)
	assert.Equal(t, []string{"orders"}, kept)
}

const (
	withSASL = "hive.metastore.sasl.enabled=true "
	withTLS  = "hive.metastore.use.SSL=true ssl.cabundle=DIR/server.pem "
)

func (s secured) waysIn(t *testing.T) {
	for _, c := range []struct {
		port       testserver.HivePort
		properties string
	}{
		{port: testserver.HiveAuthentication, properties: withSASL},
		{port: testserver.HiveIntegrity, properties: withSASL + "ugi=ignored:group"},
		{port: testserver.HivePrivacy, properties: withSASL + "hive.metastore.kerberos.principal=hive/_HOST@BERGFS.TEST"},
		{port: testserver.HivePrivacy, properties: "hive.kerberos-authentication=True hive.kerberos-service-name=hive"},
		{port: testserver.HivePrivacy, properties: "hadoop.metastore.sasl.enabled=true hadoop.rpc.protection=integrity,privacy"},
		{port: testserver.HivePrivacy, properties: withSASL + "hdfs.kerberos_ticket=DIR/expired.ticket kerberos.keytab=DIR/bergfs.keytab"},
		{port: testserver.HivePrivacy, properties: withSASL + "hive.metastore.client.keytab=DIR/keytab hive.metastore.client.principal=stranger"},
		{port: testserver.HiveTLS, properties: withTLS},
		{port: testserver.HiveTLS, properties: "metastore.use.ssl=true metastore.truststore.path=DIR/server.pem"},
		{port: testserver.HiveTLS, properties: "metastore.use.ssl=true metastore.truststore.path=DIR/trust.jks metastore.truststore.password=bergfs-secret"},
		{port: testserver.HiveTLS, properties: "metastore.use.ssl=true metastore.truststore.path=DIR/trust.pkcs12 metastore.truststore.password=bergfs-secret"},
		{port: testserver.HiveMutualTLS, properties: withTLS + "ssl.client.cert=DIR/client.pem ssl.client.key=DIR/client.key"},
		{port: testserver.HiveTLSAndKerberos, properties: withTLS + withSASL},
		{port: testserver.HiveTLSAndKerberos, properties: withTLS + withSASL + "hadoop.rpc.protection=auth"},
		{port: testserver.HivePlain, properties: "metastore.catalog.default=hive"},
	} {
		t.Run(c.properties, func(t *testing.T) {
			s.check(t, open(t, t.Context(), s.HiveURL(c.port), s.properties(c.properties)))
		})
	}

	t.Run("by address, with the whole principal", func(t *testing.T) {
		uri := strings.Replace(s.HiveURL(testserver.HivePrivacy), "localhost", "127.0.0.1", 1)
		s.check(t, open(t, t.Context(), uri, s.properties(withSASL+"hive.metastore.kerberos.principal=hive/localhost")))
	})
	t.Run("past a metastore that is down", func(t *testing.T) {
		down := strings.Replace(testserver.Reserve(t), "127.0.0.1", "localhost", 1)
		s.check(t, open(t, t.Context(), down+","+s.HiveURL(testserver.HivePrivacy), s.properties(withSASL)))
	})
}

func (s secured) ciphers(t *testing.T) {
	config, err := os.ReadFile(s.Dir + "/conf/krb5.conf")
	require.NoError(t, err)
	for _, cipher := range []string{"aes128-cts-hmac-sha1-96", "aes128-cts-hmac-sha256-128", "aes256-cts-hmac-sha384-192"} {
		t.Run(cipher, func(t *testing.T) {
			changed := strings.Replace(string(config), "[libdefaults]", "[libdefaults]\ndefault_tgs_enctypes = "+cipher, 1)
			t.Setenv("KRB5_CONFIG", writeFile(t, changed))
			for _, port := range []testserver.HivePort{testserver.HiveIntegrity, testserver.HivePrivacy} {
				s.check(t, open(t, t.Context(), s.HiveURL(port), s.properties(withSASL)))
			}
		})
	}
}

// voidKeytab has keys that the KDC does not know.
func voidKeytab(t *testing.T, user string) string {
	keys := keytab.New()
	require.NoError(t, keys.AddEntry(user, "BERGFS.TEST", "old-secret", time.Now(), 2, etypeID.AES256_CTS_HMAC_SHA1_96))
	encoded, err := keys.Marshal()
	require.NoError(t, err)
	return writeFile(t, string(encoded))
}

func (s secured) refusals(t *testing.T) {
	const principal = "hive.metastore.kerberos.principal"
	for _, c := range []struct {
		port                     testserver.HivePort
		properties, says, remedy string
	}{
		{testserver.HivePrivacy, "", "requires Kerberos", "sasl.enabled=true"},
		{testserver.HiveAuthentication, "ugi=reader:group", "requires Kerberos", "sasl.enabled=true"},
		{testserver.HiveTLSAndKerberos, withTLS, "requires Kerberos", "sasl.enabled=true"},
		{testserver.HivePlain, withSASL, "does not use Kerberos", "leave out"},
		{testserver.HiveTLS, withTLS + withSASL, "does not use Kerberos", "leave out"},

		{testserver.HivePrivacy, withSASL + principal + "=other/_HOST", `knows no service "other/localhost"`, principal},
		{testserver.HivePrivacy, withSASL + principal + "=hive/_HOST@OTHER.TEST", "knows no service", principal},
		{testserver.HivePrivacy, withSASL + principal + "=nn/_HOST", "refuses the Kerberos ticket of bergfs@BERGFS.TEST for nn/localhost", principal},
		{testserver.HivePrivacy, withSASL + "hdfs.kerberos_ticket=DIR/expired.ticket", "expired at", "kinit"},
		{testserver.HivePrivacy, withSASL + "hdfs.kerberos_ticket=DIR/absent", "no Kerberos ticket", "kerberos.keytab"},
		{testserver.HivePrivacy, withSASL + "kerberos.keytab=DIR/keytab kerberos.principal=ana", `no key for "ana"`, "stranger@BERGFS.TEST"},
		{testserver.HivePrivacy, withSASL + "kerberos.keytab=" + voidKeytab(t, "bergfs"), "KDC_ERR_PREAUTH_FAILED", "kinit -k"},
		{testserver.HivePrivacy, withSASL + "kerberos.keytab=" + voidKeytab(t, "stranger"), "keys do not fit", "kinit -k"},
		{testserver.HivePrivacy, withSASL + "kerberos.keytab=" + voidKeytab(t, "nobody"), "KDC_ERR_C_PRINCIPAL_UNKNOWN", "kinit -k"},

		{testserver.HiveAuthentication, withSASL + "hadoop.rpc.protection=privacy", "offers the protection authentication", "protection=authentication"},
		{testserver.HivePrivacy, withSASL + "hadoop.rpc.protection=auth,auth-int", "asks for authentication or integrity", "protection=privacy"},

		{testserver.HiveTLS, "", "requires TLS", "use.ssl=true"},
		{testserver.HiveTLSAndKerberos, withSASL, "requires TLS", "use.ssl=true"},
		{testserver.HivePlain, withTLS, "does not answer in TLS", "leave out"},
		{testserver.HivePrivacy, withTLS + withSASL, "does not answer in TLS", "leave out"},
		{testserver.HiveTLS, "hive.metastore.use.ssl=true ssl.cabundle=DIR/client.pem", "unknown authority", "truststore.path"},
		{testserver.HiveMutualTLS, withTLS, "refuses the TLS connection", "ssl.client.cert"},
		{testserver.HiveTLS, withTLS + "metastore.truststore.path=DIR/trust.jks metastore.truststore.password=wrong-secret", "another password", "truststore.password"},
		{testserver.HiveTLS, withTLS + "metastore.truststore.path=DIR/trust.pkcs12", "another password", "truststore.password"},

		{testserver.HivePlain, "metastore.catalog.default=spark", "came with Hive 3", "leave out"},
	} {
		t.Run(c.says, func(t *testing.T) {
			// There is no deadline, so a refusal that waits for one hangs the test.
			_, err := Open(t.Context(), s.HiveURL(c.port), s.properties(c.properties))
			require.ErrorContains(t, err, c.says)
			assert.Contains(t, fault.Remedy(err), c.remedy)
			assert.NotContains(t, err.Error()+fault.Remedy(err), "-secret")
		})
	}

	byAddress := strings.Replace(s.HiveURL(testserver.HiveTLS), "localhost", "127.0.0.1", 1)
	_, err := Open(t.Context(), byAddress, s.properties(withTLS))
	assert.ErrorContains(t, err, "cannot validate certificate for 127.0.0.1")
}

// tap is a relay that keeps what passes, and can change what the metastore sends.
type tap struct {
	mu   sync.Mutex
	seen []byte
	// corrupts makes it change the last byte of each answer.
	corrupts atomic.Bool
}

func (p *tap) copy(to, from net.Conn, isAnswer bool) {
	defer to.Close()
	buffer := make([]byte, 1<<20)
	for {
		n, err := from.Read(buffer)
		if err != nil {
			return
		}
		if isAnswer && p.corrupts.Load() {
			buffer[n-1] ^= 1
		}
		p.mu.Lock()
		p.seen = append(p.seen, buffer[:n]...)
		p.mu.Unlock()
		if _, err := to.Write(buffer[:n]); err != nil {
			return
		}
	}
}

func (s secured) tap(t *testing.T, port testserver.HivePort) (*tap, string) {
	p := &tap{}
	uri := listen(t, func(client net.Conn) {
		server, err := net.Dial("tcp", strings.TrimPrefix(s.HiveURL(port), "thrift://"))
		if err != nil {
			return
		}
		go p.copy(server, client, false)
		p.copy(client, server, true)
	})
	return p, strings.Replace(uri, "127.0.0.1", "localhost", 1)
}

func (s secured) whatTravels(t *testing.T) {
	for port, isReadable := range map[testserver.HivePort]bool{testserver.HiveIntegrity: true, testserver.HivePrivacy: false} {
		p, uri := s.tap(t, port)
		s.check(t, open(t, t.Context(), uri, s.properties(withSASL)))
		p.mu.Lock()
		assert.Equal(t, isReadable, strings.Contains(string(p.seen), "get_table_req"))
		p.mu.Unlock()
	}
}

func (s secured) changedAnswer(t *testing.T) {
	for _, port := range []testserver.HivePort{testserver.HiveIntegrity, testserver.HivePrivacy} {
		p, uri := s.tap(t, port)
		c := open(t, t.Context(), uri, s.properties(withSASL))
		p.corrupts.Store(true)
		_, err := c.FindTable(t.Context(), sales, "orders", nil)
		assert.ErrorContains(t, err, "integrity check")
		_, err = c.FindTable(t.Context(), sales, "orders", nil)
		assert.ErrorContains(t, err, "did not prove", "the next connection's login is changed too")
		p.corrupts.Store(false)
		s.check(t, c)
	}
}

func (s secured) loginLasts(t *testing.T) {
	cache := filepath.Join(t.TempDir(), "cache")
	useTicket := func(name string) {
		ticket, err := os.ReadFile(s.Dir + "/" + name + ".ticket")
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(cache, ticket, 0o600))
	}
	t.Setenv("KRB5CCNAME", cache)
	useTicket("bergfs")
	c := open(t, t.Context(), s.HiveURL(testserver.HivePrivacy), s.properties(withSASL))

	useTicket("expired")
	s.check(t, c) // An open connection outlives its ticket.
	c.pool.dropIdle()
	_, err := c.List(t.Context(), sales)
	assert.True(t, fault.Is(err, fault.Denied), err)
	assert.ErrorContains(t, err, "expired at")

	useTicket("bergfs")
	s.check(t, c)

	useTicket("expired")
	c.pool.dropIdle()
	t.Setenv("KRB5_CLIENT_KTNAME", "FILE:"+s.Dir+"/bergfs.keytab")
	s.check(t, c)
}
