package gcs

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"

	"bergfs/internal/fault"
	"bergfs/internal/storage"
	"bergfs/internal/storage/wire"
)

const (
	iamEndpoint = "https://iamcredentials.googleapis.com"
	// accountPrefix makes a service account's address the name of a resource.
	accountPrefix = "projects/-/serviceAccounts/"
	scopePrefix   = "https://www.googleapis.com/auth/"
	// maxLifetimeSeconds is the most that Google grants, where an organization allows over an hour.
	maxLifetimeSeconds = 12 * 60 * 60
)

// accountAddress admits nothing that could change the path of a URL.
var accountAddress = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._@+-]*$`)

// impersonation has Google's IAM service trade the user's token for a service account's.
// The oauth2 library does this only for a credentials file that asks for it.
type impersonation struct {
	endpoint string
	account  string
	// file holds the user's credentials, or is "" for the default ones.
	file    string
	request tokenRequest
}

type tokenRequest struct {
	Delegates []string `json:"delegates,omitempty"`
	Scope     []string `json:"scope"`
	Lifetime  string   `json:"lifetime"`
}

// chooseTokenFunc lets a token or gcs.no-auth win over impersonation, as Iceberg Java does.
func chooseTokenFunc(properties storage.Properties) (tokenFunc, error) {
	own, err := newTokenFunc(properties)
	if own == nil || properties["gcs.oauth2.token"] != "" || properties["gcs.impersonate.service-account"] == "" {
		return own, err
	}
	i, err := newImpersonation(properties, iamEndpoint)
	if err != nil {
		return nil, err
	}
	return i.tokenFunc(), nil
}

func newImpersonation(properties storage.Properties, endpoint string) (*impersonation, error) {
	i := &impersonation{
		endpoint: endpoint,
		account:  properties["gcs.impersonate.service-account"],
		file:     properties["gcs.credentials-file"],
	}
	if !accountAddress.MatchString(i.account) {
		return nil, fault.Invalid.Errorf("gcs.impersonate.service-account is not an account's address").
			WithRemedy("write it as NAME@PROJECT.iam.gserviceaccount.com")
	}
	seconds, err := strconv.Atoi(cmp.Or(properties["gcs.impersonate.lifetime-seconds"], "3600"))
	if err != nil || seconds < 1 || seconds > maxLifetimeSeconds {
		return nil, fault.Invalid.Errorf("gcs.impersonate.lifetime-seconds must be from 1 to %d", maxLifetimeSeconds).
			WithRemedy("leave it out for tokens of an hour, which are renewed")
	}
	i.request.Lifetime = strconv.Itoa(seconds) + "s"
	for _, delegate := range splitList(properties["gcs.impersonate.delegates"]) {
		i.request.Delegates = append(i.request.Delegates, accountPrefix+strings.TrimPrefix(delegate, accountPrefix))
	}
	for _, scope := range splitList(cmp.Or(properties["gcs.impersonate.scopes"], readOnlyScope)) {
		if !strings.Contains(scope, "://") {
			scope = scopePrefix + scope
		}
		i.request.Scope = append(i.request.Scope, scope)
	}
	return i, nil
}

// splitList takes commas, and the spaces with which a YAML list is joined.
func splitList(list string) []string {
	return strings.Fields(strings.ReplaceAll(list, ",", " "))
}

func (i *impersonation) tokenFunc() tokenFunc {
	cached := oauth2.ReuseTokenSource(nil, i)
	return func(ctx context.Context) (string, error) {
		token, err := wire.Await(ctx, cached.Token)
		if err != nil {
			return "", err
		}
		return token.AccessToken, nil
	}
}

// Token loads the user's credentials anew, and so sees a new login.
func (i *impersonation) Token() (*oauth2.Token, error) {
	credentials, err := i.loadUser()
	if err != nil {
		return nil, err
	}
	own, err := credentials.TokenSource.Token()
	if err != nil {
		return nil, tokenFailure(err)
	}
	ctx, cancel := context.WithTimeout(context.Background(), fetchTimeout)
	defer cancel()
	body, _ := json.Marshal(i.request) // it holds only strings
	target := i.endpoint + "/v1/" + accountPrefix + i.account + ":generateAccessToken"
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, target, bytes.NewReader(body))
	if err != nil {
		return nil, wire.Failure(err)
	}
	request.Header.Set("Content-Type", "application/json")
	own.SetAuthHeader(request)
	response, err := wire.Client.Do(request)
	if err != nil {
		return nil, wire.Failure(err)
	}
	defer response.Body.Close()
	return i.readToken(response)
}

func (i *impersonation) loadUser() (*google.Credentials, error) {
	scopes := []string{platformScope}
	if i.file == "" {
		return defaultCredentials(scopes, "-p gcs.credentials-file")
	}
	text, err := readKeyFile(i.file, "gcs.credentials-file")
	if err != nil {
		return nil, err
	}
	return parseCredentials(text, i.file, scopes)
}

func (i *impersonation) readToken(response *http.Response) (*oauth2.Token, error) {
	var answer struct {
		AccessToken string
		ExpireTime  time.Time
		Error       struct{ Status string }
	}
	err := json.NewDecoder(io.LimitReader(response.Body, maxAnswerBytes)).Decode(&answer)
	if response.StatusCode != http.StatusOK {
		return nil, wire.NoToken("an impersonated Google", response.StatusCode, answer.Error.Status).
			WithRemedy("check that %s exists, and that you have the role Service Account Token Creator on it", i.account)
	}
	if err != nil || answer.AccessToken == "" || answer.ExpireTime.IsZero() {
		return nil, fault.Unavailable.Errorf("the answer of Google's IAM service holds no token")
	}
	return &oauth2.Token{AccessToken: answer.AccessToken, Expiry: answer.ExpireTime}, nil
}
