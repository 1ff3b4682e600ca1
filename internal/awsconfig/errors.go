package awsconfig

import (
	"errors"
	"net/http"

	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"bergfs/internal/fault"
	"bergfs/internal/storage/wire"
)

// Classify gives an SDK error its kind and a short text without secrets. The
// result does not wrap the SDK's error. A 404 wraps fs.ErrNotExist.
func Classify(err error) error {
	if err == nil {
		return nil
	}
	response, ok := errors.AsType[*smithyhttp.ResponseError](err)
	if _, isKnown := errors.AsType[*fault.Error](err); isKnown || !ok || response.HTTPStatusCode() < http.StatusMultipleChoices {
		return wire.Failure(err)
	}
	status, code := response.HTTPStatusCode(), ""
	if api, ok := errors.AsType[smithy.APIError](err); ok {
		code = api.ErrorCode()
	}
	text := wire.Describe(status, code)
	switch code {
	case "RequestTimeTooSkewed", "RequestExpired":
		return wire.Refusal(text).WithRemedy("set this host's clock")
	case "IllegalLocationConstraintException":
		return fault.Damaged.Errorf("the request was signed for another region than the bucket's (%s)", text).
			WithRemedy("name the bucket's region with -p s3.region=REGION")
	case "AuthorizationHeaderMalformed":
		return wire.Status(status, code).WithRemedy("this is most often a wrong region: name the bucket's with -p s3.region=REGION")
	case "InvalidObjectState":
		return fault.Damaged.Errorf("the object is archived (%s)", text).WithRemedy("restore it first")
	case "AccessDeniedException", "ExpiredToken", "ExpiredTokenException", "InvalidToken", "TokenRefreshRequired",
		"UnrecognizedClientException", "InvalidSignatureException", "IncompleteSignatureException",
		"MissingAuthenticationTokenException", "InvalidIdentityToken", "InvalidGrantException":
		return wire.Refusal(text)
	}
	if isTransient(code) {
		return fault.Unavailable.Errorf("the server is failing or busy (%s)", text)
	}
	return wire.Status(status, code)
}

// isTransient knows the passing faults that come with a 4xx status.
func isTransient(code string) bool {
	_, isThrottle := retry.DefaultThrottleErrorCodes[code]
	_, isTimeout := retry.DefaultRetryableErrorCodes[code]
	return isThrottle || isTimeout || code == "OperationTimeoutException"
}
