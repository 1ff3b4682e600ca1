package fs

import (
	"math"
	"syscall"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"

	"bergfs/internal/vfs"
	"bergfs/nodes"
)

const (
	// forever is how long the kernel may keep what is under a snapshot id.
	forever = 365 * 24 * time.Hour
	// blockSize makes cat, cp and stdio ask for large reads.
	blockSize = 128 << 10
	// sectorSize is the unit in which stat counts blocks.
	sectorSize = 512
)

var typeBits = [...]uint32{nodes.TypeFile: syscall.S_IFREG, nodes.TypeDir: syscall.S_IFDIR, nodes.TypeLink: syscall.S_IFLNK}

// timeout returns how long the kernel may keep an answer.
func (fs *filesystem) timeout(life nodes.Life) time.Duration {
	switch life {
	case nodes.Momentary:
		return 0
	case nodes.Forever:
		return forever
	}
	return fs.options.MaxAge
}

func (fs *filesystem) kernelAttributes(in *inode, attributes vfs.Attributes) fuse.Attr {
	attr := fuse.Attr{
		Ino:  attributes.ID,
		Mode: typeBits[attributes.Type] | fs.permissions(attributes.Type),
		Size: uint64(attributes.Size),
		// For a directory, one link tells find that the subdirectories are not counted.
		Nlink:   1,
		Blksize: blockSize,
		Owner:   fuse.Owner{Uid: fs.options.UID, Gid: fs.options.GID},
	}
	if attributes.Type == nodes.TypeFile {
		attr.Blocks = (attr.Size + sectorSize - 1) / sectorSize
	}
	if fs.options.SmallInodes {
		// A hash of 32 bits would collide, and diff and tar would take two files for one.
		attr.Ino = smallInode(in.number)
	} else if attributes.IsShared {
		attr.Nlink = 2
	}
	attr.SetTimes(&attributes.ModTime, &attributes.ModTime, &attributes.ModTime)
	return attr
}

func (fs *filesystem) permissions(nodeType nodes.Type) uint32 {
	switch nodeType {
	case nodes.TypeDir:
		return 0o555 &^ fs.options.Umask
	case nodes.TypeLink:
		return 0o777
	}
	return 0o444 &^ fs.options.Umask
}

// smallInode folds a number into 32 bits. It is never 0, which readdir takes for no entry.
func smallInode(number uint64) uint64 { return (number-1)%math.MaxUint32 + 1 }
