package faults

import (
	"bytes"
	"io"
	"os"
	"slices"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/e2e"
)

func TestAWrongSizeIsCorrectedAtOpen(t *testing.T) {
	t.Parallel()
	together(t, map[string]int{"shorter": 100, "longer": 3 << 20, "empty": 0}, func(t *testing.T, size int) {
		s := newStore(t, customers)
		m := mount(t, "s3://lake/", s.flags()...)
		path, location := onlyDataFile(t, m, customers)
		want := bytes.Repeat([]byte{7}, size)
		s.put(location, want)

		info, err := open(t, path).Stat()
		require.NoError(t, err)
		assert.EqualValues(t, size, info.Size())
		assert.True(t, bytes.Equal(want, e2e.Read(t, path)))
		assert.Contains(t, m.Log(), "size differs")
	})
}

func reversed(data []byte) []byte {
	data = slices.Clone(data)
	slices.Reverse(data)
	return data
}

func TestAReplacedObjectIsNeverMixedWithTheOldOne(t *testing.T) {
	t.Parallel()
	s := newLargeStore(t)
	flags := s.flags("--cache-dir", t.TempDir())
	m := mount(t, "s3://lake/", flags...)
	path, location := onlyDataFile(t, m, large)
	file, old := open(t, path), s.get(location)
	_, err := file.Read(make([]byte, 1000))
	require.NoError(t, err)

	s.put(location, reversed(old))
	rest, err := io.ReadAll(file)
	assert.ErrorIs(t, err, syscall.EIO)
	assert.True(t, bytes.HasPrefix(old[1000:], rest))
	assert.Contains(t, m.Log(), "changed")

	// The kernel still holds the start of the old object.
	again, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.True(t, bytes.Equal(reversed(old), again), "opening again gives a mixture")
	require.NoError(t, file.Close())
	m.Unmount()

	s.put(location, old)
	path, _ = onlyDataFile(t, mount(t, "s3://lake/", flags...), large)
	checkBytes(t, path, old)
}

func TestAMissingObjectIsDamageAndNotAMiss(t *testing.T) {
	t.Parallel()
	s := newStore(t, customers)
	m := mount(t, "s3://lake/", s.flags("--timeout", endlessTimeout)...)
	path, location := onlyDataFile(t, m, customers)
	data := s.get(location)
	s.remove(location)
	assert.NoError(t, stat(path))
	assert.ErrorIs(t, read(path), syscall.EIO)
	assert.ErrorIs(t, read(m.Path(customers, "rows/current/all.csv")), syscall.EIO)
	assert.Contains(t, m.Log(), "is missing")

	s.put(location, data)
	e2e.Eventually(t, "it is noticed", func() bool { return read(m.Path(customers, "rows/current/all.csv")) == nil })
	checkTable(t, m.Path(customers), customers)
}
