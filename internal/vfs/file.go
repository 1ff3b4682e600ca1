package vfs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"

	"bergfs/internal/fault"
	"bergfs/internal/progress"
	"bergfs/internal/storage"
	"bergfs/nodes"
)

// copyBytes is large enough that a remote file's read-ahead grows quickly.
const copyBytes = 1 << 20

var (
	errIsDirectory error = fault.Invalid.Errorf("it is a directory").WithRemedy("bergfs ls shows what is in it")
	errReplaced    error = fault.Stale.Errorf("the file was replaced")
)

// File is an open file, whose contents do not change.
type File struct{ contents storage.File }

// localFile is a file that a kernel can read by itself.
type localFile interface{ Descriptor() uintptr }

// storedFile is one of a table's own, local or remote, and not a rendered one.
type storedFile interface{ Version() string }

// Open returns the contents of an item that Stat returned. If they no longer fit what
// Stat said, the error is fault.Stale, and the caller should look the name up again.
func (f *FS) Open(ctx context.Context, item *Item) (*File, error) {
	node, isFile := item.node.(nodes.File)
	if !isFile {
		return nil, errIsDirectory
	}
	if item.failure != nil {
		return nil, item.failure
	}
	contents, err := node.Open(item.asSubject(ctx), item.stat)
	if err != nil {
		return nil, err
	}
	return &File{contents: contents}, nil
}

// OpenLatest is Stat and Open for a caller that has not been told a size. Opening a
// remote file can correct its recorded size, so it tries a second time.
func (f *FS) OpenLatest(ctx context.Context, item *Item) (*File, error) {
	file, err := f.statAndOpen(ctx, item)
	if fault.Is(err, fault.Stale) {
		return f.statAndOpen(ctx, item)
	}
	return file, err
}

func (f *FS) statAndOpen(ctx context.Context, item *Item) (*File, error) {
	item, err := f.StatForReading(ctx, item)
	if err != nil {
		return nil, err
	}
	return f.Open(ctx, item)
}

// Copy writes out a whole file. Where it can, it starts without learning the size.
func (f *FS) Copy(ctx context.Context, w io.Writer, item *Item) error {
	if streamer, ok := item.node.(nodes.Streamer); ok {
		return streamer.Stream(ctx, w)
	}
	file, err := f.OpenLatest(ctx, item)
	if err != nil {
		return err
	}
	defer file.Close()
	meter := progress.From(ctx)
	meter.Measure("bytes")
	meter.Expect(file.Size())
	buffer := make([]byte, min(copyBytes, file.Size()))
	for offset := int64(0); offset < file.Size(); offset += copyBytes {
		data, err := file.Read(ctx, buffer, offset)
		if err != nil {
			return err
		}
		if _, err := w.Write(data); err != nil {
			return err
		}
		meter.Add(int64(len(data)))
	}
	return nil
}

// Size is exact.
func (f *File) Size() int64 { return f.contents.Size() }

// Close releases the file.
func (f *File) Close() error { return f.contents.Close() }

// Available returns how many bytes a read of some length at an offset must give.
func (f *File) Available(offset int64, length int) int {
	return int(max(0, min(int64(length), f.Size()-offset)))
}

// Read fills the buffer up to the end of the file, or fails. Clients take a short read
// for the end, so there is never one before it.
func (f *File) Read(ctx context.Context, buffer []byte, offset int64) ([]byte, error) {
	buffer = buffer[:f.Available(offset, len(buffer))]
	if len(buffer) == 0 {
		return buffer, nil
	}
	count, err := f.contents.ReadAt(ctx, buffer, offset)
	switch {
	case count == len(buffer):
		return buffer, nil
	case err == nil || errors.Is(err, io.EOF):
		return nil, fmt.Errorf("the file ends at byte %d, not at %d", offset+int64(count), f.Size())
	}
	return nil, err
}

// Descriptor returns the file descriptor of a stored file on this host.
func (f *File) Descriptor() (fd uintptr, isLocal bool) {
	local, isLocal := f.contents.(localFile)
	if !isLocal {
		return 0, false
	}
	return local.Descriptor(), true
}

// IsRemote reports whether the file is stored on another host.
func (f *File) IsRemote() bool {
	_, isStored := f.contents.(storedFile)
	_, isLocal := f.Descriptor()
	return isStored && !isLocal
}

// VersionPin keeps the opens of one Identity to the same contents, for a client that
// caches them. A remote file's version is known only once it is open, so the Identity
// cannot cover it. The zero value is ready for use.
type VersionPin struct {
	mu      sync.Mutex
	version string
}

// Check returns fault.Stale if the file is not the one that was checked first.
func (p *VersionPin) Check(file *File) error {
	stored, isStored := file.contents.(storedFile)
	if !isStored {
		return nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.version = cmp.Or(p.version, stored.Version())
	if p.version != stored.Version() {
		return errReplaced
	}
	return nil
}
