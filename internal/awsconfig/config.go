// Package awsconfig turns Iceberg's properties into the AWS configuration that
// S3, Glue and signed REST catalogs share.
package awsconfig

import (
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go/logging"

	"bergfs/internal/fault"
	"bergfs/internal/storage"
	"bergfs/internal/storage/wire"
)

const (
	// defaultRegion answers for every bucket, if only to name the right region.
	defaultRegion = "us-east-1"
	// renewEarly keeps a credential from expiring between signing and arrival.
	renewEarly = 2 * time.Minute
	// fetchTimeout bounds a fetch of credentials, which callers share and so
	// cannot cancel.
	fetchTimeout = 30 * time.Second
)

// Settings lists the properties that Load reads for one prefix.
func Settings(prefix string) wire.Settings {
	both := func(suffixes ...string) (names wire.Names) {
		for _, suffix := range suffixes {
			names = append(names, prefix+"."+suffix, "client."+suffix)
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

// Load reads each setting under the first of the prefixes that has it (such as
// glue.region), then under "client", then from the SDK's standard chain.
//
// BaseEndpoint is PREFIX.endpoint. The region is never empty. The HTTP client
// follows no redirect, and retries are the SDK's default. Credentials are not
// fetched until they are used.
func Load(ctx context.Context, properties storage.Properties, prefixes ...string) (aws.Config, error) {
	s := scope{properties, append(slices.Clip(prefixes), "client")}
	provider, err := s.explicitCredentials()
	if err != nil {
		return aws.Config{}, err
	}
	cfg, err := config.LoadDefaultConfig(ctx,
		config.WithRegion(cmp.Or(s.get("signing-region"), s.get("region"), s.get("assume-role.region"))),
		config.WithDefaultRegion(defaultRegion),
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
		cfg.Credentials = &explained{provider: s.assumeRole(cfg), prefix: s.prefixes[0]}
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

func expireEarly(o *aws.CredentialsCacheOptions) { o.ExpiryWindow = renewEarly }

// scope is properties seen through prefixes.
type scope struct {
	properties storage.Properties
	prefixes   []string
}

func (s scope) keys(suffix string) (keys []string) {
	for _, prefix := range s.prefixes {
		keys = append(keys, prefix+"."+suffix)
	}
	return keys
}

func (s scope) get(suffix string) string { return s.properties.First(s.keys(suffix)...) }

// explicitCredentials returns nil for the standard chain. A key, its secret and
// its token always come from one prefix.
func (s scope) explicitCredentials() (aws.CredentialsProvider, error) {
	if anonymous, err := wire.Bool(s.properties, false, s.keys("anonymous")...); anonymous || err != nil {
		return aws.AnonymousCredentials{}, err
	}
	for _, prefix := range s.prefixes {
		id, secret := s.properties[prefix+".access-key-id"], s.properties[prefix+".secret-access-key"]
		token := s.properties[prefix+".session-token"]
		switch {
		case id != "" && secret != "":
			return credentials.NewStaticCredentialsProvider(id, secret, token), nil
		case id != "" || secret != "" || token != "":
			return nil, fault.Invalid.Errorf("the AWS credentials are incomplete").
				WithRemedy("set both %[1]s.access-key-id and %[1]s.secret-access-key", prefix)
		case s.properties[prefix+".profile-name"] != "":
			return nil, nil
		}
	}
	return nil, nil
}

func (s scope) assumeRole(cfg aws.Config) aws.CredentialsProvider {
	role := cmp.Or(s.get("role-arn"), s.get("assume-role.arn"))
	if role == "" {
		return cfg.Credentials
	}
	if shared, ok := cfg.HTTPClient.(*http.Client); ok {
		limited := *shared
		limited.Timeout = fetchTimeout
		cfg.HTTPClient = &limited
	}
	client := sts.NewFromConfig(cfg)
	return aws.NewCredentialsCache(stscreds.NewAssumeRoleProvider(client, role, func(o *stscreds.AssumeRoleOptions) {
		o.RoleSessionName = cmp.Or(s.get("role-session-name"), s.get("assume-role.session-name"), "bergfs")
		if id := s.get("assume-role.external-id"); id != "" {
			o.ExternalID = &id
		}
	}), expireEarly)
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
		if proxy, err = wire.Endpoint(s.prefixes[0]+".proxy-uri", value); err != nil {
			return err
		}
	}
	cfg.HTTPClient = wire.Client
	if authorities != nil || proxy != nil {
		cfg.HTTPClient = wire.NewClient(authorities, proxy)
	}
	return nil
}
