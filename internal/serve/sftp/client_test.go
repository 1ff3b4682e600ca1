package sftp_test

import (
	"crypto/ed25519"
	"io"
	"strings"
	"testing"
	"time"

	library "github.com/pkg/sftp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"

	"bergfs/internal/serve/sftp"
	"bergfs/internal/testing/testnodes"
	"bergfs/internal/testing/testserve"
)

// served is a server that listens.
type served struct {
	*testserve.Server
	t        *testing.T
	protocol *sftp.Server
	address  string
	hostKey  ssh.Signer
}

func newKey(t *testing.T) ssh.Signer {
	_, key, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	signer, err := ssh.NewSignerFromKey(key)
	require.NoError(t, err)
	return signer
}

func listen(t *testing.T, server *testserve.Server) *served {
	s := &served{Server: server, t: t, hostKey: newKey(t)}
	s.protocol = sftp.New(sftp.Options{Gate: server.Gate, Monitor: server.Tree.Monitor, HostKey: s.hostKey})
	s.address = server.Listen(s.protocol)
	return s
}

func serveNodes(t *testing.T, root *testnodes.Dir) *served {
	return listen(t, testnodes.Serve(t, root))
}

func (s *served) dial(config ssh.ClientConfig) (*ssh.Client, error) {
	config.HostKeyCallback = ssh.FixedHostKey(s.hostKey.PublicKey())
	connection, err := ssh.Dial("tcp", s.address, &config)
	if err == nil {
		s.t.Cleanup(func() { _ = connection.Close() })
	}
	return connection, err
}

func (s *served) logIn(user string) *ssh.Client {
	s.t.Helper()
	connection, err := s.dial(ssh.ClientConfig{User: user, Auth: []ssh.AuthMethod{ssh.Password(testserve.Password)}})
	require.NoError(s.t, err)
	return connection
}

func (s *served) logs(line string) {
	s.t.Helper()
	assert.Eventually(s.t, func() bool { return strings.Contains(s.Log(), line) }, time.Minute, time.Millisecond, line)
}

// client is that of github.com/pkg/sftp.
type client struct {
	*library.Client
	t *testing.T
}

func (s *served) connect(user string) *client {
	s.t.Helper()
	session, err := library.NewClient(s.logIn(user))
	require.NoError(s.t, err)
	return &client{Client: session, t: s.t}
}

func (c *client) get(path string) (string, error) {
	file, err := c.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	var text strings.Builder
	_, err = io.Copy(&text, file)
	return text.String(), err
}

func (c *client) read(path string) string {
	c.t.Helper()
	text, err := c.get(path)
	require.NoError(c.t, err, path)
	return text
}

func (c *client) names(dir string) (names []string) {
	c.t.Helper()
	entries, err := c.ReadDir(dir)
	require.NoError(c.t, err, dir)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

func versions() *testnodes.Dir {
	root := testnodes.NewDir()
	for _, name := range []string{"a", "b", "d/c"} {
		root.Put("t/1/"+name, testnodes.Text("old"))
		root.Put("t/2/"+name, testnodes.Text("newer"))
	}
	root.Put("t/current", testnodes.Link("1"))
	return root
}
