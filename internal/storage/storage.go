// Package storage defines how bergfs reads the places where tables live. Each
// kind of store is a package below this one. Nothing here can write.
//
// A missing object is an error that wraps fs.ErrNotExist and has the kind
// fault.Damaged: only the caller knows whether it had a right to expect it.
package storage

import (
	"bytes"
	"context"
	"io"
	"time"
)

// Store reads objects and lists directories. Locations are literal: nothing in
// them is percent-decoded or cleaned.
type Store interface {
	// Stat describes an object. A directory is a missing object.
	Stat(ctx context.Context, location string) (Info, error)
	// List returns the direct children of a directory, in any order. A missing
	// directory is either missing or empty, as object stores cannot tell.
	List(ctx context.Context, dir string) ([]Entry, error)
	// ReadAll reads an object to its real end, or fails if that is past limit.
	ReadAll(ctx context.Context, object Object, limit int64) ([]byte, error)
	// Open prepares an object for random reads. The file outlives ctx.
	Open(ctx context.Context, object Object) (File, error)
}

// Object names something to read.
type Object struct {
	Location string
	// Size is the length that metadata records, or 0. It is only a hint.
	Size int64
	// Owner identifies the table that promises the object never changes. Only
	// objects with an owner may be kept in the disk cache.
	Owner string
}

// MayChange reports whether no table vouches for the object.
func (o Object) MayChange() bool { return o.Owner == "" }

// Info describes one version of an object.
type Info struct {
	Size    int64
	ModTime time.Time
	// Version changes whenever the contents do: an ETag, a generation, a time.
	Version string
}

// Entry is a child of a directory.
type Entry struct {
	Name  string
	IsDir bool
}

// File is one version of an object, safe for concurrent reads.
type File interface {
	// Size is the real length.
	Size() int64
	// ReadAt follows io.ReaderAt: it fills p, or says why not.
	ReadAt(ctx context.Context, p []byte, offset int64) (int, error)
	io.Closer
}

// ReaderAt adapts a file for libraries that know no context.
func ReaderAt(ctx context.Context, file File) *io.SectionReader {
	return io.NewSectionReader(readerAt{ctx, file}, 0, file.Size())
}

type readerAt struct {
	ctx  context.Context
	file File
}

func (r readerAt) ReadAt(p []byte, offset int64) (int, error) {
	return r.file.ReadAt(r.ctx, p, offset)
}

// FileOf is the reverse of ReaderAt, for contents that need no context to read.
func FileOf(reader io.ReaderAt, closer io.Closer, size int64) File {
	return plainFile{reader, closer, size}
}

// Bytes returns a file that holds data.
func Bytes(data []byte) File {
	return FileOf(bytes.NewReader(data), io.NopCloser(nil), int64(len(data)))
}

type plainFile struct {
	reader io.ReaderAt
	io.Closer
	size int64
}

func (f plainFile) Size() int64 { return f.size }

func (f plainFile) ReadAt(_ context.Context, p []byte, offset int64) (int, error) {
	return f.reader.ReadAt(p, offset)
}
