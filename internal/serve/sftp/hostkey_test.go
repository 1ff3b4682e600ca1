package sftp_test

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"

	"bergfs/internal/fault"
	"bergfs/internal/serve/sftp"
)

// storedKey is a key as the first release wrote it, made for this test alone. Its
// fingerprint is from ssh-keygen.
const (
	storedKey = `-----BEGIN OPENSSH PRIVATE KEY-----
b3BlbnNzaC1rZXktdjEAAAAABG5vbmUAAAAEbm9uZQAAAAAAAAABAAAAMwAAAAtz
c2gtZWQyNTUxOQAAACANOVmYTC6fFi51ABBI5GFmcYDhIKmMvzfYHMshbuUnCAAA
AJB4T+GheE/hoQAAAAtzc2gtZWQyNTUxOQAAACANOVmYTC6fFi51ABBI5GFmcYDh
IKmMvzfYHMshbuUnCAAAAEC5h551v+HNgxrNpOxee2DCn2KXfpnQ/luUH4oenJeV
YA05WZhMLp8WLnUAEEjkYWZxgOEgqYy/N9gcyyFu5ScIAAAABmJlcmdmcwECAwQF
Bgc=
-----END OPENSSH PRIVATE KEY-----
`
	storedFingerprint = "SHA256:T20IXHZcthKUSI/kGQQaG3E/u/+2iDEZGo5ihcDuHF4"
)

func TestAStoredHostKeyOpens(t *testing.T) {
	for _, text := range []string{storedKey, "\ufeff" + strings.ReplaceAll(storedKey, "\n", "\r\n"), "\n " + strings.TrimSpace(storedKey)} {
		path := filepath.Join(t.TempDir(), "key")
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
		key, err := sftp.LoadHostKey(path)
		require.NoError(t, err)
		assert.Equal(t, storedFingerprint, ssh.FingerprintSHA256(key.PublicKey()))
	}
}

func TestAHostKeyIsMadeOnce(t *testing.T) {
	path := filepath.Join(t.TempDir(), "state", "key")
	keys := make([]ssh.Signer, 8)
	var starting sync.WaitGroup
	for i := range keys {
		starting.Go(func() { keys[i], _ = sftp.LoadHostKey(path) })
	}
	starting.Wait()
	later, err := sftp.LoadHostKey(path)
	require.NoError(t, err)
	for _, key := range keys {
		assert.Equal(t, later, key)
	}
	files, err := os.ReadDir(filepath.Dir(path))
	require.NoError(t, err)
	require.Len(t, files, 1)
	info, err := files[0].Info()
	require.NoError(t, err)
	assert.EqualValues(t, 0o600, info.Mode())
}

func TestABadHostKeyIsRefusedAndKept(t *testing.T) {
	path := filepath.Join(t.TempDir(), "key")
	for _, text := range []string{"", storedKey[:200], string(ssh.MarshalAuthorizedKey(newKey(t).PublicKey()))} {
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
		_, err := sftp.LoadHostKey(path)
		assert.ErrorContains(t, err, "cannot be used as a host key")
		kept, err := os.ReadFile(path)
		require.NoError(t, err)
		assert.Equal(t, text, string(kept))
	}
	for _, unusable := range []string{filepath.Dir(path), filepath.Join(path, "below")} {
		_, err := sftp.LoadHostKey(unusable)
		assert.Contains(t, fault.Advice(err), "--sftp-host-key")
	}
}
