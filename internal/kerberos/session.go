package kerberos

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"

	"github.com/jcmturner/gokrb5/v8/crypto"
	"github.com/jcmturner/gokrb5/v8/gssapi"
	"github.com/jcmturner/gokrb5/v8/iana/keyusage"
	"github.com/jcmturner/gokrb5/v8/types"
)

// These are the flags of a Wrap token's header (RFC 4121, section 4.2.2).
const (
	flagFromAcceptor   = 1
	flagSealed         = 2
	flagAcceptorSubkey = 4
)

// ErrTampered reports a message that is not the one that the service sent next.
var ErrTampered = errors.New("a message failed Kerberos's integrity check")

// Session wraps the messages of one connection. A wrapped message is signed, or else
// sealed, which also encrypts it. The library can only sign, and counts no messages.
type Session struct {
	key   types.EncryptionKey
	flags byte
	// sent and received are the sequence numbers of the next messages.
	sent     uint64
	received uint64
}

// header is the start of a Wrap token (RFC 4121, section 4.2.6.2).
type header struct {
	flags byte
	// extra is the length of the filler in a sealed token, and of the checksum in a signed one.
	extra uint16
	// rotation is how far the bytes after the header were rotated to the right.
	rotation uint16
	sequence uint64
}

func (h header) bytes() []byte {
	encoded := []byte{0x05, 0x04, h.flags, gssapi.FillerByte}
	encoded = binary.BigEndian.AppendUint16(encoded, h.extra)
	encoded = binary.BigEndian.AppendUint16(encoded, h.rotation)
	return binary.BigEndian.AppendUint64(encoded, h.sequence)
}

// Wrap protects a message for the service.
func (s *Session) Wrap(message []byte, seal bool) ([]byte, error) {
	h := header{flags: s.flags, sequence: s.sent}
	s.sent++
	if seal {
		h.flags |= flagSealed
		sealed, err := crypto.GetEncryptedData(slices.Concat(message, h.bytes()), s.key, keyusage.GSSAPI_INITIATOR_SEAL, 0)
		return slices.Concat(h.bytes(), sealed.Cipher), err
	}
	token := gssapi.WrapToken{Flags: h.flags, SndSeqNum: h.sequence, Payload: message}
	if err := token.SetCheckSum(s.key, keyusage.GSSAPI_INITIATOR_SEAL); err != nil {
		return nil, err
	}
	token.EC = uint16(len(token.CheckSum))
	return token.Marshal()
}

// Unwrap returns the service's next message. With mustBeSealed, one that was only signed is refused.
func (s *Session) Unwrap(token []byte, mustBeSealed bool) ([]byte, error) {
	if len(token) <= gssapi.HdrLen {
		return nil, ErrTampered
	}
	h := header{
		flags:    token[2],
		extra:    binary.BigEndian.Uint16(token[4:]),
		rotation: binary.BigEndian.Uint16(token[6:]),
		sequence: binary.BigEndian.Uint64(token[8:]),
	}
	isSealed := h.flags&flagSealed != 0
	isExpected := h.flags&flagFromAcceptor != 0 && h.sequence == s.received && (isSealed || !mustBeSealed)
	if !isExpected || !bytes.HasPrefix(token, h.bytes()) {
		return nil, ErrTampered
	}
	s.received++

	body := token[gssapi.HdrLen:]
	if h.rotation != 0 {
		split := int(h.rotation) % len(body)
		body = slices.Concat(body[split:], body[:split])
		h.rotation = 0
	}
	if isSealed {
		return s.unseal(h, body)
	}
	return s.verify(h, body)
}

// unseal decrypts a message, a filler and a copy of the header.
func (s *Session) unseal(h header, body []byte) ([]byte, error) {
	cipher, err := crypto.GetEtype(s.key.KeyType)
	if err != nil {
		return nil, err
	}
	trailer := int(h.extra) + gssapi.HdrLen
	if len(body) < cipher.GetConfounderByteSize()+trailer+cipher.GetHMACBitLength()/8 {
		return nil, ErrTampered
	}
	plain, err := cipher.DecryptMessage(s.key.KeyValue, body, keyusage.GSSAPI_ACCEPTOR_SEAL)
	if err != nil || !bytes.HasSuffix(plain, h.bytes()) {
		return nil, ErrTampered
	}
	return plain[:len(plain)-trailer], nil
}

// verify checks the checksum that follows a message.
func (s *Session) verify(h header, body []byte) ([]byte, error) {
	length := len(body) - int(h.extra)
	if length < 0 {
		return nil, ErrTampered
	}
	token := gssapi.WrapToken{Flags: h.flags, SndSeqNum: h.sequence, Payload: body[:length], CheckSum: body[length:]}
	isIntact, _ := token.Verify(s.key, keyusage.GSSAPI_ACCEPTOR_SEAL) // its error would quote the right checksum
	if !isIntact {
		return nil, ErrTampered
	}
	return token.Payload, nil
}
