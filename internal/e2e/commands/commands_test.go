// Package commands runs demo, mount, unmount, ls and cat as a person at a shell does.
package commands

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/fs"
	"bergfs/internal/e2e"
)

func TestMain(m *testing.M) { e2e.Main(m) }

const (
	failed    = 1
	wrongCall = 2
)

// process is a program in the background, which does not outlive its test.
type process struct {
	*exec.Cmd
	t      *testing.T
	output string
	exited chan struct{}
}

func start(t *testing.T, command *exec.Cmd) *process {
	p := &process{Cmd: command, t: t, output: filepath.Join(t.TempDir(), "output"), exited: make(chan struct{})}
	output, err := os.Create(p.output)
	require.NoError(t, err)
	defer output.Close()
	command.Stdout, command.Stderr = output, output
	require.NoError(t, command.Start())
	go func() {
		_ = command.Wait() // the status says it all
		close(p.exited)
	}()
	t.Cleanup(func() { p.signal(syscall.SIGTERM) })
	return p
}

func (p *process) printed() string {
	text, err := os.ReadFile(p.output)
	require.NoError(p.t, err)
	return string(text)
}

func (p *process) awaitOutput(text string) string {
	p.t.Helper()
	e2e.Eventually(p.t, "it prints "+text, func() bool { return p.hasExited() || strings.Contains(p.printed(), text) })
	require.Contains(p.t, p.printed(), text)
	return p.printed()
}

func (p *process) hasExited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// wait returns the exit status.
func (p *process) wait() int {
	p.t.Helper()
	select {
	case <-p.exited:
	case <-time.After(e2e.Patience):
		assert.NoError(p.t, p.Process.Kill())
		require.FailNow(p.t, "it does not exit", "%q", p.Args)
	}
	return p.ProcessState.ExitCode()
}

func (p *process) signal(signal os.Signal) int {
	_ = p.Process.Signal(signal) // it may have exited already
	return p.wait()
}

// sitIn keeps a directory busy, as a shell does.
func sitIn(t *testing.T, dir string) *process {
	command := exec.Command("sleep", "infinity")
	command.Dir = dir
	return start(t, command)
}

func realTempDir(t *testing.T) string {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	return dir
}

// mountpoint returns an empty directory, and frees it if the test does not.
func mountpoint(t *testing.T) string {
	e2e.NeedFUSE(t)
	dir := realTempDir(t)
	freeAtEnd(t, dir)
	return dir
}

func freeAtEnd(t *testing.T, dir string) {
	t.Cleanup(func() {
		if isMounted(dir) {
			assert.NoError(t, fs.Unmount(dir, true))
		}
	})
}

func isMounted(dir string) bool { return slices.Contains(fs.Mountpoints(), dir) }

func mountInForeground(t *testing.T, dir string) *process {
	p := start(t, exec.Command(e2e.Program, "mount", e2e.Warehouse, dir))
	p.awaitOutput("msg=mounted")
	return p
}

// succeeds returns the output of a command that has nothing to complain of.
func succeeds(t *testing.T, result e2e.Result) string {
	t.Helper()
	require.Zero(t, result.Status, result.Stderr)
	assert.NotRegexp(t, `bergfs:|level=(WARN|ERROR)`, e2e.WithoutRawDataWarnings(result.Stderr))
	return result.Stdout
}

// refused checks a failure's status and words, and that it came without a stack.
func refused(t *testing.T, result e2e.Result, status int, words ...string) {
	t.Helper()
	assert.Equal(t, status, result.Status, result.Stderr)
	assert.Empty(t, result.Stdout)
	assert.True(t, strings.HasPrefix(result.Stderr, "bergfs: "), result.Stderr)
	assert.NotContains(t, result.Stderr, "goroutine")
	for _, word := range words {
		assert.Contains(t, result.Stderr, word)
	}
}

// followCure pastes the command that a failure suggests into a shell.
func followCure(t *testing.T, result e2e.Result) {
	t.Helper()
	_, cure, found := strings.Cut(result.Stderr, "run: ")
	require.True(t, found, "no cure in: %s", result.Stderr)
	e2e.Shell(t, t.TempDir(), cure)
}

func TestHelpOnAnUnknownCommandIsAWrongCall(t *testing.T) {
	assert.Equal(t, 2, e2e.Run(t, "help", "mont").Status)
	assert.Contains(t, e2e.Run(t, "help", "mount").Stdout, "MOUNTPOINT")
	assert.Contains(t, e2e.Run(t, "help").Stdout, "unmount")
}

func TestEnvironmentFromAFileWithCRLF(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, ".pyiceberg.yaml"), []byte("catalog:\n  found:\n    type: glue\n"), 0o600))
	t.Setenv("PYICEBERG_HOME", dir+"\r")
	assert.Contains(t, e2e.Run(t, "ls", "catalog:other").Stderr, "use one of catalog:found")
}
