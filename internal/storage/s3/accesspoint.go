package s3

import (
	"cmp"
	"context"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"bergfs/internal/fault"
	"bergfs/internal/storage"
	"bergfs/internal/storage/wire"
)

// accessPointPrefix is followed by a bucket's name.
const accessPointPrefix = "s3.access-points."

// accessPoint stands for a bucket in requests.
type accessPoint struct {
	// name is an alias, which works like a bucket's name, or an ARN.
	name string
	// region is empty for an alias, and for an access point that spans regions.
	region string
}

func readAccessPoints(ctx context.Context, properties storage.Properties) (map[string]accessPoint, error) {
	points := map[string]accessPoint{}
	for key, value := range properties {
		bucket, isAccessPoint := strings.CutPrefix(key, accessPointPrefix)
		if !isAccessPoint || value == "" {
			continue
		}
		point, isValid := parseAccessPoint(ctx, value)
		if !isValid {
			return nil, fault.Invalid.Errorf("%q is not an access point's alias or ARN", key).
				WithRemedy("write it as NAME-s3alias or arn:aws:s3:REGION:ACCOUNT:accesspoint/NAME")
		}
		points[bucket] = point
	}
	return points, nil
}

func parseAccessPoint(ctx context.Context, name string) (point accessPoint, isValid bool) {
	parsed, err := arn.Parse(name)
	if err != nil {
		return accessPoint{name: name}, wire.CheckBucket(name) == nil
	}
	// The SDK's rules say which ARNs it can address. They contact nothing.
	rules := s3.EndpointParameters{Bucket: &name, Region: new(cmp.Or(parsed.Region, "us-east-1"))}
	_, err = s3.NewDefaultEndpointResolverV2().ResolveEndpoint(ctx, rules)
	return accessPoint{name: name, region: parsed.Region}, err == nil
}

// nameOf returns what a request calls a bucket.
func (b *backend) nameOf(bucket string) *string {
	return new(cmp.Or(b.accessPoints[bucket].name, bucket))
}
