package connect

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/fault"
	"bergfs/internal/storage"
)

func TestKindAndDisplay(t *testing.T) {
	for _, test := range [][3]string{
		{"./catalog:x?y", Directory, "./catalog:x?y"},
		{"/data/http://x", Directory, "/data/http://x"},
		{"glue", Directory, "glue"},
		{"s3://lake/a%20b", Directory, "s3://lake/a%20b"},
		{"s3a://id:hunter2/x@lake/wh", Directory, "s3a://id@lake/wh"},
		{"abfss://box@account.dfs.core.windows.net/wh?sv=1&sig=hunter2", Directory, "abfss://box@account.dfs.core.windows.net/wh"},
		{"HTTPS://me:hunter2@host:8181/api?warehouse=x", REST, "https://host:8181/api"},
		{"https://hunter2@host", REST, "https://host"},
		{"http://[::1]:8181/a@b?token=hunter2", REST, "http://[::1]:8181/a@b"},
		{"sqlite:///lake.db", SQL, "sqlite:///lake.db"},
		{"jdbc:sqlite:/lake.db?password=hunter2", SQL, "jdbc:sqlite:/lake.db"},
		{"postgresql+psycopg2://me:a@/?#hunter2@a:1,b:2/db", SQL, "postgresql+psycopg2://a:1,b:2/db"},
		{"postgres://me:1/hunter2@host/db", SQL, "postgres://host/db"},
		{"postgresql:///db?host=/run", SQL, "postgresql:///db"},
		{"jdbc:mysql://host:3306/db?user=me@corp&password=a@hunter2", SQL, "jdbc:mysql://host:3306/db"},
		{"thrift://a:9083,thrift://b:9083", Hive, "thrift://a:9083"},
		{"glue:", Glue, "glue:"},
	} {
		source, err := Resolve(test[0], nil)
		require.NoError(t, err, test[0])
		assert.Equal(t, Source{test[1], test[0], storage.Properties{}, test[2]}, source)
		if strings.Contains(test[0], "hunter2") {
			assert.Contains(t, strings.Join(Secrets(source), " "), "hunter2", test[0])
		}
	}
}

func TestUnreadableURLsQuoteNoSecret(t *testing.T) {
	for _, uri := range []string{
		"postgresql://me:hunter2?a=b@host/db", "mysql://me:hunter2@tcp(host:3306)/db", "postgresql:me:hunter2@host",
		"jdbc:oracle:thin:me/hunter2@host", "jdbc:me/hunter2@host", "jdbc:sqlserver://host;password=hunter2", "https://me:hunter2",
	} {
		_, err := Resolve(uri, nil)
		require.Error(t, err, uri)
		assert.NotContains(t, err.Error(), "hunter2")
		assert.NotEmpty(t, fault.Remedy(err))
	}
}

func TestSecrets(t *testing.T) {
	secret := storage.Properties{
		"token": "aaaa", "jdbc.password": "bbbb", "s3.secret-access-key": "cccc", "s3.session-token": "dddd", "adls.account-key": "eeee",
		"adls.sas-token.account.dfs.core.windows.net": "ffff", "gcs.oauth2.token": "gggg", "header.X-Api-Key": "hhhh", "auth.oauth2.client_secret": "iiii",
	}
	properties := storage.Properties{
		"credential": "id:jjjj", "header.Authorization": "Bearer kkkk", "s3.proxy-uri": "http://me:llll@proxy", "adls.connection-string": "AccountName=a;AccountKey=mmmm",
		"warehouse": "public", "s3.access-key-id": "public", "auth.oauth2.token_url": "public", "gcs.oauth2.token-expires-at": "public",
		"ssl.client.key": "public", "token-refresh-enabled": "public", "header.X-Iceberg-Access-Delegation": "public",
	}
	want := []string{"jjjj", "kkkk", "llll", "mmmm", "p@ss", "p%40ss"}
	for key, value := range secret {
		properties[key], want = value, append(want, value)
	}
	found := Secrets(Source{URI: "mysql://me:p%40ss@host/db", Properties: properties})
	assert.Subset(t, found, want)
	assert.NotContains(t, found, "public")
}

func TestKnown(t *testing.T) {
	for _, property := range append(Properties(), "header.X-Tenant", "jdbc.sslmode", "glue.proxy-uri", "py-io-impl") {
		assert.True(t, Known(property), property)
	}
	for _, property := range []string{"tokn", "header.", "Warehouse", "glue.regoin", ""} {
		assert.False(t, Known(property), property)
	}
}

