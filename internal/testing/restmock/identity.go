package restmock

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

type loginKind uint8

const (
	oauthLogin loginKind = iota
	googleLogin
	entraLogin
	sigV4Login
)

// keyKind says who holds an AWS key.
type keyKind string

const (
	ownKey    keyKind = "own"
	roleKey   keyKind = "role"
	vendedKey keyKind = "vended"
	signerKey keyKind = "signer"
)

// entraTenant is the one name for which Microsoft's library does not ask Microsoft
// about the authority.
const entraTenant = "adfs"

// Expire ends all tokens and temporary keys. Tokens with a short life are left to
// run out first, as a store's client renews them only by the clock.
func (s *Server) Expire() {
	s.mu.Lock()
	s.generation++
	s.mu.Unlock()
	time.Sleep(s.profile.TokenLife)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.oldest = s.generation
}

// CheckTokensWith has the catalog take another identity service's tokens.
func (s *Server) CheckTokensWith(isValid func(token string) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.checkToken = isValid
}

// IssueToken returns a token that the catalog and its store take until Expire.
func (s *Server) IssueToken() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.token()
}

func (s *Server) token() string { return Secret + "-token-" + strconv.Itoa(s.generation) }

func (s *Server) keyID(kind keyKind) string { return string(kind) + strconv.Itoa(s.generation) }

// isCurrent reports whether a text is a prefix and a generation that still works.
func (s *Server) isCurrent(text, prefix string) bool {
	number, hasPrefix := strings.CutPrefix(text, prefix)
	generation, err := strconv.Atoi(number)
	return hasPrefix && err == nil && generation >= s.oldest
}

func (s *Server) hasToken(r *http.Request) bool {
	token := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
	if s.checkToken != nil {
		return s.checkToken(token)
	}
	return s.isCurrent(token, Secret+"-token-")
}

var credentialScope = regexp.MustCompile(`Credential=([^/]+)/\d{8}/([^/]+)/([^/]+)/`)

// hasKey checks whose key signed a request, and for what, but not the signature.
func (s *Server) hasKey(r *http.Request, kind keyKind, service string) bool {
	scope := credentialScope.FindStringSubmatch(r.Header.Get("Authorization"))
	if scope == nil || scope[2] != region || scope[3] != service {
		return false
	}
	return kind == ownKey && scope[1] == string(ownKey) || s.isCurrent(scope[1], string(kind))
}

// authenticate quotes a wrong token, to see that clients do not.
func (s *Server) authenticate(r *http.Request) *refusal {
	switch {
	case s.profile.login != sigV4Login && !s.hasToken(r):
		return &refusal{status: http.StatusUnauthorized, kind: "NotAuthorizedException", message: "Failed to verify " + r.Header.Get("Authorization")}
	case s.profile.login == sigV4Login && !s.hasKey(r, roleKey, s.profile.service):
		return &refusal{status: http.StatusForbidden, kind: "InvalidSignatureException", message: "Credential should be scoped to a valid region"}
	}
	return nil
}

// setUpLogin makes the first link of the vendor's default chain lead to the identity service.
func (s *Server) setUpLogin(t *testing.T) {
	t.Helper()
	switch s.profile.login {
	case googleLogin:
		t.Setenv("GOOGLE_APPLICATION_CREDENTIALS", writeFile(t, "login.json", s.GoogleLogin(t, Secret)))
	case entraLogin:
		t.Setenv("AZURE_TOKEN_CREDENTIALS", "EnvironmentCredential")
		t.Setenv("AZURE_AUTHORITY_HOST", s.identityURL)
		t.Setenv("AZURE_TENANT_ID", entraTenant)
		t.Setenv("AZURE_CLIENT_ID", "reader")
		t.Setenv("AZURE_CLIENT_SECRET", Secret)
	case sigV4Login:
		t.Setenv("AWS_ENDPOINT_URL_STS", s.identityURL+"/sts")
	}
}

// GoogleLogin returns a credentials file, as gcloud writes it, for the identity service.
func (s *Server) GoogleLogin(t testing.TB, secret string) string {
	t.Helper()
	text, err := json.Marshal(fields{
		"type": "authorized_user", "client_id": "reader", "client_secret": secret, "refresh_token": Secret,
		"token_uri": s.identityURL + "/token",
	})
	require.NoError(t, err)
	return string(text)
}

const assumedRoleXML = `<AssumeRoleResponse><AssumeRoleResult><Credentials>
<AccessKeyId>%s</AccessKeyId><SecretAccessKey>%s</SecretAccessKey><SessionToken>%s</SessionToken><Expiration>%s</Expiration>
</Credentials></AssumeRoleResult></AssumeRoleResponse>`

func (s *Server) serveIdentity(w http.ResponseWriter, r *http.Request) {
	switch {
	case strings.HasPrefix(r.URL.Path, "/sts"):
		// The keys are so near their end that a client always asks again.
		expires := time.Now().Add(time.Minute).UTC().Format(time.RFC3339)
		fmt.Fprintf(w, assumedRoleXML, s.keyID(roleKey), Secret, s.token(), expires)
	case strings.HasSuffix(r.URL.Path, "/openid-configuration"):
		base := s.identityURL + "/" + entraTenant
		reply(w, http.StatusOK, fields{"issuer": base, "authorization_endpoint": base + "/authorize", "token_endpoint": base + "/token"})
	default:
		s.grantToClient(w, r)
	}
}

func (s *Server) grantToClient(w http.ResponseWriter, r *http.Request) {
	_, basicSecret, _ := r.BasicAuth()
	secret := cmp.Or(basicSecret, r.PostFormValue("client_secret"))
	scope := s.profile.scope
	if s.profile.login == entraLogin {
		scope = "https://storage.azure.com/.default"
	}
	switch {
	case secret != Secret:
		reply(w, http.StatusUnauthorized, fields{"error": "invalid_client", "error_description": "Unknown secret " + secret, "error_codes": []int{7000215}})
	case !strings.Contains(r.PostFormValue("scope"), scope):
		reply(w, http.StatusBadRequest, fields{"error": "invalid_scope"})
	default:
		life := cmp.Or(s.profile.TokenLife, time.Hour)
		reply(w, http.StatusOK, fields{"access_token": s.token(), "token_type": "Bearer", "expires_in": int(life.Seconds())})
	}
}
