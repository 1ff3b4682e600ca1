package storage

import (
	"context"
	"errors"
	"io"
	"time"
)

// Backend is the least that a remote service must offer. Each call makes one
// attempt; package remote adds retries, deadlines, read-ahead and caching.
//
// An error that is worth another attempt has the kind fault.Unavailable, and a
// refusal fault.Denied. No error holds a secret.
type Backend interface {
	Stat(ctx context.Context, location string) (Info, error)
	// List returns one page of a directory, and the token of the next or "".
	List(ctx context.Context, dir, token string) (entries []Entry, next string, err error)
	// Get streams length bytes from offset, or to the end if that is nearer or
	// length is negative. Info describes the whole object, with the Version that
	// Stat gives. An offset at or past the end yields an empty body.
	Get(ctx context.Context, location string, offset, length int64) (io.ReadCloser, Info, error)
}

// ErrChanged reports an object that was replaced while it was being read.
var ErrChanged = errors.New("the object changed while it was being read")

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
	// them by itself before they expire, or at once if renew is set.
	Vend func(ctx context.Context, renew bool) ([]Grant, error)
}

// Grant is a credential for the locations under a prefix. The longest matching
// prefix wins; the empty prefix matches everything.
type Grant struct {
	Prefix     string
	Properties Properties
	// Expires is zero when the catalog did not say.
	Expires time.Time
}
