package fs

import (
	"errors"
	"syscall"

	"golang.org/x/sys/unix"

	"bergfs/internal/fault"
)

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

// errnoOf is the one place where an error becomes an errno. A plain miss is not
// worth a line in the log, nor is a stale file, which the kernel looks up again.
func errnoOf(err error) (errno syscall.Errno, worthLogging bool) {
	errno = errnos[fault.KindOf(err)]
	plainMiss := errno == syscall.ENOENT && errors.Is(err, fault.ErrNoEntry)
	return errno, !plainMiss && errno != syscall.ESTALE
}

// errnoName returns a name such as EIO.
func errnoName(errno syscall.Errno) string {
	if errno == syscall.ENOTSUP {
		return "ENOTSUP" // Linux also calls it EOPNOTSUPP
	}
	return unix.ErrnoName(errno)
}
