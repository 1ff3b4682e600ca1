package awsconfig

import (
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/fault"
	"bergfs/internal/storage"
	"bergfs/internal/testserver"
)

func TestMain(m *testing.M) {
	testserver.Isolate()
	m.Run()
}

func TestPrecedence(t *testing.T) {
	profiles := filepath.Join(t.TempDir(), "config")
	require.NoError(t, os.WriteFile(profiles,
		[]byte("[profile lake]\nregion=eu-west-3\naws_access_key_id=profile\naws_secret_access_key=x\n"), 0o600))
	t.Setenv("AWS_CONFIG_FILE", profiles)
	t.Setenv("AWS_ACCESS_KEY_ID", "environment")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "x")

	for _, c := range []struct {
		properties        storage.Properties
		id, token, region string
	}{
		{storage.Properties{"s3.region": "eu-west-1"}, "environment", "", "us-east-1"},
		{storage.Properties{"client.profile-name": "lake"}, "profile", "", "eu-west-3"},
		{storage.Properties{
			"client.access-key-id": "client", "client.secret-access-key": "x", "client.session-token": "t", "client.region": "eu-west-1",
		}, "client", "t", "eu-west-1"},
		{storage.Properties{
			"client.access-key-id": "client", "client.secret-access-key": "x", "client.session-token": "t", "client.region": "eu-west-1",
			"glue.access-key-id": "glue", "glue.secret-access-key": "x", "glue.region": "eu-west-2",
		}, "glue", "", "eu-west-2"},
		{storage.Properties{
			"client.access-key-id": "client", "client.secret-access-key": "x", "glue.profile-name": "lake",
		}, "profile", "", "eu-west-3"},
	} {
		cfg, err := Load(t.Context(), c.properties, "glue")
		require.NoError(t, err)
		credentials, err := cfg.Credentials.Retrieve(t.Context())
		require.NoError(t, err)
		assert.Equal(t, []string{c.id, c.token, c.region}, []string{credentials.AccessKeyID, credentials.SessionToken, cfg.Region})
	}
}

func TestClassify(t *testing.T) {
	for code, kind := range map[string]fault.Kind{
		"AccessDeniedException": fault.Denied,
		"ExpiredToken":          fault.Denied,
		"ThrottlingException":   fault.Unavailable,
		"RequestTimeout":        fault.Unavailable,
		"InvalidInputException": fault.Damaged,
	} {
		err := Classify(&smithyhttp.ResponseError{
			Response: &smithyhttp.Response{Response: &http.Response{StatusCode: http.StatusBadRequest}},
			Err:      &smithy.GenericAPIError{Code: code, Message: "the token was my-secret"},
		})
		assert.Equal(t, kind, fault.KindOf(err), code)
		assert.ErrorContains(t, err, code)
		assert.NotContains(t, err.Error(), "my-secret")
	}
	assert.NoError(t, Classify(nil))
	assert.NotContains(t, Classify(errors.New(`Get "https://host/?X-Amz-Security-Token=my-secret"`)).Error(), "my-secret")
}
