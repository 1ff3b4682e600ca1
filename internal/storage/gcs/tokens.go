package gcs

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"sync"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"

	"bergfs/internal/fault"
	"bergfs/internal/storage"
	"bergfs/internal/storage/wire"
)

const (
	readOnlyScope = "https://www.googleapis.com/auth/devstorage.read_only"
	// platformScope is the only one with which a credential may impersonate.
	platformScope = "https://www.googleapis.com/auth/cloud-platform"
	// fetchTimeout bounds a fetch of a token, which callers share and so cannot cancel.
	fetchTimeout = 30 * time.Second
)

// tokenFunc returns a current access token.
type tokenFunc func(context.Context) (string, error)

// newTokenFunc returns nil for anonymous reads.
func newTokenFunc(properties storage.Properties) (tokenFunc, error) {
	if anonymous, err := wire.Bool(properties, false, "gcs.no-auth"); anonymous || err != nil {
		return nil, err
	}
	if token := properties["gcs.oauth2.token"]; token != "" {
		return func(context.Context) (string, error) { return token, nil }, nil
	}
	account := &account{file: properties["gcs.credentials-file"]}
	return func(ctx context.Context) (string, error) { return wire.Await(ctx, account.token) }, nil
}

// account is the credentials in a file or, without one, the default credentials.
type account struct {
	file string

	mu     sync.Mutex
	source oauth2.TokenSource
}

func (a *account) token() (string, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.source == nil {
		credentials, err := a.load()
		if err != nil {
			return "", err
		}
		a.source = credentials.TokenSource
	}
	token, err := a.source.Token()
	if err != nil {
		// The next call loads again, and so sees a new login.
		a.source = nil
		return "", tokenFailure(err)
	}
	return token.AccessToken, nil
}

func (a *account) load() (*google.Credentials, error) {
	client := *wire.Client
	client.Timeout = fetchTimeout
	// The token source keeps this context for every renewal.
	ctx := context.WithValue(context.Background(), oauth2.HTTPClient, &client)
	if a.file == "" {
		credentials, err := google.FindDefaultCredentials(ctx, platformScope)
		if err != nil {
			return nil, fault.Denied.Errorf("no usable Google credentials were found").WithRemedy(
				"run `gcloud auth application-default login`, or set -p gcs.credentials-file; for public data, -p gcs.no-auth=true")
		}
		return credentials, nil
	}
	text, err := os.ReadFile(a.file)
	if err != nil {
		// The value is not quoted: people paste the key itself here.
		return nil, fault.Invalid.Errorf("cannot read gcs.credentials-file: %v", errors.Unwrap(err)).
			WithRemedy("give the path of a JSON key file")
	}
	var file struct{ Type google.CredentialsType }
	_ = json.Unmarshal(text, &file)
	scope := platformScope
	if file.Type == google.ServiceAccount {
		scope = readOnlyScope
	}
	credentials, err := google.CredentialsFromJSONWithType(ctx, text, file.Type, scope)
	if err != nil {
		return nil, fault.Invalid.Errorf("%s is not a Google credentials file", a.file).WithRemedy("give the path of a JSON key file")
	}
	return credentials, nil
}

// tokenFailure calls only a definite answer a refusal: the library flattens
// most other causes to text.
func tokenFailure(err error) error {
	answer, ok := errors.AsType[*oauth2.RetrieveError](err)
	if !ok {
		return fault.Unavailable.Errorf("cannot get a Google token: its server is out of reach, or the key is damaged")
	}
	return wire.NoToken("a Google", answer.Response.StatusCode, answer.ErrorCode).
		WithRemedy("check that the account's key or login is current")
}
