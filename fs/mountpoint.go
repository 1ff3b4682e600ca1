package fs

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"

	"github.com/moby/sys/mountinfo"

	"bergfs/internal/fault"
	"bergfs/internal/plaintext"
)

// typeName makes the filesystem's type fuse.bergfs, which updatedb can be told to skip.
const typeName = "bergfs"

// mountAt returns the topmost mount on a directory, or nil. It does not touch it.
func mountAt(dir string) *mountinfo.Info {
	mounts, _ := mountinfo.GetMounts(func(m *mountinfo.Info) (skip, stop bool) { return m.Mountpoint != dir, false })
	if len(mounts) == 0 {
		return nil
	}
	return mounts[len(mounts)-1]
}

func isOurs(mount *mountinfo.Info) bool {
	return mount != nil && (mount.FSType == "fuse."+typeName || strings.HasPrefix(mount.FSType, "macfuse"))
}

// Mountpoints returns where bergfs is mounted on this host.
func Mountpoints() []string {
	mounts, _ := mountinfo.GetMounts(func(m *mountinfo.Info) (skip, stop bool) { return !isOurs(m), false })
	dirs := make([]string, len(mounts))
	for i, mount := range mounts {
		dirs[i] = mount.Mountpoint
	}
	return dirs
}

// CheckMountpoint explains what would make a mount on a directory fail. The path is
// absolute and free of symlinks. Another kind of mount there, such as autofs or a
// container's volume, is fine.
func CheckMountpoint(dir string, allowOther bool) error {
	mount := mountAt(dir)
	if mount != nil && strings.Contains(mount.FSType, "fuse") {
		return alreadyMountedError(dir, mount)
	}
	info, err := os.Stat(dir)
	switch {
	case errors.Is(err, os.ErrNotExist):
		return fault.Invalid.Errorf("the mountpoint %s does not exist", dir).WithRemedy("run: mkdir -p %s", plaintext.ShellWord(dir))
	case err != nil:
		return fault.Invalid.Errorf("the mountpoint cannot be used: %w", err).WithRemedy("choose another directory")
	case !info.IsDir():
		return fault.Invalid.Errorf("the mountpoint %s is not a directory", dir).WithRemedy("choose an empty directory")
	}
	const writable = 2
	if os.Geteuid() != 0 && syscall.Access(dir, writable) != nil {
		return fault.Denied.Errorf("you may not mount on %s", dir).WithRemedy("choose a directory that you can write to")
	}
	return checkFUSE(allowOther)
}

func alreadyMountedError(dir string, mount *mountinfo.Info) error {
	command := "bergfs unmount " + plaintext.ShellWord(dir)
	if !isOurs(mount) {
		command = "fusermount3 -u " + plaintext.ShellWord(dir)
	}
	if isStale(dir) {
		return fault.Invalid.Errorf("%s is a stale mount: its process is gone", dir).WithRemedy("run: %s", command)
	}
	return fault.Invalid.Errorf("%s is already mounted", dir).WithRemedy("choose another directory, or run: %s", command)
}

// isStale reports whether a mount's process is gone. It uses statfs, which unlike stat is
// never answered from the kernel's cache.
func isStale(dir string) bool {
	err := syscall.Statfs(dir, new(syscall.Statfs_t))
	return errors.Is(err, syscall.ENOTCONN)
}

// Unmount ends a bergfs mount, also a stale one. A lazy unmount frees the directory
// at once, and the mount lives on for those who are inside.
func Unmount(dir string, lazy bool) error {
	if !isOurs(mountAt(dir)) {
		mounted := "none is"
		dirs := Mountpoints()
		if len(dirs) > 0 {
			mounted = "these are: " + strings.Join(dirs, ", ")
		}
		return fault.Invalid.Errorf("%s is not a bergfs mount", dir).WithRemedy("name a mountpoint; %s", mounted)
	}
	err := unmount(dir, lazy)
	if errors.Is(err, syscall.EBUSY) {
		if isStale(dir) {
			// Nobody can do anything more with a stale mount, so it is safe to detach.
			return unmount(dir, true)
		}
		return fault.Invalid.Errorf("%s is in use", dir).WithRemedy("leave it and close its files, or run: bergfs unmount --lazy %s", plaintext.ShellWord(dir))
	}
	if err != nil {
		return fmt.Errorf("unmounting %s: %w", dir, err)
	}
	return nil
}
