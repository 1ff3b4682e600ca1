package hive

import (
	"errors"
	"io"
	"net"

	"bergfs/internal/fault"
)

// socket tells from the first byte that a metastore sends whether it wants another transport.
type socket struct {
	// conn is tcp, or TLS over it.
	conn        io.ReadWriter
	tcp         net.Conn
	expectsSASL bool
	hasAnswered bool
}

// Close skips TLS's farewell, which could wait for a metastore that hangs.
func (s *socket) Close() error { return s.tcp.Close() }

func (s *socket) Write(p []byte) (int, error) {
	n, err := s.conn.Write(p)
	if s.hasAnswered || !isHangUp(err) {
		return n, err
	}
	// A metastore that hangs up at once may have said why.
	_, cause := s.Read(make([]byte, 1))
	if _, isKnown := errors.AsType[*fault.Error](cause); isKnown {
		return n, cause
	}
	return n, err
}

func (s *socket) Read(p []byte) (int, error) {
	n, err := s.conn.Read(p)
	if s.hasAnswered {
		return n, err
	}
	if n == 0 {
		// In TLS 1.3 a client learns only now that its certificate was refused.
		if isAlert(err) {
			return 0, explainAlert(err)
		}
		return 0, err
	}
	s.hasAnswered = true
	const tlsAlert = 0x15
	switch {
	case p[0] == tlsAlert:
		return 0, errNeedsTLS
	case !s.expectsSASL && (p[0] == saslBad || p[0] == saslError):
		return 0, errNeedsSASL
	}
	return n, err
}
