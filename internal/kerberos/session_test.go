package kerberos

import (
	"bytes"
	"slices"
	"testing"

	"github.com/jcmturner/gokrb5/v8/crypto"
	"github.com/jcmturner/gokrb5/v8/gssapi"
	"github.com/jcmturner/gokrb5/v8/iana/etypeID"
	"github.com/jcmturner/gokrb5/v8/iana/keyusage"
	"github.com/jcmturner/gokrb5/v8/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var testKey = types.EncryptionKey{KeyType: etypeID.AES256_CTS_HMAC_SHA1_96, KeyValue: bytes.Repeat([]byte{7}, 32)}

const message = "the service's answers"

// sealedToken spells the service's message number 9 as Windows does, with a filler
// and a rotation (RFC 4121, sections 4.2.4 and 4.2.5).
func sealedToken(t *testing.T) []byte {
	const rotation = 28
	inner := "\x05\x04\x03\xff" + "\x00\x02" + "\x00\x00" + "\x00\x00\x00\x00\x00\x00\x00\x09"
	sealed, err := crypto.GetEncryptedData([]byte(message+"\xff\xff"+inner), testKey, keyusage.GSSAPI_ACCEPTOR_SEAL, 0)
	require.NoError(t, err)
	split := len(sealed.Cipher) - rotation
	token := slices.Concat([]byte(inner), sealed.Cipher[split:], sealed.Cipher[:split])
	token[7] = rotation
	return token
}

func signedToken(t *testing.T) []byte {
	token := gssapi.WrapToken{Flags: 1, EC: 12, SndSeqNum: 9, Payload: []byte(message)}
	require.NoError(t, token.SetCheckSum(testKey, keyusage.GSSAPI_ACCEPTOR_SEAL))
	encoded, err := token.Marshal()
	require.NoError(t, err)
	return encoded
}

func TestAMessageIsTakenOnceAndOnlyAsItWasSent(t *testing.T) {
	for _, token := range [][]byte{sealedToken(t), signedToken(t)} {
		session := &Session{key: testKey, received: 9}
		got, err := session.Unwrap(token, false)
		require.NoError(t, err)
		assert.Equal(t, message, string(got))
		_, err = session.Unwrap(token, false)
		assert.ErrorIs(t, err, ErrTampered, "it was repeated")

		for i := range token {
			changed := slices.Clone(token)
			changed[i] ^= 2
			for _, damaged := range [][]byte{changed, token[:i]} {
				_, err := (&Session{key: testKey, received: 9}).Unwrap(damaged, false)
				assert.ErrorIs(t, err, ErrTampered, "at byte %d", i)
			}
		}
	}
}

func TestPrivacyRefusesAMessageThatIsOnlySigned(t *testing.T) {
	_, err := (&Session{key: testKey, received: 9}).Unwrap(signedToken(t), true)
	assert.ErrorIs(t, err, ErrTampered)
}

func TestOurOwnMessageIsNotTheServices(t *testing.T) {
	for _, seal := range []bool{false, true} {
		session := &Session{key: testKey}
		token, err := session.Wrap([]byte(message), seal)
		require.NoError(t, err)
		_, err = session.Unwrap(token, false)
		assert.ErrorIs(t, err, ErrTampered)
	}
}
