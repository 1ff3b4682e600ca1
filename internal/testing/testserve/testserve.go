// Package testserve serves a tree on loopback, in the test's own process.
package testserve

import (
	"bytes"
	"context"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/fault"
	"bergfs/internal/monitor"
	"bergfs/internal/serve/access"
	"bergfs/internal/serve/httpserver"
	"bergfs/internal/serve/web"
	"bergfs/internal/stack"
	"bergfs/internal/testing/testtree"
	"bergfs/internal/vfs"
	"bergfs/nodes"
)

// Patience bounds every wait, so that a hang fails its test and not the whole run.
const Patience = 90 * time.Second

// Options may be left zero, for one user whose secrets are made for this run.
type Options struct {
	// Users is the text of a users file.
	Users    string
	IsPublic bool
	// Renders is --user-renders.
	Renders int
	// Edit may change how the tree is opened.
	Edit func(*stack.Config)
	// Root, if not nil, is served in place of the source's own tree.
	Root nodes.Dir
}

// Server is an open tree and its users. It listens nowhere until it is asked to.
type Server struct {
	// Tree reads the same tree directly, past every login.
	Tree *testtree.Tree
	Gate *access.Gate

	t         testing.TB
	log       *lockedBuffer
	usersFile string
}

// Open opens a source as testtree.Open does, until the test ends.
func Open(t testing.TB, source string, options Options) *Server {
	t.Helper()
	s := &Server{t: t, log: &lockedBuffer{}}
	var memory int64
	s.Tree = testtree.Open(t, source, func(config *stack.Config) {
		config.Monitor = monitor.New(monitor.Options{Output: s.log})
		if options.Edit != nil {
			options.Edit(config)
		}
		memory = config.Memory
	})
	t.Cleanup(func() {
		if t.Failed() {
			_, _ = io.WriteString(t.Output(), s.Log())
		}
	})
	if options.Users != "" {
		s.usersFile = filepath.Join(t.TempDir(), "users.yaml")
		require.NoError(t, os.WriteFile(s.usersFile, []byte(options.Users), 0o600))
	}
	files := s.Tree.Files
	if options.Root != nil {
		files = vfs.New(options.Root, vfs.Options{Monitor: s.Tree.Monitor, Code: func(fault.Kind) string { return "any" }})
	}
	var err error
	s.Gate, err = access.NewGate(access.Options{
		Files:       files,
		Monitor:     s.Tree.Monitor,
		UsersFile:   s.usersFile,
		IsPublic:    options.IsPublic,
		Renders:     options.Renders,
		Memory:      memory,
		IsContended: s.Tree.Spool.IsContended,
	})
	require.NoError(t, err)
	t.Cleanup(s.Gate.Close)
	return s
}

// SetUsers writes the users file anew and has it read, as SIGHUP does.
func (s *Server) SetUsers(text string) error {
	s.t.Helper()
	require.NoError(s.t, os.WriteFile(s.usersFile, []byte(text), 0o600))
	return s.Gate.Reload()
}

// Log returns all that was logged, the access log included. A request's line is written
// after its answer, so use AwaitLog for that.
func (s *Server) Log() string { return s.log.String() }

// AwaitLog waits until the log has a text.
func (s *Server) AwaitLog(text string) {
	s.t.Helper()
	require.Eventually(s.t, func() bool { return strings.Contains(s.Log(), text) }, Patience, time.Millisecond, "the log lacks %s", text)
}

// Protocol is the server of one protocol.
type Protocol interface {
	Serve(listener *net.TCPListener) error
	Stop(ctx context.Context)
}

// Listen serves a protocol on a free port until the test ends, and returns its host:port.
func (s *Server) Listen(protocol Protocol) string {
	s.t.Helper()
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	require.NoError(s.t, err)
	ended := make(chan error, 1)
	go func() { ended <- protocol.Serve(listener) }()
	s.t.Cleanup(func() {
		// The test's context has ended by now, so what is still running is broken off.
		protocol.Stop(s.t.Context())
		assert.NoError(s.t, <-ended)
	})
	return listener.Addr().String()
}

// HTTPOptions are those of a protocol that runs over plain HTTP.
func (s *Server) HTTPOptions(protocol string) httpserver.Options {
	return httpserver.Options{Protocol: protocol, Gate: s.Gate, Monitor: s.Tree.Monitor}
}

// HTTP serves a handler, and returns its URL without a final slash.
func (s *Server) HTTP(protocol string, handler httpserver.Handler) string {
	s.t.Helper()
	return "http://" + s.Listen(httpserver.New(s.HTTPOptions(protocol), handler))
}

// Web serves /files/ and the pages, which may be nil, and returns the URL without a final slash.
func (s *Server) Web(pages web.Pages) string {
	s.t.Helper()
	return s.HTTP("http", web.New(s.Gate, pages))
}

type lockedBuffer struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.Write(p)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.String()
}
