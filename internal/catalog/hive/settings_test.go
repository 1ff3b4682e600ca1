package hive

import (
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/fault"
	"bergfs/internal/kerberos"
	"bergfs/internal/storage"
)

func writeFile(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func TestKnownSpellings(t *testing.T) {
	for _, property := range []string{
		"hive.metastore.use.SSL", "metastore.use.SSL", "hadoop.hive.metastore.sasl.enabled", "hadoop.hadoop.rpc.protection",
		"hadoop.metastore.catalog.default", "hive.kerberos-service-name",
	} {
		assert.True(t, Known(property), property)
	}
	for _, property := range []string{"", "rpc.protection", "kerberos-authentication", "hive.metastore.use.tls"} {
		assert.False(t, Known(property), property)
	}
}

func TestBadSettingsAreRefusedBeforeAnyCall(t *testing.T) {
	uri := listen(t, func(net.Conn) { t.Error("the metastore was called") })
	secure := storage.Properties{"hive.metastore.use.ssl": "true", "hive.metastore.sasl.enabled": "true"}
	for _, c := range []struct{ key, value, says string }{
		{key: "hive.metastore.use.ssl", value: "ture", says: "true or false"},
		{key: "hive.kerberos-authentication", value: "KERBEROS", says: "true or false"},
		{key: "hadoop.rpc.protection", value: "privacy,strong", says: `no level "strong"`},
		{key: "hive.metastore.kerberos.principal", value: "ana@EXAMPLE.TEST", says: "names no host"},
		{key: "metastore.catalog.default", value: "@spark#", says: "cannot be the name"},
		{key: "hive.metastore.truststore.path", value: t.TempDir(), says: "cannot read the truststore"},
		{key: "hive.metastore.truststore.path", value: writeFile(t, ""), says: "no JKS"},
		{key: "hive.metastore.truststore.path", value: writeFile(t, jksMagic+i32(2)+i32(1)+i32(2)), says: "no JKS"},
		{key: "ssl.client.cert", value: writeFile(t, "text"), says: "client certificate"},
	} {
		properties := storage.Properties{c.key: c.value}
		for key, value := range secure {
			if key != c.key {
				properties[key] = value
			}
		}
		_, err := Open(t.Context(), uri, properties)
		assert.ErrorContains(t, err, c.says)
		assert.True(t, fault.Is(err, fault.Invalid), err)
		assert.NotEmpty(t, fault.Remedy(err), err)
	}
}

func TestTheStrongestProtectionIsTheDefault(t *testing.T) {
	for list, want := range map[string]protection{"": privacy, "Integrity, privacy": integrity, "auth": authentication} {
		accepted, err := parseProtections(list)
		require.NoError(t, err)
		chosen, err := chooseProtection(accepted, authentication|integrity|privacy)
		require.NoError(t, err)
		assert.Equal(t, want, chosen, list)
	}
}

// Older versions of Thrift answer a call that comes without a login. Newer ones hang up.
func TestAnOlderMetastoreSaysThatItWantsSASL(t *testing.T) {
	_, err := Open(t.Context(), listen(t, func(conn net.Conn) {
		fmt.Fprint(conn, "\x04"+text("Invalid status -128"))
		_, _ = io.Copy(io.Discard, conn)
	}), nil)
	assert.ErrorIs(t, err, errNeedsSASL)
}

func TestBadAnswersToALogin(t *testing.T) {
	for answer, says := range map[string]string{
		"HTTP/1.1 400 Bad Request\r\n\r\n":    "not that of a Hive Metastore",
		"\x05" + text(""):                     "not that of a Hive Metastore",
		"\x02" + i32(1<<31):                   "larger than",
		"\x02" + i32(100) + "short":           "EOF",
		"\x02" + text(""):                     "did not prove",
		"\x02" + text("\x60\x03\x06\x01"):     "did not prove",
		"\x03" + text("GSS initiate\nfailed"): "GSS initiate failed",
	} {
		conn := struct {
			io.Reader
			io.Writer
		}{Reader: strings.NewReader(answer), Writer: io.Discard}
		n := negotiation{conn: conn, handshake: &kerberos.Handshake{}}
		_, err := n.run()
		assert.ErrorContains(t, err, says, "%q", answer)
	}
}
