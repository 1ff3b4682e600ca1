package router

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/fault"
	"bergfs/internal/storage"
)

// These are 32 zero bytes and 32 bytes of 0x04.
const (
	customerKey = "AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA="
	anotherKey  = "BAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQ="
)

func TestCloudStorageDecryptsWithTheCustomersKey(t *testing.T) {
	// This is from `head -c 32 /dev/zero | openssl dgst -sha256 -binary | base64`.
	const digest = "Zmh6rfhivXdsj8GLjp+OIAiXFIVu4jOzkCpZHQ1fKSU="
	m := newMock(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Goog-Encryption-Algorithm") != "AES256" || r.Header.Get("X-Goog-Encryption-Key") != customerKey ||
			r.Header.Get("X-Goog-Encryption-Key-Sha256") != digest {
			http.Error(w, "The object is encrypted.", http.StatusBadRequest)
			return
		}
		serveObject(w, r)
	})
	readWith := func(key string) (string, error) {
		properties := storage.Properties{"gcs.service.host": m.URL, "gcs.no-auth": "true", "gcs.decryption-key": key}
		return read(t, newRouter(t, Options{Properties: properties}).Store(nil), "gs://bucket/key")
	}
	got, err := readWith(customerKey)
	require.NoError(t, err)
	assert.Equal(t, content, got)
	for _, key := range []string{"", anotherKey} {
		_, err := readWith(key)
		requireFault(t, fault.Damaged, err)
		assert.Contains(t, fault.Remedy(err), "gcs.decryption-key")
	}
}
