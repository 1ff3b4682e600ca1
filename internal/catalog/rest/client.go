package rest

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"time"
	"unicode"

	"bergfs/internal/catalog/internal/retry"
	"bergfs/internal/catalog/internal/secret"
	"bergfs/internal/catalog/internal/trust"
	"bergfs/internal/fault"
	"bergfs/internal/storage"
)

const (
	// maxTableBytes holds the metadata of a table with some 200,000 snapshots.
	maxTableBytes = 256 << 20
	// maxAnswerBytes holds a listing of a million names from a server that does
	// not page.
	maxAnswerBytes = 64 << 20
	// maxErrorBytes has room for a stack trace.
	maxErrorBytes = 1 << 20
	// maxRedirects is more than any gateway needs, and ends a loop.
	maxRedirects = 5
	// connectTimeout leaves time to try again.
	connectTimeout = 10 * time.Second
	// idleTimeout is under the minute after which load balancers hang up.
	idleTimeout = 50 * time.Second
	// idleConnections serves the lookups that the kernel sends at once.
	idleConnections = 16
)

// client sends requests, and gives credentials only to the origins that the user named.
type client struct {
	http   *http.Client
	origin string
	// signerOrigins are those of a remote signer that the user named.
	signerOrigins []string
	vendor        vendor
	headers       http.Header
	login         login
	sigV4         *sigV4
	// servedToken comes from the server's configuration, and is tried before the login.
	servedToken issuedToken
	// asksToSign is set once the server has shown that it signs only when asked to.
	asksToSign atomic.Bool
	// anonymous is set when the user gave no credential of any kind.
	anonymous bool
	secrets   []string
}

type request struct {
	url  string
	etag string
	// token is a table's own, tried before any other.
	token *issuedToken
	// isLookup gives up at once on a 500, which may be about the name.
	isLookup bool
	// limit bounds the answer, and is maxAnswerBytes if 0.
	limit int64
	// withoutDelegation leaves out the header that asks for credentials.
	withoutDelegation bool
	// isSigning marks a request to a remote signer, which may be on any server.
	isSigning bool
	// body makes the request a POST.
	body []byte
	// header is added to the client's headers, and wins over them.
	header http.Header
	// secrets are those in body and header.
	secrets []string
}

type response struct {
	status int
	header http.Header
	body   []byte
}

func newClient(ctx context.Context, base *url.URL, user storage.Properties) (*client, error) {
	security, err := trust.Config(user["ssl.cabundle"], user["ssl.client.cert"], user["ssl.client.key"])
	if err != nil {
		return nil, err
	}
	c := &client{origin: originOf(base), secrets: secret.Find("", user), http: &http.Client{
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Transport: &http.Transport{
			Proxy:               http.ProxyFromEnvironment,
			DialContext:         (&net.Dialer{Timeout: connectTimeout}).DialContext,
			TLSClientConfig:     security,
			TLSHandshakeTimeout: connectTimeout,
			IdleConnTimeout:     idleTimeout,
			MaxIdleConnsPerHost: idleConnections,
		},
	}}
	c.vendor = vendorOfSource(base, user)
	for _, key := range slices.Concat(signerURIKeys, signerEndpointKeys) {
		if named, ok := parseURL(user[key]); ok {
			c.signerOrigins = append(c.signerOrigins, originOf(named))
		}
	}
	c.headers = publicHeaders()
	c.headers.Set(delegationHeader, vendedCredentials)
	hasSecretHeader := false
	for key, value := range user {
		if name, ok := strings.CutPrefix(key, "header."); ok {
			if !isHeader(name, value) {
				return nil, fault.Invalid.Errorf("%q is not a valid HTTP header", key).
					WithRemedy("write it as -p header.NAME=VALUE, on one line")
			}
			c.setHeader(name, value)
			hasSecretHeader = hasSecretHeader || secret.IsKey(key) && value != ""
		}
	}
	if c.login, c.sigV4, err = c.authentication(ctx, base, user); err != nil {
		return nil, err
	}
	c.anonymous = c.login == fixedLogin("") && c.sigV4 == nil && !hasSecretHeader && len(security.Certificates) == 0
	return c, nil
}

func (c *client) close() { c.http.CloseIdleConnections() }

// publicHeaders may go to any server.
func publicHeaders() http.Header {
	return http.Header{"Accept": {"application/json"}, "User-Agent": {"bergfs"}}
}

