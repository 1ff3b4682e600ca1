package faults

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"bergfs/internal/e2e"
	"bergfs/internal/testing/testtable"
)

// interrupt runs a command until it is stuck, and expects Ctrl-C to end it.
func interrupt(t *testing.T, isStuck func() bool, command ...string) {
	t.Helper()
	// A shell's background job, as a test may be, ignores SIGINT.
	reader := exec.Command("env", append([]string{"--default-signal=INT"}, command...)...)
	require.NoError(t, reader.Start())
	var ended atomic.Bool
	go func() {
		_ = reader.Wait() // the status says it all
		ended.Store(true)
	}()
	e2e.Eventually(t, "the reader is stuck", func() bool { return isStuck() || ended.Load() })
	require.False(t, ended.Load(), "%s was never stuck", command)
	require.NoError(t, reader.Process.Signal(syscall.SIGINT))
	e2e.Eventually(t, "the reader is free", ended.Load)
	assert.Equal(t, syscall.SIGINT, reader.ProcessState.Sys().(syscall.WaitStatus).Signal())
}

// noting is a mishap that says when it has begun.
func noting(begun *atomic.Bool, m mishap) mishap {
	return func(w http.ResponseWriter, r *http.Request, server http.Handler, over <-chan struct{}) {
		begun.Store(true)
		m(w, r, server, over)
	}
}

func TestCtrlCFreesAReaderOfASlowStore(t *testing.T) {
	t.Parallel()
	type scene struct {
		table, slow, program, path string
	}
	together(t, map[string]scene{
		"lookup":      {customers, ".json", "stat", "current"},
		"opendir":     {customers, ".avro", "ls", "current/data"},
		"open":        {customers, ".parquet", "cat", ""},
		"read":        {large, ".parquet", "cat", ""},
		"rendering":   {large, ".parquet", "cat", "rows/current/all.csv"},
		"direct read": {large, ".parquet", "dd iflag=direct bs=1M of=/dev/null <", ""},
	}, func(t *testing.T, scene scene) {
		s := newLargeStore(t, customers)
		m := mount(t, "s3://lake/", s.flags("--timeout", endlessTimeout)...)
		path := m.Path(scene.table, scene.path)
		if scene.path == "" {
			path, _ = onlyDataFile(t, m, scene.table)
		}
		var stuck atomic.Bool
		s.suffer(func(w http.ResponseWriter, r *http.Request, server http.Handler, over <-chan struct{}) {
			if r.Method == http.MethodHead {
				server.ServeHTTP(w, r) // a large file opens with this alone
			} else {
				only(scene.slow, noting(&stuck, stall))(w, r, server, over)
			}
		})
		command := []string{"bash", "-c", "exec " + scene.program + ` "$0"`, path}
		interrupt(t, stuck.Load, command...)

		s.heal()
		assert.Zero(t, e2e.Exec(t, "", command[0], command[1:]...).Status)
		assert.NotContains(t, m.Log(), "level=ERROR")
	})
}

func TestCtrlCFreesAReaderOfALongRender(t *testing.T) {
	t.Parallel()
	const files = 200
	newLargeStore(t)
	table := testtable.New(t, t.TempDir(), testtable.Options{Hooks: testtable.Hooks{EditEntry: func(_, file map[string]any) {
		file["record_count"], file["file_size_in_bytes"] = int64(largeRows), int64(len(largeTable.parquet))
	}}})
	original, cache := filepath.Join(t.TempDir(), "original"), t.TempDir()
	require.NoError(t, os.WriteFile(original, largeTable.parquet, 0o644))
	var adds []testtable.Data
	for range files {
		adds = append(adds, testtable.Data{Rows: []testtable.Row{{"id": 1}}})
	}
	for _, file := range table.Commit(testtable.Change{Add: adds}).Data {
		require.NoError(t, os.Remove(file.Path))
		require.NoError(t, os.Link(original, file.Path))
	}

	m := mount(t, table.Dir, "--cache-dir", cache, "--cache-size", "200M")
	interrupt(t, func() bool { return m.Counter("files-opened") > 0 }, "cat", m.Path("rows/current/all.csv"))
	assert.Less(t, m.Counter("files-opened"), int64(files))
	assert.NotContains(t, m.Log(), "level=ERROR")
}

