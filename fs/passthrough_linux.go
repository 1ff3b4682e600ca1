package fs

import (
	"os"
	"sync/atomic"
	"syscall"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"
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
