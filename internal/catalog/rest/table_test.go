package rest

import (
	"net/http"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/catalog"
	"bergfs/internal/fault"
	"bergfs/internal/storage"
)

// age makes some minutes pass for a value.
func age[T any](r *renewing[T], minutes time.Duration) {
	t := *r.current.Load()
	t.due, t.expires = t.due.Add(-minutes*time.Minute), t.expires.Add(-minutes*time.Minute)
	r.current.Store(&t)
}

func ageGrants(c *Catalog, minutes time.Duration) { age(c.tables.Values()[0].grants, minutes) }

func withETag(etag string, body object) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if w.Header().Set("ETag", etag); r.Header.Get("If-None-Match") == etag {
			w.WriteHeader(http.StatusNotModified)
			return
		}
		answer(body)(w, r)
	}
}

// keys are good for an hour.
func keys(id string) object {
	return object{
		"s3.access-key-id": id, "s3.secret-access-key": "secret-of-" + id,
		"s3.session-token-expires-at-ms": strconv.FormatInt(time.Now().Add(time.Hour).UnixMilli(), 10),
	}
}

func vending(id string, config object) object {
	result := loaded(1, config)
	result["storage-credentials"] = []object{{"prefix": "s3://lake/orders", "config": keys(id)}}
	return result
}

func find(t *testing.T, c *Catalog, previous *catalog.Pointer) *catalog.Pointer {
	t.Helper()
	pointer, err := c.FindTable(t.Context(), sales, "orders", previous)
	require.NoError(t, err)
	return pointer
}

func vendedID(t *testing.T, pointer *catalog.Pointer, renew bool) string {
	t.Helper()
	grants, err := pointer.Access.Vend(t.Context(), renew)
	require.NoError(t, err)
	return grants[0].Properties["s3.access-key-id"]
}

func TestRefresh(t *testing.T) {
	m := newMock(t)
	m.on(ordersPath, withETag(`W/"1"`, loaded(1, nil)))
	c := m.open(t, nil)
	first := find(t, c, nil)
	assert.JSONEq(t, `{"table-uuid": "9c12d441-03fe-4693-9a96-a0705ddf69c1", "last-updated-ms": 1}`, string(first.Metadata))
	assert.Nil(t, first.Access)
	assert.Same(t, first, find(t, c, first))
	assert.Equal(t, `W/"1"`, m.seen(ordersPath)[1].Header.Get("If-None-Match"))
	assert.Empty(t, m.seen(ordersPath)[0].URL.RawQuery, "all snapshots are wanted")

	m.on(ordersPath, withETag(`W/"2"`, loaded(2, nil)))
	second := find(t, c, first)
	assert.Equal(t, "s3://lake/orders/metadata/2.metadata.json", second.Location)
	assert.Equal(t, second.Location, find(t, c, first).Location, "a 304 must not confirm an older pointer")

	recreated := loaded(2, nil)
	recreated["metadata"] = object{"table-uuid": "another", "last-updated-ms": 2}
	m.on(ordersPath, answer(recreated))
	assert.NotEqual(t, second.Version, find(t, c, second).Version)
}

func TestAccessSeparatesSettingsFromCredentials(t *testing.T) {
	m := newMock(t)
	m.on("/v1/config", answer(object{"defaults": object{"s3.endpoint": "http://default", "s3.path-style-access": true}}))
	config := keys("from-config")
	config["client.region"], config["token"] = "eu-north-1", "table-token"
	m.on(ordersPath, answer(vending("vended", config)))
	pointer := find(t, m.open(t, storage.Properties{"s3.endpoint": "http://mine"}), nil)
	assert.Equal(t, "vended-credentials", m.seen(ordersPath)[0].Header.Get("X-Iceberg-Access-Delegation"))
	assert.Equal(t, storage.Properties{"client.region": "eu-north-1", "s3.path-style-access": "true"}, pointer.Access.Properties)

	grants, err := pointer.Access.Vend(t.Context(), false)
	require.NoError(t, err)
	require.Len(t, grants, 2)
	for i, want := range [][2]string{{"s3://lake/orders", "vended"}, {"", "from-config"}} {
		assert.Equal(t, want, [2]string{grants[i].Prefix, grants[i].Properties["s3.access-key-id"]})
		assert.Equal(t, grants[i].Properties["s3.session-token-expires-at-ms"], strconv.FormatInt(grants[i].Expires.UnixMilli(), 10))
	}
}

