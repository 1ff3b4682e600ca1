package fs

import "sync/atomic"

const (
	// largeFile is the size from which a file is not worth holding in memory twice.
	largeFile = 64 << 20
	// dropLag is how far behind a read pages are kept. The kernel's read-ahead stays
	// well within it.
	dropLag = 8 << 20
	// dropStep is the least that is worth a notification to the kernel.
	dropStep = 4 << 20
)

// dropBehind is how far a handle has told the kernel to let go of what was read.
//
// A large local or rendered file is in the page cache already, as itself or in the
// disk cache. A second copy under the mount would double the memory that one long
// read takes, so it is kept only for a file that is opened again.
type dropBehind struct {
	upTo atomic.Int64
	busy atomic.Bool
}

// dropPagesBehind drops pages behind a reader that goes through a large file in order.
// It keeps them for a reader that jumps about, which may use them again, and for a remote
// file, which may have no other copy.
func (fs *filesystem) dropPagesBehind(file *openFile, offset int64) {
	if file.Size() < largeFile || file.IsRemote() {
		return
	}
	from := file.dropped.upTo.Load()
	to := offset - dropLag
	hasJumped := offset < from-dropLag || to > from+largeFile
	if hasJumped {
		file.dropped.upTo.Store(offset)
		return
	}
	if to-from < dropStep || file.inode.everOpened.Load() > 1 {
		return
	}
	wasBusy := file.dropped.busy.Swap(true)
	if wasBusy {
		return
	}
	file.dropped.upTo.Store(to)
	// The kernel may need other requests answered before it takes the notification.
	go func() {
		defer file.dropped.busy.Store(false)
		fs.server.InodeNotify(file.inode.number, from, to-from)
	}()
}
