package hive

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"time"

	"bergfs/internal/kerberos"
	"bergfs/internal/storage/wire"
)

const (
	// connectTimeout leaves time to try another metastore.
	connectTimeout = 5 * time.Second
	// slowLogin is longer than a metastore takes to check a ticket, unless it is busy.
	slowLogin = time.Second
)

// dial returns a connection that is ready for calls.
func (s settings) dial(ctx context.Context, host string) (*connection, error) {
	if s.sasl != nil {
		return s.dialSASL(ctx, host)
	}
	return s.dialPlain(ctx, host)
}

func (s settings) dialPlain(ctx context.Context, host string) (*connection, error) {
	socket, err := s.openSocket(ctx, host)
	if err != nil {
		return nil, err
	}
	return newConnection(host, socket, socket), nil
}

// openSocket connects, through TLS if that is on.
func (s settings) openSocket(ctx context.Context, host string) (*socket, error) {
	conn, err := (&net.Dialer{Timeout: connectTimeout}).DialContext(ctx, "tcp", host)
	if err != nil {
		return nil, err
	}
	if s.tls == nil {
		return &socket{conn: conn, tcp: conn, expectsSASL: s.sasl != nil}, nil
	}
	config := s.tls.Clone()
	config.ServerName = hostName(host)
	secured := tls.Client(conn, config)
	limited, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	if err := secured.HandshakeContext(limited); err != nil {
		_ = conn.Close()
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		return nil, explainHandshake(err)
	}
	return &socket{conn: secured, tcp: conn, expectsSASL: s.sasl != nil}, nil
}

func (s settings) dialSASL(ctx context.Context, host string) (*connection, error) {
	service := kerberos.OnHost(s.sasl.service, hostName(host))
	handshake, err := wire.Await(ctx, func() (*kerberos.Handshake, error) {
		return s.sasl.login.Begin(service, "check hive.metastore.kerberos.principal, and name the metastore by the host in its principal")
	})
	if err != nil {
		return nil, err
	}
	socket, err := s.openSocket(ctx, host)
	if err != nil {
		return nil, err
	}

	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	keepOpen := context.AfterFunc(ctx, func() { _ = socket.Close() })
	// A metastore without SASL takes the login for the start of a long call, and waits for the rest.
	probe := time.AfterFunc(slowLogin, func() {
		if s.answersWithoutSASL(ctx, host) {
			cancel(errNoSASL)
		}
	})
	defer probe.Stop()

	n := negotiation{conn: socket, handshake: handshake, service: service, accepted: s.sasl.protections}
	stream, err := n.run()
	if !keepOpen() {
		return nil, context.Cause(ctx)
	}
	if err != nil {
		_ = socket.Close()
		// One that is strict about its protocol's version hangs up instead.
		if !socket.hasAnswered && isHangUp(err) && s.answersWithoutSASL(ctx, host) {
			return nil, errNoSASL
		}
		return nil, err
	}
	return newConnection(host, socket, stream), nil
}

// answersWithoutSASL makes one call, whose answer is not used, on a connection of its own.
func (s settings) answersWithoutSASL(ctx context.Context, host string) bool {
	s.sasl = nil
	c, err := s.dialPlain(ctx, host)
	if err != nil {
		return false
	}
	defer c.Close()
	_, broken := c.exchange(ctx, getDatabaseCall("default", new(string)))
	return broken == nil
}

// explainHangUp finds out whether a metastore that closed a new connection without a
// word wants SASL, since newer versions of Thrift say so only to a message of SASL's.
func (s settings) explainHangUp(ctx context.Context, c *connection, broken error) error {
	if c.hasAnswered || !isHangUp(broken) {
		return broken
	}
	ctx, cancel := context.WithTimeout(ctx, slowLogin)
	defer cancel()
	socket, err := s.openSocket(ctx, c.host)
	if err != nil {
		return broken
	}
	context.AfterFunc(ctx, func() { _ = socket.Close() })
	if _, err := socket.Write(appendFrame([]byte{saslStart}, []byte("NONE"))); err != nil {
		return broken
	}
	if _, err := socket.Read(make([]byte, 1)); errors.Is(err, errNeedsSASL) {
		return errNeedsSASL
	}
	return broken
}

func hostName(host string) string {
	name, _, _ := net.SplitHostPort(host) // newPool has given it a port
	return name
}
