// Package local reads this host's files, and only under the directories that it
// is given: a table's metadata can name any path.
package local

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"syscall"

	"bergfs/internal/fault"
	"bergfs/internal/storage"
)

// Stat implements storage.Store.
func (s *Store) Stat(_ context.Context, location string) (storage.Info, error) {
	info, err := within(s, location, (*os.Root).Stat)
	if err != nil {
		return storage.Info{}, err
	}
	return describe(location, info)
}

func describe(location string, info fs.FileInfo) (storage.Info, error) {
	if !info.Mode().IsRegular() {
		return storage.Info{}, fmt.Errorf("%s is not a regular file: %w", location, fs.ErrNotExist)
	}
	version := strconv.FormatInt(info.Size(), 36) + "-" + strconv.FormatInt(info.ModTime().UnixNano(), 36)
	return storage.Info{Size: info.Size(), ModTime: info.ModTime(), Version: version}, nil
}

// open does not block, so that a FIFO in a file's place cannot hang the mount.
func open(root *os.Root, name string) (*os.File, error) {
	return root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
}

// List implements storage.Store.
func (s *Store) List(_ context.Context, dir string) ([]storage.Entry, error) {
	handle, err := within(s, dir, open)
	if err != nil {
		return nil, err
	}
	defer handle.Close()
	// A handle from a Root would stat every child; a plain one trusts readdir.
	plain, err := reopen(handle)
	if err != nil {
		return nil, explain(dir, err)
	}
	defer plain.Close()
	children, err := plain.ReadDir(-1)
	if err != nil {
		return nil, explain(dir, err)
	}
	entries := make([]storage.Entry, len(children))
	for i, child := range children {
		entries[i] = storage.Entry{Name: child.Name(), IsDir: child.IsDir()}
		if child.Type() == fs.ModeSymlink {
			entries[i].IsDir = s.leadsToOtherDir(storage.Parse(dir).Path, child.Name())
		}
	}
	return entries, nil
}

func reopen(handle *os.File) (*os.File, error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	fd, err := syscall.Dup(int(handle.Fd()))
	if err != nil {
		return nil, err
	}
	syscall.CloseOnExec(fd)
	return os.NewFile(uintptr(fd), handle.Name()), nil
}

// leadsToOtherDir leaves out a link to one of its own ancestors, which would make
// the tree endless.
func (s *Store) leadsToOtherDir(dir, link string) bool {
	target, err := s.resolve(filepath.Join(dir, link))
	if err != nil {
		return false
	}
	for ancestor := filepath.Clean(dir); ancestor != "/"; ancestor = filepath.Dir(ancestor) {
		if resolved, err := s.resolve(ancestor); err != nil || Contains(target, resolved) {
			return false
		}
	}
	info, err := os.Stat(target)
	return err == nil && info.IsDir()
}

// ReadAll implements storage.Store.
func (s *Store) ReadAll(ctx context.Context, object storage.Object, limit int64) ([]byte, error) {
	file, err := s.Open(ctx, object)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if file.Size() > limit {
		return nil, fmt.Errorf("%s has %d bytes, over the limit of %d for such a file", object.Location, file.Size(), limit)
	}
	data := make([]byte, file.Size())
	_, err = file.ReadAt(ctx, data, 0)
	return data, err
}

// Open implements storage.Store.
func (s *Store) Open(_ context.Context, object storage.Object) (storage.File, error) {
	handle, err := within(s, object.Location, open)
	if err != nil {
		return nil, err
	}
	file := &File{handle: handle}
	info, err := handle.Stat()
	if err == nil {
		file.info, err = describe(object.Location, info)
	}
	if err != nil {
		return nil, errors.Join(err, handle.Close())
	}
	return file, nil
}

// explain names the whole location, where the system's error has only a part.
func explain(location string, err error) error {
	errno, ok := errors.AsType[syscall.Errno](err)
	switch {
	case !ok:
		return fmt.Errorf("%s: %w", location, err)
	case errno == syscall.ENOTDIR || errno == syscall.ENAMETOOLONG:
		return fmt.Errorf("%s: %w", location, syscall.ENOENT)
	case errors.Is(errno, fs.ErrPermission):
		return fault.Denied.Errorf("%s: %w", location, errno).WithRemedy("give the user who runs bergfs permission to read it")
	}
	return fmt.Errorf("%s: %w", location, errno)
}
