package service

import (
	"crypto/tls"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"bergfs/internal/e2e"
	"bergfs/internal/testing/testserve"
)

// served is a running bergfs serve.
type served struct {
	t       *testing.T
	command *exec.Cmd
	output  string
	exited  chan struct{}
}

// startServing returns once a command has printed how to connect.
func startServing(t *testing.T, command *exec.Cmd) *served {
	s := &served{t: t, command: command, output: filepath.Join(t.TempDir(), "output"), exited: make(chan struct{})}
	output, err := os.Create(s.output)
	require.NoError(t, err)
	defer output.Close()
	command.Stdout = output
	command.Stderr = output
	require.NoError(t, command.Start())
	go func() {
		_ = command.Wait() // The status says it all.
		close(s.exited)
	}()
	t.Cleanup(func() {
		_ = command.Process.Kill() // It may have exited already.
		<-s.exited
	})
	e2e.Eventually(t, "it serves", func() bool { return s.hasExited() || strings.Contains(s.said(), "Ctrl-C") })
	require.False(t, s.hasExited(), s.said())
	return s
}

func serve(t *testing.T, args ...string) *served {
	return startServing(t, exec.Command(e2e.Program, append(args, "--http", "127.0.0.1:0", "--cache-dir", t.TempDir())...))
}

func (s *served) hasExited() bool {
	select {
	case <-s.exited:
		return true
	default:
		return false
	}
}

// said returns all that the process has printed and logged.
func (s *served) said() string {
	text, err := os.ReadFile(s.output)
	require.NoError(s.t, err)
	return string(text)
}

// find returns the group of a pattern in what was said.
func (s *served) find(pattern string) string {
	match := regexp.MustCompile(pattern).FindStringSubmatch(s.said())
	require.NotNil(s.t, match, "%s is not in:\n%s", pattern, s.said())
	return match[1]
}

func (s *served) client(trust *tls.Config) testserve.Client {
	return testserve.Client{T: s.t, URL: s.find(`HTTP: (https?://[^/]+)`), TLS: trust}
}

// hangUp returns once the server has read its files again.
func (s *served) hangUp() {
	const done = "msg=refreshed"
	before := strings.Count(s.said(), done)
	require.NoError(s.t, s.command.Process.Signal(syscall.SIGHUP))
	e2e.Eventually(s.t, "it has reloaded", func() bool { return strings.Count(s.said(), done) > before })
}

// stop checks that SIGTERM ends the server well.
func (s *served) stop() {
	require.NoError(s.t, s.command.Process.Signal(syscall.SIGTERM))
	e2e.Eventually(s.t, "it has stopped", s.hasExited)
	require.Zero(s.t, s.command.ProcessState.ExitCode(), s.said())
}
