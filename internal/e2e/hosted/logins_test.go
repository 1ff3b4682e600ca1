package hosted

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/fault"
	"bergfs/internal/storage"
	"bergfs/internal/testing/restmock"
)

const wrongSecret = "not-the-secret"

func checkRefused(t *testing.T, properties storage.Properties, words, remedy string) {
	t.Helper()
	_, err := open(t, properties)
	require.ErrorContains(t, err, words)
	assert.Contains(t, fault.Remedy(err), remedy)
	assert.NotContains(t, err.Error(), wrongSecret)
	assert.NotContains(t, err.Error(), restmock.Secret)
}

func TestRevokedCloudTokenIsReplaced(t *testing.T) {
	for _, profile := range []restmock.Profile{restmock.BigLake, restmock.OneLake} {
		t.Run(profile.Name, func(t *testing.T) {
			profile.TokenLife = 0 // an hour, so the vendor's library would keep the token
			s := restmock.Start(t, profile)
			opened, err := open(t, nil)
			require.NoError(t, err)
			s.Expire()
			for range 3 {
				require.NoError(t, opened.FindNamespace(t.Context(), []string{"sales"}))
			}
			assert.Len(t, s.Requests("/token"), 2)
		})
	}
}

func TestGoogleLogin(t *testing.T) {
	s := restmock.Start(t, restmock.BigLake)
	login := s.GoogleLogin(t, restmock.Secret)
	file := filepath.Join(t.TempDir(), "login.json")
	require.NoError(t, os.WriteFile(file, []byte(login), 0o600))
	t.Setenv("GOOGLE_APPLICATION_CREDENTIALS", os.DevNull)
	for _, properties := range []storage.Properties{
		{"auth.google.credentials_path": file},
		{"auth.type": "", "rest.auth.type": "google", "gcp.auth.credentials-path": file},
		{"auth.type": "", "rest.auth.type": "org.apache.iceberg.gcp.auth.GoogleAuthManager", "gcp.auth.credentials-json": login},
	} {
		_, err := open(t, properties)
		assert.NoError(t, err)
	}
	checkRefused(t, nil, "no usable Google credentials", "gcloud auth")
	checkRefused(t, storage.Properties{"gcp.auth.credentials-json": s.GoogleLogin(t, wrongSecret)}, "invalid_client", "key or login")
	checkRefused(t, storage.Properties{"auth.google.credentials_path": login}, "cannot read", "path")
	checkRefused(t, storage.Properties{"auth.type": "oauth2", "token": wrongSecret}, "UNAUTHORIZED", "auth.type=google")
}

func TestEntraLogin(t *testing.T) {
	restmock.Start(t, restmock.OneLake)
	checkRefused(t, storage.Properties{"auth.type": "oauth2", "token": wrongSecret}, "Failed to verify", "auth.type=entra")
	checkRefused(t, storage.Properties{"auth.entra.scopes": "api://lake/.default"}, "invalid_scope", "tenant")
	t.Setenv("AZURE_CLIENT_SECRET", wrongSecret)
	checkRefused(t, nil, "AADSTS7000215", "secret")
	t.Setenv("AZURE_CLIENT_SECRET", "")
	checkRefused(t, nil, "no usable Azure login", "az login")
}

func TestWrongSettings(t *testing.T) {
	restmock.Start(t, restmock.Polaris)
	checkRefused(t, storage.Properties{"scope": ""}, "invalid_scope", "PRINCIPAL_ROLE:ALL")
	checkRefused(t, storage.Properties{"credential": "reader:" + wrongSecret}, "invalid_client", "credential=")
	checkRefused(t, storage.Properties{"warehouse": "pond"}, "Unable to find warehouse pond", "warehouse=")
	restmock.Start(t, restmock.Unity)
	checkRefused(t, storage.Properties{"scope": ""}, "invalid_scope", "all-apis")
	restmock.Start(t, restmock.S3Tables)
	checkRefused(t, storage.Properties{"rest.signing-region": "us-west-2"}, "valid region", "rest.signing-region")
	checkRefused(t, storage.Properties{"rest.sigv4-enabled": "false"}, "403", "rest.sigv4-enabled=true")
}
