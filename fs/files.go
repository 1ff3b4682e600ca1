package fs

import (
	"context"
	"errors"
	"syscall"

	"github.com/hanwen/go-fuse/v2/fuse"

	"bergfs/internal/fault"
	"bergfs/internal/vfs"
)

type openFile struct {
	*vfs.File
	inode   *inode
	dropped dropBehind
}

func (fs *filesystem) Open(cancel <-chan struct{}, input *fuse.OpenIn, out *fuse.OpenOut) fuse.Status {
	if input.Flags&syscall.O_ACCMODE != syscall.O_RDONLY {
		return fuse.EROFS
	}
	return fs.serve("open", cancel, &input.InHeader, "", func(ctx context.Context, in *inode) error {
		file, err := fs.open(ctx, in)
		if fault.Is(err, fault.Stale) {
			// The kernel now looks the name up again, and must find another inode.
			fs.inodes.retire(in)
		}
		if err != nil {
			return err
		}
		out.Fh = fs.files.add(&openFile{File: file, inode: in})
		out.BackingID = fs.attach(in, file)
		if out.BackingID == 0 {
			out.OpenFlags = fuse.FOPEN_NOFLUSH | fuse.FOPEN_KEEP_CACHE
			return nil
		}
		out.OpenFlags = fuse.FOPEN_NOFLUSH | fuse.FOPEN_PASSTHROUGH
		fs.passthroughOpens.Add(1)
		return nil
	})
}

func (fs *filesystem) open(ctx context.Context, in *inode) (*vfs.File, error) {
	item, err := fs.describe(ctx, in, fs.tree.StatForReading)
	if err != nil {
		return nil, err
	}
	file, err := fs.tree.Open(ctx, item)
	if err != nil {
		return nil, err
	}
	// The kernel may have cached other contents for this inode.
	if err := in.contents.Check(file); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	if err := fs.announceSize(ctx, in, file); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// attach counts an open. The first decides whether the kernel reads the file by
// itself, as an inode can have only one backing file, and cannot mix the two ways.
func (fs *filesystem) attach(in *inode, file *vfs.File) (backing int32) {
	in.opening.Lock()
	defer in.opening.Unlock()
	fd, isLocal := file.Descriptor()
	if isLocal && in.opens == 0 {
		in.backing = fs.passthrough.register(fs.server, fd)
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
	in.opens--
	if in.opens == 0 && in.backing != 0 {
		fs.passthrough.unregister(fs.server, in.backing)
		in.backing = 0
	}
}

func (fs *filesystem) Read(cancel <-chan struct{}, input *fuse.ReadIn, buffer []byte) (fuse.ReadResult, fuse.Status) {
	var result fuse.ReadResult
	status := fs.serve("read", cancel, &input.InHeader, "", func(ctx context.Context, _ *inode) error {
		file := fs.files.get(input.Fh)
		offset := int64(input.Offset)
		fs.dropPagesBehind(file, offset)
		length := file.Available(offset, int(input.Size))
		fd, isLocal := file.Descriptor()
		if isLocal && length > 0 && isWhole(fd, file.Size()) {
			result = fuse.ReadResultFd(fd, offset, length)
			return nil
		}
		data, err := file.Read(ctx, buffer[:length], offset)
		if err != nil {
			return err
		}
		result = fuse.ReadResultData(data)
		return nil
	})
	return result, status
}

// isWhole reports whether a local file still has its size. Splicing from one that was
// truncated would give a short read where there must be an error.
func isWhole(fd uintptr, size int64) bool {
	var stat syscall.Stat_t
	return syscall.Fstat(int(fd), &stat) == nil && stat.Size >= size
}
