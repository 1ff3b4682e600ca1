package fs

import (
	"syscall"

	"golang.org/x/sys/unix"

	"bergfs/internal/fault"
)

// errnos is the one place where an error becomes an errno.
var errnos = map[fault.Kind]syscall.Errno{
	fault.Damaged:     syscall.EIO,
	fault.Unavailable: syscall.EIO,
	fault.NotFound:    syscall.ENOENT,
	fault.Invalid:     syscall.EINVAL,
	fault.Denied:      syscall.EACCES,
	fault.Unsupported: syscall.ENOTSUP,
	fault.TooLarge:    syscall.EFBIG,
	fault.Stale:       syscall.ESTALE,
}

// errnoName returns a name such as EIO.
func errnoName(kind fault.Kind) string {
	if errnos[kind] == syscall.ENOTSUP {
		// Linux also calls it EOPNOTSUPP.
		return "ENOTSUP"
	}
	return unix.ErrnoName(errnos[kind])
}
