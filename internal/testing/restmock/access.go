package restmock

import (
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"

	"bergfs/internal/testing/testserver"
)

const (
	delegationHeader  = "X-Iceberg-Access-Delegation"
	vendedCredentials = "vended-credentials"
	unsignedPayload   = "UNSIGNED-PAYLOAD"
)

// load is a request for a table, and what the answer will say about access.
type load struct {
	table       *table
	delegation  string
	config      fields
	credentials []fields
}

func (l *load) asksFor(mode string) bool {
	return slices.Contains(strings.Split(l.delegation, ","), mode)
}

// VendingRefusal is what RefuseToVend has the catalog say. It does not give the cause away.
const VendingRefusal = "The request is not allowed"

// RefuseToVend has tables, given by their dotted names, refused to a client that asks for credentials.
func (s *Server) RefuseToVend(status int, names ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, name := range names {
		s.notVended[name] = status
	}
}

func (s *Server) describeStore(l *load) {
	maps.Copy(l.config, fields{"s3.endpoint": s.store.url, "s3.path-style-access": "true", "client.region": s.store.region})
}

func (s *Server) vendedKeys() fields {
	return fields{
		"s3.access-key-id": s.keyID(vendedKey), "s3.secret-access-key": Secret, "s3.session-token": s.token(),
		"s3.session-token-expires-at-ms": strconv.FormatInt(time.Now().Add(time.Hour).UnixMilli(), 10),
	}
}

// storageCredentials are labelled with the table's location, though they cover more.
func (s *Server) storageCredentials(t *table) []fields {
	return []fields{{"prefix": t.Location, "config": s.vendedKeys()}}
}

func (s *Server) vend(l *load) *refusal {
	s.describeStore(l)
	if l.asksFor(vendedCredentials) {
		maps.Copy(l.config, s.vendedKeys())
		l.credentials = s.storageCredentials(l.table)
	}
	return nil
}

// offerLakekeeperSigner does so whatever the client asked for.
func (s *Server) offerLakekeeperSigner(l *load) *refusal {
	s.describeStore(l)
	endpoint := "v1/" + s.lakekeeperSignRoute(l.table)
	maps.Copy(l.config, fields{
		"s3.remote-signing-enabled": "true", "s3.signer": "S3V4RestSigner",
		"signer.uri": s.URL + "/", "signer.endpoint": endpoint, "s3.signer.uri": s.URL + "/", "s3.signer.endpoint": endpoint,
	})
	return nil
}

func (s *Server) lakekeeperSignRoute(t *table) string {
	return "signer/" + s.profile.prefix + "/tabular-id/" + t.UUID + "/v1/aws/s3/sign"
}

// offerNessieSigner turns signing off for a client that asks only for credentials.
func (s *Server) offerNessieSigner(l *load) *refusal {
	s.describeStore(l)
	signs := l.delegation == "" || l.asksFor("remote-signing")
	l.config["s3.remote-signing-enabled"] = strconv.FormatBool(signs)
	if signs {
		maps.Copy(l.config, fields{
			"s3.signer": "S3V4RestSigner", "s3.signer.uri": s.URL + "/", "s3.signer.endpoint": "v1/" + s.nessieSignRoute(l.table),
		})
	}
	return nil
}

// nessieSignRoute holds a permission that expires.
func (s *Server) nessieSignRoute(t *table) string {
	return s.profile.prefix + "/s3sign/" + t.UUID + "." + s.token()
}

// sign answers at the route that the table's last load named.
func (s *Server) sign(r *http.Request, route string) (fields, *refusal) {
	for _, t := range s.tables {
		switch route {
		case s.lakekeeperSignRoute(t):
			return s.signFor(r, t, "private")
		case s.nessieSignRoute(t):
			return s.signFor(r, t, "")
		}
	}
	if strings.Contains(route, "/s3sign/") {
		return nil, illegalArgument("Invalid signature")
	}
	return nil, noRoute
}

// signFor signs every header that it is given. Lakekeeper then adds Cache-Control to them.
func (s *Server) signFor(r *http.Request, t *table, cacheControl string) (fields, *refusal) {
	var asked struct {
		Region, URI, Method string
		Headers             map[string][]string
	}
	if json.NewDecoder(r.Body).Decode(&asked) != nil || asked.Headers == nil {
		return nil, illegalArgument("The request is incomplete")
	}
	if asked.Region != s.store.region {
		return nil, &refusal{status: http.StatusBadRequest, kind: "RegionMismatch", message: "Region does not match storage profile"}
	}
	signed, err := http.NewRequestWithContext(r.Context(), asked.Method, asked.URI, nil)
	if err != nil || !strings.HasPrefix("s3:/"+signed.URL.Path, t.Location+"/") {
		return nil, &refusal{status: http.StatusForbidden, kind: "NotAuthorizedException", message: "URI not allowed for signing: " + asked.URI}
	}
	for name, values := range asked.Headers {
		signed.Header[http.CanonicalHeaderKey(name)] = values
	}
	signed.Header.Set("X-Amz-Content-Sha256", unsignedPayload)
	key := aws.Credentials{AccessKeyID: s.keyID(signerKey), SecretAccessKey: Secret}
	if s.store.minIO != nil {
		key = aws.Credentials{AccessKeyID: testserver.User, SecretAccessKey: testserver.Secret}
	}
	signer := v4.NewSigner(func(o *v4.SignerOptions) { o.DisableURIPathEscaping = true })
	if err := signer.SignHTTP(r.Context(), key, signed, unsignedPayload, "s3", asked.Region, time.Now()); err != nil {
		return nil, illegalArgument(err.Error())
	}
	signed.Header.Set("Host", signed.URL.Host)
	if cacheControl != "" {
		signed.Header.Set("Cache-Control", cacheControl)
	}
	return fields{"uri": asked.URI, "headers": signed.Header}, nil
}
