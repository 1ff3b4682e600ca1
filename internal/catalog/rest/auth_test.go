package rest

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/fault"
	"bergfs/internal/storage"
)

func token(value string) http.HandlerFunc {
	return answer(object{"access_token": value, "token_type": "bearer", "expires_in": 3600})
}

func TestFixedLogins(t *testing.T) {
	const aladdin = "Basic QWxhZGRpbjpvcGVuIHNlc2FtZQ==" // the example of RFC 7617
	for _, test := range []struct {
		properties storage.Properties
		want       string
	}{
		{storage.Properties{"token": "abc\n"}, "Bearer abc"},
		{storage.Properties{"rest.auth.type": "basic", "rest.auth.basic.username": "Aladdin", "rest.auth.basic.password": "open sesame"}, aladdin},
		{storage.Properties{"auth.type": "basic", "auth.basic.username": "Aladdin", "auth.basic.password": "open sesame"}, aladdin},
		{storage.Properties{"header.authorization": "Custom abc"}, "Custom abc"},
		{storage.Properties{"rest.auth.type": "none", "token": "abc"}, ""},
	} {
		m := newMock(t)
		m.open(t, test.properties)
		assert.Equal(t, []string{test.want, test.want}, m.authorizations(""))
	}
	m := newMock(t)
	m.URL = strings.Replace(m.URL, "//", "//Aladdin:open%20sesame@", 1)
	m.open(t, nil)
	assert.Equal(t, []string{aladdin}, m.authorizations("/v1/config"))

	_, err := Open(t.Context(), m.URL, storage.Properties{"auth.type": "custom"})
	requireKind(t, fault.Unsupported, err)
}

func TestOAuthRenewsOnRefusal(t *testing.T) {
	for _, code := range []int{http.StatusUnauthorized, statusExpired} {
		m := newMock(t)
		m.on("/v1/oauth/tokens", inTurn(token("first"), token("second"), token("third")))
		m.on(ordersPath, func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Authorization") == "Bearer second" {
				answer(loaded(1, nil))(w, r)
			} else {
				failure(code, "NotAuthorizedException")(w, r)
			}
		})
		c := m.open(t, storage.Properties{"credential": "id:se:cret", "header.Polaris-Realm": "main"})
		var group sync.WaitGroup
		for range 8 {
			group.Go(func() {
				_, err := c.FindTable(t.Context(), sales, "orders", nil)
				assert.NoError(t, err)
			})
		}
		group.Wait()
		logins := m.seen("/v1/oauth/tokens")
		require.Len(t, logins, 2)
		assert.Equal(t, "client_id=id&client_secret=se%3Acret&grant_type=client_credentials&scope=catalog", logins[0].PostForm.Encode())
		assert.Equal(t, "main", logins[0].Header.Get("Polaris-Realm"))

		m.on(ordersPath, failure(code, "NotAuthorizedException"))
		_, err := c.FindTable(t.Context(), sales, "orders", nil)
		requireKind(t, fault.Denied, err)
		assert.Len(t, m.seen("/v1/oauth/tokens"), 3, "only once more")
	}
}

func TestOAuthRenewsOnExpiry(t *testing.T) {
	m := newMock(t)
	m.on("/v1/oauth/tokens", inTurn(token("first"), token("second")))
	c := m.open(t, storage.Properties{"credential": "secret"})
	age(c.client.login.(*renewedLogin).token, 56)
	require.NoError(t, c.FindNamespace(t.Context(), sales))
	assert.Equal(t, []string{"Bearer first", "Bearer second"}, append(m.authorizations("/v1/config"), m.authorizations("/v1/namespaces/sales")...))
}

func TestSeparateTokenServer(t *testing.T) {
	m, provider := newMock(t), newMock(t)
	provider.on("/token", answer(object{"access_token": "granted", "expires_in": "3600"}))
	m.open(t, storage.Properties{
		"credential": "id:secret", "oauth2-server-uri": provider.URL + "/token", "header.X-Api-Key": "for the catalog",
		"scope": "a b", "audience": "lake", "resource": "urn:lake",
	})
	m.open(t, storage.Properties{
		"auth.type": "oauth2", "auth.oauth2.client_id": "id", "auth.oauth2.client_secret": "secret", "auth.oauth2.token_url": provider.URL + "/token",
	})
	logins := provider.seen("")
	require.Len(t, logins, 2)
	assert.Equal(t, "audience=lake&client_id=id&client_secret=secret&grant_type=client_credentials&resource=urn%3Alake&scope=a+b", logins[0].PostForm.Encode())
	assert.Empty(t, logins[0].Header.Get("X-Api-Key"))
	assert.Equal(t, "grant_type=client_credentials", logins[1].PostForm.Encode())
	assert.Equal(t, "Basic aWQ6c2VjcmV0", logins[1].Header.Get("Authorization"))
	assert.Equal(t, []string{"Bearer granted", "Bearer granted"}, m.authorizations("/v1/config"))
}

