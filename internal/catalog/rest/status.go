package rest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"bergfs/internal/catalog/internal/secret"
)

const (
	// statusExpired is the protocol's own status for a token that timed out.
	statusExpired = 419
	// secondsBits keeps a number of seconds within a time.Duration.
	secondsBits = 24
	// unknownHostException is Polaris's name for a store that it cannot resolve.
	unknownHostException = "FileIOUnknownHostException"
)

// statusError is an answer other than success.
type statusError struct {
	status int
	// exception is the protocol's name for the error. A proxy sends none.
	exception string
	// message is the server's, fit to be shown.
	message string
	// fromCatalog is set when the body is an error in the protocol's form.
	fromCatalog bool
	retryAfter  time.Duration
	// where is the URL, fit to be shown.
	where string
}

func (e *statusError) Error() string { return e.where + ": " + e.words() }

// words returns what the server said.
func (e *statusError) words() string {
	text := fmt.Sprintf("HTTP %d %s", e.status, cmp.Or(e.exception, http.StatusText(e.status)))
	if e.message != "" {
		text += ": " + e.message
	}
	return text
}

// RetryHint expects a 500 to last, as it is often about one broken table.
func (e *statusError) RetryHint() (time.Duration, bool) {
	return e.retryAfter, e.status == http.StatusInternalServerError
}

// errorBody covers the errors of the catalog, of OAuth2, and of the gateways of AWS,
// Databricks and Google.
type errorBody struct {
	Error       json.RawMessage `json:"error"`
	Description string          `json:"error_description"`
	Code        string          `json:"error_code"`
	errorModel
}

type errorModel struct {
	Message string `json:"message"`
	Type    string `json:"type"`
	// Status is a name at Google, and a number elsewhere.
	Status any `json:"status"`
}

func newStatusError(target *url.URL, answer *response, secrets []string) *statusError {
	var body errorBody
	var model errorModel
	if json.Unmarshal(answer.body, &body) != nil && strings.HasPrefix(answer.header.Get("Content-Type"), "text/plain") {
		body.Message = string(answer.body)
	}
	if json.Unmarshal(body.Error, &model) != nil {
		_ = json.Unmarshal(body.Error, &body.Type)
	}
	amazon, _, _ := strings.Cut(answer.header.Get("X-Amzn-Errortype"), ":")
	google, _ := model.Status.(string)
	e := &statusError{
		status:    answer.status,
		exception: secret.Quote(cmp.Or(model.Type, amazon, body.Type, body.Code, google), secrets...),
		message:   secret.Quote(cmp.Or(model.Message, body.Description, body.Message), secrets...),
		where:     showURL(target),
	}
	e.fromCatalog = model.Type != "" || strings.HasPrefix(e.exception, "NoSuch") || e.exception == "EntityNotFoundException"
	if seconds, err := strconv.ParseUint(answer.header.Get("Retry-After"), 10, secondsBits); err == nil {
		e.retryAfter = time.Duration(seconds) * time.Second
	} else if when, err := http.ParseTime(answer.header.Get("Retry-After")); err == nil {
		e.retryAfter = time.Until(when)
	}
	return e
}

func (e *statusError) isTransient() bool {
	return e.status == http.StatusTooManyRequests || e.status == http.StatusRequestTimeout ||
		e.status >= http.StatusInternalServerError && e.status != http.StatusNotImplemented
}

func hasStatus(err error, statuses ...int) bool {
	e, ok := errors.AsType[*statusError](err)
	return ok && slices.Contains(statuses, e.status)
}

func isExpiry(err error) bool { return hasStatus(err, http.StatusUnauthorized, statusExpired) }

// badLogin matches text because some servers answer a wrong key with the same
// status and type as a missing privilege.
var badLogin = regexp.MustCompile(`(?i)signature (we calculated|expired)|InvalidSignature|SignatureDoesNotMatch|` +
	`access key ID|security token|UnrecognizedClient|ExpiredToken|invalid (access )?token|token (is |has )?(expired|invalid)`)

// isForbidden reports whether the account is known, but lacks a privilege.
func isForbidden(err error) bool {
	e, ok := errors.AsType[*statusError](err)
	return ok && e.status == http.StatusForbidden && !badLogin.MatchString(e.words())
}

// isBadLogin reports whether the server does not accept who is asking. Databricks
// says so with a 403.
func isBadLogin(err error) bool {
	return isExpiry(err) || hasStatus(err, http.StatusForbidden) && !isForbidden(err)
}

// isMiss reports whether the catalog itself said that a name does not exist, as
// opposed to a proxy, or to a catalog that has lost the warehouse.
func isMiss(err error) bool {
	e, ok := errors.AsType[*statusError](err)
	return ok && e.status == http.StatusNotFound && e.fromCatalog && !strings.Contains(e.exception, "Warehouse")
}

// mayBeLostFile reports whether a miss may be about a table's metadata file, and not
// its name. AWS uses the name NotFoundException for both.
func mayBeLostFile(err error) bool {
	e, ok := errors.AsType[*statusError](err)
	return ok && isMiss(err) && (e.exception == "NotFoundException" || e.exception == unknownHostException)
}
