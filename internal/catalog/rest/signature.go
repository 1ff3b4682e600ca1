package rest

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"bergfs/internal/fault"
)

const (
	// rememberedSignatures is more files than are read at once, at about 2 KB each.
	rememberedSignatures = 1024
	// maxSignatureBytes is several times the headers that S3 accepts.
	maxSignatureBytes = 64 << 10
	// signatureLife is as long as Iceberg's Java client keeps a signature, and so
	// what servers mean when they allow it.
	signatureLife = 30 * time.Second
	// customerKeyHeader carries an SSE-C key.
	customerKeyHeader = "x-amz-server-side-encryption-customer-key"
)

// signRequest is the protocol's RemoteSignRequest. Its provider is S3 by default.
type signRequest struct {
	Region     string              `json:"region"`
	URI        string              `json:"uri"`
	Method     string              `json:"method"`
	Headers    map[string][]string `json:"headers"`
	Properties map[string]string   `json:"properties,omitempty"`
}

// newSignRequest takes only the headers that S3 wants signed and that the signer
// does not set. Without Range, one signature serves all reads of a file.
func newSignRequest(region string, outgoing *http.Request) signRequest {
	headers := map[string][]string{}
	for name, values := range outgoing.Header {
		name = strings.ToLower(name)
		if strings.HasPrefix(name, "x-amz-") && !slices.Contains(signersHeaders, name) {
			headers[name] = values
		}
	}
	return signRequest{Region: region, URI: outgoing.URL.String(), Method: outgoing.Method, Headers: headers}
}

var signersHeaders = []string{"x-amz-date", "x-amz-content-sha256", "x-amz-security-token"}

func (r signRequest) digest() [sha256.Size]byte {
	// Maps are printed in the order of their keys.
	return sha256.Sum256(fmt.Appendf(nil, "%q %q %q %q", r.Region, r.Method, r.URI, r.Headers))
}

type signatureKey struct {
	signer  *remoteSigner
	request [sha256.Size]byte
}

// signResult is the protocol's RemoteSignResult.
type signResult struct {
	URI     string              `json:"uri"`
	Headers map[string][]string `json:"headers"`
}

// signature is never modified.
type signature struct {
	url    *url.URL
	header http.Header
	// expires has passed already if the signature is for one use.
	expires time.Time
}

var errBadSignature error = fault.Damaged.Errorf("the signer's answer is not a signed request").
	WithRemedy("check s3.signer.uri and s3.signer.endpoint, or %s", ownCredentialsRemedy)

func newSignature(result signResult, answerHeader http.Header, asked time.Time) (*signature, error) {
	target, ok := parseURL(result.URI)
	if !ok {
		return nil, errBadSignature
	}
	header := http.Header{}
	for name, values := range result.Headers {
		if !isHeader(name, strings.Join(values, ",")) {
			return nil, errBadSignature
		}
		header[http.CanonicalHeaderKey(name)] = values
	}
	// Lakekeeper puts Cache-Control among the signed request's headers, not its own.
	directives := slices.Concat(answerHeader.Values("Cache-Control"), header.Values("Cache-Control"))
	header.Del("Cache-Control")
	return &signature{url: target, header: header, expires: asked.Add(cacheLife(strings.Join(directives, ",")))}, nil
}

// cacheLife returns how long Cache-Control lets a signature be used again.
func cacheLife(cacheControl string) time.Duration {
	isAllowed := false
	life := signatureLife
	for directive := range strings.SplitSeq(strings.ToLower(cacheControl), ",") {
		name, value, _ := strings.Cut(strings.TrimSpace(directive), "=")
		switch name {
		case "no-cache", "no-store":
			return 0
		case "private":
			isAllowed = true
		case "max-age":
			isAllowed = true
			seconds, _ := strconv.ParseUint(value, 10, secondsBits) // 0 if it is not a number
			life = min(life, time.Duration(seconds)*time.Second)
		}
	}
	if !isAllowed {
		return 0
	}
	return life
}

func (s *signature) applyTo(outgoing *http.Request) error {
	if originOf(s.url) != originOf(outgoing.URL) && outgoing.Header.Get(customerKeyHeader) != "" {
		return fault.Denied.Errorf("the signer sends the request to %s, which the SSE-C key was not given for", originOf(s.url)).
			WithRemedy("if you trust it, name it with -p s3.endpoint")
	}
	target := *s.url
	outgoing.URL = &target
	outgoing.Host = cmp.Or(s.header.Get("Host"), target.Host)
	maps.Copy(outgoing.Header, s.header.Clone())
	outgoing.Header.Del("Host")
	return nil
}