func TestEchoedSecretsAreHidden(t *testing.T) {
	m := newMock(t)
	m.on("/v1/oauth/tokens", status(http.StatusBadRequest, object{"error": "invalid_client", "error_description": "bad secret hunter2"}))
	_, err := Open(t.Context(), m.URL, storage.Properties{"credential": "id:hunter2"})
	requireKind(t, fault.Denied, err, "hunter2")
	assert.ErrorContains(t, err, "invalid_client")

	m.on("/v1/oauth/tokens", token("granted-token"))
	m.on("/v1/namespaces", status(http.StatusUnauthorized, object{"error": object{"type": "NotAuthorized", "message": "granted-token is bad"}}))
	_, err = Open(t.Context(), m.URL, storage.Properties{"credential": "id:hunter2"})
	requireKind(t, fault.Denied, err, "granted-token")
}

func TestCredentialsStayWithTheirEndpoint(t *testing.T) {
	m, other := newMock(t), newMock(t)
	redirect := func(to string) http.HandlerFunc {
		return http.RedirectHandler(to, http.StatusTemporaryRedirect).ServeHTTP
	}
	m.on("/v1/oauth/tokens", inTurn(redirect(other.URL+"/token"), token("first"), token("second")))
	_, err := Open(t.Context(), m.URL, storage.Properties{"credential": "id:secret"})
	requireKind(t, fault.Denied, err)

	m.on("/v1/config", answer(object{"overrides": object{"uri": other.URL, "oauth2-server-uri": other.URL + "/token"}}))
	c := m.open(t, storage.Properties{"credential": "id:secret"})
	m.on(ordersPath, inTurn(failure(http.StatusUnauthorized, "NotAuthorizedException"), redirect(other.URL+ordersPath), redirect("/moved")))
	m.on("/moved", answer(loaded(1, nil)))
	_, err = c.FindTable(t.Context(), sales, "orders", nil)
	requireKind(t, fault.Denied, err)
	_, err = c.FindTable(t.Context(), sales, "orders", nil)
	require.NoError(t, err)
	assert.Equal(t, []string{"Bearer second"}, m.authorizations("/moved"))
	assert.Empty(t, other.seen(""))

	m.open(t, nil)
	assert.Len(t, other.seen("/v1/namespaces"), 1, "without credentials, the server's uri is followed")
}

func TestSigV4MovesTheTokenAside(t *testing.T) {
	m := newMock(t)
	m.open(t, storage.Properties{
		"rest.auth.type": "sigv4", "rest.signing-name": "glue", "rest.signing-region": "eu-north-1", "token": "abc",
		"client.access-key-id": "AKID", "client.secret-access-key": "secret", "client.region": "us-west-2",
	})
	header := m.seen("/v1/config")[0].Header
	assert.Regexp(t, `^AWS4-HMAC-SHA256 Credential=AKID/\d{8}/eu-north-1/glue/aws4_request, .*original-authorization`, header.Get("Authorization"))
	assert.Equal(t, "Bearer abc", header.Get("Original-Authorization"))
}

func TestTLS(t *testing.T) {
	m := unstartedMock(t)
	m.TLS, m.Config.ErrorLog = &tls.Config{ClientAuth: tls.RequireAnyClientCert}, log.New(io.Discard, "", 0)
	m.StartTLS()
	write := func(kind string, der []byte) string {
		path := filepath.Join(t.TempDir(), "file.pem")
		require.NoError(t, os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600))
		return path
	}
	private, err := x509.MarshalPKCS8PrivateKey(m.TLS.Certificates[0].PrivateKey)
	require.NoError(t, err)
	certificate, key := write("CERTIFICATE", m.Certificate().Raw), write("PRIVATE KEY", private)

	_, err = Open(t.Context(), m.URL, nil)
	assert.Contains(t, fault.Remedy(err), "ssl.cabundle")
	_, err = Open(t.Context(), m.URL, storage.Properties{"ssl.cabundle": certificate})
	assert.Contains(t, fault.Remedy(err), "ssl.client.cert", err)
	_, err = Open(t.Context(), m.URL, storage.Properties{"ssl.cabundle": key})
	requireKind(t, fault.Invalid, err)
	m.open(t, storage.Properties{"ssl.cabundle": certificate, "ssl.client.cert": certificate, "ssl.client.key": key})
}

func TestBasicClientSecretIsSentInBothSpellings(t *testing.T) {
	for wanted, attempts := range map[string]int{"a%2Bb": 2, "a+b": 3} {
		m := newMock(t)
		m.on("/v1/oauth/tokens", func(w http.ResponseWriter, r *http.Request) {
			if _, secret, _ := r.BasicAuth(); secret != wanted {
				status(http.StatusUnauthorized, object{"error": "invalid_client"})(w, r)
				return
			}
			token("granted")(w, r)
		})
		c := m.open(t, storage.Properties{"auth.oauth2.client_id": "id", "auth.oauth2.client_secret": "a+b"})
		age(c.client.login.(*renewedLogin).token, 61)
		require.NoError(t, c.FindNamespace(t.Context(), sales))
		assert.Len(t, m.seen("/v1/oauth/tokens"), attempts)
	}
}

func TestOAuthRenewsWhenA403IsAboutTheToken(t *testing.T) {
	m := newMock(t)
	m.on("/v1/oauth/tokens", inTurn(token("first"), token("second")))
	m.on(ordersPath, inTurn(status(http.StatusForbidden, object{"message": "Token is expired"}), answer(loaded(1, nil))))
	find(t, m.open(t, storage.Properties{"credential": "id:secret"}), nil)
	assert.Equal(t, []string{"Bearer first", "Bearer second"}, m.authorizations(ordersPath))
}
