package fs

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"

	"github.com/hanwen/go-fuse/v2/fuse"
	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"

	"bergfs/internal/fault"
)

const (
	fuseDevice = "/dev/fuse"
	// canAnnounceSizes says that the kernel takes a file's size from a stored byte.
	canAnnounceSizes = true
	// readAheadKiB is eight times the default, so that a long read takes fewer round trips.
	readAheadKiB = "1024"
)

// awaitMount has nothing to wait for, as NewServer has mounted and greeted the kernel.
// WaitMount would open a file of our own, and a process that is killed while it
// waits for its own answer never ends.
func awaitMount(*fuse.Server) error { return nil }

// widenReadAhead ignores a failure, because it needs root and the mount works without it.
func widenReadAhead(mount *mountinfo.Info) {
	if mount != nil {
		_ = os.WriteFile(fmt.Sprintf("/sys/class/bdi/%d:%d/read_ahead_kb", mount.Major, mount.Minor), []byte(readAheadKiB), 0)
	}
}

func findFusermount() (string, error) {
	for _, name := range []string{"fusermount3", "/bin/fusermount3", "fusermount", "/bin/fusermount"} {
		path, err := exec.LookPath(name)
		if err == nil {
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
	err := unix.Access(fuseDevice, unix.R_OK|unix.W_OK)
	switch {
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
	_, err = findFusermount()
	return err
}

func mayAllowOther() bool {
	conf, err := os.ReadFile("/etc/fuse.conf")
	for line := range strings.Lines(string(conf)) {
		if strings.TrimSpace(line) == "user_allow_other" {
			return true
		}
	}
	// If we may not read the file, fusermount3 still can, and reports a refusal itself.
	return errors.Is(err, os.ErrPermission)
}

func unmount(dir string, lazy bool) error {
	flags := unix.UMOUNT_NOFOLLOW
	if lazy {
		flags |= unix.MNT_DETACH
	}
	err := unix.Unmount(dir, flags)
	if errors.Is(err, syscall.EPERM) {
		return unmountWithHelper(dir, lazy)
	}
	return err
}

// unmountWithHelper runs fusermount, which lets users other than root unmount.
func unmountWithHelper(dir string, lazy bool) error {
	fusermount, err := findFusermount()
	if err != nil {
		return err
	}
	option := "-u"
	if lazy {
		option = "-uz"
	}
	command := exec.Command(fusermount, option, "--", dir)
	// It reports a busy mount only in words, so those must be in English.
	command.Env = []string{"LC_ALL=C"}
	output, err := command.CombinedOutput()
	if err == nil {
		return nil
	}
	if strings.Contains(string(output), "busy") {
		return syscall.EBUSY
	}
	return fmt.Errorf("%s: %w", strings.TrimSpace(string(output)), err)
}
