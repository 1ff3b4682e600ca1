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

type writeFunc func(ctx context.Context, w io.Writer) error

// generatedFile is a file that bergfs composes from metadata. Its ID covers all that
// decides its bytes.
type generatedFile struct {
	Place
	tree  *Tree
	write writeFunc
}

func (t *Tree) newGeneratedFile(place Place, write writeFunc) *generatedFile {
	return &generatedFile{Place: place, tree: t, write: write}
}

func (t *Tree) generatedMember(dir Place, name string, write writeFunc) member {
	return member{name: name, node: t.newGeneratedFile(dir.child(name), write)}
}

type generatedKey uint64

// measurement counts what is written to it, and keeps that if it is small.
type measurement struct {
	size int64
	kept []byte
}

func (m *measurement) Write(p []byte) (int, error) {
	if m.size += int64(len(p)); m.size <= maxKeptBytes {
		m.kept = append(m.kept, p...)
	} else {
		m.kept = nil
	}
	return len(p), nil
}

func (g *generatedFile) measure(ctx context.Context, write writeFunc) (*measurement, error) {
	return cache.Load(ctx, g.tree.Memory, generatedKey(g.ID), func(ctx context.Context) (*measurement, int64, error) {
		result := new(measurement)
		err := write(ctx, result)
		return result, int64(cap(result.kept)), err
	})
}

func (g *generatedFile) Stat(ctx context.Context) (Stat, error) {
	result, err := g.measure(ctx, g.write)
	if err != nil {
		return Stat{}, err
	}
	return Stat{Size: result.size, ModTime: g.ModTime}, nil
}

func (g *generatedFile) Open(ctx context.Context, _ Stat) (storage.File, error) {
	result, err := g.measure(ctx, g.write)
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

func (g *generatedFile) Stream(ctx context.Context, w io.Writer) error {
	if known := cache.Get[measurement](g.tree.Memory, generatedKey(g.ID)); known != nil && known.size <= maxKeptBytes {
		_, err := w.Write(known.kept)
		return err
	}
	buffered := bufio.NewWriterSize(w, 256<<10)
	if err := g.write(ctx, buffered); err != nil {
		return err
	}
	return buffered.Flush()
}
