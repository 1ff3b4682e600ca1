// Package testserver runs real stores and catalogs for tests, on loopback, and
// real clients that write to them. Tests that use it carry the build tag
// "servers", and fail unless scripts/servers/install has been run.
package testserver

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"bergfs/internal/storage"
)

const (
	// startTimeout allows for a JVM on a busy machine.
	startTimeout = 4 * time.Minute
	// stopTimeout is how long a server may take to save its data.
	stopTimeout = 30 * time.Second

	// Ports come in blocks from below the kernel's ephemeral range, so that no
	// outgoing connection takes one while its server is stopped.
	firstPort, lastPort, blockSize = 20000, 32000, 10
)

// Server is a running store or catalog.
type Server struct {
	// Address is the host and port that it listens on.
	Address string
	// URL is a store's endpoint, or a catalog's URL as bergfs takes it, with any
	// password.
	URL string
	// Warehouse is the directory under which writers put tables.
	Warehouse string
	// Properties reach the server and its warehouse, under Iceberg's names.
	Properties storage.Properties
	// Dir holds the server's data and its log.
	Dir string

	kind    Kind
	port    int
	process *os.Process
	exited  chan struct{}
}

// Start runs a server until the test ends, and returns once it answers.
func Start(t testing.TB, kind Kind) *Server {
	t.Helper()
	// Not t.TempDir, which PostgreSQL's user could not reach.
	dir, err := os.MkdirTemp("", "bergfs-"+string(kind)+"-")
	require.NoError(t, err)
	s := &Server{Dir: dir, kind: kind, port: reservePorts(t)}
	s.describe()
	t.Cleanup(func() {
		s.Stop(t)
		require.NoError(t, os.RemoveAll(dir))
	})
	s.Restart(t)
	return s
}

// Restart starts the server again on the same port and data, stopping it first
// if it runs. Moto alone comes back empty.
func (s *Server) Restart(t testing.TB) {
	t.Helper()
	s.RestartAs(t, s.kind)
}

// RestartAs is Restart in another mode: REST becomes RESTSigV4, for example.
func (s *Server) RestartAs(t testing.TB, kind Kind) {
	t.Helper()
	s.Stop(t)
	s.kind = kind
	log, err := os.Create(filepath.Join(s.Dir, "server.log"))
	require.NoError(t, err)
	defer log.Close()

	script := filepath.Join(RepositoryDir(), "scripts", "servers", "start")
	cmd := exec.Command(script, string(kind), s.Dir, strconv.Itoa(s.port))
	cmd.Env, cmd.Stdout, cmd.Stderr = environment(s.Dir), log, log
	require.NoError(t, s.launch(cmd))
	require.NoError(t, s.awaitReady(log.Name()))
}

// launch ties the server's life to the test binary's, even if that is killed.
func (s *Server) launch(cmd *exec.Cmd) error {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	started, exited := make(chan error), make(chan struct{})
	go func() {
		defer close(exited)
		// The death signal follows the thread that started the child.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		started <- cmd.Start()
		_ = cmd.Wait()
	}()
	err := <-started
	s.process, s.exited = cmd.Process, exited
	return err
}

func (s *Server) awaitReady(logPath string) error {
	deadline := time.After(startTimeout)
	for {
		var problem string
		select {
		case <-time.After(50 * time.Millisecond):
		case <-s.exited:
			problem = "exited"
		case <-deadline:
			problem = "did not become ready"
		}
		log, err := os.ReadFile(logPath)
		switch {
		case err != nil:
			return err
		case problem != "":
			return fmt.Errorf("%s %s; its log ends:\n%s", s.kind, problem, log[max(0, len(log)-4000):])
		case bytes.HasPrefix(log, []byte("ready: ")) || bytes.Contains(log, []byte("\nready: ")):
			return nil
		}
	}
}

// Stop ends the server and keeps its data. Connections are then refused.
func (s *Server) Stop(t testing.TB) {
	t.Helper()
	if s.process == nil {
		return
	}
	s.signal(s.kind.stopSignal())
	s.signal(syscall.SIGCONT)
	select {
	case <-s.exited:
	case <-time.After(stopTimeout):
		t.Logf("%s did not stop by itself", s.kind)
		s.signal(syscall.SIGKILL)
		<-s.exited
	}
	s.process = nil
	s.removeSockets()
}

// Pause freezes the server until Resume, so that connections to it hang.
func (s *Server) Pause(t testing.TB) {
	t.Helper()
	s.signal(syscall.SIGSTOP)
	// Each thread runs on, and may answer, until it takes the signal.
	require.Eventually(t, s.isPaused, stopTimeout, time.Millisecond, "%s did not freeze", s.kind)
}

func (s *Server) isPaused() bool {
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/status", s.process.Pid))
	for _, thread := range threads {
		if status, err := os.ReadFile(thread); err != nil || !bytes.Contains(status, []byte("State:\tT")) {
			return false
		}
	}
	return true
}

// Resume undoes Pause.
func (s *Server) Resume() { s.signal(syscall.SIGCONT) }

// signal reaches the server's process group, while there is one.
func (s *Server) signal(signal syscall.Signal) {
	select {
	case <-s.exited:
	default:
		_ = syscall.Kill(-s.process.Pid, signal)
	}
}

// removeSockets removes what SeaweedFS leaves in /tmp, named after its ports.
func (s *Server) removeSockets() {
	for port := s.port; port < s.port+blockSize; port++ {
		sockets, _ := filepath.Glob(fmt.Sprintf("/tmp/seaweedfs-*-%d.sock", port))
		for _, socket := range sockets {
			_ = os.Remove(socket)
		}
	}
}

// reservePorts returns the first of a block of free ports. It holds the last
// one open, which keeps other test binaries away from the block.
func reservePorts(t testing.TB) int {
	t.Helper()
	for _, block := range rand.Perm((lastPort - firstPort) / blockSize) {
		first := firstPort + block*blockSize
		guard, err := net.Listen("tcp", loopback(first+blockSize-1))
		if err != nil {
			continue
		}
		t.Cleanup(func() { _ = guard.Close() })
		if areFree(first, blockSize-1) {
			return first
		}
	}
	t.Fatal("no block of loopback ports is free")
	return 0
}

func areFree(first, count int) bool {
	for port := first; port < first+count; port++ {
		listener, err := net.Listen("tcp", loopback(port))
		if err != nil {
			return false
		}
		_ = listener.Close()
	}
	return true
}

func loopback(port int) string { return "127.0.0.1:" + strconv.Itoa(port) }
