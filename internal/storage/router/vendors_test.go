//go:build servers

package router

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/sas"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/fault"
	"bergfs/internal/storage"
	"bergfs/internal/testing/testserver"
)

func (s *subject) proxy(t *testing.T, change func(*http.Request)) *mock {
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: s.server.Address})
	return newMock(t, func(w http.ResponseWriter, r *http.Request) {
		change(r)
		proxy.ServeHTTP(w, r)
	})
}

func (s *subject) gzipEncoding(t *testing.T) {
	var zipped bytes.Buffer
	writer := gzip.NewWriter(&zipped)
	fmt.Fprint(writer, strings.Repeat(content, 100))
	require.NoError(t, writer.Close())
	response, err := http.Post(s.server.URL+"/upload/storage/v1/b/warehouse/o?uploadType=media&name=zipped&contentEncoding=gzip",
		"application/json", bytes.NewReader(zipped.Bytes()))
	require.NoError(t, err)
	require.NoError(t, response.Body.Close())

	got, info, err := get(t, s.backend, s.at("zipped"), 3, -1)
	require.NoError(t, err)
	assert.Equal(t, zipped.Bytes()[3:], got)
	assert.EqualValues(t, zipped.Len(), info.Size)
}

func (s *subject) azureCredentials(t *testing.T) {
	for i := range 5 {
		s.put(t, fmt.Sprint("paged/", i), []byte(content))
	}
	signed, err := s.server.Azure(t).ServiceClient().NewContainerClient("warehouse").
		GetSASURL(sas.ContainerPermissions{Read: true, List: true}, time.Now().Add(time.Hour), nil)
	require.NoError(t, err)
	_, token, _ := strings.Cut(signed, "?")
	key := s.server.Properties["adls.account-key"]
	// A SAS token does not sign the size of a page.
	short := s.proxy(t, func(r *http.Request) {
		if r.URL.Query().Get("comp") == "list" {
			r.URL.RawQuery += "&maxresults=2"
		}
	})
	emulator := storage.Properties{"adls.blob-storage-authority": short.host(), "adls.blob-storage-scheme": "http"}

	for name, properties := range map[string]storage.Properties{
		"key":            s.server.Properties,
		"SAS":            overlay(emulator, storage.Properties{"adls.account-name": "bergfs", "adls.sas-token": "?" + token}),
		"SAS by account": overlay(emulator, storage.Properties{"adls.sas-token.bergfs": token}),
		"SAS by host":    overlay(emulator, storage.Properties{"adls.sas-token.bergfs.dfs.core.windows.net": token}),
		"connection":     {"adls.connection-string": "AccountName=bergfs;AccountKey=" + key + ";BlobEndpoint=" + s.server.URL + ";"},
		"Java's URL":     {"adls.connection-string.bergfs": s.server.URL + "?" + token, "adls.account-name": "bergfs"},
		"Java's key": {
			"adls.auth.shared-key.account.name": "bergfs", "adls.auth.shared-key.account.key": key, "adls.account-host": s.server.URL,
		},
	} {
		store := newRouter(t, Options{Properties: properties}).Store(nil)
		for _, root := range []string{
			"abfs://warehouse", "abfss://warehouse@bergfs.dfs.core.windows.net",
			"wasbs://warehouse@bergfs.blob.core.windows.net", "abfs://bergfs.dfs.core.windows.net/warehouse",
		} {
			got, err := read(t, store, root+"/paged/0")
			require.NoError(t, err, name)
			assert.Equal(t, content, got)
			entries, err := store.List(t.Context(), root+"/paged")
			require.NoError(t, err, name)
			assert.Len(t, entries, 5)
		}
	}

	forged := overlay(emulator, storage.Properties{"adls.sas-token.bergfs": strings.Replace(token, "sig=", "sig=AAAA", 1)})
	_, err = read(t, newRouter(t, Options{Properties: forged}).Store(nil), s.at("paged/0"))
	requireFault(t, fault.Denied, err)
}

func (s *subject) folderMarkers(t *testing.T) {
	s.put(t, "markers/full/file", []byte(content))
	for _, key := range []string{"markers/full", "markers/empty"} {
		_, err := s.server.Azure(t).UploadBuffer(t.Context(), "warehouse", key, nil,
			&azblob.UploadBufferOptions{Metadata: map[string]*string{"hdi_isfolder": new("true")}})
		require.NoError(t, err)
		_, err = s.store.Stat(t.Context(), s.at(key))
		requireMissing(t, err)
		_, err = read(t, s.store, s.at(key))
		requireMissing(t, err)
	}
	entries, err := s.store.List(t.Context(), s.at("markers"))
	require.NoError(t, err)
	assert.ElementsMatch(t, []storage.Entry{{Name: "full", IsDir: true}, {Name: "empty", IsDir: true}}, entries)
}

// The tests below set variables, so they cannot run beside the suite.

func TestAssumedRole(t *testing.T) {
	s := subject{server: testserver.Start(t, testserver.MinIO)}
	location := s.put(t, "file", []byte(content))
	t.Setenv("AWS_ENDPOINT_URL_STS", s.server.URL)
	watched := s.proxy(t, func(*http.Request) {})
	for _, property := range []string{"s3.role-arn", "client.assume-role.arn"} {
		properties := overlay(s.server.Properties,
			storage.Properties{"s3.endpoint": watched.URL, property: "arn:aws:iam::123456789012:role/reader"})
		got, err := read(t, newRouter(t, Options{Properties: properties}).Store(nil), location)
		require.NoError(t, err)
		assert.Equal(t, content, got)
		id, _ := signer(watched.seen()[0])
		assert.NotEqual(t, testserver.User, id)

		properties["s3.secret-access-key"] = "wrong-secret"
		_, err = read(t, newRouter(t, Options{Properties: properties}).Store(nil), location)
		requireFault(t, fault.Denied, err)
		assert.ErrorContains(t, err, "STS")
	}
}

func TestHadoopConfiguration(t *testing.T) {
	s := subject{server: testserver.Start(t, testserver.HDFS)}
	s.put(t, "file", []byte(content))
	host, port, _ := strings.Cut(s.server.Address, ":")
	got, err := read(t, newRouter(t, Options{Properties: storage.Properties{
		"hdfs.host": host, "hdfs.port": port, "hdfs.user": testserver.User,
	}}).Store(nil), "hdfs:///warehouse/file")
	require.NoError(t, err)
	assert.Equal(t, content, got)

	t.Setenv("HADOOP_USER_NAME", testserver.User)
	broken := newMock(t, http.NotFound)
	setHadoopConfiguration(t, map[string]string{
		"fs.defaultFS":                    "hdfs://lake",
		"dfs.nameservices":                "lake",
		"dfs.ha.namenodes.lake":           "a,b",
		"dfs.namenode.rpc-address.lake.a": broken.host(),
		"dfs.namenode.rpc-address.lake.b": "localhost:" + port, // sorts second
	})
	store := newRouter(t, Options{}).Store(nil)
	for _, location := range []string{"hdfs://lake/warehouse/file", "hdfs:/warehouse/file", "hdfs:///warehouse//x/../file"} {
		got, err := read(t, store, location)
		require.NoError(t, err)
		assert.Equal(t, content, got)
	}
}
