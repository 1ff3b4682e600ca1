package nodes

import (
	"bufio"
	"context"
	"errors"
	"io"

	"bergfs/cache"
	"bergfs/internal/storage"
)

// maxKeptBytes is the largest generated file that is held in memory. Larger ones
// are only measured, and are rendered again, to disk, when they are opened.
const maxKeptBytes = 16 << 20

type render func(ctx context.Context, w io.Writer) error

// generated is a file that bergfs composes from metadata. Its ID covers all that
// decides its bytes.
type generated struct {
	Place
	tree   *Tree
	render render
}

func (t *Tree) generated(place Place, render render) *generated { return &generated{place, t, render} }

func (t *Tree) generatedItem(dir Place, name string, render render) item {
	return item{name: name, node: t.generated(dir.child(name), render)}
}

type generatedKey uint64

// measured counts what is written to it, and keeps that if it is small.
type measured struct {
	size int64
	kept []byte
}

func (m *measured) Write(p []byte) (int, error) {
	if m.size += int64(len(p)); m.size <= maxKeptBytes {
		m.kept = append(m.kept, p...)
	} else {
		m.kept = nil
	}
	return len(p), nil
}

func (g *generated) measure(ctx context.Context, render render) (*measured, error) {
	return cache.Load(ctx, g.tree.Memory, generatedKey(g.ID), func(ctx context.Context) (*measured, int64, error) {
		result := new(measured)
		err := render(ctx, result)
		return result, int64(cap(result.kept)), err
	})
}

func (g *generated) Stat(ctx context.Context) (Stat, error) {
	result, err := g.measure(ctx, g.render)
	if err != nil {
		return Stat{}, err
	}
	return Stat{Size: result.size, ModTime: g.ModTime}, nil
}

func (g *generated) Open(ctx context.Context, _ Stat) (storage.File, error) {
	result, err := g.measure(ctx, g.render)
	if err != nil {
		return nil, err
	}
	if result.size <= maxKeptBytes {
		return storage.Bytes(result.kept), nil
	}
	scratch, err := g.tree.Disk.Scratch()
	if err != nil {
		return nil, err
	}
	if err := g.Stream(ctx, scratch); err != nil {
		return nil, errors.Join(err, scratch.Close())
	}
	return storage.FileOf(scratch, scratch, result.size), nil
}

func (g *generated) Stream(ctx context.Context, w io.Writer) error {
	if known := cache.Get[measured](g.tree.Memory, generatedKey(g.ID)); known != nil && known.size <= maxKeptBytes {
		_, err := w.Write(known.kept)
		return err
	}
	buffered := bufio.NewWriterSize(w, 256<<10)
	if err := g.render(ctx, buffered); err != nil {
		return err
	}
	return buffered.Flush()
}
