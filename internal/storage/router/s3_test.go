package router

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/fault"
	"bergfs/internal/storage"
)

// In most of these tests the mock is the proxy, so that it sees the host that was asked
// for, and no other host is contacted.

func TestVendorsSchemesAndEndpoints(t *testing.T) {
	m := newMock(t, serveObject)
	for _, c := range []struct{ location, setting, url string }{
		{"oss://bucket/key", "s3.endpoint=http://store.test", "http://bucket.store.test/key"},
		{"cosn://bucket/key", "s3.endpoint=http://store.test", "http://bucket.store.test/key"},
		{"obs://bucket/key", "s3.endpoint=http://store.test s3.path-style-access=true", "http://store.test/bucket/key"},
		{"oss://bucket/key", "s3.endpoint=http://store.test s3.force-virtual-addressing=false", "http://store.test/bucket/key"},
		{"oss://bucket/key", "s3.endpoint=http://other.test oss.endpoint=http://store.test", "http://bucket.store.test/key"},
		{"s3://bucket/key", "s3.endpoint=http://store.test oss.endpoint=http://other.test", "http://store.test/bucket/key"},
	} {
		properties := overlay(s3Keys("user"), storage.Properties{"s3.proxy-uri": m.URL})
		for setting := range strings.FieldsSeq(c.setting) {
			key, value, _ := strings.Cut(setting, "=")
			properties[key] = value
		}
		got, err := read(t, newRouter(t, Options{Properties: properties}).Store(nil), c.location)
		require.NoError(t, err, c.setting)
		assert.Equal(t, content, got)
		assert.Equal(t, c.url, m.seen()[0].RequestURI)
	}
}

func TestGravitinosOSSKeys(t *testing.T) {
	m := newMock(t, serveObject)
	store := newRouter(t, Options{Properties: s3Keys("user")}).Store(&storage.Access{
		Properties: storage.Properties{"oss.endpoint": m.URL},
		Vend: vending(storage.Grant{Prefix: "oss://bucket/", Properties: storage.Properties{
			"client.access-key-id": "vended", "client.access-key-secret": "vended-secret", "client.security-token": "vended-secret-token",
		}}),
	})
	_, err := read(t, store, "oss://bucket/key")
	require.NoError(t, err)
	request := m.seen()[0]
	id, _ := signer(request)
	assert.Equal(t, "vended", id)
	assert.Equal(t, "vended-secret-token", request.Header.Get("X-Amz-Security-Token"))
}

func TestAStoreThatRefusesPaths(t *testing.T) {
	for _, code := range []string{"SecondLevelDomainForbidden", "PathStyleDomainForbidden", "VirtualHostDomainRequired"} {
		m := newMock(t, func(w http.ResponseWriter, r *http.Request) {
			if r.Host != "bucket.store.test" {
				http.Error(w, "<Error><Code>"+code+"</Code></Error>", http.StatusForbidden)
				return
			}
			serveObject(w, r)
		})
		user := overlay(s3Keys("user"), storage.Properties{"s3.proxy-uri": m.URL})
		access := &storage.Access{Properties: storage.Properties{"s3.endpoint": "http://store.test"}}
		backend := s3Route(t, user, access)
		info, err := backend.Stat(t.Context(), "s3://bucket/key")
		require.NoError(t, err)
		assert.EqualValues(t, len(content), info.Size)
		m.seen()
		_, _, err = get(t, backend, "s3://bucket/key", 0, 1)
		require.NoError(t, err)
		assert.Len(t, m.seen(), 1, "the store's answer is remembered")

		user["s3.path-style-access"] = "true"
		_, err = s3Route(t, user, access).Stat(t.Context(), "s3://bucket/key")
		requireFault(t, fault.Damaged, err)
		assert.ErrorContains(t, err, code)
		assert.Contains(t, fault.Remedy(err), "s3.path-style-access=false")
	}
}

func TestAccessPoints(t *testing.T) {
	m := newMock(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Has("list-type") {
			_, _ = w.Write([]byte("<ListBucketResult><IsTruncated>false</IsTruncated></ListBucketResult>"))
			return
		}
		serveObject(w, r)
	})
	backend := s3Route(t, overlay(s3Keys("user"), storage.Properties{"s3.proxy-uri": m.URL}), &storage.Access{Properties: storage.Properties{
		"s3.endpoint":              "http://store.test",
		"s3.access-points.aliased": "readers-x1-s3alias",
		"s3.access-points.named":   "arn:aws:s3:eu-north-1:123456789012:accesspoint/readers",
	}})
	for bucket, want := range map[string]struct{ url, region string }{
		"aliased": {url: "http://store.test/readers-x1-s3alias", region: "us-east-1"},
		"named":   {url: "http://readers-123456789012.store.test/", region: "eu-north-1"},
		"other":   {url: "http://store.test/other", region: "us-east-1"},
	} {
		_, err := backend.Stat(t.Context(), "s3://"+bucket+"/key")
		require.NoError(t, err)
		_, _, err = get(t, backend, "s3://"+bucket+"/key", 0, 1)
		require.NoError(t, err)
		_, _, err = backend.List(t.Context(), "s3://"+bucket+"/dir", "")
		require.NoError(t, err)
		requests := m.seen()
		require.Len(t, requests, 3)
		for _, request := range requests {
			assert.True(t, strings.HasPrefix(request.RequestURI, want.url), request.RequestURI)
			_, region := signer(request)
			assert.Equal(t, want.region, region)
		}
	}
}

func TestAnAccessPointHasItsOwnPlaceInTheCache(t *testing.T) {
	plain := s3Route(t, nil, &storage.Access{}).(*route)
	aliased := s3Route(t, nil, &storage.Access{Properties: storage.Properties{"s3.access-points.b": "other"}}).(*route)
	assert.NotEqual(t, plain.identity(), aliased.identity())
}

func TestS3RequestsSuitCloudStorage(t *testing.T) {
	m := newMock(t, serveObject)
	_, _, err := get(t, s3Route(t, s3At(m, "user"), &storage.Access{}), "s3://bucket/key", 0, 1)
	require.NoError(t, err)
	request := m.seen()[0]
	assert.Equal(t, "/bucket/key", request.RequestURI)
	assert.Equal(t, "identity", request.Header.Get("Accept-Encoding"))
	assert.NotContains(t, request.Header.Get("Authorization"), "accept-encoding")
}

func TestAFailedHeadIsExplained(t *testing.T) {
	for code, remedy := range map[string]string{
		"ExpiredToken": "credentials are current", "IllegalLocationConstraintException": "s3.region", "InvalidRequest": "s3.sse.key",
	} {
		m := newMock(t, func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, "<Error><Code>"+code+"</Code></Error>", http.StatusBadRequest)
		})
		_, err := s3Route(t, s3At(m, "user"), &storage.Access{}).Stat(t.Context(), "s3://bucket/key")
		assert.ErrorContains(t, err, code)
		assert.Contains(t, fault.Remedy(err), remedy)
		assert.Equal(t, code == "ExpiredToken", fault.Is(err, fault.Denied))
	}
}
