package router

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/fault"
	"bergfs/internal/storage"
	"bergfs/internal/storage/s3"
)

func vending(grants ...storage.Grant) func(context.Context, bool) ([]storage.Grant, error) {
	return func(context.Context, bool) ([]storage.Grant, error) { return grants, nil }
}

func TestWhoseCredentialsGoWhere(t *testing.T) {
	mine, theirs := newMock(t, serveObject), newMock(t, serveObject)
	catalog := storage.Properties{"s3.endpoint": theirs.URL, "s3.profile-name": "absent", "s3.proxy-uri": mine.URL}
	covering := vending(storage.Grant{Prefix: "s3://bucket/", Properties: s3Keys("vended")})
	other := vending(storage.Grant{Prefix: "s3://other/", Properties: s3Keys("vended")})
	for name, c := range map[string]struct {
		user        storage.Properties
		environment string
		vend        func(context.Context, bool) ([]storage.Grant, error)
		server      *mock
		id          string
	}{
		"nothing vended":          {user: s3Keys("user"), server: theirs, id: "user"},
		"no grants":               {user: s3Keys("user"), vend: vending(), server: theirs, id: "user"},
		"user's endpoint":         {user: s3At(mine, "user"), server: mine, id: "user"},
		"environment's endpoint":  {user: s3Keys("user"), environment: mine.URL, server: mine, id: "user"},
		"vended":                  {user: s3Keys("user"), vend: covering, server: theirs, id: "vended"},
		"vended, environment":     {environment: mine.URL, vend: covering, server: theirs, id: "vended"},
		"vended, user's endpoint": {user: s3At(mine, "user"), vend: covering, server: mine, id: "vended"},
		"uncovered":               {user: s3Keys("user"), vend: other},
		"uncovered, own endpoint": {user: s3At(mine, "user"), vend: other, server: mine, id: "user"},
		"vended, profile unused":  {user: storage.Properties{"s3.profile-name": "absent"}, vend: covering, server: theirs, id: "vended"},
	} {
		t.Run(name, func(t *testing.T) {
			if c.environment != "" {
				t.Setenv("AWS_ENDPOINT_URL_S3", c.environment)
			}
			store := newRouter(t, Options{Properties: c.user}).Store(&storage.Access{Properties: catalog, Vend: c.vend})
			_, err := store.Stat(t.Context(), "s3a://bucket/key")
			if c.server == nil {
				requireFault(t, fault.Denied, err)
			} else {
				require.NoError(t, err)
				request := c.server.seen()[0]
				id, _ := signer(request)
				assert.Equal(t, c.id, id)
				assert.Equal(t, c.id+"-secret-token", request.Header.Get("X-Amz-Security-Token"))
			}
			assert.Empty(t, append(mine.seen(), theirs.seen()...))
		})
	}
}

func TestTheUsersSettingsWinInAnySpelling(t *testing.T) {
	m := newMock(t, serveObject)
	request := func(user storage.Properties) *http.Request {
		catalog := storage.Properties{"s3.endpoint": m.URL, "s3.region": "us-west-2", "s3.remote-signing-enabled": "true"}
		_, err := newRouter(t, Options{Properties: user}).Store(&storage.Access{Properties: catalog}).Stat(t.Context(), "s3://bucket/key")
		require.NoError(t, err)
		return m.seen()[0]
	}
	for _, key := range []string{"s3.region", "client.region"} {
		_, region := signer(request(overlay(s3Keys("user"), storage.Properties{key: "eu-north-1"})))
		assert.Equal(t, "eu-north-1", region, key)
	}
	assert.Empty(t, request(storage.Properties{"s3.anonymous": "true"}).Header.Get("Authorization"))
}

func TestTheUsersPathStyleWins(t *testing.T) {
	user, catalog := storage.Properties{"s3.path-style-access": "true"}, storage.Properties{"s3.force-virtual-addressing": "true"}
	merged, err := (&kind{settings: s3.Settings}).merge(user, catalog, &storage.Grant{}, true)
	require.NoError(t, err)
	assert.Equal(t, user, merged)
}

