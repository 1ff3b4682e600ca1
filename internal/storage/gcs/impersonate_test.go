package gcs

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/fault"
	"bergfs/internal/storage"
)

const reader = "reader@lake.iam.gserviceaccount.com"

// iam gives the user a token, and trades it for the reader's.
type iam struct {
	lifetime atomic.Int64
	issued   atomic.Int32
	request  atomic.Value
}

func (s *iam) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	switch {
	case r.URL.Path == "/token":
		fmt.Fprint(w, `{"access_token": "users-secret", "token_type": "Bearer", "expires_in": 3600}`)
	case r.URL.Path == "/v1/projects/-/serviceAccounts/"+reader+":generateAccessToken" && r.Header.Get("Authorization") == "Bearer users-secret":
		body, _ := io.ReadAll(r.Body)
		s.request.Store(string(body))
		expires := time.Now().Add(time.Duration(s.lifetime.Load())).UTC().Format(time.RFC3339)
		fmt.Fprintf(w, `{"accessToken": "token-%d", "expireTime": %q}`, s.issued.Add(1), expires)
	default:
		w.WriteHeader(http.StatusForbidden)
		fmt.Fprint(w, `{"error": {"code": 403, "message": "users-secret may not", "status": "PERMISSION_DENIED"}}`)
	}
}

func impersonate(t *testing.T, service *iam, properties storage.Properties) tokenFunc {
	server := httptest.NewServer(service)
	t.Cleanup(server.Close)
	login, err := json.Marshal(map[string]string{
		"type": "authorized_user", "client_id": "id", "client_secret": "secret", "refresh_token": "refresh", "token_uri": server.URL + "/token",
	})
	require.NoError(t, err)
	properties["gcs.credentials-file"] = filepath.Join(t.TempDir(), "login.json")
	require.NoError(t, os.WriteFile(properties["gcs.credentials-file"], login, 0o600))
	i, err := newImpersonation(properties, server.URL)
	require.NoError(t, err)
	return i.tokenFunc()
}

func TestImpersonationIsRenewed(t *testing.T) {
	service := &iam{}
	token := impersonate(t, service, storage.Properties{
		"gcs.impersonate.service-account":  reader,
		"gcs.impersonate.delegates":        "a@lake.test, projects/-/serviceAccounts/b@lake.test",
		"gcs.impersonate.scopes":           "devstorage.read_only",
		"gcs.impersonate.lifetime-seconds": "600",
	})
	// The first token has expired when it arrives, and the second lasts.
	for _, want := range []string{"token-1", "token-2", "token-2"} {
		got, err := token(t.Context())
		require.NoError(t, err)
		assert.Equal(t, want, got)
		service.lifetime.Store(int64(time.Hour))
	}
	assert.JSONEq(t, `{
		"delegates": ["projects/-/serviceAccounts/a@lake.test", "projects/-/serviceAccounts/b@lake.test"],
		"scope": ["https://www.googleapis.com/auth/devstorage.read_only"],
		"lifetime": "600s"
	}`, service.request.Load().(string))
}

func TestRefusedImpersonation(t *testing.T) {
	_, err := impersonate(t, &iam{}, storage.Properties{"gcs.impersonate.service-account": "admin@lake.test"})(t.Context())
	assert.True(t, fault.Is(err, fault.Denied), err)
	assert.ErrorContains(t, err, "PERMISSION_DENIED")
	assert.NotContains(t, err.Error(), "users-secret")
	assert.Contains(t, fault.Remedy(err), "Token Creator")
}

func TestImpersonationsSettings(t *testing.T) {
	for key, value := range map[string]string{"gcs.impersonate.service-account": "../a", "gcs.impersonate.lifetime-seconds": "1h"} {
		properties := storage.Properties{"gcs.impersonate.service-account": reader}
		properties[key] = value
		_, err := New(properties)
		assert.ErrorContains(t, err, key)
	}

	token, err := chooseTokenFunc(storage.Properties{"gcs.impersonate.service-account": "../a", "gcs.oauth2.token": "given"})
	require.NoError(t, err)
	got, err := token(t.Context())
	require.NoError(t, err)
	assert.Equal(t, "given", got)
}
