package s3

import (
	"errors"
	"net/http"

	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"bergfs/internal/awsconfig"
	"bergfs/internal/fault"
	"bergfs/internal/storage/wire"
)

// classify adds the remedies that are particular to S3.
func classify(err error) error {
	if refusesPaths(err) {
		return fault.Damaged.Errorf("the store wants the bucket in the host's name (%s)", wire.Describe(statusOf(err), codeOf(err))).
			WithRemedy("set -p s3.path-style-access=false, and name the endpoint by its host")
	}
	return awsconfig.Classify(err)
}

// classifyRead is classify for a request for an object, which may be encrypted. S3 has
// no code of its own for a key that is missing, wrong or not wanted.
func (b *backend) classifyRead(err error) error {
	status := statusOf(err)
	code := codeOf(err)
	hasKey := b.key.key != nil
	switch {
	case !hasKey && code == "InvalidRequest":
		return wire.Status(status, code).
			WithRemedy("if the object is encrypted with your own key (SSE-C), set -p s3.sse.type=custom and -p s3.sse.key")
	case hasKey && (code == "InvalidRequest" || code == "InvalidArgument"):
		return wire.Status(status, code).
			WithRemedy("s3.sse.key needs an https:// endpoint, and objects that were encrypted with that key")
	case hasKey && code == "AccessDenied":
		return wire.Status(status, code).WithRemedy("check s3.sse.key, and that the credentials are current and may read this")
	}
	return classify(err)
}

// hidesItsCause reports a failed HEAD that could mean several things, which only the
// body of an answer tells apart.
func (b *backend) hidesItsCause(err error) bool {
	mayBeThePath := b.addressing.usesPaths && b.addressing.hasHostName && !b.learned.hasWorked.Load()
	status := statusOf(err)
	return status == http.StatusBadRequest || status == http.StatusForbidden && (mayBeThePath || b.key.key != nil)
}

// statusOf returns the HTTP status behind an SDK error, or 0.
func statusOf(err error) int {
	if response, ok := errors.AsType[*smithyhttp.ResponseError](err); ok {
		return response.HTTPStatusCode()
	}
	return 0
}

// codeOf returns the store's name for an error, or "".
func codeOf(err error) string {
	if api, ok := errors.AsType[smithy.APIError](err); ok {
		return api.ErrorCode()
	}
	return ""
}
