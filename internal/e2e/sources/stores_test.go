//go:build servers

package sources

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/e2e"
	"bergfs/internal/storage"
	"bergfs/internal/testing/testserver"
)

func TestObjectStores(t *testing.T) {
	t.Parallel()
	minio, gcs, azurite := testserver.Start(t, testserver.MinIO), testserver.Start(t, testserver.GCS), testserver.Start(t, testserver.Azurite)
	t.Run("S3", func(t *testing.T) {
		checkStore(t, minio)
		checkRefused(t, "access denied", minio.Warehouse, testserver.Replace(minio.Properties, testserver.Secret, wrongSecret))
		checkRefused(t, "no AWS credentials", minio.Warehouse, storage.Properties{"s3.endpoint": minio.URL})
		checkRefused(t, "HTTP response to HTTPS", minio.Warehouse, testserver.Replace(minio.Properties, "http:", "https:"))
	})
	t.Run("Cloud Storage", func(t *testing.T) {
		checkStore(t, gcs)
		// The emulator accepts any token.
		checkRefused(t, "cannot read gcs.credentials-file", gcs.Warehouse, storage.Properties{"gcs.service.host": gcs.URL, "gcs.credentials-file": "missing.json"})
	})
	t.Run("Azure", func(t *testing.T) {
		table := checkStore(t, azurite)
		// The properties lead this account to the emulator.
		account := "abfss://warehouse@" + testserver.User + ".dfs.core.windows.net"
		checkTable(t, mount(t, strings.Replace(table.Location, azurite.Warehouse, account, 1), azurite.Properties).Dir, table)
		checkRefused(t, "access denied", azurite.Warehouse, with(azurite.Properties, storage.Properties{"adls.account-key": wrongSecret}))
	})
	t.Run("a table that spans them", func(t *testing.T) { checkSpanningTable(t, minio, gcs, azurite) })
}

func TestHDFS(t *testing.T) {
	t.Parallel()
	hdfs := testserver.Start(t, testserver.HDFS)
	table := checkStore(t, hdfs)

	site := "<configuration>"
	for name, value := range map[string]string{
		"dfs.nameservices": "lake", "dfs.ha.namenodes.lake": "dead,live",
		"dfs.namenode.rpc-address.lake.dead": testserver.Reserve(t), "dfs.namenode.rpc-address.lake.live": hdfs.Address,
	} {
		site += "<property><name>" + name + "</name><value>" + value + "</value></property>"
	}
	conf := "HADOOP_CONF_DIR=" + filepath.Dir(writeFile(t, "hdfs-site.xml", site+"</configuration>"))
	result := e2e.Exec(t, "", "env", conf, e2e.Program, "cat", strings.Replace(table.Location, hdfs.Address, "lake", 1),
		"rows/current/all.jsonl", "-p", "hdfs.user="+testserver.User)
	assert.Len(t, e2e.Lines(result.Stdout), len(table.Rows), "through a name service: %s", result.Stderr)
}

// checkStore mounts a store in each of the three ways, and then at wrong places.
func checkStore(t *testing.T, store *testserver.Server) testserver.Table {
	table := store.WriteTable(t, "sales", "orders")
	m := mount(t, store.Warehouse, store.Properties)
	checkTable(t, m.Path(strings.TrimPrefix(table.Location, store.Warehouse)), table)
	checkTable(t, mount(t, table.Location, store.Properties).Dir, table)
	checkTable(t, mount(t, table.MetadataLocation, store.Properties).Dir, table)
	assert.NotRegexp(t, "level=(WARN|ERROR)", m.Log())

	checkRefused(t, "nothing at", store.Warehouse+"/misspelled", store.Properties)
	checkRefused(t, "nothing at", store.Warehouse+"-misspelled", store.Properties)
	nobody := testserver.Reserve(t)
	checkRefused(t, nobody+".*refused", strings.Replace(store.Warehouse, store.Address, nobody, 1), testserver.Replace(store.Properties, store.Address, nobody))
	return table
}

const writeAcrossStores = `
import json, sys
import pyarrow as pa
from pyiceberg.catalog import load_catalog
catalog = load_catalog("test", **json.loads(sys.argv[1]))
catalog.create_namespace("spread")
table = catalog.create_table("spread.orders", pa.schema([("id", pa.int64()), ("city", pa.string())]))
for i, place in enumerate(sys.argv[2:]):
    table = table.transaction().set_properties({"write.data.path": place + "/spread-data"}).commit_transaction()
    table.append(pa.table({"id": [i], "city": [place]}))
print(json.dumps({
    "snapshots": [snapshot.snapshot_id for snapshot in table.snapshots()],
    "data-files": [task.file.file_path for task in table.scan().plan_files()],
    "rows": table.scan().to_arrow().to_pylist(),
}))
`

