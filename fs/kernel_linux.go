package fs

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"syscall"

	"github.com/hanwen/go-fuse/v2/fuse"
	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"

	"bergfs/internal/fault"
)

const (
	fuseDevice = "/dev/fuse"
	// readAheadKiB is eight times the default, so that a long read takes fewer round trips.
	readAheadKiB = "1024"
)

// passthrough lets the kernel read local files without us, at native speed.
type passthrough struct {
	// refused is set once the kernel has said that it never will.
	refused atomic.Bool
}

// register returns 0 if the file has to be read through us.
func (p *passthrough) register(server *fuse.Server, fd uintptr) int32 {
	if p.refused.Load() || server.KernelSettings().Flags64()&fuse.CAP_PASSTHROUGH == 0 {
		return 0
	}
	id, errno := server.RegisterBackingFd(&fuse.BackingMap{Fd: int32(fd)})
	if errno != 0 {
		p.refused.Store(errno == syscall.EPERM || errno == syscall.ENOTTY)
		return 0
	}
	return id
}

func (p *passthrough) unregister(server *fuse.Server, id int32) { _ = server.UnregisterBackingFd(id) }

// stackDepth returns how many of the kernel's two layers of stacked filesystems the mount
// takes. Passthrough takes one, and a second to reach files that are on overlayfs, as
// in containers. Only with the first alone can overlayfs sit on the mount.
func stackDepth(localDirs []string) int {
	for _, dir := range localDirs {
		var stat unix.Statfs_t
		err := unix.Statfs(dir, &stat)
		if err == nil && stat.Type == unix.OVERLAYFS_SUPER_MAGIC && os.Geteuid() == 0 {
			return 2
		}
	}
	return 1
}

// awaitMount has nothing to wait for, as NewServer has mounted and greeted the kernel.
// WaitMount would open a file of our own, and a process that is killed while it
// waits for its own answer never ends.
func awaitMount(*fuse.Server) error { return nil }

// widenReadAhead needs root, and the mount works without it.
func widenReadAhead(mount *mountinfo.Info) {
	if mount != nil {
		_ = os.WriteFile(fmt.Sprintf("/sys/class/bdi/%d:%d/read_ahead_kb", mount.Major, mount.Minor), []byte(readAheadKiB), 0)
	}
}

func findFusermount() (string, error) {
	for _, name := range []string{"fusermount3", "/bin/fusermount3", "fusermount", "/bin/fusermount"} {
		if path, err := exec.LookPath(name); err == nil {
			return path, nil
		}
	}
	return "", fault.Unsupported.Errorf("fusermount3 is not installed").
		WithRemedy("install FUSE 3 (apt install fuse3, or dnf install fuse3); bergfs ls and bergfs cat work without it")
}

func hasMountHelper() bool {
	_, err := findFusermount()
	return err == nil
}

// checkFUSE explains what would make mounting fail on this host.
func checkFUSE(allowOther bool) error {
	switch err := unix.Access(fuseDevice, unix.R_OK|unix.W_OK); {
	case errors.Is(err, os.ErrNotExist):
		return fault.Unsupported.Errorf("FUSE is not available: there is no %s", fuseDevice).WithRemedy(
			"run modprobe fuse, or start the container with --device /dev/fuse --cap-add SYS_ADMIN; bergfs ls and bergfs cat work without it")
	case err != nil:
		return fault.Denied.Errorf("cannot use %s: %w", fuseDevice, err).WithRemedy("have root run chmod 666 %s, its usual mode", fuseDevice)
	case os.Geteuid() == 0:
		return nil
	}
	if allowOther && !mayAllowOther() {
		return fault.Denied.Errorf("only root may let other users into a mount on this host").
			WithRemedy("add the line user_allow_other to /etc/fuse.conf")
	}
	_, err := findFusermount()
	return err
}

func mayAllowOther() bool {
	conf, err := os.ReadFile("/etc/fuse.conf")
	for line := range strings.Lines(string(conf)) {
		if strings.TrimSpace(line) == "user_allow_other" {
			return true
		}
	}
	return errors.Is(err, os.ErrPermission) // fusermount3 will tell
}

func unmount(dir string, lazy bool) error {
	flags, option := unix.UMOUNT_NOFOLLOW, "-u"
	if lazy {
		flags, option = flags|unix.MNT_DETACH, "-uz"
	}
	err := unix.Unmount(dir, flags)
	if !errors.Is(err, syscall.EPERM) {
		return err
	}
	fusermount, err := findFusermount()
	if err != nil {
		return err
	}
	// It has no other way to say "busy" than in words.
	command := exec.Command(fusermount, option, "--", dir)
	command.Env = []string{"LC_ALL=C"}
	switch output, err := command.CombinedOutput(); {
	case err == nil:
		return nil
	case strings.Contains(string(output), "busy"):
		return syscall.EBUSY
	default:
		return fmt.Errorf("%s: %w", strings.TrimSpace(string(output)), err)
	}
}
