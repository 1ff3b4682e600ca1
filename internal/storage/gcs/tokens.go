package gcs

import (
	"cmp"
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
	if a.file == "" {
		return defaultCredentials([]string{platformScope}, "-p gcs.credentials-file; for public data, -p gcs.no-auth=true")
	}
	text, err := readKeyFile(a.file, "gcs.credentials-file")
	if err != nil {
		return nil, err
	}
	scope := platformScope
	if typeOf(text) == google.ServiceAccount {
		scope = readOnlyScope
	}
	return parseCredentials(text, a.file, []string{scope})
}

// TokenSource gets Google's tokens for a service other than Cloud Storage.
type TokenSource struct {
	// File or JSON holds the credentials. Without either, the default ones are used.
	File, JSON string
	// Scopes default to all of Google Cloud.
	Scopes []string
}

// FetchToken loads the credentials anew, so it returns no cached token, and sees a
// new login.
func (s *TokenSource) FetchToken(ctx context.Context) (token string, expires time.Time, err error) {
	fetched, err := wire.Await(ctx, s.fetch)
	if err != nil {
		return "", time.Time{}, err
	}
	return fetched.AccessToken, fetched.Expiry, nil
}

func (s *TokenSource) fetch() (*oauth2.Token, error) {
	credentials, err := s.load()
	if err != nil {
		return nil, err
	}
	token, err := credentials.TokenSource.Token()
	if err != nil {
		return nil, tokenFailure(err)
	}
	return token, nil
}

func (s *TokenSource) load() (*google.Credentials, error) {
	scopes := s.Scopes
	if len(scopes) == 0 {
		scopes = []string{platformScope}
	}
	if s.JSON != "" {
		return parseCredentials([]byte(s.JSON), "gcp.auth.credentials-json", scopes)
	}
	if s.File == "" {
		return defaultCredentials(scopes, "-p auth.google.credentials_path")
	}
	text, err := readKeyFile(s.File, "the Google credentials file")
	if err != nil {
		return nil, err
	}
	return parseCredentials(text, s.File, scopes)
}

// renewalContext is what a token source keeps for every renewal.
func renewalContext() context.Context {
	client := *wire.Client
	client.Timeout = fetchTimeout
	return context.WithValue(context.Background(), oauth2.HTTPClient, &client)
}

// defaultCredentials names the other settings in its remedy.
func defaultCredentials(scopes []string, otherSettings string) (*google.Credentials, error) {
	credentials, err := google.FindDefaultCredentials(renewalContext(), scopes...)
	if err != nil {
		return nil, fault.Denied.Errorf("no usable Google credentials were found").
			WithRemedy("run `gcloud auth application-default login`, or set %s", otherSettings)
	}
	return credentials, nil
}

func readKeyFile(path, what string) ([]byte, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		// The path is not quoted: people paste the key itself here.
		return nil, fault.Invalid.Errorf("cannot read %s: %v", what, errors.Unwrap(err)).WithRemedy("give the path of a JSON key file")
	}
	return text, nil
}

func typeOf(text []byte) google.CredentialsType {
	var file struct{ Type google.CredentialsType }
	_ = json.Unmarshal(text, &file) // parseCredentials reports what is wrong with it
	return file.Type
}

func parseCredentials(text []byte, origin string, scopes []string) (*google.Credentials, error) {
	credentials, err := google.CredentialsFromJSONWithType(renewalContext(), text, typeOf(text), scopes...)
	if err != nil {
		return nil, fault.Invalid.Errorf("%s is not a Google credentials file", origin).WithRemedy("give the path of a JSON key file")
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
	// The library reads the code for a user's login, but not for a service account.
	var body struct{ Error string }
	_ = json.Unmarshal(answer.Body, &body)
	return wire.NoToken("a Google", answer.Response.StatusCode, cmp.Or(answer.ErrorCode, body.Error)).
		WithRemedy("check that the account's key or login is current")
}