func TestLongestPrefixWins(t *testing.T) {
	m := newMock(t, func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, "<ListBucketResult><IsTruncated>false</IsTruncated></ListBucketResult>")
	})
	store := newRouter(t, Options{}).Store(&storage.Access{
		Properties: storage.Properties{"s3.endpoint": m.URL},
		Vend: vending(
			storage.Grant{Prefix: "s3", Properties: s3Keys("scheme")},
			storage.Grant{Prefix: "s3a://bucket/t/data/", Properties: s3Keys("data")},
			storage.Grant{Prefix: "s3://bucket/t/", Properties: s3Keys("table")},
			storage.Grant{Prefix: "", Properties: s3Keys("any")}),
	})
	for dir, want := range map[string]string{"s3://bucket/t/data": "data", "s3n://bucket/t": "table", "s3://bucket/t2": "scheme"} {
		_, err := store.List(t.Context(), dir)
		require.NoError(t, err)
		id, _ := signer(m.seen()[0])
		assert.Equal(t, want, id, dir)
	}
}

func TestVendedCredentialsRenewUnderAnOpenFile(t *testing.T) {
	const size = 64 << 20
	var issued, accepted, renewals atomic.Int32
	m := newMock(t, func(w http.ResponseWriter, r *http.Request) {
		if id, _ := signer(r); id != fmt.Sprint("key", accepted.Load()) {
			http.Error(w, "<Error><Code>ExpiredToken</Code></Error>", http.StatusBadRequest)
			return
		}
		w.Header().Set("ETag", `"1"`)
		http.ServeContent(w, r, "", time.Time{}, io.NewSectionReader(zeros{}, 0, size))
	})
	store := newRouter(t, Options{}).Store(&storage.Access{Vend: func(_ context.Context, renew bool) ([]storage.Grant, error) {
		if renew {
			renewals.Add(1)
			issued.Add(1)
		}
		return []storage.Grant{{Properties: s3At(m, fmt.Sprint("key", issued.Load()))}}, nil
	}})
	file, err := store.Open(t.Context(), storage.Object{Location: "s3://bucket/key", Size: size})
	require.NoError(t, err)
	defer file.Close()
	readAt := func(offset int64) error {
		_, err := file.ReadAt(t.Context(), make([]byte, 1), offset)
		return err
	}

	issued.Store(1)
	accepted.Store(1)
	require.NoError(t, readAt(size-1))
	assert.Zero(t, renewals.Load(), "the catalog renewed in time")

	accepted.Store(2)
	require.NoError(t, readAt(size/2))
	assert.EqualValues(t, 1, renewals.Load())

	accepted.Store(-1)
	requireFault(t, fault.Denied, readAt(size/4))
	assert.EqualValues(t, 2, renewals.Load())
}

type zeros struct{}

func (zeros) ReadAt(p []byte, _ int64) (int, error) {
	clear(p)
	return len(p), nil
}

func TestAzureSecretsStayWithTheirAccount(t *testing.T) {
	stranger := newMock(t, serveObject)
	// With this scheme a request that should not be made would reach the mock.
	plain := storage.Properties{"adls.blob-storage-scheme": "http"}
	for _, properties := range []storage.Properties{
		{"adls.token": "bearer-secret"},
		{"adls.sas-token": "sig=sas-secret"},
		{"adls.sas-token": "sig=sas-secret", "adls.account-name": "127"},
		{"adls.sas-token.127": "sig=sas-secret"},
		{"adls.account-key": "c2VjcmV0", "adls.account-name": "127"},
		{"adls.connection-string": "AccountName=mine;AccountKey=c2VjcmV0;BlobEndpoint=" + stranger.URL},
	} {
		_, err := read(t, newRouter(t, Options{Properties: overlay(plain, properties)}).Store(nil), "abfss://c@"+stranger.host()+"/key")
		requireFault(t, fault.Denied, err)
	}
	assert.Empty(t, stranger.seen())

	// Nor does one account's token go to another on the same service.
	emulator := overlay(plain, storage.Properties{
		"adls.blob-storage-authority": stranger.host(), "adls.account-name": "mine", "adls.sas-token": "sig=sas-secret",
	})
	_, err := read(t, newRouter(t, Options{Properties: emulator}).Store(nil), "abfss://c@other.dfs.core.windows.net/key")
	requireFault(t, fault.Denied, err)
	assert.Empty(t, stranger.seen())

	// A host that the user mounted is one that the credentials were given for.
	source := "abfss://c@" + stranger.host() + "/warehouse"
	options := Options{Source: source, Properties: overlay(plain, storage.Properties{"adls.token": "bearer-secret"})}
	_, err = read(t, newRouter(t, options).Store(nil), source+"/key")
	require.NoError(t, err)
	assert.Equal(t, "Bearer bearer-secret", stranger.seen()[0].Header.Get("Authorization"))
}

