package rest

import (
	"cmp"
	"context"
	"encoding/base64"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"

	"bergfs/internal/fault"
	"bergfs/internal/storage"
)

// login gives the value of the Authorization header.
type login interface {
	// authorization avoids the refused value, if it can get another.
	authorization(ctx context.Context, refused string) (string, error)
}

type fixedLogin string

func (l fixedLogin) authorization(context.Context, string) (string, error) { return string(l), nil }

func isBasic(l login) bool {
	fixed, _ := l.(fixedLogin)
	return strings.HasPrefix(string(fixed), "Basic ")
}

// renewedLogin fetches a token before the last one expires, and when that is refused.
type renewedLogin struct {
	token *renewing[string]
	// remedy is for a catalog that refuses even a new token.
	remedy string
}

func newRenewedLogin(source tokenSource, remedy string) *renewedLogin {
	return &renewedLogin{token: newRenewing(source.FetchToken), remedy: remedy}
}

func (l *renewedLogin) authorization(ctx context.Context, refused string) (string, error) {
	token, err := l.token.get(ctx, func(current string) bool { return bearer(current) == refused })
	return bearer(token), err
}

// bearer returns "" for no token.
func bearer(token string) string {
	if token == "" {
		return ""
	}
	return "Bearer " + token
}

func basic(user, password string) string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(user+":"+password))
}

// authentication reads Java's rest.auth.* and PyIceberg's auth.* properties.
// Only the user's count: a server cannot choose where a secret is sent.
func (c *client) authentication(ctx context.Context, base *url.URL, user storage.Properties) (login, *sigV4, error) {
	kind := loginKind(user.First("rest.auth.type", "auth.type"))
	signs, err := strconv.ParseBool(cmp.Or(user["rest.sigv4-enabled"], "false"))
	if err != nil {
		return nil, nil, fault.Invalid.Errorf("rest.sigv4-enabled is neither true nor false").WithRemedy("set it to one of them")
	}
	if kind == "sigv4" {
		signs = true
		kind = loginKind(user["rest.auth.sigv4.delegate-auth-type"])
	}
	login, err := c.newLogin(kind, base, user)
	if err != nil || !signs {
		return login, nil, err
	}
	signer, err := newSigV4(ctx, user)
	return login, signer, err
}

// javaLogins are the classes by which Java's client also takes a type.
var javaLogins = map[string]string{
	"org.apache.iceberg.rest.auth.NoopAuthManager":  "none",
	"org.apache.iceberg.rest.auth.BasicAuthManager": "basic",
	"org.apache.iceberg.rest.auth.OAuth2Manager":    "oauth2",
	"org.apache.iceberg.aws.RESTSigV4AuthManager":   "sigv4",
	"org.apache.iceberg.gcp.auth.GoogleAuthManager": "google",
}

func loginKind(name string) string { return cmp.Or(javaLogins[name], strings.ToLower(name)) }

func (c *client) newLogin(kind string, base *url.URL, user storage.Properties) (login, error) {
	name := user.First("rest.auth.basic.username", "auth.basic.username")
	token := strings.TrimPrefix(strings.TrimSpace(user["token"]), "Bearer ")
	if !isHeader("Authorization", token) {
		return nil, fault.Invalid.Errorf("the token holds a line break or another control character").WithRemedy("give it on one line")
	}
	switch kind {
	case "none", "noop":
		return fixedLogin(""), nil
	case "google":
		return newGoogleLogin(user)
	case "entra":
		return newEntraLogin(user), nil
	case "basic":
		if name == "" {
			return nil, fault.Invalid.Errorf("basic authentication needs a user").
				WithRemedy("give -p rest.auth.basic.username=… -p rest.auth.basic.password=…")
		}
	case "", "oauth2", "legacyoauth2":
		if user.First("credential", "auth.oauth2.client_secret", "auth.oauth2.client-secret") != "" {
			return newOAuth(c, base, user, token)
		}
		if token != "" {
			return fixedLogin(bearer(token)), nil
		}
		if name == "" {
			return fixedLogin(""), nil
		}
	default:
		return nil, fault.Unsupported.Errorf("the authentication type %q is not supported", kind).
			WithRemedy("set the type to none, basic, oauth2, google, entra or sigv4")
	}
	return fixedLogin(basic(name, user.First("rest.auth.basic.password", "auth.basic.password"))), nil
}

// issuedToken is a token that the server handed out, until it refuses it.
type issuedToken struct{ value atomic.Value }

func (t *issuedToken) get() string {
	if t == nil {
		return ""
	}
	token, _ := t.value.Load().(string)
	return token
}

// set keeps the old token when there is no new one.
func (t *issuedToken) set(token string) {
	if token != "" && isHeader("Authorization", token) {
		t.value.Store(token)
	}
}

func (t *issuedToken) forget(token string) { t.value.CompareAndSwap(token, "") }
