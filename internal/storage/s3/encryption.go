package s3

import (
	"crypto/md5"
	"encoding/base64"
	"strings"

	"bergfs/internal/storage"
	"bergfs/internal/storage/wire"
)

// customerKey holds the headers of SSE-C, with which S3 decrypts an object. They are
// nil for every other kind of encryption, of which a reader need say nothing.
type customerKey struct {
	algorithm *string
	key       *string
	digest    *string
}

// readCustomerKey computes the key's digest, so s3.sse.md5 is not needed.
func readCustomerKey(properties storage.Properties) (customerKey, error) {
	if !strings.EqualFold(properties["s3.sse.type"], "custom") {
		return customerKey{}, nil
	}
	key, err := wire.AES256Key("s3.sse.key", properties["s3.sse.key"])
	if err != nil {
		return customerKey{}, err
	}
	digest := md5.Sum(key)
	return customerKey{
		algorithm: new("AES256"),
		key:       new(base64.StdEncoding.EncodeToString(key)),
		digest:    new(base64.StdEncoding.EncodeToString(digest[:])),
	}, nil
}
