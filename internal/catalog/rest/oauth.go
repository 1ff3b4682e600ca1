package rest

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"net/url"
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
	// basic, if set, carries the client's credentials instead of the form.
	basic string
	// lifetime is assumed when the server states none.
	lifetime json.Number
	token    *renewing[string]
}

func newOAuth(c *client, base *url.URL, user storage.Properties, firstToken string) (login, error) {
	o := &oauth{client: c, form: url.Values{"grant_type": {"client_credentials"}}}
	o.lifetime = json.Number(user.First("auth.oauth2.expires_in", "auth.oauth2.expires-in"))
	o.token = newRenewing(o.fetch)
	if firstToken != "" {
		o.token.set(bearer(firstToken), time.Time{})
	}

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
		o.basic = basic(user.First("auth.oauth2.client_id", "auth.oauth2.client-id"), secret)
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
	return o, nil
}

func (o *oauth) authorization(ctx context.Context, refused string) (string, error) {
	return o.token.get(ctx, func(current string) bool { return current == refused })
}

// fetch makes one attempt: the request that needs the token is what is retried.
func (o *oauth) fetch(ctx context.Context) (authorization string, expires time.Time, err error) {
	header := http.Header{"Accept": {"application/json"}, "User-Agent": o.client.headers["User-Agent"]}
	if originOf(o.url) == o.client.origin {
		header = o.client.headers.Clone()
	}
	header.Set("Content-Type", "application/x-www-form-urlencoded")
	if o.basic != "" {
		header.Set("Authorization", o.basic)
	}
	asked := time.Now()
	answer, sent, err := o.client.send(ctx, o.url, header, []byte(o.form.Encode()), maxTokenBytes)
	if err != nil {
		return "", expires, err
	}
	if answer.status/100 != 2 {
		return "", expires, noToken(newStatusError(o.url, answer, sent))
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
	return bearer(granted.Token), expires, nil
}

// noToken keeps only the text of the answer, so that its status cannot pass for
// the catalog's word on a name.
func noToken(e *statusError) error {
	switch {
	case e.isTransient():
		return fault.Unavailable.Errorf("cannot get a token: %s", e.text).WithRemedy("check that the identity provider is running")
	case hasStatus(e, http.StatusBadRequest, http.StatusUnauthorized, http.StatusForbidden):
		return fault.Denied.Errorf("cannot get a token: %s", e.text).WithRemedy("check -p credential=ID:SECRET and -p scope=…")
	}
	return fault.Invalid.Errorf("cannot get a token: %s", e.text).WithRemedy("name the token endpoint with -p oauth2-server-uri=URL")
}