// isolate returns the places where a configuration is looked for, in order.
func isolate(t *testing.T) []string {
	for _, variable := range os.Environ() {
		if key, _, _ := strings.Cut(variable, "="); strings.HasPrefix(strings.ToUpper(key), "PYICEBERG_") {
			t.Setenv(key, "")
			require.NoError(t, os.Unsetenv(key))
		}
	}
	dirs := []string{t.TempDir(), t.TempDir(), t.TempDir()}
	t.Setenv("PYICEBERG_HOME", dirs[0])
	t.Setenv("HOME", dirs[1])
	t.Chdir(dirs[2])
	return dirs
}

func write(t *testing.T, dir, text string) {
	require.NoError(t, os.WriteFile(filepath.Join(dir, ".pyiceberg.yaml"), []byte(text), 0o600))
}

func TestNamedCatalog(t *testing.T) {
	const text = `# shared with PyIceberg
default-catalog: my-lake
Catalog:
  My-Lake:
    URI: https://me:hunter2@file
    warehouse: 007
    scope: from-file
    prefix: from-file
    ssl:
      client:
        cert: no
`
	for _, spelling := range []string{text, "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n")} {
		write(t, isolate(t)[1], spelling)
		t.Setenv("PYICEBERG_CATALOG__MY_LAKE__SCOPE", "from-environment")
		t.Setenv("PYICEBERG_CATALOG__MY_LAKE__PREFIX", "from-environment")
		t.Setenv("pyiceberg_catalog__my_lake__S3__ACCESS_KEY_ID", "Id")
		for typed, display := range map[string]string{"catalog:MY-LAKE": "catalog:MY-LAKE", "catalog:": "catalog:my-lake"} {
			source, err := Resolve(typed, storage.Properties{"prefix": "from-flag"})
			require.NoError(t, err)
			assert.Equal(t, Source{REST, "https://me:hunter2@file", storage.Properties{
				"warehouse": "007", "scope": "from-environment", "prefix": "from-flag", "ssl.client.cert": "no", "s3.access-key-id": "Id",
			}, display}, source)
		}
	}
}

func TestOnlyTheFirstFileCounts(t *testing.T) {
	dirs := isolate(t)
	for i, name := range []string{"current", "home", "chosen"} {
		write(t, dirs[2-i], "catalog:\n  "+name+":\n    type: glue\n")
		_, err := Resolve("catalog:other", nil)
		assert.Equal(t, "use one of catalog:"+name, fault.Remedy(err))
	}
}

func TestNamedKinds(t *testing.T) {
	isolate(t)
	t.Setenv("PYICEBERG_CATALOG__LAKE__URI", "sqlite:///lake.db")
	source, err := Resolve("catalog:Lake", nil)
	require.NoError(t, err)
	assert.Equal(t, Source{SQL, "sqlite:///lake.db", storage.Properties{"catalog-name": "Lake"}, "catalog:Lake"}, source)
	source, err = Resolve("catalog:lake", storage.Properties{"type": "GLUE"})
	require.NoError(t, err)
	assert.Equal(t, Glue, source.Kind)
	for kind, want := range map[string]fault.Kind{"dynamodb": fault.Unsupported, "rest": fault.Invalid, "hadoop": fault.Invalid} {
		_, err = Resolve("catalog:lake", storage.Properties{"type": kind})
		assert.True(t, fault.Is(err, want), err)
	}
}

func TestYAMLErrorsQuoteNoSecret(t *testing.T) {
	dir := isolate(t)[0]
	for _, text := range []string{
		"catalog:\n  a:\n    token: *hunter2\n", "catalog:\n  a:\n    token: \"hunter2\n", "catalog:\n  a: hunter2\n", "hunter2",
		"catalog:\n\ta: hunter2", "catalog: &hunter2\n  a: *hunter2\n", "catalog:\n  a:\n    token: hunter2: x\n",
	} {
		write(t, dir, text)
		_, err := Resolve("catalog:a", nil)
		require.ErrorContains(t, err, ".pyiceberg.yaml", text)
		assert.NotContains(t, err.Error(), "hunter2")
		assert.NotEmpty(t, fault.Remedy(err))
	}
}
