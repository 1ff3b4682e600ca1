package hive

import (
	"bytes"
	"encoding/binary"
	"io"

	"bergfs/internal/catalog/internal/secret"
	"bergfs/internal/fault"
	"bergfs/internal/kerberos"
)

// Each message of Thrift's SASL negotiation starts with one of these, and a length.
const (
	saslStart    = 1
	saslOK       = 2
	saslBad      = 3
	saslError    = 4
	saslComplete = 5
)

// maxTokenBytes is many times a Kerberos token that lists all of a user's groups.
const maxTokenBytes = 1 << 20

// negotiation is a login by SASL's GSSAPI mechanism (RFC 4752).
type negotiation struct {
	conn      io.ReadWriter
	handshake *kerberos.Handshake
	service   string
	accepted  []protection
}

// run logs in, and returns the stream that carries the calls.
func (n *negotiation) run() (*saslStream, error) {
	if err := n.send(saslStart, []byte("GSSAPI")); err != nil {
		return nil, err
	}
	proof, err := n.ask(saslOK, n.handshake.Request, saslOK)
	if err != nil {
		return nil, err
	}
	session, err := n.handshake.Finish(proof)
	if err != nil {
		return nil, err
	}
	wrapped, err := n.ask(saslOK, nil, saslOK)
	if err != nil {
		return nil, err
	}
	// An offer and a choice are each a mask of protections, and three bytes for the size of the largest message.
	offer, err := session.Unwrap(wrapped, false)
	if err != nil {
		return nil, err
	}
	if len(offer) != 4 {
		return nil, errMalformed
	}
	chosen, err := chooseProtection(n.accepted, protection(offer[0]))
	if err != nil {
		return nil, err
	}
	choice := []byte{byte(chosen), 0xff, 0xff, 0xff}
	if chosen == authentication {
		clear(choice[1:])
	}
	wrapped, err = session.Wrap(choice, false)
	if err != nil {
		return nil, err
	}
	if _, err := n.ask(saslComplete, wrapped, saslComplete); err != nil {
		return nil, err
	}
	return &saslStream{conn: n.conn, session: session, protection: chosen}, nil
}

func (n *negotiation) send(status byte, payload []byte) error {
	_, err := n.conn.Write(appendFrame([]byte{status}, payload))
	return err
}

// ask sends a message, and returns the payload of an answer with the expected status.
func (n *negotiation) ask(status byte, payload []byte, expected byte) ([]byte, error) {
	// A metastore that hangs up early may have said why, so its answer comes before this error.
	sendErr := n.send(status, payload)
	var answered [1]byte
	if _, err := io.ReadFull(n.conn, answered[:]); err != nil {
		return nil, err
	}
	isRefusal := answered[0] == saslBad || answered[0] == saslError
	if answered[0] != expected && !isRefusal {
		return nil, errMalformed
	}
	answer, err := readFrame(n.conn, maxTokenBytes)
	if err != nil {
		return nil, err
	}
	if isRefusal {
		return nil, fault.Denied.Errorf("it refuses the Kerberos ticket of %s for %s: %s",
			n.handshake.User, n.service, secret.Quote(string(answer))).
			WithRemedy("check that hive.metastore.kerberos.principal is the metastore's own, and that the clocks agree; its log has the cause")
	}
	return answer, sendErr
}

// saslStream carries messages in frames, under the protection that was chosen.
type saslStream struct {
	conn       io.ReadWriter
	session    *kerberos.Session
	protection protection
	// unread is the rest of the last frame.
	unread bytes.Reader
}

// Write sends one frame.
func (s *saslStream) Write(message []byte) (int, error) {
	payload := message
	if s.protection != authentication {
		var err error
		payload, err = s.session.Wrap(message, s.protection == privacy)
		if err != nil {
			return 0, err
		}
	}
	if _, err := s.conn.Write(appendFrame(nil, payload)); err != nil {
		return 0, err
	}
	return len(message), nil
}

func (s *saslStream) Read(p []byte) (int, error) {
	for s.unread.Len() == 0 {
		message, err := readFrame(s.conn, maxMessageBytes)
		if err == nil && s.protection != authentication {
			message, err = s.session.Unwrap(message, s.protection == privacy)
		}
		if err != nil {
			return 0, err
		}
		s.unread.Reset(message)
	}
	return s.unread.Read(p)
}

func appendFrame(to, payload []byte) []byte {
	to = binary.BigEndian.AppendUint32(to, uint32(len(payload)))
	return append(to, payload...)
}

// readFrame allocates only as bytes arrive, so that a false length costs nothing.
func readFrame(r io.Reader, limit uint32) ([]byte, error) {
	var length uint32
	if err := binary.Read(r, binary.BigEndian, &length); err != nil {
		return nil, err
	}
	if length > limit {
		return nil, errTooLarge
	}
	var frame bytes.Buffer
	if _, err := io.CopyN(&frame, r, int64(length)); err != nil {
		return nil, err
	}
	return frame.Bytes(), nil
}
