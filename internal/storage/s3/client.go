package s3

import (
	"context"
	"sync"
	"sync/atomic"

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
		"s3.remote-signing-enabled", "s3.signer", "s3.sse.type", "s3.sse.key", accessPointPrefix)
	s.Aliases = wire.Names{accessPointPrefix}
	s.Borrowed = awsconfig.CatalogRegions
	return s
}()

type backend struct {
	client *s3.Client
	payer  types.RequestPayer
	key    customerKey
	// region is where a bucket is tried first.
	region string
	// accessPoints maps a bucket to the access point through which it is read.
	accessPoints map[string]accessPoint
	addressing   addressing
	learned      *learned
	// signer is nil unless a catalog signs the requests.
	signer storage.Signer
}

// learned is what a store's answers have shown.
type learned struct {
	// regions maps a bucket to its region, once that proved not to be the first choice.
	regions sync.Map
	// refusesPaths is set once the store has asked for the bucket in the host's name.
	refusesPaths atomic.Bool
	// hasWorked is set once a request has succeeded.
	hasWorked atomic.Bool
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
	b := &backend{region: cfg.Region, learned: &learned{}}
	b.client = s3.NewFromConfig(cfg, func(o *s3.Options) {
		o.Retryer = aws.NopRetryer{}
		o.RetryMaxAttempts = 0
		// A checksum covers a whole object, and most reads are ranges.
		o.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
		o.APIOptions = append(o.APIOptions, keepRequestsPortable)
	})
	endpoint := aws.ToString(b.client.Options().BaseEndpoint)
	if properties.First("s3.region", "client.region") == "" && vendorRegion(endpoint) != "" {
		b.region = vendorRegion(endpoint)
	}
	b.addressing, err = readAddressing(properties, endpoint)
	if err != nil {
		return nil, err
	}
	b.accessPoints, err = readAccessPoints(ctx, properties)
	if err != nil {
		return nil, err
	}
	b.key, err = readCustomerKey(properties)
	if err != nil {
		return nil, err
	}
	pays, err := wire.Bool(properties, false, "s3.requester-pays")
	if pays {
		b.payer = types.RequestPayerRequester
	}
	return b, err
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
