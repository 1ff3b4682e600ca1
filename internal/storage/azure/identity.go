package azure

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"

	"bergfs/internal/fault"
	"bergfs/internal/storage"
	"bergfs/internal/storage/wire"
)

// newIdentity returns the Entra credential: a token, a client secret, or the
// SDK's default chain.
func newIdentity(p storage.Properties) (azcore.TokenCredential, error) {
	if token := p["adls.token"]; token != "" {
		return fixedToken(token), nil
	}
	tenant, client := p["adls.tenant-id"], p["adls.client-id"]
	options := azcore.ClientOptions{Transport: wire.Client, Retry: policy.RetryOptions{MaxRetries: -1}}
	if secret := p["adls.client-secret"]; secret != "" {
		credential, err := azidentity.NewClientSecretCredential(tenant, client, secret,
			&azidentity.ClientSecretCredentialOptions{ClientOptions: options})
		if err != nil || client == "" {
			return nil, fault.Invalid.Errorf("adls.client-secret needs a valid adls.tenant-id and adls.client-id")
		}
		return &explainingCredential{credential: credential}, nil
	}
	if client != "" {
		credential, err := azidentity.NewManagedIdentityCredential(
			&azidentity.ManagedIdentityCredentialOptions{ClientOptions: options, ID: azidentity.ClientID(client)})
		if err != nil {
			return nil, fault.Invalid.Errorf("adls.client-id names no managed identity here").WithRemedy("add adls.client-secret")
		}
		return &explainingCredential{credential: credential}, nil
	}
	credential, err := azidentity.NewDefaultAzureCredential(
		&azidentity.DefaultAzureCredentialOptions{ClientOptions: options, TenantID: tenant})
	if err != nil {
		return nil, errNoCredentials
	}
	return &explainingCredential{credential: credential, isChain: true}, nil
}

var errNoCredentials error = fault.Denied.Errorf("no usable Azure credentials were found").
	WithRemedy("run `az login`, or set -p adls.account-key or -p adls.sas-token; for public data, -p adls.anon=true")

// fixedToken is good for as long as the server says.
type fixedToken string

func (t fixedToken) GetToken(context.Context, policy.TokenRequestOptions) (azcore.AccessToken, error) {
	return azcore.AccessToken{Token: string(t), ExpiresOn: time.Now().Add(time.Hour)}, nil
}

// explainingCredential classifies a credential's failures, whose own texts run to pages.
type explainingCredential struct {
	credential azcore.TokenCredential
	isChain    bool
	hasWorked  atomic.Bool
}

func (e *explainingCredential) GetToken(ctx context.Context, options policy.TokenRequestOptions) (azcore.AccessToken, error) {
	token, err := e.credential.GetToken(ctx, options)
	if err == nil {
		e.hasWorked.Store(true)
		return token, nil
	}
	if ctx.Err() != nil {
		return token, wire.Failure(ctx.Err())
	}
	if failure, ok := errors.AsType[*azidentity.AuthenticationFailedError](err); ok && failure.RawResponse != nil {
		return token, refusedLogin(failure.RawResponse)
	}
	if e.isChain && !e.hasWorked.Load() {
		return token, errNoCredentials
	}
	return token, fault.Unavailable.Errorf("cannot get an Azure token").
		WithRemedy("check that the identity service is within reach, and that the login is current")
}

// refusedLogin shows Entra's codes for a refusal, but not its message, which may
// quote the request.
func refusedLogin(response *http.Response) error {
	var body struct {
		Error string `json:"error"`
		Codes []int  `json:"error_codes"`
	}
	text, _ := runtime.Payload(response) // the status will do, if there is no more
	_ = json.Unmarshal(text, &body)
	err := wire.NoToken("an Azure", response.StatusCode, body.Error)
	if len(body.Codes) > 0 {
		err = fault.KindOf(err).Errorf("%w: AADSTS%d", err, body.Codes[0])
	}
	return err.WithRemedy("check the tenant, the client and its secret")
}

// storageScope is the scope of Azure Storage, and of OneLake.
const storageScope = "https://storage.azure.com/.default"

// TokenSource gets Entra ID's tokens for a service other than Azure Storage.
type TokenSource struct {
	// ManagedIdentity is the client id of one. Without it, the SDK's default chain is used.
	ManagedIdentity string
	// Scopes default to that of Azure Storage.
	Scopes []string

	hasWorked atomic.Bool
}

// FetchToken makes the credential anew, so it returns no token that the last one cached.
func (s *TokenSource) FetchToken(ctx context.Context) (token string, expires time.Time, err error) {
	scopes := s.Scopes
	if len(scopes) == 0 {
		scopes = []string{storageScope}
	}
	credential, err := newIdentity(storage.Properties{"adls.client-id": s.ManagedIdentity})
	if err != nil {
		return "", time.Time{}, errNoLogin
	}
	if explaining, ok := credential.(*explainingCredential); ok {
		explaining.hasWorked.Store(s.hasWorked.Load())
	}
	fetched, err := credential.GetToken(ctx, policy.TokenRequestOptions{Scopes: scopes})
	if errors.Is(err, errNoCredentials) {
		err = errNoLogin
	}
	if err != nil {
		return "", time.Time{}, err
	}
	s.hasWorked.Store(true)
	return fetched.Token, fetched.ExpiresOn, nil
}

var errNoLogin error = fault.Denied.Errorf("no usable Azure login was found").
	WithRemedy("run `az login`, or set AZURE_TENANT_ID, AZURE_CLIENT_ID and AZURE_CLIENT_SECRET")
