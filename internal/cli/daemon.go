package cli

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	// daemonVariable tells the second process that it is the daemon.
	daemonVariable = "BERGFS_DAEMON"
	// readyFD is where it says that the mount answers.
	readyFD = 3
)

// isDaemon is read once, so that programs which the daemon runs do not inherit it.
var isDaemon = func() bool {
	defer os.Unsetenv(daemonVariable) //nolint:errcheck // the name is valid
	if os.Getenv(daemonVariable) == "" {
		return false
	}
	syscall.CloseOnExec(readyFD)
	return true
}()

func (m *mounter) wantsDaemon() bool { return m.daemon && !isDaemon }

// runAsDaemon runs this command line again in the background, as Go cannot fork.
// Until its mount answers, the daemon writes to our output and ends with our signals.
func runAsDaemon() error {
	program, err := os.Executable()
	if err != nil {
		return err
	}
	listen, speak, err := os.Pipe()
	if err != nil {
		return err
	}
	defer listen.Close()
	daemon := &exec.Cmd{
		Path: program, Args: os.Args, Env: append(os.Environ(), daemonVariable+"=1"),
		Stdout: os.Stdout, Stderr: os.Stderr, ExtraFiles: []*os.File{speak},
	}
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM)
	if err := errors.Join(daemon.Start(), speak.Close()); err != nil {
		return err
	}
	go func() { _ = daemon.Process.Signal(<-signals) }()
	if answer, _ := io.ReadAll(listen); len(answer) > 0 {
		return nil
	}
	if err := daemon.Wait(); daemon.ProcessState.ExitCode() != exitFailure {
		return errors.Join(errors.New("the daemon ended before it had mounted"), err)
	}
	return errReported
}

// detach lets the daemon's parent return. From here on, a crash is written to the
// log file if there is one.
func detach(logFile string) {
	if !isDaemon {
		return
	}
	// Only now, as an automounter lets only its own process group at the mountpoint,
	// and makes all others wait for this very mount.
	_, _ = unix.Setsid() // it fails only for a group's leader
	for fd, path := range map[int]string{unix.Stdout: "", unix.Stderr: logFile} {
		if path == "" {
			path = os.DevNull
		}
		if file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0); err == nil {
			_, _ = unix.Dup2(int(file.Fd()), fd), file.Close()
		}
	}
	// If the parent is gone, there is nobody to tell.
	parent := os.NewFile(readyFD, "parent")
	_, _ = parent.WriteString("ready")
	_ = parent.Close()
}
