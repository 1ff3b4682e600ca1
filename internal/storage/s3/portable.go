package s3

import (
	"context"

	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"
)

// keepRequestsPortable undoes two habits of the SDK that Amazon does not need, and for
// which Cloud Storage's S3 interface refuses a request: it names the operation in the
// query, and it signs Accept-Encoding, a header that proxies rewrite.
func keepRequestsPortable(stack *middleware.Stack) error {
	if _, err := stack.Finalize.Remove("DisableAcceptEncodingGzip"); err != nil {
		return err
	}
	if err := stack.Finalize.Add(middleware.FinalizeMiddlewareFunc("DropOperationName", dropOperationName), middleware.Before); err != nil {
		return err
	}
	return stack.Finalize.Add(middleware.FinalizeMiddlewareFunc("AskForStoredBytes", askForStoredBytes), middleware.After)
}

func dropOperationName(ctx context.Context, in middleware.FinalizeInput, next middleware.FinalizeHandler) (middleware.FinalizeOutput, middleware.Metadata, error) {
	url := in.Request.(*smithyhttp.Request).URL
	query := url.Query()
	if query.Has("x-id") {
		query.Del("x-id")
		url.RawQuery = query.Encode()
	}
	return next.HandleFinalize(ctx, in)
}

// askForStoredBytes runs after the request has been signed.
func askForStoredBytes(ctx context.Context, in middleware.FinalizeInput, next middleware.FinalizeHandler) (middleware.FinalizeOutput, middleware.Metadata, error) {
	in.Request.(*smithyhttp.Request).Header.Set("Accept-Encoding", "identity")
	return next.HandleFinalize(ctx, in)
}
