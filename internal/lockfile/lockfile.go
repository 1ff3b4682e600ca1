// Package lockfile lets one process at a time work on a path. The kernel frees the lock of
// a process that dies, so the file that it leaves stops nobody.
package lockfile

import (
	"errors"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// ErrTaken means that another holds the lock.
var ErrTaken = errors.New("another process holds the lock")

// Lock is a lock that is held.
type Lock struct{ file *os.File }

// Take makes the file if it is missing. It does not wait.
func Take(path string) (*Lock, error) {
	for {
		file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|unix.O_NOFOLLOW, 0o666)
		if err != nil {
			return nil, err
		}
		isCurrent, err := lock(file)
		if isCurrent {
			return &Lock{file: file}, nil
		}
		if err := errors.Join(err, file.Close()); err != nil {
			return nil, err
		}
	}
}

// lock returns false if the last holder removed the file after it was opened here.
func lock(file *os.File) (isCurrent bool, err error) {
	err = unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB)
	if errors.Is(err, unix.EWOULDBLOCK) {
		return false, ErrTaken
	}
	if err != nil {
		return false, &fs.PathError{Op: "lock", Path: file.Name(), Err: err}
	}
	locked, err := file.Stat()
	if err != nil {
		return false, err
	}
	named, err := os.Lstat(file.Name())
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil && os.SameFile(locked, named), err
}

// Release removes the file, and frees the lock.
func (l *Lock) Release() error { return errors.Join(os.Remove(l.file.Name()), l.file.Close()) }
