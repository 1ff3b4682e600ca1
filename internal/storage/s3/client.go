package s3

import (
	"context"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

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
	s.Borrowed = awsconfig.CatalogRegions
	return s
}()

type backend struct {
	client *s3.Client
	payer  types.RequestPayer
	// region is where a bucket is tried first.
	region string
	// regions maps a bucket to its region, once that proved to be another.
	regions *sync.Map
	// signer is nil unless a catalog signs the requests.
	signer storage.Signer
}

// New returns a backend for s3, s3a and s3n locations.
func New(ctx context.Context, properties storage.Properties) (storage.Backend, error) {
	if err := requireCredentials(properties); err != nil {
		return nil, err
	}
	cfg, err := awsconfig.Load(ctx, properties, "s3")
	if err != nil {
		return nil, err
	}
	b := &backend{region: cfg.Region, regions: &sync.Map{}}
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

// requireCredentials keeps the host's own credentials from standing in for a remote
// signer that was asked for. Where there is a signer, the client is anonymous.
func requireCredentials(properties storage.Properties) error {
	isRemote, err := wire.Bool(properties, properties["s3.signer"] != "", "s3.remote-signing-enabled")
	if !isRemote || awsconfig.NamesCredentials(properties, "s3") {
		return err
	}
	return fault.Unsupported.Errorf("S3 remote signing (s3.remote-signing-enabled, s3.signer) is on, but no REST catalog signs for this table").
		WithRemedy("mount the table through its REST catalog, or use your own credentials with -p s3.remote-signing-enabled=false")
}
