package rest

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"bergfs/internal/awsconfig"
	"bergfs/internal/catalog/internal/secret"
	"bergfs/internal/fault"
	"bergfs/internal/storage"
)

const (
	// signEndpoint is how a catalog advertises a signer for each table.
	signEndpoint = "POST /v1/{prefix}/namespaces/{namespace}/tables/{table}/sign"
	// sharedSignPath is where servers signed before that, for all tables.
	sharedSignPath = "v1/aws/s3/sign"

	ownCredentialsRemedy = "read with your own credentials: -p s3.remote-signing-enabled=false"
)

var (
	signerURIKeys      = []string{"signer.uri", "s3.signer.uri"}
	signerEndpointKeys = []string{"signer.endpoint", "s3.signer.endpoint"}
)

// signingConfig is a table's remote-signing-config.
type signingConfig struct {
	Properties settings            `json:"properties"`
	Headers    map[string][]string `json:"headers"`
}

// signingService is where and how one load of a table said to have requests signed.
type signingService struct {
	signingConfig
	url string
	// otherURL is empty unless the catalog left it open which of two URLs it has.
	otherURL  string
	usesOther atomic.Bool
}

// signingServiceOf returns nil unless remote signing is on. A signer's URL alone does
// not turn it on: R2 sends one along with credentials.
func (t *table) signingServiceOf(result loadResult) *signingService {
	c := t.catalog
	config := c.tableConfig(result)
	setting := func(keys ...string) string { return cmp.Or(c.user.First(keys...), config.First(keys...)) }
	isOn := result.RemoteSigning != nil || setting("s3.signer") == "S3V4RestSigner"
	if enabled := setting("s3.remote-signing-enabled"); enabled != "" {
		isOn, _ = strconv.ParseBool(enabled) // the S3 client reports a bad value
	}
	if !isOn {
		return nil
	}

	service := &signingService{}
	if result.RemoteSigning != nil {
		service.signingConfig = *result.RemoteSigning
	}
	base := strings.TrimRight(cmp.Or(setting(signerURIKeys...), c.uri), "/")
	locate := func(endpoint string) string { return c.asMounted(resolveEndpoint(base, endpoint)) }
	ownPath := strings.TrimPrefix(t.url, c.uri) + "/sign"
	switch endpoint := setting(signerEndpointKeys...); {
	case endpoint != "":
		service.url = locate(endpoint)
	case result.RemoteSigning != nil, slices.Contains(c.endpoints, signEndpoint):
		service.url = locate(ownPath)
	default:
		service.url = locate(sharedSignPath)
		service.otherURL = locate(ownPath)
	}
	return service
}

// askToSign loads a table again if the catalog vended nothing and turned signing off,
// which may be only because it was not asked to sign. The outcome holds for the whole
// catalog. It returns the answer that result now holds.
func (t *table) askToSign(ctx context.Context, r request, answer *response, result *loadResult) *response {
	c := t.catalog
	isTurnedOff := result.Config["s3.remote-signing-enabled"] == "false" && len(c.grantsOf(*result)) == 0
	isLeftToUs := !c.isSetByUser("header."+delegationHeader) && !c.isSetByUser("s3.remote-signing-enabled") &&
		!awsconfig.NamesCredentials(c.user, "s3") && c.client.headers.Get(delegationHeader) == vendedCredentials
	if !isTurnedOff || !isLeftToUs || c.neverSigns.Load() {
		return answer
	}
	r.etag = ""
	r.header = http.Header{delegationHeader: {eitherDelegation}}
	var second loadResult
	secondAnswer, err := c.client.call(ctx, r, &second)
	if err == nil && t.signingServiceOf(second) != nil {
		c.client.asksToSign.Store(true)
		*result = second
		return secondAnswer
	}
	c.neverSigns.Store(!fault.Is(err, fault.Unavailable))
	return answer
}

// remoteSigner has the catalog sign the requests for one table's files.
type remoteSigner struct {
	table *table
	// service can expire without notice: Nessie's URL holds a signature of its own.
	service *renewing[*signingService]
}

var _ storage.Signer = (*remoteSigner)(nil)

func newRemoteSigner(t *table) *remoteSigner {
	s := &remoteSigner{table: t}
	s.service = newRenewing(s.fetchService)
	return s
}

func (s *remoteSigner) fetchService(ctx context.Context) (*signingService, time.Time, error) {
	result, err := s.table.reload(ctx)
	if err != nil {
		return nil, time.Time{}, err
	}
	service := s.table.signingServiceOf(result)
	if service == nil {
		return nil, time.Time{}, fault.Denied.Errorf("%s no longer signs requests for the table", s.table.catalog.uri)
	}
	return service, time.Time{}, nil
}

