package gcs

import (
	"crypto/sha256"
	"encoding/base64"
	"net/http"

	"bergfs/internal/fault"
	"bergfs/internal/storage"
	"bergfs/internal/storage/wire"
)

// downloadHeaders returns the headers of every download.
func downloadHeaders(properties storage.Properties) (http.Header, error) {
	// Unless gzip is accepted, the server unzips a gzip-encoded object.
	header := http.Header{"Accept-Encoding": {"gzip"}}
	if properties["gcs.decryption-key"] == "" {
		return header, nil
	}
	key, err := wire.AES256Key("gcs.decryption-key", properties["gcs.decryption-key"])
	if err != nil {
		return nil, err
	}
	digest := sha256.Sum256(key)
	header.Set("X-Goog-Encryption-Algorithm", "AES256")
	header.Set("X-Goog-Encryption-Key", base64.StdEncoding.EncodeToString(key))
	header.Set("X-Goog-Encryption-Key-Sha256", base64.StdEncoding.EncodeToString(digest[:]))
	return header, nil
}

// downloadError goes by the status, as a failed download may give no reason.
func (b *backend) downloadError(response *http.Response) *fault.Error {
	err := statusError(response)
	switch {
	case response.StatusCode != http.StatusBadRequest:
		return err
	case b.download.Get("X-Goog-Encryption-Key") == "":
		return err.WithRemedy("an object under your own key needs -p gcs.decryption-key, and a requester-pays bucket -p gcs.user-project")
	}
	return err.WithRemedy("check that the object was encrypted with gcs.decryption-key")
}
