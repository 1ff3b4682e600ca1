package rest

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"bergfs/internal/fault"
	"bergfs/internal/storage"
)

const (
	// maxTokenBytes is far more than a server would take back in a header.
	maxTokenBytes = 1 << 20
	// longestLife keeps a lifetime within a time.Duration.
	longestLife = 365 * 24 * time.Hour
)

// oauth logs in with OAuth2's client credentials grant.
type oauth struct {
	client *client
	url    *url.URL
	form   url.Values
	// basics, if any, carry the client's credentials instead of the form. They are
	// spellings of one login, until one has worked.
	basics []string
	// lifetime is assumed when the server states none.
	lifetime json.Number
}

func newOAuth(c *client, base *url.URL, user storage.Properties, firstToken string) (login, error) {
	o := &oauth{client: c, form: url.Values{"grant_type": {"client_credentials"}}}
	o.lifetime = json.Number(user.First("auth.oauth2.expires_in", "auth.oauth2.expires-in"))

	endpoint := cmp.Or(user.First("auth.oauth2.token_url", "auth.oauth2.token-url", "oauth2-server-uri"), "v1/oauth/tokens")
	var ok bool
	if o.url, ok = parseURL(resolveEndpoint(base.String(), endpoint)); !ok {
		return nil, fault.Invalid.Errorf("the token URL cannot be read").WithRemedy("write it as -p oauth2-server-uri=https://host/path")
	}

	optional := map[string]string{
		"scope": user.First("auth.oauth2.scope", "scope"), "audience": user["audience"], "resource": user["resource"],
	}
	// Each spelling sends the credentials as the client that it comes from does.
	if secret := user.First("auth.oauth2.client_secret", "auth.oauth2.client-secret"); secret != "" {
		// RFC 6749 has them form-encoded. PyIceberg sends them as they are, which is
		// all that some servers take.
		id := user.First("auth.oauth2.client_id", "auth.oauth2.client-id")
		o.basics = slices.Compact([]string{basic(url.QueryEscape(id), url.QueryEscape(secret)), basic(id, secret)})
	} else {
		id, secret, found := strings.Cut(strings.TrimSpace(user["credential"]), ":")
		if !found {
			id, secret = "", id
		}
		optional["client_id"], optional["client_secret"] = id, secret
		optional["scope"] = cmp.Or(optional["scope"], "catalog")
	}
	for key, value := range optional {
		if value != "" {
			o.form.Set(key, value)
		}
	}
	renewed := newRenewedLogin(o, "check that the catalog trusts this token URL, and -p scope=… and -p audience=…")
	if firstToken != "" {
		renewed.token.set(firstToken, time.Time{})
	}
	return renewed, nil
}

// post sends the form, with each spelling of a basic login until one is taken.
func (o *oauth) post(ctx context.Context) (answer *response, sent []string, err error) {
	header := publicHeaders()
	header["User-Agent"] = o.client.headers["User-Agent"]
	if originOf(o.url) == o.client.origin {
		header = o.client.headers.Clone()
	}
	header.Set("Content-Type", "application/x-www-form-urlencoded")
	form := []byte(o.form.Encode())
	if len(o.basics) == 0 {
		return o.client.send(ctx, o.url, header, form, maxTokenBytes)
	}
	for _, authorization := range o.basics {
		header.Set("Authorization", authorization)
		answer, sent, err = o.client.send(ctx, o.url, header, form, maxTokenBytes)
		if err != nil {
			return nil, nil, err
		}
		if answer.status/100 == 2 {
			o.basics = []string{authorization}
		}
		if answer.status != http.StatusBadRequest && answer.status != http.StatusUnauthorized {
			break
		}
	}
	return answer, sent, nil
}

// FetchToken makes one attempt: the request that needs the token is what is retried.
// Only one call runs at a time.
func (o *oauth) FetchToken(ctx context.Context) (token string, expires time.Time, err error) {
	asked := time.Now()
	answer, sent, err := o.post(ctx)
	if err != nil {
		return "", expires, err
	}
	if answer.status/100 != 2 {
		return "", expires, o.noToken(newStatusError(o.url, answer, sent))
	}
	var granted struct {
		Token string `json:"access_token"`
		// Some providers send the number as a string, which json.Number accepts.
		Lifetime json.Number `json:"expires_in"`
	}
	if json.Unmarshal(answer.body, &granted) != nil || granted.Token == "" || !isHeader("Authorization", granted.Token) {
		return "", expires, fault.Damaged.Errorf("%s sent no access token", showURL(o.url)).
			WithRemedy("name the token endpoint with -p oauth2-server-uri=URL")
	}
	if seconds, _ := strconv.ParseFloat(string(cmp.Or(granted.Lifetime, o.lifetime)), 64); seconds > 0 {
		expires = asked.Add(time.Duration(min(seconds, longestLife.Seconds()) * float64(time.Second)))
	}
	return granted.Token, expires, nil
}

// noToken keeps only the text of the answer, so that its status cannot pass for
// the catalog's word on a name.
func (o *oauth) noToken(e *statusError) error {
	text := "cannot get a token: " + e.Error()
	switch {
	case e.isTransient():
		return fault.Unavailable.Errorf("%s", text).WithRemedy("check that the identity provider is running")
	case e.exception == "invalid_scope":
		return fault.Denied.Errorf("%s", text).WithRemedy("%s", cmp.Or(scopeRemedies[o.client.vendor], "name a scope that the client may have with -p scope=…"))
	case hasStatus(e, http.StatusBadRequest, http.StatusUnauthorized, http.StatusForbidden) && len(o.basics) > 0:
		return fault.Denied.Errorf("%s", text).WithRemedy("check auth.oauth2.client_id, auth.oauth2.client_secret and auth.oauth2.scope")
	case hasStatus(e, http.StatusBadRequest, http.StatusUnauthorized, http.StatusForbidden):
		return fault.Denied.Errorf("%s", text).WithRemedy("check -p credential=ID:SECRET and -p scope=…")
	}
	return fault.Invalid.Errorf("%s", text).WithRemedy("name the token endpoint with -p oauth2-server-uri=URL")
}