func checkSpanningTable(t *testing.T, minio, gcs, azurite *testserver.Server) {
	properties := with(minio.Properties, gcs.Properties, azurite.Properties)
	settings, err := json.Marshal(with(minio.PyIcebergProperties(), properties, azurite.PyArrowProperties(t)))
	require.NoError(t, err)
	var table testserver.Table
	output := testserver.Python(t, writeAcrossStores, string(settings), minio.Warehouse, gcs.Warehouse, azurite.Warehouse)
	require.NoError(t, json.Unmarshal([]byte(output), &table))
	require.Len(t, table.Rows, 3)
	source := "sqlite:" + minio.CatalogFile()
	checkTable(t, mount(t, source, properties).Path("spread/orders"), table)

	gcs.Stop(t)
	_, err = os.ReadFile(mount(t, source, properties).Path("spread/orders/rows/current/all.csv"))
	assert.ErrorIs(t, err, syscall.EIO, "with one store down, there must be no fewer rows")
}

func writeFile(t *testing.T, name, text string) string {
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func TestSettingsThatPeopleAlreadyHave(t *testing.T) {
	minio := testserver.Start(t, testserver.MinIO)
	table := minio.WriteTable(t, "sales", "orders")
	t.Setenv("PYICEBERG_HOME", filepath.Dir(writeFile(t, ".pyiceberg.yaml", `
catalog:
  test:
    uri: sqlite:///`+minio.CatalogFile()+`
    s3:
      endpoint: `+minio.URL+`
      access-key-id: `+testserver.User+`
      secret-access-key: `+wrongSecret)))

	t.Run("the environment wins over .pyiceberg.yaml", func(t *testing.T) {
		t.Setenv("PYICEBERG_CATALOG__TEST__S3__SECRET_ACCESS_KEY", testserver.Secret)
		checkTable(t, mount(t, "catalog:test", nil).Path("sales/orders"), table)
	})
	t.Run("a flag wins over both", func(t *testing.T) {
		t.Setenv("PYICEBERG_CATALOG__TEST__S3__SECRET_ACCESS_KEY", wrongSecret)
		checkTable(t, mount(t, "catalog:test", storage.Properties{"s3.secret-access-key": testserver.Secret}).Path("sales/orders"), table)
	})
	t.Run("a wrong key for the store fails the table, not the catalog", func(t *testing.T) {
		m := mount(t, "catalog:test", nil)
		assert.Equal(t, []string{"orders"}, m.List("sales"))
		_, err := os.ReadFile(m.Path("sales/orders/rows/current/all.csv"))
		assert.ErrorIs(t, err, syscall.EACCES)
	})
	t.Run("the environment alone", func(t *testing.T) {
		for key, value := range with(minio.Properties, storage.Properties{"uri": "sqlite:///" + minio.CatalogFile(), "catalog-name": "test"}) {
			t.Setenv("PYICEBERG_CATALOG__MY_LAKE__"+strings.ToUpper(strings.NewReplacer(".", "__", "-", "_").Replace(key)), value)
		}
		checkTable(t, mount(t, "catalog:my-lake", nil).Path("sales/orders"), table)
	})
	t.Run("an unknown name", func(t *testing.T) { checkRefused(t, `no catalog "tset"`, "catalog:tset", nil) })
	t.Run("an AWS profile", func(t *testing.T) {
		t.Setenv("AWS_CONFIG_FILE", writeFile(t, "config", "[profile analyst]\nendpoint_url = "+minio.URL+
			"\naws_access_key_id = "+testserver.User+"\naws_secret_access_key = "+testserver.Secret+"\n"))
		t.Setenv("AWS_ENDPOINT_URL", minio.URL)
		t.Setenv("AWS_PROFILE", "analyst")
		checkTable(t, mount(t, table.Location, nil).Dir, table)
		t.Setenv("AWS_PROFILE", "analist")
		checkRefused(t, `no AWS profile named "analist"`, table.Location, nil)
	})
	t.Run("a mistyped property", func(t *testing.T) {
		m := mount(t, table.Location, with(minio.Properties, storage.Properties{"s3.secret-acess-key": wrongSecret}))
		assert.Regexp(t, `level=WARN .*s3.secret-acess-key.*s3.secret-access-key`, m.Log())
		assert.Equal(t, 1, strings.Count(m.Log(), "level=WARN"))
		assert.NotContains(t, m.Log(), wrongSecret)
		assert.Contains(t, e2e.List(t, m.Dir), "current")
	})
}

func TestAVendorsSchemeIsReadThroughS3(t *testing.T) {
	minio := testserver.Start(t, testserver.MinIO)
	table := minio.WriteTable(t, "sales", "orders")
	source := strings.Replace(table.Location, "s3://", "oss://", 1)
	checkTable(t, mount(t, source, minio.Properties).Dir, table)
	checkRefused(t, "no endpoint is set", source, nil)
}
