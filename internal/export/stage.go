package export

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/cespare/xxhash/v2"
	"golang.org/x/sys/unix"

	"bergfs/internal/fault"
	"bergfs/internal/lockfile"
	"bergfs/internal/monitor"
)

// stage is a hidden directory beside the target, in which the copy is made. Its name
// follows from the target's, so the next run finds what a killed one has left.
type stage struct {
	target, dir string
	lock        *lockfile.Lock
}

func openStage(target string) (*stage, error) {
	parent := filepath.Dir(target)
	name := fmt.Sprintf(".bergfs-cp-%016x", xxhash.Sum64String(filepath.Base(target)))
	s := &stage{target: target, dir: filepath.Join(parent, name)}
	err := os.Mkdir(s.dir, 0o700)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, errNoDirectory(parent)
	case errors.Is(err, fs.ErrExist):
		err = checkOwnDir(s.dir)
	}
	if err != nil {
		return nil, fault.Denied.Errorf("%s cannot be written: %w", target, err).
			WithRemedy("choose a DEST in a directory that you can write to")
	}
	s.lock, err = lockfile.Take(filepath.Join(s.dir, "lock"))
	if errors.Is(err, lockfile.ErrTaken) {
		return nil, fault.Invalid.Errorf("another bergfs cp is writing %s", target).WithRemedy("wait until it has ended")
	}
	if err != nil {
		return nil, err
	}
	if err := s.clear(); err != nil {
		return nil, errors.Join(err, s.lock.Release())
	}
	return s, nil
}

// checkOwnDir refuses what another user has put at the stage's name in a shared directory.
func checkOwnDir(dir string) error {
	info, err := os.Lstat(dir)
	if err != nil {
		return err
	}
	if !info.IsDir() || int(info.Sys().(*syscall.Stat_t).Uid) != os.Geteuid() {
		return fmt.Errorf("%s is in the way, and is not a directory of yours", dir)
	}
	return nil
}

// next is where the copy is made.
func (s *stage) next() string { return filepath.Join(s.dir, "next") }

// former is where the target waits while it is replaced in two steps.
func (s *stage) former() string { return filepath.Join(s.dir, "former") }

// clear empties the stage. A target that was moved aside and never replaced goes back.
func (s *stage) clear() error {
	if _, err := os.Lstat(s.target); errors.Is(err, fs.ErrNotExist) {
		if err := os.Rename(s.former(), s.target); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	// It goes by the other name, so that half of it is never put back.
	if err := os.RemoveAll(s.next()); err != nil {
		return err
	}
	if err := os.Rename(s.former(), s.next()); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return os.RemoveAll(s.next())
}

// close only logs its failures, as the target is whole either way.
func (s *stage) close(log *monitor.Monitor) {
	if err := errors.Join(s.clear(), s.lock.Release()); err != nil {
		log.Warn("a temporary directory cannot be removed", "directory", s.dir, "cause", err)
	}
	_ = os.Remove(s.dir) // another run may be in it already
}

// inheritAccess gives the copy the permissions of what it replaces, and the owner and
// group as far as this user may.
func (s *stage) inheritAccess() error {
	info, err := os.Stat(s.target)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	const unchanged = -1
	owner := info.Sys().(*syscall.Stat_t)
	_ = os.Chown(s.next(), unchanged, int(owner.Gid))
	_ = os.Chown(s.next(), int(owner.Uid), unchanged)
	mode := info.Mode().Perm()
	if info.IsDir() {
		mode = info.Mode()
	}
	return os.Chmod(s.next(), mode)
}

// rename gives the copy the target's name. The kernel refuses if a directory that holds
// anything is there.
func (s *stage) rename() error {
	// Unlike os.Rename, this takes the place of an empty directory.
	if err := unix.Rename(s.next(), s.target); err != nil {
		return s.explain(err)
	}
	return syncDir(filepath.Dir(s.target))
}

// replace puts the copy in the place of a directory, which then goes with the stage.
func (s *stage) replace() error {
	err := exchange(s.next(), s.target)
	if errors.Is(err, unix.EINVAL) || errors.Is(err, errors.ErrUnsupported) {
		return s.replaceInTwoSteps()
	}
	if err != nil {
		return s.explain(err)
	}
	return syncDir(filepath.Dir(s.target))
}

// replaceInTwoSteps is for filesystems that cannot exchange names, such as NFS. The target
// is missing for a moment, but is never a part of a copy.
func (s *stage) replaceInTwoSteps() error {
	if err := unix.Rename(s.target, s.former()); err != nil {
		return s.explain(err)
	}
	return s.rename()
}

func (s *stage) explain(err error) error {
	if errors.Is(err, unix.EBUSY) || errors.Is(err, unix.EXDEV) {
		return fault.Invalid.Errorf("%s is a mountpoint, and cannot be replaced", s.target).WithRemedy("name a path inside it as DEST")
	}
	return fmt.Errorf("%s cannot be replaced: %w", s.target, err)
}

// syncDir makes a directory's names outlast a power failure.
func syncDir(path string) error {
	dir, err := os.Open(path)
	if errors.Is(err, fs.ErrPermission) {
		// A drop directory can be written, but not read.
		return nil
	}
	if err != nil {
		return err
	}
	defer dir.Close()
	if err := dir.Sync(); err != nil && !errors.Is(err, unix.EINVAL) && !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	return nil
}
