//go:build servers

// Package serving reads from bergfs serve with real clients, over HTTP, S3 and SFTP.
package serving

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/e2e"
	"bergfs/internal/testing/testserve"
)

func TestMain(m *testing.M) { e2e.Main(m) }

const (
	user = "alice"
	// clientPatience is for a client that reads the whole corpus on a loaded machine.
	clientPatience = 10 * time.Minute
)

var servingLine = regexp.MustCompile(`msg=serving .* protocol=(\w+) address=(\S+)`)

// server is a running bergfs serve, and the files that its clients log in with.
type server struct {
	dir       string
	addresses map[string]string
	stop      func()
}

// serve lets one user read some paths of a source, until the test ends.
func serve(t *testing.T, source string, paths []string, flags ...string) *server {
	t.Helper()
	s := &server{dir: t.TempDir()}
	s.succeed(t, "ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", s.path("key"))
	users := "users:\n" + testserve.User(user, paths...) + "    ssh-keys: " + string(e2e.Read(t, s.path("key.pub")))
	s.start(t, source, append(flags, "--users", s.write(t, "users.yaml", users))...)
	return s
}

func serveAll(t *testing.T, source string, flags ...string) *server {
	return serve(t, source, []string{"/"}, flags...)
}

func (s *server) start(t *testing.T, source string, flags ...string) {
	t.Helper()
	log, err := os.Create(s.path("log"))
	require.NoError(t, err)
	defer log.Close()
	arguments := []string{"serve", source, "--http", "0", "--s3", "0", "--sftp", "0", "--cache-dir", s.path("cache")}
	command := exec.Command(e2e.Program, append(arguments, flags...)...)
	command.Env = append(os.Environ(), "HOME="+s.dir, "XDG_STATE_HOME=", "STATE_DIRECTORY=")
	command.Stdout = log
	command.Stderr = log
	require.NoError(t, command.Start())
	exited := make(chan error, 1)
	go func() { exited <- command.Wait() }()
	s.stop = sync.OnceFunc(func() {
		_ = command.Process.Signal(syscall.SIGTERM) // It may have exited already.
		assert.NoError(t, <-exited)
	})
	t.Cleanup(s.stop)
	e2e.Eventually(t, "it serves", func() bool { return len(exited) > 0 || strings.Contains(s.log(t), "Press Ctrl-C") })
	s.addresses = map[string]string{}
	for _, match := range servingLine.FindAllStringSubmatch(s.log(t), -1) {
		s.addresses[match[1]] = match[2]
	}
	require.Len(t, s.addresses, 3, s.log(t))
}

func (s *server) path(name string) string    { return filepath.Join(s.dir, name) }
func (s *server) url(protocol string) string { return "http://" + s.addresses[protocol] }

func (s *server) log(t *testing.T) string {
	log, err := os.ReadFile(s.path("log"))
	require.NoError(t, err)
	return string(log)
}

func (s *server) write(t *testing.T, name, text string) string {
	require.NoError(t, os.WriteFile(s.path(name), []byte(text), 0o600))
	return s.path(name)
}

func (s *server) sftpPort() string {
	_, port, _ := net.SplitHostPort(s.addresses["sftp"]) // The log has a whole address.
	return port
}

// command prepares a client, which sees none of the developer's settings or credentials.
func (s *server) command(ctx context.Context, program string, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, program, args...)
	command.Dir = s.dir
	command.WaitDelay = e2e.Patience
	command.Env = []string{
		"PATH=" + os.Getenv("PATH"),
		"HOME=" + s.dir,
		"LANG=C.UTF-8",
		"AWS_EC2_METADATA_DISABLED=true",
		"AWS_ENDPOINT_URL=" + s.url("s3"),
		"AWS_REGION=us-east-1",
		"AWS_DEFAULT_REGION=us-east-1",
		"AWS_ACCESS_KEY_ID=" + user,
		"AWS_SECRET_ACCESS_KEY=" + testserve.S3Secret,
		"AWS_MAX_ATTEMPTS=1",
		"FILES_URL=" + s.url("http") + "/files/",
		"FILES_LOGIN=" + user + ":" + testserve.Password,
	}
	return command
}

func (s *server) run(t *testing.T, program string, args ...string) e2e.Result {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), clientPatience)
	defer cancel()
	var stdout, stderr bytes.Buffer
	command := s.command(ctx, program, args...)
	command.Stdout = &stdout
	command.Stderr = &stderr
	err := command.Run()
	require.NoError(t, ctx.Err(), "%s hangs", program)
	require.NotNil(t, command.ProcessState, "%v; run scripts/servers/install", err)
	return e2e.Result{Stdout: stdout.String(), Stderr: stderr.String(), Status: command.ProcessState.ExitCode()}
}

func (s *server) succeed(t *testing.T, program string, args ...string) string {
	t.Helper()
	result := s.run(t, program, args...)
	require.Zero(t, result.Status, "%s: %s", program, result.Stderr)
	return result.Stdout
}

// script returns a file with a line for each path.
func (s *server) script(t *testing.T, paths []string, line func(i int, path string) string) string {
	var text strings.Builder
	for i, path := range paths {
		fmt.Fprintln(&text, line(i, path))
	}
	name := filepath.Join(t.TempDir(), "script")
	require.NoError(t, os.WriteFile(name, []byte(text.String()), 0o600))
	return name
}

func installed(path string) string {
	return filepath.Join(cmp.Or(os.Getenv("BERGFS_TOOLS"), "/opt/bergfs-test"), path)
}