// isCatWaiting reports whether a process is a cat that sleeps. With a file for its
// output, it has only the mount to wait for.
func isCatWaiting(process *os.Process) bool {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", process.Pid)) // it may have ended
	return bytes.Contains(status, []byte("(cat) S")) || bytes.Contains(status, []byte("(cat) D"))
}

func TestCtrlCOnOneReaderFailsNoOther(t *testing.T) {
	t.Parallel()
	s := newLargeStore(t)
	m := mount(t, "s3://lake/", s.flags("--timeout", endlessTimeout)...)
	s.suffer(only(".parquet", stall))
	requests := func() int { return len(s.seen(".parquet")) }

	output, err := os.Create(filepath.Join(t.TempDir(), "part.csv"))
	require.NoError(t, err)
	defer output.Close()
	// Under the same name as the first reader, the second would wait in the kernel instead.
	part := m.Path(large, "rows/current/csv", m.List(large, "rows/current/csv")[0])
	second := exec.CommandContext(t.Context(), "cat", part)
	second.Stdout = output

	// The first reader starts the render, and is interrupted once the second waits too.
	var opens int64
	interrupt(t, func() bool {
		if requests() == 0 {
			return false
		}
		if second.Process == nil {
			opens = m.Counter("files-opened")
			require.NoError(t, second.Start())
		}
		return isCatWaiting(second.Process)
	}, "cat", m.Path(large, "rows/current/all.csv"))

	// bergfs repeats a stalled request only after longer than it keeps work that nobody
	// waits for. So by the next request, the render has outlived its first reader.
	before := requests()
	e2e.Eventually(t, "the stalled request is repeated", func() bool { return requests() > before })
	assert.Equal(t, opens, m.Counter("files-opened"), "the second reader joined the render, and began none of its own")

	s.heal()
	require.NoError(t, second.Wait())
	checkBytes(t, output.Name(), largeTable.csv)
	assert.EqualValues(t, 1, m.Counter("parts-rendered"))
}

// readOnce reads a file with system calls that nothing repeats after EINTR.
func readOnce(path string) ([]byte, error) {
	var info unix.Stat_t
	if err := unix.Stat(path, &info); err != nil {
		return nil, fmt.Errorf("stat: %w", err)
	}
	file, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, fmt.Errorf("open: %w", err)
	}
	defer unix.Close(file) //nolint:errcheck // it was only read
	data := make([]byte, info.Size)
	for done := 0; done < len(data); {
		n, err := unix.Read(file, data[done:])
		if n <= 0 {
			return nil, fmt.Errorf("read at %d: %w", done, err)
		}
		done += n
	}
	return data, nil
}

func TestAStormOfHarmlessSignalsFailsNobody(t *testing.T) {
	t.Parallel()
	s := newLargeStore(t, customers)
	m := mount(t, "s3://lake/", s.flags()...)
	smallFile, smallLocation := onlyDataFile(t, m, customers)
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	thread := unix.Gettid()
	// Each request lasts through a storm, so some system call is always waiting in one.
	s.suffer(func(w http.ResponseWriter, r *http.Request, server http.Handler, _ <-chan struct{}) {
		for range 20 {
			for _, signal := range []syscall.Signal{syscall.SIGURG, syscall.SIGWINCH, syscall.SIGCHLD, syscall.SIGALRM, syscall.SIGUSR1} {
				_ = unix.Tgkill(os.Getpid(), thread, signal) // the thread may have ended
			}
			time.Sleep(3 * time.Millisecond)
		}
		server.ServeHTTP(w, r)
	})

	rows := m.Path(large, "rows/current/all.csv")
	var other sync.WaitGroup
	defer other.Wait()
	other.Go(func() { checkBytes(t, rows, largeTable.csv) })
	largeFile, _ := onlyDataFile(t, m, large)
	for path, want := range map[string][]byte{smallFile: s.get(smallLocation), largeFile: largeTable.parquet, rows: largeTable.csv} {
		got, err := readOnce(path)
		assert.NoError(t, err, path)
		assert.True(t, string(got) == string(want), path)
	}
	assert.NotContains(t, m.Log(), "level=ERROR")
}
