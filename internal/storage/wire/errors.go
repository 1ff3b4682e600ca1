// Package wire holds what the remote stores share: an HTTP client that keeps
// credentials where they were sent, ranged reads, and errors without secrets.
package wire

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"bergfs/internal/fault"
)

// ErrMissing is the error for an object that does not exist.
var ErrMissing error = fault.Damaged.Errorf("%w", fs.ErrNotExist)

var (
	// errorCode is the shape of a service's name for an error. Its messages are
	// never shown, because they may quote the request.
	errorCode = regexp.MustCompile(`^[A-Za-z][A-Za-z_.]{0,63}$`)
	// password is in the old spelling s3a://key:secret@bucket.
	password = regexp.MustCompile(`^([^/]*//[^/:@]*):[^@]*@`)
)

// Locate puts a location in front of an error, if there is one. Backends defer it.
func Locate(err *error, location string) {
	if *err != nil {
		*err = fmt.Errorf("%s: %w", Show(location), *err)
	}
}

// Show spells a location for an error: on one line, and without a password.
func Show(location string) string {
	location = password.ReplaceAllString(location, "$1:***@")
	if strings.ContainsFunc(location, unicode.IsControl) {
		return strconv.Quote(location)
	}
	return location
}

// Status classifies a failed HTTP request, given the service's code for it or "".
func Status(status int, code string) *fault.Error {
	text := Describe(status, code)
	switch {
	case status == http.StatusNotFound:
		return fault.Damaged.Errorf("%w (%s)", fs.ErrNotExist, text)
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		return Refusal(text)
	case status == http.StatusRequestTimeout, status == http.StatusTooManyRequests,
		status >= 500 && status != http.StatusNotImplemented:
		return fault.Unavailable.Errorf("the server is failing or busy (%s)", text)
	case status/100 == 3:
		return fault.Damaged.Errorf("the server redirects elsewhere (%s)", text).
			WithRemedy("credentials never follow a redirect: set the endpoint and region that hold the data")
	}
	return fault.Damaged.Errorf("the server rejected the request (%s)", text)
}

// Describe spells a status and a service's error code.
func Describe(status int, code string) string {
	if !errorCode.MatchString(code) {
		code = http.StatusText(status)
	}
	return strings.TrimSpace(fmt.Sprintf("HTTP %d %s", status, code))
}

// Refusal is the error for credentials that a server turned down.
func Refusal(detail string) *fault.Error {
	return fault.Denied.Errorf("access denied (%s)", detail).
		WithRemedy("check that the credentials are current and may read this")
}

// NoToken is the error for an identity service that answered, but gave no token.
// The provider comes with its article, as in "an Azure".
func NoToken(provider string, status int, code string) *fault.Error {
	kind := fault.Denied
	if status >= http.StatusInternalServerError || status == http.StatusTooManyRequests {
		kind = fault.Unavailable
	}
	return kind.Errorf("cannot get %s token (%s)", provider, Describe(status, code))
}

// Failure classifies an error that left a request without a whole answer. It
// keeps only causes known to be free of secrets: most errors quote the URL.
func Failure(err error) error {
	if known, ok := errors.AsType[*fault.Error](err); ok {
		return known
	}
	if cause, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return fault.Damaged.Errorf("%w", cause).
			WithRemedy("if the server has a private authority, name its certificate in SSL_CERT_FILE")
	}
	if errors.Is(err, http.ErrSchemeMismatch) {
		return fault.Damaged.Errorf("%w", http.ErrSchemeMismatch).WithRemedy("start the endpoint with http://")
	}
	if errors.Is(err, context.Canceled) {
		return context.Canceled
	}
	if cause, ok := errors.AsType[*net.OpError](err); ok {
		return fault.Unavailable.Errorf("%w", cause)
	}
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return fault.Unavailable.Errorf("no answer in time: %w", context.DeadlineExceeded)
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return errCut
	}
	return fault.Unavailable.Errorf("the server's answer could not be read")
}

var errCut error = fault.Unavailable.Errorf("the connection ended early")
