// Package e2e runs the real bergfs command for tests, in a process of its own. The
// packages below it test the product as its users meet it, one topic each.
package e2e

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"bergfs/internal/cli"
	"bergfs/internal/testing/testserver"
)

// Patience bounds every wait, so that a hang fails its test and not the whole run.
const Patience = 90 * time.Second

// Program is the path of the bergfs command, which is also on PATH.
var Program string

// Main is every e2e package's TestMain. The test binary doubles as the command, so
// that there is nothing to build, and the race detector covers both.
func Main(m *testing.M) {
	if name := filepath.Base(os.Args[0]); name == "bergfs" || name == "mount.bergfs" {
		os.Exit(cli.Main(os.Args))
	}
	testserver.Isolate()
	status, err := runTests(m)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		status = 1
	}
	os.Exit(status)
}

func runTests(m *testing.M) (int, error) {
	self, err := os.Executable()
	if err != nil {
		return 0, err
	}
	dir, err := os.MkdirTemp("", "bergfs-test-")
	if err != nil {
		return 0, err
	}
	defer os.RemoveAll(dir) //nolint:errcheck // it is temporary
	Program = filepath.Join(dir, "bergfs")
	for name, value := range map[string]string{
		"PATH": dir + string(os.PathListSeparator) + os.Getenv("PATH"), "XDG_CACHE_HOME": filepath.Join(dir, "cache"),
		"GORACE": "halt_on_error=1 atexit_sleep_ms=0",
	} {
		if err := os.Setenv(name, value); err != nil {
			return 0, err
		}
	}
	if err := os.Symlink(self, Program); err != nil {
		return 0, err
	}
	return m.Run(), nil
}

// Root returns a path in the repository.
func Root(path ...string) string {
	return filepath.Join(append([]string{testserver.RepositoryDir()}, path...)...)
}

// Need skips a test for want of something that the host lacks. In CI it fails.
func Need(t testing.TB, what string, have bool) {
	t.Helper()
	if !have && os.Getenv("CI") != "" {
		t.Fatalf("CI must provide %s", what)
	} else if !have {
		t.Skipf("needs %s", what)
	}
}

// NeedProgram is Need for programs on PATH.
func NeedProgram(t testing.TB, names ...string) {
	t.Helper()
	for _, name := range names {
		_, err := exec.LookPath(name)
		Need(t, name, err == nil)
	}
}

// Result is how a command ended.
type Result struct {
	Stdout, Stderr string
	Status         int
}

// Run runs bergfs to its end.
func Run(t testing.TB, args ...string) Result {
	t.Helper()
	return Exec(t, "", Program, args...)
}

// Exec runs any program to its end, in a directory.
func Exec(t testing.TB, dir, program string, args ...string) Result {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	var stdout, stderr bytes.Buffer
	command := exec.CommandContext(ctx, program, args...)
	command.Dir = dir
	command.Stdout = &stdout
	command.Stderr = &stderr
	command.WaitDelay = Patience / 3 // output that has not been copied by then is lost
	err := command.Run()
	require.NoError(t, ctx.Err(), "%s %q hangs", program, args)
	require.NotNil(t, command.ProcessState, "%s does not start: %v", program, err)
	return Result{Stdout: stdout.String(), Stderr: stderr.String(), Status: command.ProcessState.ExitCode()}
}

// Shell runs a bash script that must succeed in silence, and returns its output.
func Shell(t testing.TB, dir, script string) string {
	t.Helper()
	result := Exec(t, dir, "bash", "-euo", "pipefail", "-c", script)
	require.Equal(t, Result{Stdout: result.Stdout}, result, script)
	return result.Stdout
}

// Eventually waits until a condition holds.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(Patience); !holds(); time.Sleep(5 * time.Millisecond) {
		require.True(t, time.Now().Before(deadline), "gave up waiting until %s", what)
	}
}

var rawDataWarning = regexp.MustCompile(`.*msg="a data file that holds deleted rows was opened".*\n`)

// WithoutRawDataWarnings returns a log without the lines that copying data/ is sure to cause.
func WithoutRawDataWarnings(log string) string { return rawDataWarning.ReplaceAllString(log, "") }
