// Package awsconfig turns Iceberg's properties into the AWS configuration that
// S3, Glue and signed REST catalogs share.
package awsconfig

import (
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"net/url"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/smithy-go/logging"

	"bergfs/internal/fault"
	"bergfs/internal/storage"
	"bergfs/internal/storage/wire"
)

const (
	// defaultRegion answers for every bucket, if only to name the right region.
	defaultRegion = "us-east-1"
	// commonPrefix holds the settings that serve every AWS service.
	commonPrefix = "client"
)

// CatalogRegions name the region of a catalog on AWS, whose buckets are most likely
// there too. S3 falls back on them in this order.
var CatalogRegions = wire.Names{"rest.signing-region", "glue.region"}

// Settings lists the properties that Load reads for one prefix.
func Settings(prefix string) wire.Settings {
	both := func(suffixes ...string) (names wire.Names) {
		for _, suffix := range suffixes {
			names = append(names, scope{prefix: prefix}.keys(suffix)...)
		}
		return names
	}
	return wire.Settings{
		Endpoint: wire.Names{prefix + ".endpoint"},
		Secrets:  both("access-key-id", "secret-access-key", "session-token"),
		Identity: append(both("profile-name", "anonymous", "role-arn", "role-session-name"),
			"client.assume-role.arn", "client.assume-role.session-name", "client.assume-role.external-id"),
		Personal: both("proxy-uri"),
		Options:  append(both("region"), "client.assume-role.region"),
	}
}

// Load reads each setting under the prefix (such as glue.region), then under
// "client", then from the SDK's standard chain.
//
// BaseEndpoint is PREFIX.endpoint. The region is never empty. The HTTP client
// follows no redirect, and retries are the SDK's default. Credentials are not
// fetched until they are used.
func Load(ctx context.Context, properties storage.Properties, prefix string) (aws.Config, error) {
	s := scope{properties, prefix}
	provider, err := s.explicitCredentials()
	if err != nil {
		return aws.Config{}, err
	}
	files, done := sharedFiles()
	defer done()
	cfg, err := config.LoadDefaultConfig(ctx, files,
		config.WithRegion(cmp.Or(s.get("signing-region"), s.get("region"), s.get("assume-role.region"))),
		config.WithDefaultRegion(s.fallbackRegion()),
		config.WithSharedConfigProfile(s.get("profile-name")),
		config.WithCredentialsProvider(provider),
		config.WithCredentialsCacheOptions(expireEarly),
		config.WithLogger(logging.Nop{}))
	if err != nil {
		return aws.Config{}, unloadable(err)
	}
	if err := s.setHTTPClient(&cfg); err != nil {
		return aws.Config{}, err
	}
	if !aws.IsCredentialsProvider(cfg.Credentials, aws.AnonymousCredentials{}) {
		// The role comes before the endpoint, which is not STS's.
		cfg.Credentials = &explainingProvider{provider: s.assumeRole(cfg), prefix: s.prefix}
	}
	err = s.setEndpoint(&cfg)
	return cfg, err
}

func unloadable(err error) error {
	if missing, ok := errors.AsType[config.SharedConfigProfileNotExistError](err); ok {
		return fault.Invalid.Errorf("there is no AWS profile named %q", missing.Profile).
			WithRemedy("see `aws configure list-profiles`")
	}
	return fault.Invalid.Errorf("cannot load the AWS configuration: %w", err)
}

// scope is the properties as one service sees them.
type scope struct {
	properties storage.Properties
	prefix     string
}

func (s scope) keys(suffix string) []string {
	return []string{s.prefix + "." + suffix, commonPrefix + "." + suffix}
}

func (s scope) get(suffix string) string { return s.properties.First(s.keys(suffix)...) }

// fallbackRegion serves when neither a property, the environment nor a profile names one.
func (s scope) fallbackRegion() string {
	if s.prefix != "s3" {
		return defaultRegion
	}
	return cmp.Or(s.properties.First(CatalogRegions...), defaultRegion)
}

func (s scope) setEndpoint(cfg *aws.Config) error {
	for _, key := range s.keys("endpoint") {
		if s.properties[key] == "" {
			continue
		}
		endpoint, err := wire.Endpoint(key, s.properties[key])
		if err != nil {
			return err
		}
		// Without its sources a client cannot prefer AWS_ENDPOINT_URL_* to this.
		cfg.BaseEndpoint, cfg.ConfigSources = aws.String(endpoint.String()), nil
		break
	}
	return nil
}

// setHTTPClient replaces the SDK's client, which follows some redirects, and
// keeps the authorities that it took from AWS_CA_BUNDLE.
func (s scope) setHTTPClient(cfg *aws.Config) (err error) {
	var authorities *x509.CertPool
	if client, ok := cfg.HTTPClient.(*awshttp.BuildableClient); ok {
		authorities = client.GetTransport().TLSClientConfig.RootCAs
	}
	var proxy *url.URL
	if value := s.get("proxy-uri"); value != "" {
		if proxy, err = wire.Endpoint(s.prefix+".proxy-uri", value); err != nil {
			return err
		}
	}
	cfg.HTTPClient = wire.Client
	if authorities != nil || proxy != nil {
		cfg.HTTPClient = wire.NewClient(authorities, proxy)
	}
	return nil
}