// setHeader leaves a blank header out.
func (c *client) setHeader(name, value string) {
	if strings.TrimSpace(value) == "" {
		c.headers.Del(name)
		return
	}
	c.headers.Set(name, value)
}

// trusts reports whether a request may carry the user's credentials.
func (c *client) trusts(target *url.URL, r request) bool {
	origin := originOf(target)
	return origin == c.origin || r.isSigning && slices.Contains(c.signerOrigins, origin)
}

var headerName = regexp.MustCompile("^[A-Za-z0-9!#$%&'*+.^_`|~-]+$")

func isHeader(name, value string) bool {
	return headerName.MatchString(name) && !strings.ContainsFunc(value, unicode.IsControl)
}

// moveTo reports whether requests may go to a URL that the server named. It and
// adopt are called before the client is shared.
func (c *client) moveTo(target *url.URL) bool {
	if c.anonymous {
		c.origin = originOf(target)
	}
	return c.origin == originOf(target)
}

// adopt takes the headers and the token in the server's configuration.
func (c *client) adopt(served storage.Properties) {
	for key, value := range served {
		if name, ok := strings.CutPrefix(key, "header."); ok && isHeader(name, value) {
			c.setHeader(name, value)
		}
	}
	c.servedToken.set(served["token"])
	c.secrets = append(c.secrets, secret.Find("", served)...)
}

// call decodes an answer into result, unless its status is 304.
func (c *client) call(ctx context.Context, r request, result any) (*response, error) {
	target, ok := parseURL(r.url)
	if !ok || !c.trusts(target, r) && !r.isSigning {
		return nil, fault.Invalid.Errorf("the catalog's settings lead to a URL that is not under %s", c.origin)
	}
	var notRetried error
	answer, err := retry.Do(ctx, func() (*response, error) {
		answer, err := c.authenticated(ctx, target, r)
		if r.isLookup && hasStatus(err, http.StatusInternalServerError) {
			notRetried, err = err, nil
		}
		return answer, err
	})
	if err = cmp.Or(err, notRetried); err != nil || answer.status == http.StatusNotModified {
		return answer, err
	}
	if json.Unmarshal(answer.body, result) != nil {
		return nil, fault.Damaged.Errorf("%s does not answer as an Iceberg REST catalog does (content type %q)",
			showURL(target), secret.Quote(answer.header.Get("Content-Type")))
	}
	return answer, nil
}

// authenticated tries the tokens that the server issued, then the user's login,
// and that once more if it can be renewed.
func (c *client) authenticated(ctx context.Context, target *url.URL, r request) (*response, error) {
	if !c.trusts(target, r) {
		// The catalog issued the table's token along with this URL.
		return c.attempt(ctx, target, r, bearer(r.token.get()))
	}
	for _, issued := range []*issuedToken{r.token, &c.servedToken} {
		if token := issued.get(); token != "" {
			answer, err := c.attempt(ctx, target, r, bearer(token))
			isRefused := isExpiry(err) || issued == r.token && hasStatus(err, http.StatusForbidden)
			if !isRefused {
				return answer, err
			}
			issued.forget(token)
		}
	}
	authorization, err := c.login.authorization(ctx, "")
	if err != nil {
		return nil, err
	}
	answer, refusal := c.attempt(ctx, target, r, authorization)
	if _, renewable := c.login.(*renewedLogin); !renewable || !isBadLogin(refusal) {
		return answer, refusal
	}
	if authorization, err = c.login.authorization(ctx, authorization); err != nil {
		return nil, err
	}
	return c.attempt(ctx, target, r, authorization)
}

func (c *client) attempt(ctx context.Context, target *url.URL, r request, authorization string) (*response, error) {
	header := publicHeaders()
	if c.trusts(target, r) {
		header = c.headers.Clone()
		if c.asksToSign.Load() {
			header.Set(delegationHeader, eitherDelegation)
		}
	}
	if r.withoutDelegation {
		header.Del(delegationHeader)
	}
	if authorization != "" {
		header.Set("Authorization", authorization)
	}
	if r.etag != "" {
		header.Set("If-None-Match", r.etag)
	}
	maps.Copy(header, r.header)
	answer, sent, err := c.send(ctx, target, header, r.body, cmp.Or(r.limit, maxAnswerBytes))
	if err != nil || answer.status/100 == 2 || answer.status == http.StatusNotModified && r.etag != "" {
		return answer, err
	}
	return nil, c.rejected(target, answer, slices.Concat(sent, r.secrets))
}
