package e2e

import (
	"encoding/json"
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
	"bergfs/internal/storage"
)

// Mounted is a running bergfs mount. Its methods take paths inside the mount.
type Mounted struct {
	Dir     string
	Process *os.Process

	t       testing.TB
	logPath string
	exited  chan struct{}
	status  int
}

// NeedFUSE is Need for being able to mount.
func NeedFUSE(t testing.TB) {
	t.Helper()
	err := fs.CheckMountpoint(t.TempDir(), false)
	Need(t, "FUSE", err == nil)
}

// Mount mounts a source until the test ends. It has a cache of its own, unless the
// flags name one.
func Mount(t testing.TB, source string, flags ...string) *Mounted {
	t.Helper()
	NeedFUSE(t)
	scratch, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	m := &Mounted{Dir: filepath.Join(scratch, "mount"), t: t, logPath: filepath.Join(scratch, "log"), exited: make(chan struct{})}
	require.NoError(t, os.Mkdir(m.Dir, 0o755))
	log, err := os.Create(m.logPath)
	require.NoError(t, err)
	defer log.Close()

	command := exec.Command(Program, append([]string{"mount", source, m.Dir, "--cache-dir", filepath.Join(scratch, "cache")}, flags...)...)
	command.Stdout = log
	command.Stderr = log
	require.NoError(t, command.Start())
	m.Process = command.Process
	go func() {
		_ = command.Wait() // the status says it all
		m.status = command.ProcessState.ExitCode()
		close(m.exited)
	}()
	t.Cleanup(m.Unmount)
	Eventually(t, "it is mounted", func() bool { return m.hasExited() || m.isMounted() })
	require.False(t, m.hasExited(), "bergfs did not mount:\n%s", m.Log())
	require.DirExists(t, m.Path(".bergfs"))
	return m
}

// Properties spells properties as flags.
func Properties(properties storage.Properties) (flags []string) {
	for key, value := range properties {
		flags = append(flags, "-p", key+"="+value)
	}
	return flags
}

func (m *Mounted) isMounted() bool { return slices.Contains(fs.Mountpoints(), m.Dir) }

func (m *Mounted) hasExited() bool {
	select {
	case <-m.exited:
		return true
	default:
		return false
	}
}

// Unmount ends the mount as Ctrl-C does, and checks that it ended well, unless the
// test has killed it.
func (m *Mounted) Unmount() {
	_ = m.Process.Signal(syscall.SIGINT) // it may have exited already
	select {
	case <-m.exited:
	case <-time.After(Patience):
		m.t.Error("bergfs does not exit on SIGINT")
		m.Kill()
	}
	const killed = -1
	if m.isMounted() {
		assert.Equal(m.t, killed, m.status, "bergfs left a stale mount")
		assert.NoError(m.t, fs.Unmount(m.Dir, true))
	}
	assert.Contains(m.t, []int{0, killed}, m.status, "bergfs failed:\n%s", m.Log())
	assert.NotContains(m.t, m.Log(), "panic:")
}

// Kill ends the process at once, and leaves a stale mount.
func (m *Mounted) Kill() {
	_ = m.Process.Kill() // it may have exited already
	<-m.exited
}

// Path does not clean what it joins, as ".." can be part of a name.
func (m *Mounted) Path(path ...string) string {
	return strings.Join(append([]string{m.Dir}, path...), "/")
}

// Read returns a file's contents, which must be as long as stat says.
func (m *Mounted) Read(path ...string) string {
	m.t.Helper()
	return string(Read(m.t, m.Path(path...)))
}

// List returns the names in a directory, sorted.
func (m *Mounted) List(path ...string) []string {
	m.t.Helper()
	return List(m.t, m.Path(path...))
}

// Log returns all that the process has written.
func (m *Mounted) Log() string {
	log, _ := os.ReadFile(m.logPath) // the test may have ended
	return string(log)
}

// Counter returns a figure from .bergfs/status.json.
func (m *Mounted) Counter(name string) int64 {
	m.t.Helper()
	var status struct{ Counters map[string]int64 }
	data, err := os.ReadFile(m.Path(".bergfs/status.json"))
	require.NoError(m.t, err)
	require.NoError(m.t, json.Unmarshal(data, &status))
	require.Contains(m.t, status.Counters, name)
	return status.Counters[name]
}

// Read returns a file's contents, which must be as long as stat said before.
func Read(t testing.TB, path string) []byte {
	t.Helper()
	info, err := os.Stat(path)
	require.NoError(t, err)
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	require.EqualValues(t, info.Size(), len(data), "the size of %s", path)
	return data
}

// List returns the names in a directory, sorted.
func List(t testing.TB, dir string) []string {
	t.Helper()
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	return names
}
