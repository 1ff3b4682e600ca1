package s3

import (
	"context"
	"errors"
	"regexp"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"bergfs/internal/awsconfig"
	"bergfs/internal/fault"
	"bergfs/internal/storage"
	"bergfs/internal/storage/wire"
)

// Settings are the properties that New reads.
var Settings = func() wire.Settings {
	s := awsconfig.Settings("s3")
	s.Personal = append(s.Personal, "s3.requester-pays")
	s.Options = append(s.Options, "s3.path-style-access", "s3.force-virtual-addressing",
		"s3.remote-signing-enabled", "s3.signer")
	return s
}()

var regionName = regexp.MustCompile(`^[a-z0-9-]+$`)

type backend struct {
	client *s3.Client
	payer  types.RequestPayer
	// regions maps a bucket to its region, once that proved not to be the client's.
	regions sync.Map
}

// New returns a backend for s3, s3a and s3n locations.
func New(ctx context.Context, properties storage.Properties) (storage.Backend, error) {
	if err := refuseRemoteSigning(properties); err != nil {
		return nil, err
	}
	cfg, err := awsconfig.Load(ctx, properties, "s3")
	if err != nil {
		return nil, err
	}
	b := &backend{}
	b.client = s3.NewFromConfig(cfg, func(o *s3.Options) {
		o.Retryer, o.RetryMaxAttempts = aws.NopRetryer{}, 0
		// A checksum covers a whole object, and most reads are ranges.
		o.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
		o.UsePathStyle, err = usesPathStyle(properties, o.BaseEndpoint != nil)
	})
	if err != nil {
		return nil, err
	}
	pays, err := wire.Bool(properties, false, "s3.requester-pays")
	if pays {
		b.payer = types.RequestPayerRequester
	}
	return b, err
}

// usesPathStyle defaults to paths on a private endpoint, since few have a DNS
// name for each bucket.
func usesPathStyle(properties storage.Properties, hasEndpoint bool) (bool, error) {
	isVirtual, err := wire.Bool(properties, false, "s3.force-virtual-addressing")
	if isVirtual || err != nil {
		return false, err
	}
	return wire.Bool(properties, hasEndpoint, "s3.path-style-access")
}

// refuseRemoteSigning lets a catalog offer to sign as long as there are credentials too.
func refuseRemoteSigning(properties storage.Properties) error {
	isRemote, err := wire.Bool(properties, properties["s3.signer"] != "", "s3.remote-signing-enabled")
	if !isRemote || awsconfig.NamesCredentials(properties, "s3") {
		return err
	}
	return fault.Unsupported.Errorf("S3 remote signing (s3.remote-signing-enabled, s3.signer) is not supported").
		WithRemedy("have the catalog vend credentials, or use your own with -p s3.remote-signing-enabled=false")
}

// inRegion makes a call in the bucket's region. S3 names the region when it
// refuses a call made in another, which spares a permission and a request.
func inRegion[In, Out any](ctx context.Context, b *backend, bucket string,
	call func(context.Context, In, ...func(*s3.Options)) (*Out, error), in In,
) (*Out, error) {
	if err := wire.CheckBucket(bucket); err != nil {
		return nil, err
	}
	region := b.client.Options().Region
	if known, ok := b.regions.Load(bucket); ok {
		region = known.(string)
	}
	setRegion := func(o *s3.Options) { o.Region = region }
	out, err := call(ctx, in, setRegion)
	if named := regionIn(err); named != "" && named != region {
		region = named
		b.regions.Store(bucket, region)
		return call(ctx, in, setRegion)
	}
	return out, err
}

func regionIn(err error) string {
	if response, ok := errors.AsType[*smithyhttp.ResponseError](err); ok {
		return regionName.FindString(response.Response.Header.Get("X-Amz-Bucket-Region"))
	}
	return ""
}
