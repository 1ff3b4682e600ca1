package storage

import (
	"context"
	"errors"
	"io"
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
