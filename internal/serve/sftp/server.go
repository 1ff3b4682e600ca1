// Package sftp serves the tree over version 3 of SFTP, read-only. It offers no shell and no
// forwarding.
//
// It reads the packets itself. The server of github.com/pkg/sftp answers strictly in order,
// so one slow stat holds up all else, and it answers FSTAT by path, which can give the size
// of another commit.
package sftp

import (
	"context"
	"errors"
	"net"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"

	"bergfs/internal/fault"
	"bergfs/internal/monitor"
	"bergfs/internal/serve/access"
	"bergfs/internal/serve/listen"
)

const (
	protocolName = "sftp"
	// acceptPause is for a process that has run out of descriptors.
	acceptPause = 100 * time.Millisecond
	// stopInterval is how often a stop looks for connections that have finished their files.
	stopInterval = 20 * time.Millisecond
	// refusalPatience is for one small write, which an empty socket takes at once.
	refusalPatience = 100 * time.Millisecond
)

// Options configure a Server.
type Options struct {
	Gate    *access.Gate
	Monitor *monitor.Monitor
	HostKey ssh.Signer
}

// Server serves SFTP.
type Server struct {
	options Options
	// accepting ends when Stop is called, and life when all connections must.
	accepting, life    context.Context
	stopAccepting, end context.CancelFunc

	mu          sync.Mutex
	connections map[*connection]bool
}

// New starts nothing.
func New(options Options) *Server {
	s := &Server{options: options, connections: map[*connection]bool{}}
	s.life, s.end = context.WithCancel(context.Background())
	s.accepting, s.stopAccepting = context.WithCancel(s.life)
	return s
}

// Serve returns nil once Stop has been called.
func (s *Server) Serve(tcp *net.TCPListener) error {
	listener := listen.Limit(tcp, listen.Limits{Total: listen.MaxConnections, EachClient: listen.MaxConnections / 2, OnRefusal: s.refuse})
	context.AfterFunc(s.accepting, func() { _ = listener.Close() })
	for {
		conn, err := listener.Accept()
		switch {
		case err == nil:
			s.start(conn)
		case s.accepting.Err() != nil:
			return nil //nolint:nilerr // Stop has closed the listener.
		case errors.Is(err, net.ErrClosed):
			return err
		default:
			s.options.Monitor.Notice("a connection could not be accepted", "protocol", protocolName, "cause", err)
			time.Sleep(acceptPause)
		}
	}
}

func (s *Server) refuse(conn net.Conn) {
	s.options.Monitor.Notice("a connection was refused, as too many are open", "protocol", protocolName, "limit", listen.MaxConnections)
	// SSH allows lines of text before the version. The client is turned away in any case.
	_ = conn.SetWriteDeadline(time.Now().Add(refusalPatience))
	_, _ = conn.Write([]byte("too many connections\r\n"))
}

func (s *Server) start(conn net.Conn) {
	ctx, cancel := context.WithCancel(s.life)
	c := &connection{Options: s.options, client: listen.Client(conn.RemoteAddr().String()), close: cancel}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.connections[c] = true
	go func() {
		defer s.forget(c)
		defer cancel()
		if err := c.serve(ctx, conn); err != nil {
			s.report(c, err)
		}
	}()
}

func (s *Server) report(c *connection, err error) {
	if _, isPanic := errors.AsType[*fault.Panic](err); isPanic {
		s.options.Monitor.Failure(protocolName, "failure", err)
		return
	}
	s.options.Monitor.Debug("a connection ended", "protocol", protocolName, "client", c.client.String(), "cause", err)
}

func (s *Server) forget(c *connection) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.connections, c)
}

// Stop lets downloads finish until the context ends, and then breaks their connections.
func (s *Server) Stop(ctx context.Context) {
	s.stopAccepting()
	stop := context.AfterFunc(ctx, s.end)
	defer stop()
	defer s.end()
	// Connections that were broken get a moment to write their lines of the log.
	const lastLooks = 50
	for late := 0; s.closeIdle() > 0 && late < lastLooks; time.Sleep(stopInterval) {
		if ctx.Err() != nil {
			late++
		}
	}
}

// closeIdle returns how many connections there still are.
func (s *Server) closeIdle() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	for c := range s.connections {
		if c.handles.Load() == 0 && c.requests.Load() == 0 {
			c.close()
		}
	}
	return len(s.connections)
}
