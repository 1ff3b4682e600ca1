package s3

import (
	"cmp"
	"context"
	"maps"
	"regexp"
	"slices"

	"bergfs/internal/fault"
	"bergfs/internal/storage"
	"bergfs/internal/storage/wire"
)

// OSSSettings add the names that Iceberg Java's OSSFileIO reads, and Gravitino vends.
var OSSSettings = func() wire.Settings {
	s := Settings
	s.Endpoint = slices.Concat(s.Endpoint, wire.Names{"oss.endpoint"})
	s.Secrets = slices.Concat(s.Secrets, wire.Names{"client.access-key-secret", "client.security-token"})
	return s
}()

// vendorHost matches the endpoints of Alibaba OSS, Tencent COS and Huawei OBS. Each
// has its region in its name, and takes only virtual hosts.
var vendorHost = regexp.MustCompile(`^(?:` +
	`(?:s3\.)?oss-([a-z0-9-]+?)(?:-internal)?\.aliyuncs\.com|` +
	`cos\.([a-z0-9-]+)\.myqcloud\.com|` +
	`obs\.([a-z0-9-]+)\.myhuaweicloud\.(?:com|eu))$`)

// vendorRegion returns the region of a vendorHost, or "" for any other endpoint.
func vendorRegion(endpoint string) string {
	match := vendorHost.FindStringSubmatch(hostOf(endpoint))
	if match == nil {
		return ""
	}
	return cmp.Or(match[1:]...)
}

// NewVendor returns a backend for oss, cosn and obs locations. It needs an endpoint,
// from the properties or the environment, as the request would otherwise go to Amazon.
func NewVendor(ctx context.Context, scheme string, properties storage.Properties) (storage.Backend, error) {
	properties = maps.Clone(properties)
	properties["s3.endpoint"] = properties.First("oss.endpoint", "s3.endpoint")
	properties["client.secret-access-key"] = properties.First("client.access-key-secret", "client.secret-access-key")
	properties["client.session-token"] = properties.First("client.security-token", "client.session-token")
	if properties["s3.force-virtual-addressing"] == "" {
		properties["s3.path-style-access"] = cmp.Or(properties["s3.path-style-access"], "false")
	}
	opened, err := New(ctx, properties)
	if err != nil {
		return nil, err
	}
	if opened.(*backend).client.Options().BaseEndpoint == nil {
		return nil, fault.Unsupported.Errorf("the scheme %q is read through the S3 protocol, and no endpoint is set", scheme).
			WithRemedy("name the store's S3-compatible endpoint with -p s3.endpoint=URL")
	}
	return opened, nil
}
