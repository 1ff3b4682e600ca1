package fs

import (
	"context"
	"slices"

	"github.com/hanwen/go-fuse/v2/fuse"

	"bergfs/internal/fault"
	"bergfs/internal/parallel"
	"bergfs/nodes"
)

const (
	// pruneBatch is how many inodes one notification names.
	pruneBatch = 512
	// checksAtOnce is how many directories a refresh asks the catalog about at a time.
	checksAtOnce = 8
)

// prune asks the kernel to drop the older inodes that nobody is using. Left alone,
// it would keep one for each file that find ever saw, until the host ran short.
func (fs *filesystem) prune() {
	for batch := range slices.Chunk(fs.inodes.surplus(), pruneBatch) {
		numbers := make([]uint64, len(batch))
		for i, in := range batch {
			numbers[i] = in.number
		}
		status := fs.server.PruneNotify(numbers)
		if status == fuse.ENOSYS {
			fs.dropFiles(batch)
		}
	}
}

// refresh makes the kernel ask again about every moving name.
func (fs *filesystem) refresh() {
	fs.dropRevoked()
	moving := slices.DeleteFunc(fs.inodes.newestFirst(), func(in *inode) bool {
		return in.item().Attributes().NameLife == nodes.Forever
	})
	fs.dropFiles(moving)
	dirs := slices.DeleteFunc(moving, func(in *inode) bool { return in.item().Type() != nodes.TypeDir })
	// No call fails, so there is no error to return.
	_ = parallel.Each(context.Background(), len(dirs), checksAtOnce, func(ctx context.Context, i int) error {
		fs.refreshDir(ctx, dirs[i])
		return nil
	})
	fs.dropAttributes(fs.inodes.root)
}

// dropRevoked takes from the kernel what a reload has taken away. Its pages would otherwise
// go on serving a reader who has the file open.
func (fs *filesystem) dropRevoked() {
	const allPages = 0
	for _, in := range fs.inodes.newestFirst() {
		if in.item().IsRevoked() {
			fs.server.InodeNotify(in.number, 0, allPages)
			fs.server.EntryNotify(in.parent.number, in.name)
		}
	}
}

// dropFiles makes the kernel look files and links up again. It spares directories,
// as a shell inside one would lose its way.
func (fs *filesystem) dropFiles(inodes []*inode) {
	for _, in := range inodes {
		if in.item().Type() != nodes.TypeDir {
			fs.server.EntryNotify(in.parent.number, in.name)
		}
	}
}

// refreshDir drops a directory that is gone, or is now another.
func (fs *filesystem) refreshDir(ctx context.Context, in *inode) {
	now, err := fs.tree.Find(ctx, in.parent.item(), in.name)
	isGone := fault.Is(err, fault.NotFound) || fault.Is(err, fault.Denied)
	isAnother := err == nil && now.Attributes().ID != in.key.id
	if isGone || isAnother {
		fs.server.EntryNotify(in.parent.number, in.name)
		return
	}
	fs.dropAttributes(in)
}

func (fs *filesystem) dropAttributes(in *inode) {
	const noPages = -1
	fs.server.InodeNotify(in.number, noPages, 0)
}
