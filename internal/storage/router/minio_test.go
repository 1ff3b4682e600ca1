//go:build servers

package router

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/fault"
	"bergfs/internal/storage"
	"bergfs/internal/testing/testserver"
)

func TestMinIOTakesACatalogsSignatures(t *testing.T) {
	s := subject{server: testserver.Start(t, testserver.MinIO)}
	catalog := newCatalogSigner(testserver.User, testserver.Secret)
	backend := s3Route(t, nil, &storage.Access{Properties: storage.Properties{"s3.endpoint": s.server.URL}, Signer: catalog})
	for _, key := range []string{"dir/plain", "dir/a+b c%2F=é"} {
		location := s.put(t, key, []byte(content))
		catalog.shown = nil
		for offset := range int64(3) {
			data, _, err := get(t, backend, location, offset, 4)
			require.NoError(t, err)
			assert.Equal(t, content[offset:offset+4], string(data))
		}
		assert.Len(t, catalog.shown, 1)
		_, err := backend.Stat(t.Context(), location)
		require.NoError(t, err)
	}
	entries, _, err := backend.List(t.Context(), s.at("dir"), "")
	require.NoError(t, err)
	assert.Len(t, entries, 2)

	catalog.key.SecretAccessKey = "wrong-secret"
	_, _, err = get(t, backend, s.at("another"), 0, 1)
	requireFault(t, fault.Denied, err)
}

const putEncrypted = `
import base64, sys
import boto3
endpoint, authority, key, content = sys.argv[1:]
client = boto3.client("s3", endpoint_url=endpoint, verify=authority)
client.put_object(Bucket="warehouse", Key="encrypted", Body=content, SSECustomerAlgorithm="AES256", SSECustomerKey=base64.b64decode(key))
client.put_object(Bucket="warehouse", Key="plain", Body=content)
`

func TestMinIODecryptsWithTheCustomersKey(t *testing.T) {
	server := testserver.Start(t, testserver.MinIOTLS)
	testserver.Python(t, putEncrypted, server.URL, server.Dir+"/server.pem", customerKey, content)
	t.Setenv("AWS_CA_BUNDLE", server.Dir+"/server.pem")
	custom := func(key string) storage.Properties {
		return storage.Properties{"s3.sse.type": "custom", "s3.sse.key": key}
	}

	signed := &storage.Access{
		Properties: overlay(custom(customerKey), storage.Properties{"s3.endpoint": server.URL}),
		Signer:     newCatalogSigner(testserver.User, testserver.Secret),
	}
	for _, backend := range []storage.Backend{
		s3Route(t, overlay(server.Properties, custom(customerKey)), &storage.Access{}),
		s3Route(t, nil, signed),
	} {
		info, err := backend.Stat(t.Context(), "s3://warehouse/encrypted")
		require.NoError(t, err)
		data, sameInfo, err := get(t, backend, "s3://warehouse/encrypted", 3, 4)
		require.NoError(t, err)
		assert.Equal(t, "3456", string(data))
		assert.Equal(t, info, sameInfo)
	}

	for name, c := range map[string]struct {
		properties storage.Properties
		object     string
	}{
		"no key":        {object: "encrypted"},
		"wrong key":     {properties: custom(anotherKey), object: "encrypted"},
		"not encrypted": {properties: custom(customerKey), object: "plain"},
	} {
		backend := s3Route(t, overlay(server.Properties, c.properties), &storage.Access{})
		_, statErr := backend.Stat(t.Context(), "s3://warehouse/"+c.object)
		_, _, getErr := get(t, backend, "s3://warehouse/"+c.object, 0, 1)
		for _, err := range []error{statErr, getErr} {
			require.Error(t, err, name)
			assert.Contains(t, fault.Remedy(err), "s3.sse.key", "%s: %v", name, err)
			assert.NotContains(t, err.Error(), anotherKey)
		}
	}

	// The key of any other kind of encryption is only a name, and stays here.
	kms := storage.Properties{"s3.sse.type": "kms", "s3.sse.key": "alias/lake"}
	_, err := s3Route(t, overlay(server.Properties, kms), &storage.Access{}).Stat(t.Context(), "s3://warehouse/plain")
	assert.NoError(t, err)
}
