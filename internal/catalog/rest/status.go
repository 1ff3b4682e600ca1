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
	"bergfs/internal/fault"
)

const (
	// statusExpired is the protocol's own status for a token that timed out.
	statusExpired = 419
	// retryAfterBits keeps a number of seconds within a time.Duration.
	retryAfterBits = 24
)

// statusError is an answer other than success.
type statusError struct {
	status int
	// exception is the protocol's name for the error. A proxy sends none.
	exception string
	// fromCatalog is set when the body is an error in the protocol's form.
	fromCatalog bool
	retryAfter  time.Duration
	text        string
}

func (e *statusError) Error() string { return e.text }

// RetryHint expects a 500 to last, as it is often about one broken table.
func (e *statusError) RetryHint() (time.Duration, bool) {
	return e.retryAfter, e.status == http.StatusInternalServerError
}

// errorBody covers the errors of the catalog, of OAuth2 and of AWS's gateways.
type errorBody struct {
	Error       json.RawMessage `json:"error"`
	Description string          `json:"error_description"`
	errorModel
}

type errorModel struct {
	Message string `json:"message"`
	Type    string `json:"type"`
}

func newStatusError(target *url.URL, answer *response, secrets []string) *statusError {
	var body errorBody
	var model errorModel
	_ = json.Unmarshal(answer.body, &body) // any other body says nothing of use
	if json.Unmarshal(body.Error, &model) != nil {
		_ = json.Unmarshal(body.Error, &body.Type)
	}
	amazon, _, _ := strings.Cut(answer.header.Get("X-Amzn-Errortype"), ":")
	e := &statusError{status: answer.status, exception: cmp.Or(model.Type, amazon, body.Type)}
	e.fromCatalog = model.Type != "" || strings.HasPrefix(e.exception, "NoSuch") || e.exception == "EntityNotFoundException"
	e.text = fmt.Sprintf("%s: HTTP %d %s", showURL(target), e.status, cmp.Or(secret.Quote(e.exception, secrets...), http.StatusText(e.status)))
	if message := cmp.Or(model.Message, body.Description, body.Message); message != "" {
		e.text += ": " + secret.Quote(message, secrets...)
	}
	if seconds, err := strconv.ParseUint(answer.header.Get("Retry-After"), 10, retryAfterBits); err == nil {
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

// rejected classifies an answer. A 404 is Damaged until a lookup says otherwise.
func rejected(target *url.URL, answer *response, secrets []string) error {
	switch e := newStatusError(target, answer, secrets); {
	case isExpiry(e):
		return fault.Denied.Errorf("%w", e).WithRemedy("give a current -p token=…, or -p credential=ID:SECRET, which is renewed")
	case e.status == http.StatusForbidden:
		return fault.Denied.Errorf("%w", e).
			WithRemedy("check the credentials and their privileges; AWS needs -p rest.sigv4-enabled=true -p rest.signing-name=SERVICE")
	case e.isTransient():
		return fault.Unavailable.Errorf("%w", e)
	default:
		return fault.Damaged.Errorf("%w", e)
	}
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
	return ok && e.status == http.StatusForbidden && !badLogin.MatchString(e.text)
}

// isMiss reports whether the catalog itself said that a name does not exist, as
// opposed to a proxy, or to a catalog that has lost the warehouse.
func isMiss(err error) bool {
	e, ok := errors.AsType[*statusError](err)
	return ok && e.status == http.StatusNotFound && e.fromCatalog && !strings.Contains(e.exception, "Warehouse")
}
