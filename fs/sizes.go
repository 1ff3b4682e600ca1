package fs

import (
	"context"
	"fmt"

	"github.com/hanwen/go-fuse/v2/fuse"

	"bergfs/internal/vfs"
)

// A lookup does not wait for a size that takes work. The kernel lets one process at a
// time look up a name, and the others wait where not even SIGKILL reaches them. So such
// an inode starts with attributes that have already expired, and learns its size from
// the first stat or open.

// outline describes an item for a lookup.
func (fs *filesystem) outline(ctx context.Context, item *vfs.Item) (*vfs.Item, error) {
	if !canAnnounceSizes {
		return fs.tree.Stat(ctx, item)
	}
	return fs.tree.Outline(ctx, item)
}

// describe returns the inode's item with its size and time as they are now.
func (fs *filesystem) describe(ctx context.Context, in *inode, stat func(context.Context, *vfs.Item) (*vfs.Item, error)) (*vfs.Item, error) {
	item := in.item()
	// A file that failed at its lookup stays that way. The next lookup finds another inode.
	if item.IsSettled() || item.HasFailed() {
		return item, nil
	}
	described, err := stat(ctx, item)
	if err != nil {
		return nil, err
	}
	if described.IsSettled() {
		return in.settle(described), nil
	}
	return described, nil
}

// announceSize makes sure that the kernel knows a file's size before the file is open.
// A read would ask for it, but sendfile and splice would find the file empty. The only
// way to tell the kernel unasked is to hand it the last byte.
func (fs *filesystem) announceSize(ctx context.Context, in *inode, file *vfs.File) error {
	if !in.lacksSize.Load() || file.Size() == 0 {
		return nil
	}
	offset := file.Size() - 1
	last, err := file.Read(ctx, make([]byte, 1), offset)
	if err != nil {
		return err
	}
	status := fs.server.InodeNotifyStoreCache(in.number, offset, last)
	if status != fuse.OK {
		return fmt.Errorf("telling the kernel the file's size: %v", status)
	}
	in.lacksSize.Store(false)
	return nil
}