func TestCredentialsAreRenewedByLoading(t *testing.T) {
	m, other := newMock(t), newMock(t)
	config := object{"client.refresh-credentials-endpoint": other.URL + "/credentials"}
	m.on(ordersPath, withETag(`"1"`, vending("first", config)))
	c := m.open(t, storage.Properties{"token": "mine"})
	pointer := find(t, c, nil)
	m.on(ordersPath, withETag(`"1"`, vending("second", config)))

	ageGrants(c, 54)
	assert.Equal(t, "first", vendedID(t, find(t, c, pointer), false), "a 304 keeps them")
	ageGrants(c, 2)
	assert.Equal(t, "second", vendedID(t, pointer, false))
	assert.Len(t, m.seen(ordersPath), 3)
	assert.Empty(t, other.seen(""))

	committed := vending("third", config)
	committed["metadata-location"] = "s3://lake/orders/metadata/2.metadata.json"
	m.on(ordersPath, answer(committed))
	assert.Same(t, pointer.Access, find(t, c, pointer).Access)
	assert.Equal(t, "third", vendedID(t, pointer, false))
}

func TestCredentialsEndpoint(t *testing.T) {
	const endpoint = ordersPath + "/credentials"
	for _, advertised := range []bool{false, true} {
		m, config := newMock(t), object{"token": "table-token"}
		if advertised {
			m.on("/v1/config", answer(object{"defaults": object{}, "endpoints": []string{"GET /v1/{prefix}/namespaces/{namespace}/tables/{table}/credentials"}}))
		} else {
			config["client.refresh-credentials-endpoint"] = endpoint[1:]
		}
		m.on(ordersPath, answer(vending("loaded", config)))
		m.on(endpoint, inTurn(answer(vending("renewed", nil)), failure(http.StatusUnauthorized, "NotAuthorizedException"),
			answer(vending("again", nil)), failure(http.StatusNotAcceptable, "UnsupportedOperationException")))
		pointer := find(t, m.open(t, storage.Properties{"token": "mine"}), nil)
		assert.Equal(t, "renewed", vendedID(t, pointer, true))
		assert.Equal(t, "again", vendedID(t, pointer, true))
		assert.Equal(t, []string{"Bearer table-token", "Bearer table-token", "Bearer mine"}, m.authorizations(endpoint))
		assert.Equal(t, "loaded", vendedID(t, pointer, true))
	}
}

func TestFailedRenewalMattersOnlyAtExpiry(t *testing.T) {
	m := newMock(t)
	m.on(ordersPath, inTurn(answer(vending("first", nil)), failure(http.StatusNotFound, "NoSuchTableException")))
	c := m.open(t, nil)
	pointer := find(t, c, nil)
	ageGrants(c, 56)
	for range 3 {
		assert.Equal(t, "first", vendedID(t, pointer, false))
	}
	assert.Len(t, m.seen(ordersPath), 2)
	ageGrants(c, 5)
	_, err := pointer.Access.Vend(t.Context(), false)
	requireKind(t, fault.Damaged, err, "secret-of-first")
}

func TestServerSidePlanningIsUnsupported(t *testing.T) {
	m := newMock(t)
	m.on(ordersPath, answer(loaded(1, object{"scan-planning-mode": "server"})))
	_, err := m.open(t, nil).FindTable(t.Context(), sales, "orders", nil)
	requireKind(t, fault.Unsupported, err)
}

func TestEmptyMetadataLogIsJudgedByTheFilesNumber(t *testing.T) {
	for number, isLimited := range map[string]bool{"00000": false, "00001": false, "00002": true, "00010": true, "v7": false} {
		location := "s3://lake/orders/metadata/" + number + "-9c12d441-03fe-4693-9a96-a0705ddf69c1.metadata.json"
		assert.Equal(t, isLimited, anyVendor.historyLimit(location, false) != nil, number)
		assert.Nil(t, anyVendor.historyLimit(location, true), number)
	}
}
