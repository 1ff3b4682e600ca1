package local

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/fault"
	"bergfs/internal/storage"
)

// makeTree fills a new directory with files that hold their own names.
func makeTree(t *testing.T, files ...string) string {
	top, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	for _, name := range files {
		path := filepath.Join(top, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
		require.NoError(t, os.WriteFile(path, []byte(name), 0o644))
	}
	return top
}

func read(t *testing.T, s *Store, location string) (string, error) {
	data, err := s.ReadAll(t.Context(), storage.Object{Location: location, Size: 1}, 100)
	return string(data), err
}

func TestReadsLiteralPathsToTheirRealEnd(t *testing.T) {
	const name = "t=12%3A00/a+b c"
	top := makeTree(t, name)
	for _, scheme := range []string{"", "file:", "file://"} {
		text, err := read(t, New("", top), scheme+top+"/"+name)
		require.NoError(t, err)
		assert.Equal(t, name, text)
	}
	_, err := New("", top).ReadAll(t.Context(), storage.Object{Location: top + "/" + name}, int64(len(name))-1)
	assert.ErrorContains(t, err, "over the limit")
}

func TestOnlyRegularFilesExist(t *testing.T) {
	top := makeTree(t, "dir/file")
	require.NoError(t, syscall.Mkfifo(top+"/fifo", 0o644))
	require.NoError(t, os.Symlink("nowhere", top+"/dangling"))
	s := New("", top)
	for _, name := range []string{"missing", "dir", "fifo", "fifo/below", "dangling", "dir/file/below"} {
		_, readErr := read(t, s, top+"/"+name)
		_, statErr := s.Stat(t.Context(), top+"/"+name)
		for _, err := range []error{readErr, statErr} {
			assert.ErrorIs(t, err, fs.ErrNotExist)
			assert.ErrorContains(t, err, top+"/"+name)
			assert.Equal(t, fault.Damaged, fault.KindOf(err), name)
		}
	}
	for _, name := range []string{"missing", "fifo", "dir/file"} {
		_, err := s.List(t.Context(), top+"/"+name)
		assert.ErrorIs(t, err, fs.ErrNotExist, name)
	}
}

func TestAnOpenFileKeepsItsVersion(t *testing.T) {
	top := makeTree(t, "old", "newer")
	s, object := New("", top), storage.Object{Location: top + "/old"}
	before, err := s.Stat(t.Context(), object.Location)
	require.NoError(t, err)
	file, err := s.Open(t.Context(), object)
	require.NoError(t, err)
	defer file.Close()
	require.NoError(t, os.Rename(top+"/newer", object.Location))

	data, err := io.ReadAll(storage.ReaderAt(t.Context(), file))
	require.NoError(t, err)
	assert.Equal(t, "old", string(data))
	now, err := s.Stat(t.Context(), object.Location)
	require.NoError(t, err)
	assert.NotEqual(t, before.Version, now.Version)
}

func TestAFileThatShrinksIsNotAShorterFile(t *testing.T) {
	top := makeTree(t, "shrinking")
	file, err := New("", top).Open(t.Context(), storage.Object{Location: top + "/shrinking"})
	require.NoError(t, err)
	defer file.Close()
	require.NoError(t, os.Truncate(top+"/shrinking", 2))
	_, err = io.ReadAll(storage.ReaderAt(t.Context(), file))
	assert.ErrorIs(t, err, storage.ErrChanged)
}
