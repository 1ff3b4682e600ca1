package s3

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"regexp"

	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"bergfs/internal/storage/wire"
)

var regionName = regexp.MustCompile(`^[a-z0-9-]+$`)

// operation is a method of the SDK's client, such as GetObject.
type operation[In, Out any] func(context.Context, In, ...func(*s3.Options)) (*Out, error)

// call makes one request to a bucket. It repeats the request only when the answer
// shows how to do better, and at most once for each reason.
func call[In, Out any](ctx context.Context, b *backend, bucket string, send operation[In, Out], in In) (*Out, error) {
	if err := wire.CheckBucket(bucket); err != nil {
		return nil, err
	}
	a := b.firstAttempt(bucket)
	for {
		out, err := send(ctx, in, a.configure)
		if err == nil {
			b.learned.hasWorked.Store(true)
			return out, nil
		}
		if !a.correct(err) {
			return nil, err
		}
	}
}

// attempt holds what may change from one try of a request to the next.
type attempt struct {
	backend   *backend
	bucket    string
	region    string
	usesPaths bool
	// hasMoved is set once the region has been corrected.
	hasMoved bool
	// renew asks the signer for a signature that it has not cached.
	renew bool
}

func (b *backend) firstAttempt(bucket string) *attempt {
	a := &attempt{backend: b, bucket: bucket, region: b.region}
	if known, ok := b.learned.regions.Load(bucket); ok {
		a.region = known.(string)
	}
	point := b.accessPoints[bucket]
	a.region = cmp.Or(point.region, a.region)
	// An ARN can only be part of a host's name.
	a.usesPaths = b.addressing.usesPaths && !b.learned.refusesPaths.Load() && !arn.IsARN(point.name)
	return a
}

func (a *attempt) configure(o *s3.Options) {
	o.Region = a.region
	o.UsePathStyle = a.usesPaths
	if a.backend.signer != nil {
		o.HTTPClient = &signingClient{next: o.HTTPClient, signer: a.backend.signer, region: a.region, renew: a.renew}
	}
}

// correct changes the attempt after a failure, and reports whether another try may succeed.
func (a *attempt) correct(err error) bool {
	// S3 names the region when it refuses a call made in another, which spares a
	// permission and a request.
	region := regionIn(err)
	if region != "" && region != a.region && !a.hasMoved && a.backend.accessPoints[a.bucket].region == "" {
		a.region = region
		a.hasMoved = true
		a.backend.learned.regions.Store(a.bucket, region)
		return true
	}
	if a.usesPaths && a.backend.addressing.isGuess && refusesPaths(err) {
		a.usesPaths = false
		a.backend.learned.refusesPaths.Store(true)
		return true
	}
	if a.backend.signer != nil && !a.renew && refusesSignature(err) {
		a.renew = true
		return true
	}
	return false
}

// refusesSignature includes 400, which is how S3 answers when the signer's own token has expired.
func refusesSignature(err error) bool {
	status := statusOf(err)
	return status == http.StatusBadRequest || status == http.StatusUnauthorized || status == http.StatusForbidden
}

func regionIn(err error) string {
	if response, ok := errors.AsType[*smithyhttp.ResponseError](err); ok {
		return regionName.FindString(response.Response.Header.Get("X-Amz-Bucket-Region"))
	}
	return ""
}
