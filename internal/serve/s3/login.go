package s3

import (
	"errors"
	"net/http"
	"net/url"
	"strings"

	"bergfs/internal/serve/access"
	"bergfs/internal/serve/httpserver"
)

var (
	errUnsigned = refuse(http.StatusForbidden, "AccessDenied", "the request is not signed",
		"give your user's name as the access key, and its S3 secret as the secret key")
	errOtherSignature = refuse(http.StatusBadRequest, "InvalidRequest", "this kind of signature is not supported", "use "+algorithm)
	errExpired        = refuse(http.StatusForbidden, "AccessDenied", "the presigned URL has expired", "ask for a new one")
	errLongLife       = refuse(http.StatusBadRequest, "AuthorizationQueryParametersError", "the presigned URL has no valid expiry",
		"let it expire within seven days")
)

// signature is a request's claim to come from a user.
type signature interface {
	user() string
	isMadeWith(secret string) bool
}

func (h *Handler) logIn(w *httpserver.Response, r *http.Request, query url.Values) (*access.View, error) {
	if public := h.gate.Public(); public != nil {
		return public, nil
	}
	claim, err := signatureOf(r, query)
	if err != nil {
		return nil, err
	}
	w.Record.User = claim.user()
	view, err := h.gate.Signature(r.Context(), w.Record.Client, claim.user(), claim.isMadeWith)
	switch {
	case errors.Is(err, access.ErrLogin):
		return nil, &refusal{status: http.StatusForbidden, code: "SignatureDoesNotMatch", cause: err}
	case errors.Is(err, access.ErrBusy):
		// After SlowDown a client would try its wrong secret again and again.
		return nil, &refusal{status: http.StatusForbidden, code: "AccessDenied", cause: err}
	}
	return view, err
}

func signatureOf(r *http.Request, query url.Values) (signature, error) {
	header := r.Header.Get("Authorization")
	fields, isVersion4 := strings.CutPrefix(header, algorithm+" ")
	switch {
	case isVersion4:
		return parseSignedHeader(r, query, fields)
	case query.Get("X-Amz-Algorithm") == algorithm:
		return parsePresigned(r, query)
	case query.Has("AWSAccessKeyId"):
		return parsePresignedV2(r, query)
	case header != "" || query.Has("X-Amz-Algorithm"):
		return nil, errOtherSignature
	}
	return nil, errUnsigned
}
