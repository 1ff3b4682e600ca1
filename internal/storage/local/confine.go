package local

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"bergfs/internal/fault"
	"bergfs/internal/plaintext"
	"bergfs/internal/storage"
)

// maxLinks is Linux's own limit on the symlinks in one path.
const maxLinks = 40

// Store is a storage.Store confined to some directories.
type Store struct {
	roots      []string
	mountpoint string
}

// New returns a store for the files under roots, which are absolute. It never
// enters mountpoint, which may be "", as bergfs would then wait on itself.
func New(mountpoint string, roots ...string) *Store {
	return (&Store{mountpoint: mountpoint}).With(roots...)
}

// With returns a store that also reads under more directories.
func (s *Store) With(roots ...string) *Store {
	wider := &Store{roots: slices.Clone(s.roots), mountpoint: s.mountpoint}
	for _, root := range roots {
		if root = filepath.Clean(root); filepath.IsAbs(root) {
			wider.roots = append(wider.roots, root)
		}
	}
	return wider
}

// Contains reports whether a clean path is dir, or is under it.
func Contains(dir, path string) bool {
	rest, ok := strings.CutPrefix(path, dir)
	return ok && (rest == "" || rest[0] == '/' || dir == "/")
}

// within runs an operation through the os.Root that holds a location. So no
// symlink leads out of it, even one that is swapped in meanwhile.
func within[T any](s *Store, location string, do func(*os.Root, string) (T, error)) (result T, err error) {
	path := storage.Parse(location).Path
	if !filepath.IsAbs(path) {
		return result, fault.Denied.Errorf("%s is a relative path", location).
			WithRemedy("say where it is with --remap OLD=NEW")
	}
	path = filepath.Clean(path)
	root := slices.IndexFunc(s.roots, func(root string) bool { return Contains(root, path) })
	// Where the mount is under the root, a link could lead into it unnoticed.
	if root >= 0 && !s.isMounted(path) && (s.mountpoint == "" || !Contains(s.roots[root], s.mountpoint)) {
		// os.Root refuses a link that leaves it with an error that has no errno.
		if result, err = through(s.roots[root], path, do); err == nil {
			return result, nil
		} else if _, failed := errors.AsType[syscall.Errno](err); failed {
			return result, explain(location, err)
		}
	}
	// A link may be absolute, or lead from one allowed directory into another.
	if path, err = s.resolve(path); err != nil {
		return result, explain(location, err)
	}
	for _, root := range s.roots {
		if root, err := s.resolve(root); err == nil && Contains(root, path) {
			if result, err = through(root, path, do); err != nil {
				err = explain(location, err)
			}
			return result, err
		}
	}
	return result, fault.Denied.Errorf("%s is outside the directories that this mount may read", location).
		WithRemedy("if you trust it, pass --allow-path %s; if the table was moved, use --remap OLD=NEW", plaintext.ShellWord(filepath.Dir(path)))
}

func through[T any](dir, path string, do func(*os.Root, string) (T, error)) (result T, err error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return result, err
	}
	defer root.Close()
	return do(root, filepath.Join(".", strings.TrimPrefix(path, dir)))
}

func (s *Store) isMounted(path string) bool {
	return s.mountpoint != "" && Contains(s.mountpoint, path)
}

// resolve follows the symlinks in an absolute path. Unlike filepath.EvalSymlinks,
// it keeps out of the mount, and takes what it cannot read as it is written.
func (s *Store) resolve(path string) (string, error) {
	resolved, pending := "/", strings.Split(path, "/")
	for links := 0; len(pending) > 0; {
		next := filepath.Join(resolved, pending[0])
		pending = pending[1:]
		if s.isMounted(next) {
			return "", fault.Denied.Errorf("it leads into the mount itself").WithRemedy("mount somewhere else")
		}
		target, err := os.Readlink(next)
		if err != nil {
			resolved = next
			continue
		}
		if links++; links > maxLinks {
			return "", syscall.ELOOP
		}
		if filepath.IsAbs(target) {
			resolved = "/"
		}
		pending = append(strings.Split(target, "/"), pending...)
	}
	return resolved, nil
}

// RealPath makes a path absolute and follows its symlinks, as far as it exists.
func RealPath(path string) (string, error) {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return new(Store).resolve(absolute)
}
