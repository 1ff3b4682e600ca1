package router

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/fault"
	"bergfs/internal/storage"
)

// catalogSigner signs with a key of its own, and caches signatures by method, region
// and URL, as the REST specification allows.
type catalogSigner struct {
	mu     sync.Mutex
	key    aws.Credentials
	err    error
	cached map[string]http.Header
	// shown holds the headers of each request that was not answered from the cache.
	shown []http.Header
}

func newCatalogSigner(id, secret string) *catalogSigner {
	return &catalogSigner{key: aws.Credentials{AccessKeyID: id, SecretAccessKey: secret}, cached: map[string]http.Header{}}
}

func (s *catalogSigner) Sign(ctx context.Context, region string, request *http.Request, renew bool) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	key := fmt.Sprint(request.Method, " ", region, " ", request.URL)
	if s.cached[key] != nil && !renew {
		request.Header = s.cached[key].Clone()
		return nil
	}
	s.shown = append(s.shown, request.Header.Clone())
	if s.err != nil {
		return s.err
	}
	signer := v4.NewSigner(func(o *v4.SignerOptions) { o.DisableURIPathEscaping = true })
	err := signer.SignHTTP(ctx, s.key, request, "UNSIGNED-PAYLOAD", "s3", region, time.Now())
	s.cached[key] = request.Header.Clone()
	return err
}

func s3Route(t *testing.T, user storage.Properties, access *storage.Access) storage.Backend {
	return &route{store: newRouter(t, Options{Properties: user}).newStore(access), kind: kinds[0]}
}

func TestWhenTheCatalogSigns(t *testing.T) {
	theirs := newMock(t, serveObject)
	elsewhere := newMock(t, serveObject)
	t.Setenv("AWS_ACCESS_KEY_ID", "ambient")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "ambient-secret")
	for name, c := range map[string]struct {
		user        storage.Properties
		grantPrefix string
		environment string
		id          string
	}{
		"nothing else":           {id: "catalog"},
		"environment's endpoint": {environment: elsewhere.URL, id: "catalog"},
		"grant for elsewhere":    {grantPrefix: "s3://other/", id: "catalog"},
		"grant":                  {grantPrefix: "s3://bucket/", id: "vended"},
		"user's keys":            {user: s3Keys("user"), id: "user"},
		"anonymous":              {user: storage.Properties{"s3.anonymous": "true"}},
		"turned off":             {user: storage.Properties{"s3.remote-signing-enabled": "False"}, id: "ambient"},
	} {
		t.Run(name, func(t *testing.T) {
			if c.environment != "" {
				t.Setenv("AWS_ENDPOINT_URL_S3", c.environment)
			}
			access := &storage.Access{
				Properties: storage.Properties{"s3.endpoint": theirs.URL, "s3.remote-signing-enabled": "true"},
				Signer:     newCatalogSigner("catalog", "catalog-secret"),
			}
			if c.grantPrefix != "" {
				access.Vend = vending(storage.Grant{Prefix: c.grantPrefix, Properties: s3Keys("vended")})
			}
			_, err := s3Route(t, c.user, access).Stat(t.Context(), "s3://bucket/key")
			require.NoError(t, err)
			id, _ := signer(theirs.seen()[0])
			assert.Equal(t, c.id, id)
			assert.Empty(t, elsewhere.seen())
		})
	}
}

func TestOneSignatureServesEveryRange(t *testing.T) {
	m := newMock(t, serveObject)
	catalog := newCatalogSigner("catalog", "catalog-secret")
	backend := s3Route(t, storage.Properties{"s3.requester-pays": "true"},
		&storage.Access{Properties: storage.Properties{"s3.endpoint": m.URL, "s3.region": "eu-west-1"}, Signer: catalog})
	for offset := range int64(4) {
		data, _, err := get(t, backend, "s3://bucket/key", offset, 3)
		require.NoError(t, err)
		assert.Equal(t, content[offset:offset+3], string(data))
	}
	require.Len(t, catalog.shown, 1)
	assert.Equal(t, []string{"X-Amz-Content-Sha256", "X-Amz-Request-Payer"}, slices.Sorted(maps.Keys(catalog.shown[0])))
	_, region := signer(m.seen()[0])
	assert.Equal(t, "eu-west-1", region)
}

func TestARefusedSignatureIsAskedForOnceMore(t *testing.T) {
	m := newMock(t, func(w http.ResponseWriter, r *http.Request) {
		if id, _ := signer(r); id != "current" {
			http.Error(w, "<Error><Code>InvalidAccessKeyId</Code></Error>", http.StatusForbidden)
			return
		}
		serveObject(w, r)
	})
	catalog := newCatalogSigner("expired", "catalog-secret")
	backend := s3Route(t, nil, &storage.Access{Properties: storage.Properties{"s3.endpoint": m.URL}, Signer: catalog})
	_, _, err := get(t, backend, "s3://bucket/key", 0, 1)
	requireFault(t, fault.Denied, err)
	assert.Len(t, m.seen(), 2)

	catalog.key.AccessKeyID = "current"
	_, _, err = get(t, backend, "s3://bucket/key", 0, 1)
	require.NoError(t, err)
	assert.Len(t, m.seen(), 2, "the cached signature, and then a new one")
}

func TestTheSignersErrorsKeepTheirKindAndRemedy(t *testing.T) {
	m := newMock(t, serveObject)
	for _, c := range []struct {
		err  error
		kind fault.Kind
	}{
		{err: fault.Denied.Errorf("not your table").WithRemedy("ask its owner"), kind: fault.Denied},
		{err: fmt.Errorf("signing: %w", fault.Unavailable.Errorf("busy").WithRemedy("wait")), kind: fault.Unavailable},
		{err: fault.NotFound.Errorf("no such table").WithRemedy("list it"), kind: fault.Denied},
		{err: errors.New("the answer is not JSON"), kind: fault.Damaged},
	} {
		catalog := newCatalogSigner("catalog", "catalog-secret")
		catalog.err = c.err
		backend := s3Route(t, nil, &storage.Access{Properties: storage.Properties{"s3.endpoint": m.URL}, Signer: catalog})
		_, err := backend.Stat(t.Context(), "s3://bucket/key")
		requireFault(t, c.kind, err)
		assert.ErrorContains(t, err, c.err.Error())
		assert.Equal(t, fault.Remedy(c.err), fault.Remedy(err))
		assert.Len(t, catalog.shown, 1)
	}
	assert.Empty(t, m.seen())
}
