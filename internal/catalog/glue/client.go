package glue

import (
	"context"
	"errors"
	"net/http"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/glue"
	"github.com/aws/smithy-go"

	"bergfs/internal/awsconfig"
	"bergfs/internal/catalog/internal/retry"
	"bergfs/internal/fault"
	"bergfs/internal/storage"
)

// maxAnswerBytes holds a page of very wide tables.
const maxAnswerBytes = 64 << 20

var (
	// errForbidden means good credentials that lack one permission.
	errForbidden    = errors.New("access denied (AccessDeniedException)")
	errInvalidInput = errors.New("the request was rejected as invalid")

	errNotGlue error = fault.Damaged.Errorf("the endpoint does not answer as Glue does").WithRemedy("check -p glue.endpoint=…")
)

func newClient(ctx context.Context, properties storage.Properties) (*glue.Client, error) {
	config, err := awsconfig.Load(ctx, properties, "glue")
	if err != nil {
		return nil, err
	}
	return glue.NewFromConfig(config, func(o *glue.Options) {
		o.Retryer, o.RetryMaxAttempts = aws.NopRetryer{}, 0
		o.HTTPClient = boundedClient{o.HTTPClient}
	}), nil
}

type boundedClient struct{ glue.HTTPClient }

func (c boundedClient) Do(request *http.Request) (*http.Response, error) {
	response, err := c.HTTPClient.Do(request)
	if err == nil {
		response.Body = http.MaxBytesReader(nil, response.Body, maxAnswerBytes)
	}
	return response, err
}

// call retries an operation, and classifies its failure.
func call[In, Out any](ctx context.Context, c *Catalog, name string,
	operation func(context.Context, *In, ...func(*glue.Options)) (*Out, error), input *In,
) (*Out, error) {
	return retry.Do(ctx, func() (*Out, error) {
		out, err := operation(ctx, input)
		if err != nil {
			return nil, classify("Glue in "+c.client.Options().Region+": "+name, name, err)
		}
		return out, nil
	})
}

func classify(where, operation string, err error) error {
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return fault.Damaged.Errorf("%s: the answer is larger than %d MiB", where, maxAnswerBytes>>20)
	}
	// An error with a kind came from fetching credentials, not from Glue.
	_, isKnown := errors.AsType[*fault.Error](err)
	if api, ok := errors.AsType[smithy.APIError](err); ok && !isKnown {
		switch api.ErrorCode() {
		case "EntityNotFoundException":
			return fault.ErrNoEntry
		case "AccessDeniedException":
			return fault.Denied.Errorf("%s: %w: %q", where, errForbidden, api.ErrorMessage()).
				WithRemedy("allow glue:%s, in IAM and in Lake Formation", operation)
		case "InvalidInputException", "ValidationException":
			return fault.Damaged.Errorf("%s: %w (%s): %q", where, errInvalidInput, api.ErrorCode(), api.ErrorMessage())
		}
	}
	err = awsconfig.Classify(err)
	if errors.Is(err, context.Canceled) {
		return fault.Unavailable.Errorf("%s: %w", where, err)
	}
	return fault.KindOf(err).Errorf("%s: %w", where, err)
}
