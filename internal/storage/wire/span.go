package wire

import (
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"

	"bergfs/internal/fault"
	"bergfs/internal/storage"
)

// Span is the part of an object that Backend.Get was asked for.
type Span struct{ Offset, Length int64 }

// IsOpen reports whether the span runs to the object's end, whatever its size.
func (s Span) IsOpen() bool { return s.Length < 0 || s.Length > math.MaxInt64-s.Offset }

// Within returns how many bytes of the span an object of this size has.
func (s Span) Within(size int64) int64 {
	if s.IsOpen() {
		return max(0, size-s.Offset)
	}
	return max(0, min(s.Length, size-s.Offset))
}

// Header is the value of a Range header.
func (s Span) Header() string {
	if s.IsOpen() {
		return fmt.Sprintf("bytes=%d-", s.Offset)
	}
	return fmt.Sprintf("bytes=%d-%d", s.Offset, s.Offset+s.Length-1)
}

// Empty answers a Get that has no bytes to give, from the results of a Stat.
func (s Span) Empty(info storage.Info, err error) (io.ReadCloser, storage.Info, error) {
	if err != nil {
		return nil, storage.Info{}, err
	}
	if s.Within(info.Size) > 0 {
		return nil, storage.Info{}, fault.Unavailable.Errorf("the server refused a range that the object has")
	}
	return http.NoBody, info, nil
}

// Body checks the answer to a ranged request, and returns exactly the span.
// info.Size comes in as the Content-Length, or -1, and goes out as the object's.
func (s Span) Body(location string, body io.ReadCloser, contentRange string, info storage.Info) (io.ReadCloser, storage.Info, error) {
	// A server that ignores the range sends no Content-Range, and everything.
	var first, last int64
	if contentRange != "" {
		if _, err := fmt.Sscanf(contentRange, "bytes %d-%d/%d", &first, &last, &info.Size); err != nil {
			info.Size = -1
		}
	}
	if info.Size < 0 || first < 0 || first > s.Offset {
		_ = body.Close()
		return nil, storage.Info{}, fault.Damaged.Errorf("the server's answer does not match the range asked for")
	}
	return Exactly(location, body, s.Offset-first, s.Within(info.Size)), info, nil
}

// Exactly reads length bytes of body after skipping some. Fewer are an outage.
func Exactly(location string, body io.ReadCloser, skip, length int64) io.ReadCloser {
	return &exactBody{ReadCloser: body, location: location, skip: skip, left: length}
}

type exactBody struct {
	io.ReadCloser
	location   string
	skip, left int64
}

func (b *exactBody) Read(p []byte) (int, error) {
	if b.left == 0 {
		return 0, io.EOF
	}
	if b.skip > 0 {
		skipped, err := io.CopyN(io.Discard, b.ReadCloser, b.skip)
		if b.skip -= skipped; err != nil {
			return 0, b.failure(err)
		}
	}
	n, err := b.ReadCloser.Read(p[:min(int64(len(p)), b.left)])
	b.left -= int64(n)
	if err == nil || b.left == 0 && errors.Is(err, io.EOF) {
		return n, nil
	}
	return n, b.failure(err)
}

func (b *exactBody) failure(err error) error {
	err = Failure(err)
	Locate(&err, b.location)
	return err
}
