package s3

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/aws/smithy-go/encoding/httpbinding"

	"bergfs/internal/serve/httpserver"
)

// The AWS SDK's signer cannot check these signatures by making them again: it leaves out
// headers that other clients sign, such as the User-Agent of Java's.

const (
	algorithm    = "AWS4-HMAC-SHA256"
	signedLayout = "20060102T150405Z"
	// maxSkew and maxPresignedLife are those of S3.
	maxSkew          = 15 * time.Minute
	maxPresignedLife = 7 * 24 * time.Hour
)

var (
	errMalformed = refuse(http.StatusBadRequest, "AuthorizationHeaderMalformed", "the signature lacks a part, or has one that cannot be read",
		"sign the host and the time, for the service s3")
	errSkewed = refuse(http.StatusForbidden, "RequestTimeTooSkewed", "the request was signed more than 15 minutes from now", "set the client's clock")
)

// signatureV4 is one of version 4, from a header or from a presigned URL.
type signatureV4 struct {
	request *http.Request
	query   url.Values
	// credential is the user, the day, the region, the service and a constant.
	credential []string
	headers    []string
	time       time.Time
	bodyHash   string
	value      string
}

func parseSignedHeader(r *http.Request, query url.Values, text string) (signature, error) {
	fields := map[string]string{}
	for field := range strings.SplitSeq(text, ",") {
		name, value, _ := strings.Cut(strings.TrimSpace(field), "=")
		fields[name] = value
	}
	s := &signatureV4{
		request:    r,
		query:      query,
		credential: strings.Split(fields["Credential"], "/"),
		headers:    strings.Split(fields["SignedHeaders"], ";"),
		bodyHash:   cmp.Or(r.Header.Get("X-Amz-Content-Sha256"), hashText("")),
		value:      fields["Signature"],
	}
	if err := s.complete(cmp.Or(r.Header.Get("X-Amz-Date"), r.Header.Get("Date"))); err != nil {
		return nil, err
	}
	if time.Since(s.time).Abs() > maxSkew {
		return nil, errSkewed
	}
	return s, nil
}

func parsePresigned(r *http.Request, query url.Values) (signature, error) {
	s := &signatureV4{
		request:    r,
		query:      maps.Clone(query),
		credential: strings.Split(query.Get("X-Amz-Credential"), "/"),
		headers:    strings.Split(query.Get("X-Amz-SignedHeaders"), ";"),
		bodyHash:   "UNSIGNED-PAYLOAD",
		value:      query.Get("X-Amz-Signature"),
	}
	s.query.Del("X-Amz-Signature")
	if err := s.complete(query.Get("X-Amz-Date")); err != nil {
		return nil, err
	}
	seconds, err := strconv.ParseUint(query.Get("X-Amz-Expires"), 10, 32)
	life := time.Duration(seconds) * time.Second
	switch {
	case err != nil || life > maxPresignedLife:
		return nil, errLongLife
	case time.Until(s.time) > maxSkew:
		return nil, errSkewed
	case time.Since(s.time) > life:
		return nil, errExpired
	}
	return s, nil
}

// complete sets the time, and checks that no part is missing.
func (s *signatureV4) complete(date string) (err error) {
	s.time, err = time.Parse(signedLayout, date)
	if err != nil {
		s.time, err = http.ParseTime(date)
	}
	if err != nil || len(s.credential) != 5 || !slices.Contains(s.headers, "host") {
		return errMalformed
	}
	if s.credential[1] != s.time.Format("20060102") || s.credential[3] != "s3" || s.credential[4] != "aws4_request" {
		return errMalformed
	}
	// A header that was named many times would multiply the work of checking.
	if len(slices.Compact(slices.Sorted(slices.Values(s.headers)))) != len(s.headers) {
		return errMalformed
	}
	return nil
}

func (s *signatureV4) user() string { return s.credential[0] }

// isMadeWith also takes a signature of the URL as it was sent, as curl makes them.
func (s *signatureV4) isMadeWith(secret string) bool {
	key := []byte("AWS4" + secret)
	for _, part := range s.credential[1:] {
		key = sign(key, part)
	}
	query := canonicalQuery(s.query)
	sentPath := httpserver.EscapedPath(s.request)
	return s.covers(key, escapeKey(s.request.URL.Path), query) || s.covers(key, sentPath, query) || s.covers(key, sentPath, s.request.URL.RawQuery)
}

func (s *signatureV4) covers(key []byte, path, query string) bool {
	lines := []string{s.request.Method, path, query}
	for _, name := range s.headers {
		value := strings.Join(s.request.Header.Values(name), ",")
		if name == "host" {
			value = s.request.Host
		}
		lines = append(lines, name+":"+strings.Join(strings.Fields(value), " "))
	}
	lines = append(lines, "", strings.Join(s.headers, ";"), s.bodyHash)
	signed := []string{algorithm, s.time.Format(signedLayout), strings.Join(s.credential[1:], "/"), hashText(strings.Join(lines, "\n"))}
	return hmac.Equal([]byte(hex.EncodeToString(sign(key, strings.Join(signed, "\n")))), []byte(s.value))
}

func canonicalQuery(query url.Values) string {
	for _, values := range query {
		slices.Sort(values)
	}
	return strings.ReplaceAll(query.Encode(), "+", "%20")
}

// escapeKey escapes all but slashes and the unreserved characters.
func escapeKey(key string) string { return httpbinding.EscapePath(key, false) }

func sign(key []byte, text string) []byte {
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(text))
	return mac.Sum(nil)
}

func hashText(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:])
}
