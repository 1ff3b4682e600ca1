package awsconfig

import (
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/fault"
	"bergfs/internal/storage"
	"bergfs/internal/testing/testserver"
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

func TestFilesAsWindowsSavesThem(t *testing.T) {
	for name, save := range map[string]func(string) string{
		"plain":  func(text string) string { return text },
		"UTF-8":  func(text string) string { return "\ufeff" + text },
		"UTF-16": func(text string) string { return "\xff\xfe" + strings.Join(strings.Split(text, ""), "\x00") + "\x00" },
		"UTF-16, with a byte appended": func(text string) string {
			return "\xfe\xff\x00" + strings.Join(strings.Split(strings.TrimSpace(text), ""), "\x00") + "\n"
		},
		"an end-of-file mark": func(text string) string { return "\ufeff" + strings.TrimSpace(text) + "\x1a" },
	} {
		for variable, text := range map[string]string{
			"AWS_CONFIG_FILE":             "[profile lake]\r\nregion=eu-west-3\r\n",
			"AWS_SHARED_CREDENTIALS_FILE": "[lake]\r\naws_access_key_id=id\r\naws_secret_access_key=key\r\n",
		} {
			path := filepath.Join(t.TempDir(), "file")
			require.NoError(t, os.WriteFile(path, []byte(save(text)), 0o600))
			t.Setenv(variable, path)
		}
		cfg, err := Load(t.Context(), storage.Properties{"s3.profile-name": "lake"}, "s3")
		require.NoError(t, err, name)
		keys, err := cfg.Credentials.Retrieve(t.Context())
		require.NoError(t, err, name)
		assert.Equal(t, []string{"id", "key", "eu-west-3"}, []string{keys.AccessKeyID, keys.SecretAccessKey, cfg.Region}, name)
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
