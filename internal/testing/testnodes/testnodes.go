// Package testnodes is a tree made by hand, for tests of protocols. It has the names, the
// failures and the delays that a test asks for, and counts what is asked of it.
package testnodes

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"bergfs/internal/fault"
	"bergfs/internal/serve/access"
	"bergfs/internal/storage"
	"bergfs/internal/testing/testserve"
	"bergfs/internal/vfs"
	"bergfs/nodes"
)

// ModTime is that of every node.
var ModTime = time.Date(2026, 3, 5, 16, 45, 31, 0, time.UTC)

var lastID atomic.Uint64

func newPlace() nodes.Place { return nodes.Place{ID: lastID.Add(1), ModTime: ModTime} }

// Serve returns a server of a tree, on which everybody may read everything.
func Serve(t testing.TB, root *Dir) *testserve.Server {
	t.Helper()
	server := testserve.Open(t, t.TempDir(), testserve.Options{})
	log := server.Tree.Monitor
	files := vfs.New(root, vfs.Options{Monitor: log, Code: func(kind fault.Kind) string { return fmt.Sprint(kind) }})
	var err error
	server.Gate, err = access.NewGate(access.Options{Files: files, Monitor: log, IsPublic: true})
	require.NoError(t, err)
	t.Cleanup(server.Gate.Close)
	return server
}

// Dir is a directory that can change while it is served.
type Dir struct {
	nodes.Place
	// Err fails every request. It must be set before the directory is put into a tree.
	Err error
	// Listings counts the calls of List.
	Listings atomic.Int64

	mu       sync.Mutex
	children map[string]nodes.Node
}

// NewDir returns an empty directory.
func NewDir() *Dir { return &Dir{Place: newPlace(), children: map[string]nodes.Node{}} }

// Put sets the node at a path, and makes the directories above it. A nil node removes it.
func (d *Dir) Put(at string, node nodes.Node) {
	d.mu.Lock()
	defer d.mu.Unlock()
	name, rest, isDeeper := strings.Cut(at, "/")
	switch {
	case isDeeper:
		if d.children[name] == nil {
			d.children[name] = NewDir()
		}
		d.children[name].(*Dir).Put(rest, node)
	case node == nil:
		delete(d.children, name)
	default:
		d.children[name] = node
	}
}

// List implements nodes.Dir. Its order is not that of the names.
func (d *Dir) List(context.Context) (nodes.Listing, error) {
	d.Listings.Add(1)
	d.mu.Lock()
	defer d.mu.Unlock()
	var entries []nodes.Entry
	for _, name := range slices.Backward(slices.Sorted(maps.Keys(d.children))) {
		entries = append(entries, nodes.Entry{Name: name, Type: nodes.TypeOf(d.children[name]), ID: d.children[name].Info().ID})
	}
	return nodes.Listing{Len: len(entries), At: func(i int) nodes.Entry { return entries[i] }}, d.Err
}

// Lookup implements nodes.Dir.
func (d *Dir) Lookup(_ context.Context, name string) (nodes.Node, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	switch {
	case d.Err != nil:
		return nil, d.Err
	case d.children[name] == nil:
		return nil, fault.ErrNoEntry
	}
	return d.children[name], nil
}

// FailingDir returns a directory in which every request fails.
func FailingDir(err error) *Dir {
	dir := NewDir()
	dir.Err = err
	return dir
}

// Link returns a link to a path that is relative to its directory.
func Link(target ...string) *nodes.Link {
	return &nodes.Link{Place: newPlace(), Target: path.Join(target...)}
}

// File is a file. Its fields must be set before it is put into a tree.
type File struct {
	nodes.Place
	Contents string
	// StatErr fails Stat, and ReadErr each read that reaches the second half.
	StatErr, ReadErr error
	// BeforeStat and BeforeRead, if not nil, can hold a request up.
	BeforeStat, BeforeRead func(ctx context.Context)
	// Stats counts the calls of Stat, and Opened the contents that are not closed yet.
	Stats, Opened atomic.Int64
}

// Text returns a file.
func Text(contents string) *File { return &File{Place: newPlace(), Contents: contents} }

// Stat implements nodes.File.
func (f *File) Stat(ctx context.Context) (nodes.Stat, error) {
	f.Stats.Add(1)
	if f.BeforeStat != nil {
		f.BeforeStat(ctx)
	}
	if f.StatErr != nil {
		return nodes.Stat{}, f.StatErr
	}
	return nodes.Stat{Size: int64(len(f.Contents))}, nil
}

// Open implements nodes.File.
func (f *File) Open(context.Context, nodes.Stat) (storage.File, error) {
	f.Opened.Add(1)
	return contents{File: storage.Bytes([]byte(f.Contents)), file: f}, nil
}

type contents struct {
	storage.File
	file *File
}

func (c contents) ReadAt(ctx context.Context, p []byte, offset int64) (int, error) {
	if c.file.BeforeRead != nil {
		c.file.BeforeRead(ctx)
	}
	if c.file.ReadErr != nil && offset+int64(len(p)) > c.Size()/2 {
		return 0, c.file.ReadErr
	}
	return c.File.ReadAt(ctx, p, offset)
}

func (c contents) Close() error {
	c.file.Opened.Add(-1)
	return nil
}