func setHadoopConfiguration(t *testing.T, settings map[string]string) {
	var text strings.Builder
	for name, value := range settings {
		fmt.Fprintf(&text, "<property><name>%s</name><value>%s</value></property>", name, value)
	}
	path := writeFile(t, "core-site.xml", []byte("<configuration>"+text.String()+"</configuration>"))
	t.Setenv("HADOOP_CONF_DIR", filepath.Dir(path))
}

func TestKerberosTicketsStayWithNamedClusters(t *testing.T) {
	var addresses [3]string
	for i := range addresses {
		addresses[i] = newMock(t, http.NotFound).host()
	}
	configured, mounted, stranger := addresses[0], addresses[1], addresses[2]
	setHadoopConfiguration(t, map[string]string{"hadoop.security.authentication": "kerberos", "fs.defaultFS": "hdfs://" + configured})
	t.Setenv("KRB5CCNAME", "FILE:"+writeFile(t, "empty", nil))
	host, port, _ := net.SplitHostPort(stranger)
	store := newRouter(t, Options{Source: "hdfs://" + mounted + "/warehouse"}).
		Store(&storage.Access{Properties: storage.Properties{"hdfs.host": host, "hdfs.port": port}})
	for address, remedy := range map[string]string{configured: "kinit", mounted: "kinit", stranger: "if you trust it"} {
		_, err := store.Stat(t.Context(), "hdfs://"+address+"/file")
		requireFault(t, fault.Denied, err)
		assert.Contains(t, fault.Remedy(err), remedy)
	}
}

