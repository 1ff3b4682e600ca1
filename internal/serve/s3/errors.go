package s3

import (
	"encoding/xml"
	"errors"
	"net/http"

	"bergfs/internal/fault"
	"bergfs/internal/plaintext"
	"bergfs/internal/serve/access"
	"bergfs/internal/serve/httpserver"
)

// refusal is an error that has a status and a code of its own in S3.
type refusal struct {
	status int
	code   string
	cause  error
}

func refuse(status int, code, cause, remedy string) error {
	return &refusal{status: status, code: code, cause: fault.Invalid.Errorf("%s", cause).WithRemedy("%s", remedy)}
}

func (r *refusal) Error() string { return r.cause.Error() }
func (r *refusal) Unwrap() error { return r.cause }

// codes name all other errors.
var codes = map[fault.Kind]string{
	fault.Damaged:     "InternalError",
	fault.Unavailable: "ServiceUnavailable",
	fault.NotFound:    "NoSuchKey",
	fault.Invalid:     "InvalidArgument",
	fault.Denied:      "AccessDenied",
	fault.Unsupported: "NotImplemented",
	fault.TooLarge:    "EntityTooLarge",
	fault.Stale:       "OperationAborted",
}

func refusalOf(err error) *refusal {
	if known, isKnown := errors.AsType[*refusal](err); isKnown {
		return known
	}
	// S3's clients know to wait after this answer, and not all of them after a 429.
	if errors.Is(err, access.ErrBusy) {
		return &refusal{status: http.StatusServiceUnavailable, code: "SlowDown", cause: err}
	}
	return &refusal{status: httpserver.StatusOf(err), code: codes[fault.KindOf(err)], cause: err}
}

type errorDocument struct {
	XMLName  xml.Name `xml:"Error"`
	Code     string
	Message  string
	Resource string
}

func (h *Handler) fail(w *httpserver.Response, r *http.Request, err error) {
	if !w.Reset() {
		return
	}
	answer := refusalOf(err)
	message, remedy := h.gate.Explain(err)
	if remedy != "" {
		message += "; " + remedy
	}
	w.WriteHeader(answer.status)
	document := errorDocument{Code: answer.code, Message: plaintext.Escape(message), Resource: httpserver.EscapedPath(r)}
	_ = writeXML(w, document) // It fails only if the client has left.
}
