package spool

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/cache"
	"bergfs/internal/monitor"
	"bergfs/internal/storage"
)

// open returns a spool whose memory is new, and whose disk cache is in a directory. It
// has the least memory for reading ahead.
func open(t *testing.T, dir string, limit int64) *Spool {
	disk := cache.NewDisk(dir, limit)
	s := New(Options{
		Memory:      cache.NewMemory(1 << 20),
		Disk:        disk,
		Monitor:     monitor.New(monitor.Options{Output: t.Output()}),
		IsContended: func() bool { return false },
	})
	t.Cleanup(func() {
		assert.NoError(t, s.Close())
		assert.NoError(t, disk.Close())
	})
	return s
}

// fakeMaker writes some data, and counts its work. A point's position is its offset.
type fakeMaker struct {
	data []byte
	// failure, if set, follows the data.
	failure error

	starts, written, remeasures atomic.Int64
}

func randomMaker(size int) *fakeMaker {
	maker := &fakeMaker{data: make([]byte, size)}
	_, _ = rand.NewChaCha8([32]byte{byte(size), byte(size >> 8)}).Read(maker.data)
	return maker
}

func (m *fakeMaker) WriteFrom(_ context.Context, w io.Writer, from Point, _ []Point) error {
	m.starts.Add(1)
	for chunk := range slices.Chunk(m.data[from.Position:], 100_000) {
		if _, err := w.Write(chunk); err != nil {
			return err
		}
		m.written.Add(int64(len(chunk)))
	}
	return m.failure
}

func (m *fakeMaker) Remeasure(context.Context) { m.remeasures.Add(1) }

func (m *fakeMaker) write(ctx context.Context, w io.Writer) error {
	return m.WriteFrom(ctx, w, Point{}, nil)
}

// run has a point after each so many bytes, or none if that is 0.
func (m *fakeMaker) run(spacing int64) Run {
	record := Record{Size: int64(len(m.data)), Key: fmt.Sprintf("%p", m)}
	for offset := spacing; spacing > 0 && offset < record.Size; offset += spacing {
		record.Points = append(record.Points, Point{Offset: offset, Position: offset})
	}
	return Run{Record: record, Maker: m}
}

func openRuns(t *testing.T, s *Spool, header string, runs ...Run) storage.File {
	file, err := s.Concat(t.Context(), []byte(header), runs, 3).Open(t.Context())
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, file.Close()) })
	return file
}

func readAll(t *testing.T, s *Spool, run Run) ([]byte, error) {
	file := openRuns(t, s, "", run)
	defer file.Close()
	return io.ReadAll(storage.ReaderAt(t.Context(), file))
}

// checkRange may be called from any goroutine.
func checkRange(t *testing.T, file storage.File, want []byte, offset, length int) {
	buffer := make([]byte, min(length, len(want)-offset))
	_, err := file.ReadAt(t.Context(), buffer, int64(offset))
	assert.NoError(t, err)
	assert.True(t, slices.Equal(want[offset:offset+len(buffer)], buffer), "%d bytes at %d", length, offset)
}
