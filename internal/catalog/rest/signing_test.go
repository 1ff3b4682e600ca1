package rest

import (
	"encoding/json"
	"maps"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/fault"
	"bergfs/internal/storage"
)

const (
	objectURL  = "http://store.invalid/lake/orders/data/a%3Db.parquet"
	sharedPath = "/v1/aws/s3/sign"
)

// notary answers as rest.yaml's signer does, and numbers its signatures.
type notary struct {
	cacheControl string
	// extra is added to the signed headers.
	extra object

	mu     sync.Mutex
	bodies []object
}

func (n *notary) sign(w http.ResponseWriter, r *http.Request) {
	var body object
	_ = json.NewDecoder(r.Body).Decode(&body)
	n.mu.Lock()
	defer n.mu.Unlock()
	n.bodies = append(n.bodies, body)
	headers := object{"authorization": []string{"signature " + strconv.Itoa(len(n.bodies))}}
	maps.Copy(headers, n.extra)
	w.Header().Set("Cache-Control", n.cacheControl)
	answer(object{"uri": body["uri"], "headers": headers})(w, r)
}

func signing(config object) http.HandlerFunc {
	all := object{"s3.remote-signing-enabled": "true"}
	maps.Copy(all, config)
	return answer(loaded(1, all))
}

func storeRequest(t *testing.T, url string) *http.Request {
	r, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
	require.NoError(t, err)
	return r
}

func signatureOf(t *testing.T, signer storage.Signer, url string, renew bool) string {
	t.Helper()
	r := storeRequest(t, url)
	require.NoError(t, signer.Sign(t.Context(), "eu-north-1", r, renew))
	assert.Equal(t, url, r.URL.String())
	assert.NotContains(t, r.Header, "Cache-Control")
	return r.Header.Get("Authorization")
}

func TestSignerIsFound(t *testing.T) {
	for _, test := range []struct {
		config object
		path   string
	}{
		{config: nil, path: sharedPath},
		{config: nil, path: ordersPath + "/sign"},
		{config: object{"s3.signer.uri": "{server}/base/"}, path: "/base" + sharedPath},
		{config: object{"s3.signer.endpoint": "v1/old"}, path: "/v1/old"},
		{config: object{"s3.signer.endpoint": "{server}/absolute"}, path: "/absolute"},
		{config: object{"s3.signer.endpoint": "old", "signer.uri": "{server}/base", "signer.endpoint": "/new"}, path: "/base/new"},
		{config: object{"s3.signer.uri": "http://inside.invalid/catalog/", "s3.signer.endpoint": "v1/behind-a-proxy"}, path: "/v1/behind-a-proxy"},
	} {
		m := newMock(t)
		for key, value := range test.config {
			test.config[key] = strings.Replace(value.(string), "{server}", m.URL, 1)
		}
		m.on("/v1/config", answer(object{"overrides": object{"uri": "http://inside.invalid/catalog"}}))
		m.on(ordersPath, signing(test.config))
		m.on(test.path, (&notary{}).sign)
		signer := find(t, m.open(t, storage.Properties{"token": "mine"}), nil).Access.Signer
		assert.Equal(t, "signature 1", signatureOf(t, signer, objectURL, false))
		before := len(m.seen(""))
		assert.Equal(t, "signature 2", signatureOf(t, signer, objectURL, false))
		assert.Len(t, m.seen(""), before+1)
		assert.Equal(t, []string{"Bearer mine", "Bearer mine"}, m.authorizations(test.path))
	}
}

func TestRemoteSigningConfig(t *testing.T) {
	m := newMock(t)
	n := &notary{}
	result := loaded(1, nil)
	result["remote-signing-config"] = object{"properties": object{"tenant": "a"}, "headers": object{"X-Ticket": []string{"ticket-1", "b"}}}
	m.on(ordersPath, answer(result))
	m.on(ordersPath+"/sign", n.sign)
	signer := find(t, m.open(t, nil), nil).Access.Signer
	r := storeRequest(t, objectURL)
	r.Header.Set("X-Amz-Request-Payer", "requester")
	r.Header.Set("Range", "bytes=0-9")
	require.NoError(t, signer.Sign(t.Context(), "eu-north-1", r, false))
	assert.Equal(t, []object{{
		"region": "eu-north-1", "method": "GET", "uri": objectURL, "properties": object{"tenant": "a"},
		"headers": object{"x-amz-request-payer": []any{"requester"}},
	}}, n.bodies)
	assert.Equal(t, "ticket-1, b", m.seen(ordersPath + "/sign")[0].Header.Get("X-Ticket"))
	assert.Equal(t, "bytes=0-9", r.Header.Get("Range"))

	m.on(ordersPath+"/sign", refusal(http.StatusForbidden, "ForbiddenException", "ticket-1, b is not for this"))
	err := signer.Sign(t.Context(), "eu-north-1", r, false)
	requireKind(t, fault.Denied, err, "ticket-1")
	assert.ErrorContains(t, err, "is not for this")
}

func TestSigningIsOnOnlyWhenSaid(t *testing.T) {
	for _, test := range []struct {
		config object
		user   storage.Properties
		signs  bool
	}{
		{config: object{"s3.signer": "S3V4RestSigner"}, signs: true},
		{user: storage.Properties{"s3.remote-signing-enabled": "true"}, signs: true},
		{config: object{"s3.signer.uri": "http://signer.invalid"}},
		{config: object{"s3.signer": "S3V4RestSigner", "s3.remote-signing-enabled": "false"}},
		{config: object{"s3.remote-signing-enabled": "true"}, user: storage.Properties{"s3.remote-signing-enabled": "false"}},
	} {
		m := newMock(t)
		m.on(ordersPath, answer(loaded(1, test.config)))
		access := find(t, m.open(t, test.user), nil).Access
		assert.Equal(t, test.signs, access != nil && access.Signer != nil, test)
	}
}

