package awsconfig

import (
	"context"
	"errors"
	"net/http"
	"sync/atomic"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/feature/ec2/imds"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"bergfs/internal/fault"
	"bergfs/internal/storage/wire"
)

// Classify gives an SDK error its kind and a short text without secrets. The
// result does not wrap the SDK's error. Glue's EntityNotFoundException is
// fault.NotFound; any other 404 wraps fs.ErrNotExist.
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
	case "EntityNotFoundException":
		return fault.NotFound.Errorf("not found (%s)", text)
	case "RequestTimeTooSkewed", "RequestExpired":
		return wire.Refusal(text).WithRemedy("set this host's clock")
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

// explained classifies the failures of a provider.
type explained struct {
	provider  aws.CredentialsProvider
	prefix    string
	hasWorked atomic.Bool
}

func (e *explained) Retrieve(ctx context.Context) (aws.Credentials, error) {
	value, err := e.provider.Retrieve(ctx)
	switch {
	case err == nil:
		e.hasWorked.Store(true)
		return value, nil
	case ctx.Err() != nil:
		return value, wire.Failure(ctx.Err())
	}
	return value, e.explain(err)
}

func (e *explained) explain(err error) error {
	call, isCall := errors.AsType[*smithy.OperationError](err)
	switch {
	case !isCall:
		// The cause is left out, as it may quote what a credential process printed.
		return fault.Denied.Errorf("the AWS profile gave no credentials").
			WithRemedy("check it with `aws sts get-caller-identity`; an SSO profile needs `aws sso login`")
	case !endsInMetadataService(call) || e.hasWorked.Load():
		cause := Classify(err)
		if !fault.Is(cause, fault.Unavailable) {
			cause = fault.Denied.Errorf("%w", cause)
		}
		return fault.KindOf(cause).Errorf("cannot get AWS credentials from %s: %w", call.Service(), cause)
	}
	return fault.Denied.Errorf("no AWS credentials were found").WithRemedy(
		"set AWS_PROFILE, or -p %[1]s.access-key-id and -p %[1]s.secret-access-key; for public data, -p %[1]s.anonymous=true", e.prefix)
}

// endsInMetadataService reports whether the chain fell through to its last link.
func endsInMetadataService(call *smithy.OperationError) bool {
	if inner, ok := errors.AsType[*smithy.OperationError](call.Err); ok {
		return endsInMetadataService(inner)
	}
	return call.Service() == imds.ServiceID
}
