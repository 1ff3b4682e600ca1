package s3

import (
	"crypto/hmac"
	"crypto/sha1"
	"encoding/base64"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"bergfs/internal/serve/httpserver"
)

// presignedV2 is a presigned URL of version 2, which is what boto3 makes by default.
type presignedV2 struct {
	request *http.Request
	query   url.Values
}

func parsePresignedV2(r *http.Request, query url.Values) (signature, error) {
	seconds, err := strconv.ParseUint(query.Get("Expires"), 10, 40)
	left := time.Until(time.Unix(int64(seconds), 0))
	switch {
	case err != nil || left > maxPresignedLife+maxSkew:
		return nil, errLongLife
	case left < 0:
		return nil, errExpired
	}
	return &presignedV2{request: r, query: query}, nil
}

func (s *presignedV2) user() string { return s.query.Get("AWSAccessKeyId") }

func (s *presignedV2) isMadeWith(secret string) bool {
	resource := httpserver.EscapedPath(s.request)
	separator := "?"
	for _, name := range slices.Sorted(maps.Keys(s.query)) {
		if strings.HasPrefix(name, "response-") || name == "partNumber" || name == "versionId" {
			resource += separator + name + "=" + s.query.Get(name)
			separator = "&"
		}
	}
	mac := hmac.New(sha1.New, []byte(secret))
	mac.Write([]byte(s.request.Method + "\n\n\n" + s.query.Get("Expires") + "\n" + resource))
	return hmac.Equal([]byte(base64.StdEncoding.EncodeToString(mac.Sum(nil))), []byte(s.query.Get("Signature")))
}