func TestSignaturesAreCachedAsAllowed(t *testing.T) {
	for n, isCached := range map[*notary]bool{
		{cacheControl: "private"}:                             true,
		{cacheControl: "max-age=600"}:                         true,
		{extra: object{"Cache-Control": []string{"private"}}}: true,
		{}:                                   false,
		{cacheControl: "no-cache"}:           false,
		{cacheControl: "private, no-store"}:  false,
		{cacheControl: "private, max-age=0"}: false,
	} {
		m := newMock(t)
		m.on(ordersPath, signing(nil))
		m.on(returnsPath, signing(nil))
		m.on(sharedPath, n.sign)
		c := m.open(t, nil)
		signer := find(t, c, nil).Access.Signer
		first := signatureOf(t, signer, objectURL, false)
		assert.Equal(t, isCached, first == signatureOf(t, signer, objectURL, false), n.cacheControl)
		assert.NotEqual(t, first, signatureOf(t, signer, objectURL+"2", false))
		assert.NotEqual(t, first, signatureOf(t, findReturns(t, c).Access.Signer, objectURL, false))
		renewed := signatureOf(t, signer, objectURL, true)
		assert.NotEqual(t, first, renewed)
		for _, cached := range c.signatures.Values() {
			cached.expires = cached.expires.Add(-31 * time.Second)
		}
		assert.NotEqual(t, renewed, signatureOf(t, signer, objectURL, false))
	}
}

func TestExpiredSignerURLIsReplaced(t *testing.T) {
	first := "v1/main/s3sign/" + strings.Repeat("first", 20)
	second := "v1/main/s3sign/" + strings.Repeat("second", 20)
	expired := refusal(http.StatusBadRequest, "IllegalArgumentException", "Invalid signature")
	m := newMock(t)
	m.on("/v1/config", answer(object{"overrides": object{"nessie.is-nessie-catalog": "true"}}))
	m.on(ordersPath, inTurn(signing(object{"s3.signer.endpoint": first}), signing(object{"s3.signer.endpoint": second})))
	m.on("/"+first, expired)
	m.on("/"+second, inTurn((&notary{}).sign, expired))
	c := m.open(t, nil)
	pointer := find(t, c, nil)
	assert.Equal(t, "signature 1", signatureOf(t, pointer.Access.Signer, objectURL, false))
	assert.Same(t, pointer, find(t, c, pointer))
	assert.Equal(t, "vended-credentials,remote-signing", m.delegations(ordersPath)[0])

	err := pointer.Access.Signer.Sign(t.Context(), "eu-north-1", storeRequest(t, objectURL), false)
	requireKind(t, fault.Damaged, err, "secondsecond")
	assert.ErrorContains(t, err, "Invalid signature")
}

func TestOnlyATrustedSignerGetsTheLogin(t *testing.T) {
	m := newMock(t)
	other := newMock(t)
	m.on(ordersPath, signing(object{"s3.signer.uri": other.URL}))
	other.on(sharedPath, inTurn(failure(http.StatusUnauthorized, "NotAuthorizedException"), (&notary{}).sign))
	user := storage.Properties{"token": "mine", "header.X-Api-Key": "my-key"}
	err := find(t, m.open(t, user), nil).Access.Signer.Sign(t.Context(), "eu-north-1", storeRequest(t, objectURL), false)
	requireKind(t, fault.Denied, err)
	assert.Contains(t, fault.Remedy(err), "-p s3.signer.uri")

	m.on(ordersPath, signing(object{"s3.signer.uri": other.URL, "token": "the-table's"}))
	signatureOf(t, find(t, m.open(t, user), nil).Access.Signer, objectURL, false)
	for _, r := range other.seen("") {
		assert.Empty(t, r.Header.Get("X-Api-Key"))
	}

	m.on(ordersPath, signing(object{"s3.signer.uri": other.URL}))
	user["s3.signer.uri"] = other.URL
	signatureOf(t, find(t, m.open(t, user), nil).Access.Signer, objectURL, false)
	assert.Equal(t, []string{"", "Bearer the-table's", "Bearer mine"}, other.authorizations(""))
}

func TestBadSignerAnswers(t *testing.T) {
	for kind, routes := range map[fault.Kind][]http.HandlerFunc{
		fault.Damaged: {
			html(http.StatusOK), answer(object{}), failure(http.StatusNotFound, "NoSuchTableException"),
			answer(object{"uri": objectURL, "headers": object{"Authorization": []string{"a\nb"}}}),
		},
		fault.Denied: {answer(object{"uri": "http://elsewhere.invalid/a", "headers": object{}})},
	} {
		for _, route := range routes {
			m := newMock(t)
			m.on(ordersPath, signing(nil))
			m.on(sharedPath, route)
			r := storeRequest(t, objectURL)
			r.Header.Set(customerKeyHeader, "my-sse-key")
			err := find(t, m.open(t, nil), nil).Access.Signer.Sign(t.Context(), "eu-north-1", r, false)
			requireKind(t, kind, err, "my-sse-key")
			assert.NotEmpty(t, fault.Remedy(err))
		}
	}
}
