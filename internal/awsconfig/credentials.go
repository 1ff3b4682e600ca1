package awsconfig

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/feature/ec2/imds"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go"

	"bergfs/internal/fault"
	"bergfs/internal/storage"
	"bergfs/internal/storage/wire"
)

const (
	// renewEarly keeps a credential from expiring between signing and arrival.
	renewEarly = 2 * time.Minute
	// fetchTimeout bounds a fetch of credentials, which callers share and so
	// cannot cancel.
	fetchTimeout = 30 * time.Second
)

// NamesCredentials reports whether properties give keys, a profile or a role for a
// service, or ask for anonymous access.
func NamesCredentials(properties storage.Properties, prefix string) bool {
	s := scope{prefix: prefix}
	anonymous, _ := wire.Bool(properties, false, s.keys("anonymous")...) // Load reports a bad value
	keys := slices.Concat(s.keys("access-key-id"), s.keys("profile-name"), s.keys("role-arn"), []string{"client.assume-role.arn"})
	return anonymous || properties.First(keys...) != ""
}

// explicitCredentials returns nil for the standard chain. A key, its secret and
// its token always come from one prefix.
func (s scope) explicitCredentials() (aws.CredentialsProvider, error) {
	if anonymous, err := wire.Bool(s.properties, false, s.keys("anonymous")...); anonymous || err != nil {
		return aws.AnonymousCredentials{}, err
	}
	for _, prefix := range []string{s.prefix, commonPrefix} {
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

func expireEarly(o *aws.CredentialsCacheOptions) { o.ExpiryWindow = renewEarly }

// explainingProvider classifies the failures of a provider.
type explainingProvider struct {
	provider  aws.CredentialsProvider
	prefix    string
	hasWorked atomic.Bool
}

func (e *explainingProvider) Retrieve(ctx context.Context) (aws.Credentials, error) {
	value, err := e.provider.Retrieve(ctx)
	switch {
	case err == nil:
		e.hasWorked.Store(true)
		return value, nil
	case ctx.Err() != nil:
		return value, wire.Failure(ctx.Err())
	}
	return value, e.explain(err)
}

func (e *explainingProvider) explain(err error) error {
	call, isCall := errors.AsType[*smithy.OperationError](err)
	switch {
	case !isCall:
		// The cause is left out, as it may quote what a credential process printed.
		return fault.Denied.Errorf("the AWS profile gave no credentials").
			WithRemedy("check it with `aws sts get-caller-identity`; an SSO profile needs `aws sso login`")
	case !endsInMetadataService(call) || e.hasWorked.Load():
		cause := Classify(err)
		if !fault.Is(cause, fault.Unavailable) {
			cause = fault.Denied.Errorf("%w", cause)
		}
		return fault.KindOf(cause).Errorf("cannot get AWS credentials from %s: %w", call.Service(), cause)
	}
	return fault.Denied.Errorf("no AWS credentials were found").WithRemedy(
		"set AWS_PROFILE, or -p %[1]s.access-key-id and -p %[1]s.secret-access-key; for public data, -p %[1]s.anonymous=true", e.prefix)
}

// endsInMetadataService reports whether the chain fell through to its last link.
func endsInMetadataService(call *smithy.OperationError) bool {
	if inner, ok := errors.AsType[*smithy.OperationError](call.Err); ok {
		return endsInMetadataService(inner)
	}
	return call.Service() == imds.ServiceID
}
