package web_test

import (
	"bytes"
	"context"
	"io"
	"sync/atomic"
	"testing"

	"github.com/cespare/xxhash/v2"

	"bergfs/internal/fault"
	"bergfs/internal/storage"
	"bergfs/internal/testing/testserve"
	"bergfs/nodes"
)

const orders = "/files/shop/orders/"

func serve(t *testing.T, source string, options testserve.Options) (*testserve.Server, testserve.Client) {
	server := testserve.Open(t, source, options)
	return server, testserve.Client{T: t, URL: server.Web(nil)}
}

func servePublic(t *testing.T, source string) (*testserve.Server, testserve.Client) {
	return serve(t, source, testserve.Options{IsPublic: true})
}

// scriptedDir is a tree whose files do what a test tells them to.
type scriptedDir struct {
	files   map[string]*scriptedFile
	listing nodes.Listing
}

func (*scriptedDir) Info() nodes.Place                             { return nodes.Place{ID: 1} }
func (d *scriptedDir) List(context.Context) (nodes.Listing, error) { return d.listing, nil }

func (d *scriptedDir) Lookup(_ context.Context, name string) (nodes.Node, error) {
	file, isThere := d.files[name]
	if !isThere {
		return nil, fault.ErrNoEntry
	}
	return namedFile{scriptedFile: file, name: name}, nil
}

// scriptedFile is a rendered file, whose size takes a pass over it.
type scriptedFile struct {
	write func(ctx context.Context, w io.Writer) error
	// isTooLarge makes it one that can only be streamed.
	isTooLarge bool
	sizings    atomic.Int64
}

type namedFile struct {
	*scriptedFile
	name string
}

func (f namedFile) Info() nodes.Place {
	return nodes.Place{ID: xxhash.Sum64String(f.name), Life: nodes.Forever}
}

func (*scriptedFile) Outline() nodes.Stat                             { return nodes.Stat{} }
func (f *scriptedFile) Stream(ctx context.Context, w io.Writer) error { return f.write(ctx, w) }

func (f *scriptedFile) StatForReading(ctx context.Context) (nodes.Stat, error) { return f.Stat(ctx) }

func (f *scriptedFile) Stat(ctx context.Context) (nodes.Stat, error) {
	if f.isTooLarge {
		return nodes.Stat{}, fault.TooLarge.Errorf("it is past --max-render")
	}
	f.sizings.Add(1)
	var contents bytes.Buffer
	err := f.write(ctx, &contents)
	return nodes.Stat{Size: int64(contents.Len())}, err
}

func (f *scriptedFile) Open(ctx context.Context, _ nodes.Stat) (storage.File, error) {
	var contents bytes.Buffer
	err := f.write(ctx, &contents)
	return storage.Bytes(contents.Bytes()), err
}

// writing returns a file that has a text, and then ends with an error or nil.
func writing(text string, end error) *scriptedFile {
	return &scriptedFile{write: func(_ context.Context, w io.Writer) error {
		if _, err := io.WriteString(w, text); err != nil {
			return err
		}
		return end
	}}
}

// pausing returns a file whose second half comes once a channel is closed.
func pausing(first, second string, resume <-chan struct{}) *scriptedFile {
	return &scriptedFile{write: func(ctx context.Context, w io.Writer) error {
		if _, err := io.WriteString(w, first); err != nil {
			return err
		}
		select {
		case <-resume:
		case <-ctx.Done():
			return ctx.Err()
		}
		_, err := io.WriteString(w, second)
		return err
	}}
}

func serveFiles(t *testing.T, options testserve.Options, files map[string]*scriptedFile) (*testserve.Server, testserve.Client) {
	options.Root = &scriptedDir{files: files}
	options.IsPublic = options.Users == ""
	return serve(t, t.TempDir(), options)
}
