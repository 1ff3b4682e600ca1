package router

import (
	"context"
	"os"
	"slices"

	"bergfs/internal/storage"
	"bergfs/internal/storage/azure"
	"bergfs/internal/storage/gcs"
	"bergfs/internal/storage/hdfs"
	"bergfs/internal/storage/s3"
	"bergfs/internal/storage/wire"
)

// kind is a kind of store.
type kind struct {
	// name is storage.Location's Kind, and title is for people.
	name, title string
	// example is a property that would configure it.
	example  string
	settings wire.Settings
	// endpointVariables name its endpoint in the environment.
	endpointVariables []string
	// speaksS3 is set if a catalog can sign its requests.
	speaksS3 bool
	// open contacts nothing.
	open func(context.Context, storage.Properties, []storage.Location) (storage.Backend, error)
}

var kinds = []*kind{
	{
		name: "s3", title: "S3", example: "s3.region=REGION", settings: s3.Settings,
		endpointVariables: s3EndpointVariables, speaksS3: true,
		open: func(ctx context.Context, p storage.Properties, _ []storage.Location) (storage.Backend, error) {
			return s3.New(ctx, p)
		},
	},
	{
		name: "gs", title: "Cloud Storage", example: "gcs.project-id=PROJECT", settings: gcs.Settings,
		open: func(_ context.Context, p storage.Properties, _ []storage.Location) (storage.Backend, error) {
			return gcs.New(p)
		},
	},
	{
		name: "abfs", title: "Azure", example: "adls.account-name=ACCOUNT", settings: azure.Settings,
		open: func(_ context.Context, p storage.Properties, named []storage.Location) (storage.Backend, error) {
			return azure.New(p, named)
		},
	},
	{
		name: "hdfs", title: "HDFS", example: "hdfs.user=USER", settings: hdfs.Settings,
		open: func(_ context.Context, p storage.Properties, named []storage.Location) (storage.Backend, error) {
			return hdfs.New(p, named)
		},
	},
	s3Vendor("oss", "Alibaba OSS", s3.OSSSettings),
	s3Vendor("cosn", "Tencent COS", s3.Settings),
	s3Vendor("obs", "Huawei OBS", s3.Settings),
}

var s3EndpointVariables = []string{"AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"}

// s3Vendor is a store that has a scheme of its own, and speaks S3's protocol.
func s3Vendor(scheme, title string, settings wire.Settings) *kind {
	return &kind{
		name: scheme, title: title, example: "s3.endpoint=URL", settings: settings,
		endpointVariables: s3EndpointVariables, speaksS3: true,
		open: func(ctx context.Context, p storage.Properties, _ []storage.Location) (storage.Backend, error) {
			return s3.NewVendor(ctx, scheme, p)
		},
	}
}

// Serves reports whether some store serves a kind of remote location, such as gs.
func Serves(name string) bool {
	return slices.ContainsFunc(kinds, func(k *kind) bool { return k.name == name })
}

func (k *kind) environmentEndpoint() string {
	for _, variable := range k.endpointVariables {
		if value := os.Getenv(variable); value != "" {
			return value
		}
	}
	return ""
}

// ignored are properties of other clients that change nothing a reader sees, and
// so deserve no warning when they come in with a shared configuration file.
var ignored = wire.Names{
	"io-impl", "py-io-impl", "http-client.",
	"s3.resolve-region", "s3.cross-region-access-enabled", "s3.connect-timeout", "s3.request-timeout",
	"s3.retry-strategy-impl", "s3.retry.", "s3.session-token-expires-at-ms", "s3.signer.", "s3.checksum-enabled",
	"s3.acl", "s3.write.", "s3.multipart.", "s3.delete.", "s3.delete-enabled", "s3.staging-dir",
	"s3.sse.md5", "s3.use-arn-region-enabled", "oss.staging-dir", "client.security-token-expires-at-ms",
	"gcs.oauth2.token-expires-at", "gcs.default-bucket-location", "gcs.consistency", "gcs.cache-timeout",
	"gcs.encryption-key", "gcs.access", "gcs.channel.",
	"adls.dfs-storage-authority", "adls.dfs-storage-scheme", "adls.sas-token-expires-at-ms.", "adls.read.", "adls.write.",
}

// Known reports whether a property is a storage setting that bergfs reads, or
// can safely do without.
func Known(property string) bool {
	return ignored.Has(property) || wire.Names(Properties()).Has(property)
}

// Properties returns the storage settings that bergfs reads, in order. One that
// ends in a dot is followed by an account's or a bucket's name.
func Properties() []string {
	var names []string
	for _, k := range kinds {
		names = append(names, k.settings.All()...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}
