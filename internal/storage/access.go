package storage

import (
	"context"
	"net/http"
	"time"
)

// Properties are settings under Iceberg's own names, such as s3.endpoint.
type Properties map[string]string

// First returns the value of the first of the keys that is set.
func (p Properties) First(keys ...string) string {
	for _, key := range keys {
		if value := p[key]; value != "" {
			return value
		}
	}
	return ""
}

// Access is what a catalog says about reaching one table's files.
type Access struct {
	// Properties are the catalog's storage settings, without credentials.
	Properties Properties
	// Vend, if not nil, returns the table's credentials. It is cheap, and renews
	// them by itself before they expire, or at once if renew is set. If it returns
	// none, the catalog has not been asked yet, and renew asks it.
	Vend func(ctx context.Context, renew bool) ([]Grant, error)
	// Signer, if not nil, signs S3 requests that no grant covers.
	Signer Signer
}

// Signer has a catalog sign requests to S3, so that the client holds no key.
type Signer interface {
	// Sign sets the request's URL and headers to those that the catalog signed.
	// With renew set, it does not use a signature that it has cached.
	//
	// The request has only x-amz- headers, and they are the same for every range of
	// an object. The others, such as Range, are added after signing.
	Sign(ctx context.Context, region string, request *http.Request, renew bool) error
}

// Grant is a credential for the locations under a prefix. The longest matching
// prefix wins; the empty prefix matches everything.
type Grant struct {
	Prefix     string
	Properties Properties
	// Expires is zero when the catalog did not say.
	Expires time.Time
}
