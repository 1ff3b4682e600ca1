// Package nodes is the tree that bergfs shows, as Dir, File and Link values. It
// knows nothing of FUSE, so the ls and cat commands walk the same tree.
package nodes

import (
	"context"
	"encoding/binary"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"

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
	// Stat learns the exact size, for which it may have to render the file. Beside
	// an error it returns what it knows, if anything.
	Stat(ctx context.Context) (Stat, error)
	// Open returns the contents that Stat described, or fault.Stale.
	Open(ctx context.Context, stat Stat) (storage.File, error)
}

// Streamer is a File that can be written out without knowing its size.
type Streamer interface {
	Stream(ctx context.Context, w io.Writer) error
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

// Life is how long a name goes on meaning the same node.
type Life uint8

const (
	// Moving names are good until the next refresh.
	Moving Life = iota
	Forever
	// Momentary names must be looked up each time.
	Momentary
)

// Place is what is known of a node without any work.
type Place struct {
	// ID is the inode number. It follows from what the node is, so it survives a
	// remount.
	ID      uint64
	ModTime time.Time
	Life    Life
	// Fixed marks a directory in which nothing ever changes.
	Fixed bool
}

// Info implements Node.
func (p Place) Info() Place { return p }

// child returns the place of a name in a directory. Whatever else decides the
// child's contents goes into the identity too.
func (p Place) child(name string, identity ...string) Place {
	place := Place{ID: hashID(p.ID, name, identity...), ModTime: p.ModTime, Fixed: p.Fixed}
	if p.Fixed {
		place.Life = Forever
	}
	return place
}

// fixedAt marks a directory that never changes, though its name may go.
func (p Place) fixedAt(modTime time.Time) Place {
	p.Fixed, p.ModTime = true, modTime
	return p
}

func (p Place) at(modTime time.Time) Place {
	p.ModTime = modTime
	return p
}

func hashID(seed uint64, name string, more ...string) uint64 {
	var buffer [320]byte
	data := append(binary.LittleEndian.AppendUint64(buffer[:0], seed), name...)
	for _, part := range more {
		data = append(append(data, 0), part...)
	}
	// 63 bits suit programs that take the number as signed; 0 and 1 are special.
	return xxhash.Sum64(data)>>1 | 2
}

// unknownTime dates what has no time of its own. Unlike 1970, it troubles neither
// tar nor zip.
var unknownTime = time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)

// Type is a node's kind, as a listing gives it.
type Type uint8

const (
	TypeFile Type = iota
	TypeDir
	TypeLink
)

// TypeOf returns a node's kind.
func TypeOf(node Node) Type {
	switch node.(type) {
	case Dir:
		return TypeDir
	case *Link:
		return TypeLink
	}
	return TypeFile
}

// Entry is one name in a listing.
type Entry struct {
	Name string
	Type Type
	ID   uint64
}

// Listing makes its entries on demand, as there can be millions.
type Listing struct {
	Len int
	At  func(i int) Entry
}

func listingOf(entries []Entry) Listing {
	return Listing{Len: len(entries), At: func(i int) Entry { return entries[i] }}
}

func sortedListing(entries []Entry) Listing {
	slices.SortFunc(entries, func(a, b Entry) int { return strings.Compare(a.Name, b.Name) })
	return listingOf(entries)
}

func entryOf(name string, node Node) Entry { return Entry{name, TypeOf(node), node.Info().ID} }

func newLink(dir Place, name, target string) *Link {
	return &Link{Place: dir.child(name, target), Target: target}
}

var errStale error = fault.Stale.Errorf("the file changed since it was looked up")
