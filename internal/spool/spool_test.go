package spool

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/cache"
	"bergfs/internal/monitor"
	"bergfs/internal/storage"
)

// open returns a spool whose memory is new, and whose disk cache is in a directory.
func open(t *testing.T, dir string, limit int64) *Spool {
	disk := cache.NewDisk(dir, limit)
	t.Cleanup(func() { assert.NoError(t, disk.Close()) })
	return New(Options{Memory: cache.NewMemory(1 << 20), Disk: disk, Monitor: monitor.New(monitor.Options{Output: t.Output()})})
}

// countedText writes a text, and counts how often.
type countedText struct {
	text   string
	writes int
}

func (c *countedText) write(_ context.Context, w io.Writer) error {
	c.writes++
	_, err := io.WriteString(w, c.text)
	return err
}

func measure(t *testing.T, s *Spool, key string, write WriteFunc) (*Sequence, error) {
	record, err := s.Remember(t.Context(), key, func(ctx context.Context) (Record, error) { return s.Store(ctx, key, write) })
	return Concat(t.Context(), s.Segment(record, write)), err
}

func readAll(t *testing.T, segment Segment) (string, error) {
	file, err := segment.Open(t.Context())
	require.NoError(t, err)
	defer file.Close()
	data, err := io.ReadAll(storage.ReaderAt(t.Context(), file))
	return string(data), err
}

// fileWith returns the file of the cache that starts with a text.
func fileWith(t *testing.T, dir, text string) string {
	var found string
	require.NoError(t, filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		data, _ := os.ReadFile(path)
		if strings.HasPrefix(string(data), text) {
			found = path
		}
		return err
	}))
	require.NotEmpty(t, found)
	return found
}

func TestBytesOutliveTheProcessAndSizesOutliveTheBytes(t *testing.T) {
	dir := t.TempDir()
	text := &countedText{text: "some rows"}
	for range 2 {
		sequence, err := measure(t, open(t, dir, 1<<20), "key", text.write)
		require.NoError(t, err)
		got, err := readAll(t, sequence)
		require.NoError(t, err)
		assert.Equal(t, text.text, got)
	}
	assert.Equal(t, 1, text.writes)

	require.NoError(t, os.Remove(fileWith(t, dir, text.text)))
	sequence, err := measure(t, open(t, dir, 1<<20), "key", text.write)
	require.NoError(t, err)
	assert.EqualValues(t, len(text.text), sequence.Size())
	assert.Equal(t, 1, text.writes)
	got, err := readAll(t, sequence)
	require.NoError(t, err)
	assert.Equal(t, text.text, got)
	assert.Equal(t, 2, text.writes)
}

func TestDamagedBytesAreWrittenAgain(t *testing.T) {
	dir := t.TempDir()
	text := &countedText{text: "some rows"}
	sequence, err := measure(t, open(t, dir, 1<<20), "key", text.write)
	require.NoError(t, err)
	path := fileWith(t, dir, text.text)
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	data[0] ^= 1
	require.NoError(t, os.WriteFile(path, data, 0o600))

	got, err := readAll(t, sequence)
	require.NoError(t, err)
	assert.Equal(t, text.text, got)
	assert.Equal(t, 2, text.writes)
}

func TestBytesThatComeBackInAnotherSizeFailTheRead(t *testing.T) {
	dir := t.TempDir()
	text := &countedText{text: "some rows"}
	sequence, err := measure(t, open(t, dir, 1<<20), "key", text.write)
	require.NoError(t, err)
	require.NoError(t, os.Remove(fileWith(t, dir, text.text)))
	text.text = "some more rows"
	_, err = readAll(t, sequence)
	assert.ErrorIs(t, err, errResized)
}

func TestAFailureIsNotRemembered(t *testing.T) {
	s := open(t, t.TempDir(), 1<<20)
	failure := errors.New("the store is down")
	_, err := measure(t, s, "key", func(context.Context, io.Writer) error { return failure })
	require.ErrorIs(t, err, failure)
	text := &countedText{text: "rows"}
	sequence, err := measure(t, s, "key", text.write)
	require.NoError(t, err)
	assert.EqualValues(t, 4, sequence.Size())
}
