package nodes

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"

	"bergfs/cache"
	"bergfs/internal/spool"
	"bergfs/internal/storage"
)

const (
	// maxKeptBytes is the largest generated file that is held in memory. A larger one
	// is only measured, and is written again when it is opened.
	maxKeptBytes = 16 << 20
	// streamBufferBytes gathers short lines into few system calls.
	streamBufferBytes = 256 << 10
)

// writeFunc writes a file's contents, which must be the same each time.
type writeFunc func(ctx context.Context, w io.Writer) error

// generatedFile is a small file that bergfs composes, such as log.txt. Its ID must
// cover all that decides its bytes, because they are cached under that ID.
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

type measurementKey uint64

// measurement is a writer that counts bytes, and keeps them if they are few.
type measurement struct {
	size int64
	kept []byte
}

func (m *measurement) Write(p []byte) (int, error) {
	m.size += int64(len(p))
	if m.isKept() {
		m.kept = append(m.kept, p...)
	} else {
		m.kept = nil
	}
	return len(p), nil
}

func (m *measurement) isKept() bool { return m.size <= maxKeptBytes }

// measure calls write, unless the file's measurement is in the cache.
func (f *generatedFile) measure(ctx context.Context, write writeFunc) (*measurement, error) {
	return cache.Load(ctx, f.tree.Memory, measurementKey(f.ID), func(ctx context.Context) (*measurement, int64, error) {
		result := new(measurement)
		err := write(ctx, result)
		return result, int64(cap(result.kept)), err
	})
}

// Outline implements Costly.
func (f *generatedFile) Outline() Stat { return Stat{ModTime: f.ModTime} }

// StatForReading implements Costly.
func (f *generatedFile) StatForReading(ctx context.Context) (Stat, error) { return f.Stat(ctx) }

func (f *generatedFile) Stat(ctx context.Context) (Stat, error) {
	result, err := f.measure(ctx, f.write)
	if err != nil {
		return Stat{}, err
	}
	return Stat{Size: result.size, ModTime: f.ModTime}, nil
}

func (f *generatedFile) Open(ctx context.Context, _ Stat) (storage.File, error) {
	result, err := f.measure(ctx, f.write)
	if err != nil {
		return nil, err
	}
	if result.isKept() {
		return storage.Bytes(result.kept), nil
	}
	spilled, err := f.spill(ctx, result.size)
	if err == nil {
		return spilled, nil
	}
	// Without the disk, the file is written as it is read. A failure that was not the
	// disk's shows again then.
	record := spool.Record{Size: result.size, Key: fmt.Sprint("generated ", f.ID)}
	return f.tree.Spool.Transient(ctx, spool.Run{Record: record, Maker: spool.WriteFunc(f.Stream)}).Open(ctx)
}

// spill writes the file to the cache's disk, where any offset is cheap to read.
func (f *generatedFile) spill(ctx context.Context, size int64) (storage.File, error) {
	if !f.tree.Spool.NewAllowance().Covers(size) {
		return nil, spool.ErrNoRoom
	}
	scratch, err := f.tree.Disk.Scratch()
	if err != nil {
		return nil, err
	}
	if err := f.Stream(ctx, scratch); err != nil {
		return nil, errors.Join(err, scratch.Close())
	}
	return storage.FileOf(scratch, scratch, size), nil
}

// Stream implements Streamer.
func (f *generatedFile) Stream(ctx context.Context, w io.Writer) error {
	cached := cache.Get[measurement](f.tree.Memory, measurementKey(f.ID))
	if cached != nil && cached.isKept() {
		_, err := w.Write(cached.kept)
		return err
	}
	buffered := bufio.NewWriterSize(w, streamBufferBytes)
	if err := f.write(ctx, buffered); err != nil {
		return err
	}
	return buffered.Flush()
}
