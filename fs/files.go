package fs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"syscall"

	"github.com/hanwen/go-fuse/v2/fuse"

	"bergfs/internal/fault"
	"bergfs/internal/storage"
	"bergfs/nodes"
)

type openFile struct {
	storage.File
	inode   *inode
	dropped dropBehind
}

// localFile is a file that the kernel can read by itself.
type localFile interface{ Descriptor() uintptr }

// storedFile is one of a table's own, local or remote, and not a rendered one.
type storedFile interface{ Version() string }

func (f *openFile) isRemote() bool {
	_, isStored := f.File.(storedFile)
	_, isLocal := f.File.(localFile)
	return isStored && !isLocal
}

func (fs *filesystem) Open(cancel <-chan struct{}, input *fuse.OpenIn, out *fuse.OpenOut) fuse.Status {
	if input.Flags&syscall.O_ACCMODE != syscall.O_RDONLY {
		return fuse.EROFS
	}
	return fs.serve("open", cancel, &input.InHeader, "", func(ctx context.Context, in *inode) error {
		s := in.state()
		if s.err != nil {
			return s.err
		}
		file, err := s.node.(nodes.File).Open(ctx, s.stat)
		if err != nil {
			return err
		}
		if !in.admits(file) {
			fs.inodes.retire(in)
			return errors.Join(errReplaced, file.Close())
		}
		out.Fh = fs.files.add(&openFile{File: file, inode: in})
		out.OpenFlags = fuse.FOPEN_NOFLUSH | fuse.FOPEN_KEEP_CACHE
		if out.BackingID = fs.attach(in, file); out.BackingID != 0 {
			out.OpenFlags = fuse.FOPEN_NOFLUSH | fuse.FOPEN_PASSTHROUGH
			fs.passthroughOpens.Add(1)
		}
		return nil
	})
}

var errReplaced error = fault.Stale.Errorf("the file was replaced")

// admits reports whether a file has the contents that the kernel may have cached
// for the inode. A remote file's version is known only once it is open.
func (in *inode) admits(file storage.File) bool {
	versioned, ok := file.(storedFile)
	if !ok {
		return true
	}
	in.opening.Lock()
	defer in.opening.Unlock()
	in.version = cmp.Or(in.version, versioned.Version())
	return in.version == versioned.Version()
}

// attach counts an open. The first decides whether the kernel reads the file by
// itself, as an inode can have only one backing file, and cannot mix the two ways.
func (fs *filesystem) attach(in *inode, file storage.File) (backing int32) {
	in.opening.Lock()
	defer in.opening.Unlock()
	if local, ok := file.(localFile); ok && in.opens == 0 {
		in.backing = fs.passthrough.register(fs.server, local.Descriptor())
	}
	in.opens++
	in.everOpened.Add(1)
	return in.backing
}

func (fs *filesystem) Release(_ <-chan struct{}, input *fuse.ReleaseIn) {
	file := fs.files.remove(input.Fh)
	if file == nil {
		return
	}
	defer file.Close()
	in := file.inode
	in.opening.Lock()
	defer in.opening.Unlock()
	if in.opens--; in.opens == 0 && in.backing != 0 {
		fs.passthrough.unregister(fs.server, in.backing)
		in.backing = 0
	}
}

// Read fills the buffer or fails, because the kernel takes a short read for the
// end of the file.
func (fs *filesystem) Read(cancel <-chan struct{}, input *fuse.ReadIn, buffer []byte) (result fuse.ReadResult, status fuse.Status) {
	status = fs.serve("read", cancel, &input.InHeader, "", func(ctx context.Context, _ *inode) error {
		file, offset := fs.files.get(input.Fh), int64(input.Offset)
		fs.noteRead(file, offset)
		buffer = buffer[:max(0, min(int64(input.Size), file.Size()-offset))]
		if local, ok := file.File.(localFile); ok && len(buffer) > 0 && isWhole(local, file.Size()) {
			result = fuse.ReadResultFd(local.Descriptor(), offset, len(buffer))
			return nil
		}
		if len(buffer) > 0 {
			if n, err := file.ReadAt(ctx, buffer, offset); n < len(buffer) && (err == nil || errors.Is(err, io.EOF)) {
				return fmt.Errorf("the file ends at byte %d, not at %d", offset+int64(n), file.Size())
			} else if n < len(buffer) {
				return err
			}
		}
		result = fuse.ReadResultData(buffer)
		return nil
	})
	return result, status
}

// isWhole guards a splice, which would pass a truncated file off as a short one.
func isWhole(file localFile, size int64) bool {
	var stat syscall.Stat_t
	return syscall.Fstat(int(file.Descriptor()), &stat) == nil && stat.Size >= size
}
