package kerberos

import (
	"errors"
	"slices"
	"strings"

	"github.com/jcmturner/gokrb5/v8/crypto"
	"github.com/jcmturner/gokrb5/v8/gssapi"
	"github.com/jcmturner/gokrb5/v8/iana/etypeID"
	"github.com/jcmturner/gokrb5/v8/iana/flags"
	"github.com/jcmturner/gokrb5/v8/iana/keyusage"
	"github.com/jcmturner/gokrb5/v8/messages"
	"github.com/jcmturner/gokrb5/v8/spnego"
	"github.com/jcmturner/gokrb5/v8/types"

	"bergfs/internal/fault"
)

// aesCiphers are those whose tokens RFC 4121 describes. RC4 and DES have other formats.
var aesCiphers = []int32{
	etypeID.AES128_CTS_HMAC_SHA1_96, etypeID.AES256_CTS_HMAC_SHA1_96,
	etypeID.AES128_CTS_HMAC_SHA256_128, etypeID.AES256_CTS_HMAC_SHA384_192,
}

var errUnproven = errors.New("the service did not prove that it holds its Kerberos key")

// Handshake is the client's half of a GSS-API login to a service, in which each side
// proves who it is (RFC 4121). The library only has the first message of it.
type Handshake struct {
	// Request is the token to send to the service.
	Request []byte
	// User is the principal that logs in.
	User string

	key           types.EncryptionKey
	authenticator types.Authenticator
}

// Begin gets a ticket for a principal such as hive/host@REALM. It may wait for the KDC.
// The remedy is for a service that the KDC does not know.
func (l Login) Begin(service, remedy string) (*Handshake, error) {
	client, err := l.Client()
	if err != nil {
		return nil, err
	}
	defer client.Destroy()
	name, realm, _ := strings.Cut(service, "@")
	// The library finds a service's realm only by its host. As in Java, krb5.conf has the first word.
	host := name[strings.LastIndexByte(name, '/')+1:]
	if realm != "" && client.Config.ResolveRealm(host) == "" {
		client.Config.DomainRealm[host] = realm
	}
	ticket, key, err := client.GetServiceTicket(name)
	if err != nil {
		return nil, Explain(err, service, remedy)
	}
	if err := requireAES(key); err != nil {
		return nil, err
	}
	wanted := []int{gssapi.ContextFlagMutual, gssapi.ContextFlagSequence, gssapi.ContextFlagInteg, gssapi.ContextFlagConf}
	token, err := spnego.NewKRB5TokenAPREQ(client, ticket, key, wanted, []int{flags.APOptionMutualRequired})
	if err != nil {
		return nil, Explain(err, service, remedy)
	}
	request, err := token.Marshal()
	if err != nil {
		return nil, Explain(err, service, remedy)
	}
	// Only in this way does the library tell which time and sequence number it chose.
	if err := token.APReq.DecryptAuthenticator(key); err != nil {
		return nil, Explain(err, service, remedy)
	}
	return &Handshake{
		Request:       request,
		User:          client.Credentials.CName().PrincipalNameString() + "@" + client.Credentials.Realm(),
		key:           key,
		authenticator: token.APReq.Authenticator,
	}, nil
}

// Finish checks the service's reply, which must repeat the request's time under the ticket's key.
func (h *Handshake) Finish(reply []byte) (*Session, error) {
	proof, err := h.decrypt(reply)
	if err != nil || !proof.CTime.Equal(h.authenticator.CTime) || proof.Cusec != h.authenticator.Cusec {
		return nil, fault.Denied.Errorf("%w", errUnproven).WithRemedy("check that the address is the service's own")
	}
	session := &Session{
		key:      h.key,
		sent:     uint64(h.authenticator.SeqNumber),
		received: uint64(uint32(proof.SequenceNumber)),
	}
	if len(proof.Subkey.KeyValue) > 0 {
		session.key = proof.Subkey
		session.flags = flagAcceptorSubkey
	}
	return session, requireAES(session.key)
}

// decrypt survives the library's panic on a short message.
func (h *Handshake) decrypt(reply []byte) (proof messages.EncAPRepPart, err error) {
	defer fault.Recover(&err)
	var token spnego.KRB5Token
	if err := token.Unmarshal(reply); err != nil {
		return proof, err
	}
	if !token.IsAPRep() {
		return proof, errUnproven
	}
	plain, err := crypto.DecryptEncPart(token.APRep.EncPart, h.key, keyusage.AP_REP_ENCPART)
	if err != nil {
		return proof, err
	}
	err = proof.Unmarshal(plain)
	return proof, err
}

func requireAES(key types.EncryptionKey) error {
	if slices.Contains(aesCiphers, key.KeyType) {
		return nil
	}
	return fault.Unsupported.Errorf("the Kerberos session key is of encryption type %d, and only AES is supported", key.KeyType).
		WithRemedy("give the service's principal AES keys")
}
