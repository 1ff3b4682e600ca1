package kerberos

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/jcmturner/gokrb5/v8/iana/etypeID"
	"github.com/jcmturner/gokrb5/v8/keytab"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/fault"
)

func newKeytab(t *testing.T, names ...string) *keytab.Keytab {
	keys := keytab.New()
	for _, name := range names {
		require.NoError(t, keys.AddEntry(name, "LAKE.TEST", "password", time.Unix(0, 0), 1, etypeID.AES128_CTS_HMAC_SHA1_96))
	}
	return keys
}

func TestChoosesAPrincipalOfTheKeytab(t *testing.T) {
	host, err := os.Hostname()
	require.NoError(t, err)
	service := "reader/" + strings.ToLower(host)
	keys := newKeytab(t, "ana", service)
	for principal, want := range map[string]string{"": "ana", "ana@LAKE.TEST": "ana", "reader/_HOST": service, "reader/_HOST@LAKE.TEST": service} {
		chosen, err := chooseUser(keys, "file", principal)
		require.NoError(t, err)
		assert.Equal(t, want+"@LAKE.TEST", chosen.String())
	}
	_, err = chooseUser(keys, "file", "ana@OTHER.TEST")
	assert.Contains(t, fault.Remedy(err), "ana@LAKE.TEST")
}

func TestADamagedKeytabIsNotQuoted(t *testing.T) {
	whole, err := newKeytab(t, "ana").Marshal()
	require.NoError(t, err)
	path := filepath.Join(t.TempDir(), "keytab")
	for length := range len(whole) {
		require.NoError(t, os.WriteFile(path, whole[:length], 0o600))
		_, err := loadKeytab(path)
		assert.EqualError(t, err, path+" is not a keytab, or holds no key")
	}
	_, err = loadKeytab(path + ".absent")
	assert.ErrorIs(t, err, os.ErrNotExist)
}
