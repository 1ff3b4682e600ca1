package fs

import (
	"context"
	"slices"

	"github.com/hanwen/go-fuse/v2/fuse"

	"bergfs/internal/fault"
	"bergfs/internal/parallel"
	"bergfs/nodes"
)

// pruneBatch is how many inodes one notification names.
const pruneBatch = 512

// prune asks the kernel to drop the older inodes that nobody is using. Left alone,
// it would keep one for each file that find ever saw, until the host ran short.
func (fs *filesystem) prune() {
	all := fs.inodes.newestFirst()
	for batch := range slices.Chunk(all[min(len(all), fs.inodes.limit/2):], pruneBatch) {
		numbers := make([]uint64, len(batch))
		for i, in := range batch {
			numbers[i] = in.number
		}
		if fs.server.PruneNotify(numbers) == fuse.ENOSYS {
			fs.dropFiles(batch)
		}
	}
}

// dropFiles makes the kernel look files and links up again. It spares directories,
// as a shell inside one would lose its way.
func (fs *filesystem) dropFiles(inodes []*inode) {
	for _, in := range inodes {
		if nodes.TypeOf(in.state().node) != nodes.TypeDir {
			fs.server.EntryNotify(in.parent.number, in.name)
		}
	}
}

// dropLostDirs drops the directories that are gone, or are now others.
func (fs *filesystem) dropLostDirs(inodes []*inode) {
	const atOnce = 8
	_ = parallel.Each(context.Background(), len(inodes), atOnce, func(ctx context.Context, i int) error {
		in := inodes[i]
		if nodes.TypeOf(in.state().node) != nodes.TypeDir {
			return nil
		}
		now, err := in.parent.state().node.(nodes.Dir).Lookup(ctx, in.name)
		if fault.Is(err, fault.NotFound) || fault.Is(err, fault.Denied) || err == nil && now.Info().ID != in.key.id {
			fs.server.EntryNotify(in.parent.number, in.name)
		}
		return nil
	})
}
