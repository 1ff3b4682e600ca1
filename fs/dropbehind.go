package fs

import "sync/atomic"

const (
	// largeFile is the size from which a file is not worth holding in memory twice.
	largeFile = 64 << 20
	// The kernel's read-ahead stays well within dropLag of the reader.
	dropLag, dropStep = 8 << 20, 4 << 20
)

// dropBehind is how far a handle has told the kernel to let go of what was read.
//
// A large file's bytes are in the page cache already, under the local file or the
// disk cache's. A second copy under the mount would double the memory that a long
// read takes, and filling fresh pages costs more than the rest of the read.
type dropBehind struct {
	upTo atomic.Int64
	busy atomic.Bool
}

// noteRead drops pages behind a reader that goes through a large file in order and
// alone. Those who jump about, or read together, do use them again.
func (fs *filesystem) noteRead(file *openFile, offset int64) {
	from, to := file.dropped.upTo.Load(), offset-dropLag
	switch {
	case file.Size() < largeFile:
	case offset < from-dropLag || to > from+largeFile:
		file.dropped.upTo.Store(offset)
	case to-from >= dropStep && file.inode.isOpenOnce() && file.dropped.busy.CompareAndSwap(false, true):
		file.dropped.upTo.Store(to)
		go func() { // the kernel may need other requests answered first
			defer file.dropped.busy.Store(false)
			fs.server.InodeNotify(file.inode.number, from, to-from)
		}()
	}
}

func (in *inode) isOpenOnce() bool {
	in.opening.Lock()
	defer in.opening.Unlock()
	return in.opens == 1
}