// Sign implements storage.Signer.
func (s *remoteSigner) Sign(ctx context.Context, region string, outgoing *http.Request, renew bool) error {
	unsigned := newSignRequest(region, outgoing)
	signatures := s.table.catalog.signatures
	key := signatureKey{signer: s, request: unsigned.digest()}
	cached, ok := signatures.Get(key)
	if ok && !renew && !hasPassed(cached.expires) {
		return cached.applyTo(outgoing)
	}
	signatures.Remove(key)
	signed, err := s.fetchSignature(ctx, unsigned)
	if err != nil {
		return fault.KindOf(err).Errorf("the catalog did not sign the request: %w", err)
	}
	if !hasPassed(signed.expires) {
		signatures.Add(key, signed)
	}
	return signed.applyTo(outgoing)
}

// fetchSignature loads the table again if the signer refuses, and asks once more
// if that names another.
func (s *remoteSigner) fetchSignature(ctx context.Context, unsigned signRequest) (*signature, error) {
	first, err := s.service.get(ctx, func(*signingService) bool { return false })
	if err != nil {
		return nil, err
	}
	signed, refusal := s.ask(ctx, first, unsigned)
	if !hasStatus(refusal, http.StatusBadRequest, http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound, statusExpired) {
		return signed, refusal
	}
	token := s.table.token.get()
	second, err := s.service.get(ctx, func(current *signingService) bool { return current == first })
	if fault.Is(err, fault.Unavailable) {
		return nil, err
	}
	if err != nil || second.equals(first) && s.table.token.get() == token {
		return nil, refusal
	}
	return s.ask(ctx, second, unsigned)
}

func (s *signingService) equals(other *signingService) bool {
	return s.url == other.url && maps.Equal(s.Properties, other.Properties) && maps.EqualFunc(s.Headers, other.Headers, slices.Equal)
}

func (s *remoteSigner) ask(ctx context.Context, service *signingService, unsigned signRequest) (*signature, error) {
	if !service.usesOther.Load() {
		signed, err := s.askAt(ctx, service.url, service.signingConfig, unsigned)
		if service.otherURL == "" || !lacksRoute(err) {
			return signed, err
		}
	}
	signed, err := s.askAt(ctx, service.otherURL, service.signingConfig, unsigned)
	service.usesOther.Store(!lacksRoute(err))
	return signed, err
}

// lacksRoute includes the 400 with which Iceberg's reference server answers an unknown path.
func lacksRoute(err error) bool {
	return hasStatus(err, http.StatusNotFound, http.StatusMethodNotAllowed, http.StatusNotImplemented) ||
		hasStatus(err, http.StatusBadRequest) && strings.Contains(err.Error(), "No route")
}

func (s *remoteSigner) askAt(ctx context.Context, url string, config signingConfig, unsigned signRequest) (*signature, error) {
	target, ok := parseURL(url)
	if !ok {
		return nil, fault.Damaged.Errorf("the signer's URL cannot be read").WithRemedy("name it with -p s3.signer.uri=URL")
	}
	unsigned.Properties = config.Properties
	body, err := json.Marshal(unsigned)
	if err != nil {
		return nil, fmt.Errorf("encoding the request: %w", err)
	}
	r := request{
		url: url, token: &s.table.token, body: body, isSigning: true, limit: maxSignatureBytes,
		header:  http.Header{"Content-Type": {"application/json"}},
		secrets: slices.Concat(secret.Find("", config.Properties), unsigned.Headers[customerKeyHeader]),
	}
	for name, values := range config.Headers {
		value := strings.Join(values, ", ")
		if isHeader(name, value) {
			r.header.Set(name, value)
			r.secrets = append(r.secrets, secret.Find("", map[string]string{"header." + name: value})...)
		}
	}

	client := s.table.catalog.client
	asked := time.Now()
	var result signResult
	answer, err := client.call(ctx, r, &result)
	switch {
	case err == nil:
		return newSignature(result, answer.header, asked)
	case fault.Is(err, fault.Denied) && !client.trusts(target, r):
		return nil, fault.Denied.Errorf("%w", err).WithRemedy(
			"the signer is at %s, which your credentials were not given for; if you trust it, name its URL with -p s3.signer.uri", originOf(target))
	case isForbidden(err):
		return nil, fault.Denied.Errorf("%w", err).WithRemedy("%s; for a file outside the table's location, %s", fault.Remedy(err), ownCredentialsRemedy)
	case fault.Is(err, fault.Damaged):
		return nil, fault.Damaged.Errorf("%w", err).WithRemedy("leave s3.endpoint and s3.region to the catalog, or %s", ownCredentialsRemedy)
	}
	return nil, err
}
