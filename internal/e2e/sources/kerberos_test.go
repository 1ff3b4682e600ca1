//go:build servers

package sources

import (
	"bytes"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/e2e"
	"bergfs/internal/storage"
	"bergfs/internal/testing/testserver"
)

func TestHDFSWithKerberos(t *testing.T) {
	hdfs := testserver.Start(t, testserver.HDFS)
	table := hdfs.WriteTable(t, "sales", "orders")
	// In this table, only the owner may read the data files, and they span blocks.
	private := hdfs.WriteTable(t, "sales", "private")
	large := make([]byte, 5<<20+17)
	_, _ = rand.NewChaCha8([32]byte{}).Read(large)
	for _, location := range private.DataFiles {
		hdfs.Put(t, location, large)
	}
	hdfs.RestartAs(t, testserver.HDFSKerberos)

	ticket := func(name string) string { return hdfs.Dir + "/" + name + ".ticket" }
	krb5 := string(e2e.Read(t, hdfs.Dir+"/conf/krb5.conf"))
	t.Setenv("HADOOP_CONF_DIR", hdfs.Dir+"/conf")
	t.Setenv("KRB5_CONFIG", hdfs.Dir+"/conf/krb5.conf")
	t.Setenv("KRB5CCNAME", "FILE:"+ticket(testserver.User))

	t.Run("reads as the ticket's owner", func(t *testing.T) {
		m := mount(t, hdfs.Warehouse, nil)
		checkTable(t, m.Path("sales/orders"), table)
		files := e2e.FilesUnder(t, m.Path("sales/private/current/data"))
		require.Len(t, files, len(private.DataFiles))
		for _, file := range files {
			data, err := os.ReadFile(file)
			require.NoError(t, err)
			assert.True(t, bytes.Equal(large, data), file)
		}

		m = mount(t, private.Location, with(hdfs.Properties, storage.Properties{"hdfs.kerberos_ticket": ticket("stranger")}))
		_, err := os.ReadFile(e2e.FilesUnder(t, m.Path("current/data"))[0])
		assert.ErrorIs(t, err, syscall.EACCES)
	})

	t.Run("logs in with a keytab", func(t *testing.T) {
		t.Setenv("KRB5CCNAME", ticket("expired"))
		m := mount(t, hdfs.Warehouse, storage.Properties{"kerberos.keytab": hdfs.Dir + "/bergfs.keytab"})
		checkTable(t, m.Path("sales/orders"), table)
	})

	t.Run("explains a failed login", func(t *testing.T) {
		kdc := regexp.MustCompile(`(?m)^ *kdc = .*$`)
		site := strings.ReplaceAll(string(e2e.Read(t, hdfs.Dir+"/conf/hdfs-site.xml")), "nn/", "other/")
		for says, setting := range map[string][2]string{
			"no Kerberos ticket":      {"KRB5CCNAME", ticket("missing")},
			"is not a file":           {"KRB5CCNAME", "KEYRING:persistent:0"},
			"expired at":              {"KRB5CCNAME", ticket("expired")},
			"names no KDC":            {"KRB5_CONFIG", writeFile(t, "krb5.conf", kdc.ReplaceAllString(krb5, ""))},
			`no service "other/`:      {"HADOOP_CONF_DIR", filepath.Dir(writeFile(t, "hdfs-site.xml", site))},
			"probably wants Kerberos": {"HADOOP_CONF_DIR", t.TempDir()},
		} {
			t.Run(says, func(t *testing.T) {
				t.Setenv(setting[0], setting[1])
				checkRefused(t, says, hdfs.Warehouse, nil)
			})
		}
	})

	t.Run("a KDC that is down is an outage", func(t *testing.T) {
		// The limit keeps the client to TCP, where the address is ours.
		down := strings.NewReplacer("[libdefaults]", "[libdefaults]\nudp_preference_limit = 1",
			regexp.MustCompile(`127\S+`).FindString(krb5), testserver.Reserve(t)).Replace(krb5)
		t.Setenv("KRB5_CONFIG", writeFile(t, "krb5.conf", down))
		result := e2e.Run(t, "ls", hdfs.Warehouse, "--timeout", "1h")
		assert.Equal(t, 1, result.Status)
		assert.Contains(t, result.Stderr, "KDC is out of reach")
	})

	t.Run("a mount finds a renewed ticket", func(t *testing.T) {
		cache := writeFile(t, "cache", string(e2e.Read(t, ticket(testserver.User))))
		t.Setenv("KRB5CCNAME", cache)
		m := mount(t, hdfs.Warehouse, nil)
		require.NoError(t, os.WriteFile(cache, e2e.Read(t, ticket("expired")), 0o600))
		hdfs.Restart(t) // Open connections outlive their ticket.
		_, err := os.ReadFile(m.Path("sales/orders/rows/current/all.csv"))
		require.ErrorIs(t, err, syscall.EACCES)

		require.NoError(t, os.WriteFile(cache, e2e.Read(t, ticket(testserver.User)), 0o600))
		e2e.Eventually(t, "the new ticket is used", func() bool {
			_, err := os.Stat(m.Path("sales/orders/current"))
			return err == nil
		})
		checkTable(t, m.Path("sales/orders"), table)
	})
}
