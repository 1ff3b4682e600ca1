package local

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"bergfs/internal/storage"
)

// File is an open local file.
type File struct {
	handle *os.File
	info   storage.Info
}

// Size implements storage.File.
func (f *File) Size() int64 { return f.info.Size }

// Version is that of the file when it was opened.
func (f *File) Version() string { return f.info.Version }

// Descriptor lets the kernel read the file by itself.
func (f *File) Descriptor() uintptr { return f.handle.Fd() }

// ReadAt implements storage.File.
func (f *File) ReadAt(_ context.Context, p []byte, offset int64) (int, error) {
	n, err := f.handle.ReadAt(p, offset)
	if errors.Is(err, io.EOF) && offset+int64(n) < f.info.Size {
		return n, fmt.Errorf("%s: %w", f.handle.Name(), storage.ErrChanged)
	}
	return n, err
}

// Close implements storage.File.
func (f *File) Close() error { return f.handle.Close() }
