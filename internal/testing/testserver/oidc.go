package testserver

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
)

// OIDCSecret has characters that a form and a basic login must encode.
const OIDCSecret = Secret + "+/=%"

//go:embed oidc.mjs
var oidcProgram string

// OIDC is a running oidc-provider. It has the clients "form" and "basic", named after
// how they send OIDCSecret.
type OIDC struct {
	TokenURL string
}

// StartOIDC runs an OAuth2 server until the test ends.
func StartOIDC(t testing.TB) OIDC {
	t.Helper()
	s := &Server{Dir: t.TempDir(), kind: "oidc-provider", port: reservePorts(t)}
	t.Cleanup(func() { s.Stop(t) })
	log, err := os.Create(filepath.Join(s.Dir, "server.log"))
	require.NoError(t, err)
	defer log.Close()

	cmd := exec.Command("node", "--input-type=module", "--eval", oidcProgram)
	cmd.Dir = tool(t, "oidc")
	cmd.Env = append(environment(s.Dir), "PORT="+strconv.Itoa(s.port), "SECRET="+OIDCSecret)
	cmd.Stdout = log
	cmd.Stderr = log
	require.NoError(t, s.launch(cmd))
	require.NoError(t, s.awaitReady(log.Name()))
	return OIDC{TokenURL: "http://" + loopback(s.port) + "/token"}
}

// IsActive asks the server whether a token is one that it issued, and still good.
func (o OIDC) IsActive(token string) (bool, error) {
	response, err := o.post("/introspection", "form", token)
	if err != nil {
		return false, err
	}
	defer response.Body.Close()
	var answer struct{ Active bool }
	err = json.NewDecoder(response.Body).Decode(&answer)
	return answer.Active, err
}

// Revoke ends a token of a client.
func (o OIDC) Revoke(client, token string) error {
	response, err := o.post("/revocation", client, token)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("cannot revoke a token: %s", response.Status)
	}
	return nil
}

func (o OIDC) post(path, client, token string) (*http.Response, error) {
	return http.PostForm(o.TokenURL+path, url.Values{"client_id": {client}, "client_secret": {OIDCSecret}, "token": {token}})
}