func TestBadSettingsAreExplained(t *testing.T) {
	m := newMock(t, serveObject)
	endpoints := storage.Properties{"s3.endpoint": m.URL, "gcs.service.host": m.URL, "adls.account-host": m.URL}
	for _, c := range []struct {
		location, settings string
		kind               fault.Kind
		says               string
	}{
		{"s3://b/k", "", fault.Denied, "s3.anonymous=true"},
		{"s3://b/k", "s3.secret-access-key=my-secret", fault.Invalid, "s3.access-key-id"},
		{"s3://b/k", "s3.profile-name=absent", fault.Invalid, `"absent"`},
		{"s3://b/k", "s3.endpoint=ftp://u:my-secret@host", fault.Invalid, "s3.endpoint"},
		{"s3://b/k", "s3.path-style-access=maybe", fault.Invalid, "s3.path-style-access"},
		{"s3://b/k", "s3.remote-signing-enabled=true", fault.Unsupported, "remote signing"},
		{"s3://b/k", "s3.remote-signing-enabled=true s3.anonymous=false", fault.Unsupported, "remote signing"},
		{"s3://b/k", "s3.signer=S3V4RestSigner", fault.Unsupported, "remote signing"},
		{"gs://b/k", "", fault.Denied, "gcs.no-auth=true"},
		{"gs://b/k", "gcs.credentials-file={my-secret}", fault.Invalid, "gcs.credentials-file"},
		{"abfs://b/k", "", fault.Denied, "adls.account-name"},
		{"abfs://b/k", "adls.account-name=a", fault.Denied, "az login"},
		{"abfs://b/k", "adls.account-name=a adls.account-key=my-secret", fault.Invalid, "base64"},
		{"abfs://b/k", "adls.account-name=a adls.client-secret=my-secret", fault.Invalid, "adls.tenant-id"},
		{"hdfs:/k", "", fault.Damaged, "HADOOP_CONF_DIR"},
		{"webhdfs://b/k", "", fault.Unsupported, `"webhdfs"`},
		{"oss://b/k", "s3.endpoint=", fault.Unsupported, "-p s3.endpoint"},
		{"s3://b/k", "s3.sse.type=custom", fault.Invalid, "s3.sse.key"},
		{"s3://b/k", "s3.sse.type=custom s3.sse.key=my-secret", fault.Invalid, "s3.sse.key"},
		{"s3://b/k", "s3.access-points.b=host/path", fault.Invalid, "s3.access-points.b"},
		{"s3://b/k", "s3.access-points.b=arn:aws:iam::123456789012:role/reader", fault.Invalid, "s3.access-points.b"},
		{"gs://b/k", "gcs.decryption-key=c2hvcnQ=", fault.Invalid, "gcs.decryption-key"},
	} {
		properties := overlay(endpoints, nil)
		for setting := range strings.FieldsSeq(c.settings) {
			key, value, _ := strings.Cut(setting, "=")
			properties[key] = value
		}
		_, err := read(t, newRouter(t, Options{Properties: properties}).Store(nil), c.location)
		requireFault(t, c.kind, err)
		assert.ErrorContains(t, err, c.location)
		assert.Contains(t, err.Error()+fault.Remedy(err), c.says)
	}
	assert.Empty(t, m.seen())
}

func TestOnlyConfigured(t *testing.T) {
	m := newMock(t, serveObject)
	t.Setenv("AWS_ENDPOINT_URL", m.URL)
	t.Setenv("AWS_ACCESS_KEY_ID", "ambient")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "ambient-secret")
	options := Options{OnlyConfigured: true, Source: "/copy", Named: []string{"s3a://named/warehouse"}}
	store := newRouter(t, options).Store(nil)
	for _, location := range []string{"s3://bucket/key", "hdfs://" + m.host() + "/file"} {
		_, err := read(t, store, location)
		requireFault(t, fault.Denied, err)
		assert.Regexp(t, "--remap.* -p ", fault.Remedy(err))
	}
	assert.Empty(t, m.seen())

	_, err := read(t, store, "s3://named/key")
	assert.NoError(t, err)
	options.Properties = storage.Properties{"s3.region": "eu-west-1"}
	_, err = read(t, newRouter(t, options).Store(nil), "s3://bucket/key")
	assert.NoError(t, err)
}

func TestStoresGoWithTheirTables(t *testing.T) {
	r := newRouter(t, Options{})
	kept := &storage.Access{}
	store := r.Store(kept)
	for range 100 {
		// As in a catalog, the function leads back to the Access.
		access := &storage.Access{}
		access.Vend = func(context.Context, bool) ([]storage.Grant, error) {
			return []storage.Grant{{Properties: access.Properties}}, nil
		}
		r.Store(access)
	}
	assert.Eventually(t, func() bool {
		runtime.GC()
		r.mu.Lock()
		defer r.mu.Unlock()
		return len(r.stores) == 1
	}, time.Minute, time.Millisecond)
	assert.Same(t, store, r.Store(kept))
}

func TestKnown(t *testing.T) {
	for _, property := range []string{
		"s3.endpoint", "s3.proxy-uri", "s3.requester-pays", "client.region", "adls.sas-token.account", "hdfs.user", "py-io-impl",
	} {
		assert.True(t, Known(property), property)
	}
	for _, property := range []string{"s3.endpiont", "s3.endpoint.", "adls.sas-tokens", "token", ""} {
		assert.False(t, Known(property), property)
	}
	assert.Contains(t, Properties(), "gcs.service.host")
	assert.NotContains(t, Properties(), "py-io-impl")
}
