// Package nodes is the tree that bergfs shows, as Dir, File and Link values. It
// knows nothing of FUSE, so the ls and cat commands walk the same tree.
package nodes

import (
	"context"
	"io"
	"time"

	"bergfs/internal/fault"
	"bergfs/internal/storage"
)

// Node is a Dir, a File or a *Link. Making one costs nothing.
type Node interface{ Info() Place }

// Dir is a directory. Only fault.NotFound means that a name does not exist.
type Dir interface {
	Node
	// List returns the whole listing, which never changes afterwards, or an error.
	List(ctx context.Context) (Listing, error)
	// Lookup also finds names that are not listed.
	Lookup(ctx context.Context, name string) (Node, error)
}

// File is a regular file.
type File interface {
	Node
	// Stat learns the exact size, for which it may have to go through all rows. Beside
	// an error it returns what it knows, if anything.
	Stat(ctx context.Context) (Stat, error)
	// Open returns the contents that Stat described, or fault.Stale.
	Open(ctx context.Context, stat Stat) (storage.File, error)
}

// Streamer is a File that can be written out without knowing its size.
type Streamer interface {
	Stream(ctx context.Context, w io.Writer) error
}

// Costly is a File whose size takes work to learn, so that a lookup should not ask.
type Costly interface {
	File
	// Outline returns all that Stat does but the size, without any work.
	Outline() Stat
	// StatForReading is Stat for a caller who is about to read the file. It may keep the
	// bytes that it had to make.
	StatForReading(ctx context.Context) (Stat, error)
}

// Changing is a Dir whose time moves with commits, and so is not in its Place.
type Changing interface {
	// LastChange returns false while the time is not worth finding out.
	LastChange(ctx context.Context) (time.Time, bool)
}

// Inventory is a Dir whose names depend on the files that a version has, so that a
// tool must list it before it can read them.
type Inventory interface {
	Dir
	IsInventory()
}

// Attributed is a File with extended attributes.
type Attributed interface{ Attributes() []Attribute }

// Attribute is an extended attribute.
type Attribute struct{ Name, Value string }

// Link is a symbolic link.
type Link struct {
	Place
	Target string
	// Err is why a link that is known to exist cannot be followed.
	Err error
}

// Stat describes a file's contents.
type Stat struct {
	Size    int64
	ModTime time.Time
	// Version tells apart the contents that one inode number has had.
	Version string
	// Shared marks a file that is in several directories, as a hard link is.
	Shared bool
}

func newLink(dir Place, name, target string) *Link {
	return &Link{Place: dir.child(name, target), Target: target}
}

// errStale makes the caller look a file up again.
var errStale error = fault.Stale.Errorf("the file changed since it was looked up")
