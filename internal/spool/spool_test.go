package spool

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// fileWith returns the file of the cache that starts with some bytes.
func fileWith(t *testing.T, dir string, start []byte) string {
	var found string
	require.NoError(t, filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		data, _ := os.ReadFile(path)
		if bytes.HasPrefix(data, start) {
			found = path
		}
		return err
	}))
	require.NotEmpty(t, found)
	return found
}

func TestBytesThatWereReadOutliveTheProcess(t *testing.T) {
	dir := t.TempDir()
	maker := randomMaker(100)
	checkRead := func(starts int) {
		got, err := readAll(t, open(t, dir, 1<<20), maker.run(0))
		require.NoError(t, err)
		assert.Equal(t, maker.data, got)
		assert.EqualValues(t, starts, maker.starts.Load())
	}
	checkRead(1)
	checkRead(1)

	require.NoError(t, os.Remove(fileWith(t, dir, maker.data)))
	checkRead(2)

	path := fileWith(t, dir, maker.data)
	damaged, err := os.ReadFile(path)
	require.NoError(t, err)
	damaged[0] ^= 1
	require.NoError(t, os.WriteFile(path, damaged, 0o600))
	checkRead(3)
	checkRead(3)
}

func TestNotesOutliveTheProcessAndGatherForms(t *testing.T) {
	dir := t.TempDir()
	first := Record{Size: 1 << 60, Key: "a", Points: []Point{{Offset: 5, Position: 1<<62 + 1}}}
	second := Record{Size: 2}
	s := open(t, dir, 1<<20)
	s.Remember("key", Note{"first": first})
	s.Remember("key", Note{"second": second})
	s.RememberBriefly("key", Note{"third": second})

	s = open(t, dir, 1<<20)
	note, found := s.Recall("key", "first")
	assert.True(t, found)
	assert.Equal(t, Note{"first": first, "second": second}, note)
	_, found = s.Recall("key", "third")
	assert.False(t, found)
}

func TestWhatDoesNotFitIsMeasuredAndNotKept(t *testing.T) {
	s := open(t, t.TempDir(), 1<<20)
	small := randomMaker(1000)
	large := randomMaker(2 << 20)

	size, isKept, err := s.Measure(t.Context(), "small", s.NewAllowance(), small.write)
	require.NoError(t, err)
	assert.EqualValues(t, 1000, size)
	assert.True(t, isKept)

	size, isKept, err = s.Measure(t.Context(), "large", s.NewAllowance(), large.write)
	require.NoError(t, err)
	assert.EqualValues(t, 2<<20, size)
	assert.False(t, isKept)

	large.written.Store(0)
	_, _, err = s.Keep(t.Context(), "large", s.NewAllowance(), large.write)
	assert.ErrorIs(t, err, ErrNoRoom)
	assert.Less(t, large.written.Load(), int64(1<<20))
}

func TestBytesOfAnotherSizeFailTheReadAndAreNotKept(t *testing.T) {
	for _, change := range []int64{-1, +1} {
		s := open(t, t.TempDir(), 1<<20)
		maker := randomMaker(200_001)
		run := maker.run(0)
		run.Size += change
		got, err := readAll(t, s, run)
		assert.ErrorIs(t, err, ErrResized)
		assert.True(t, bytes.HasPrefix(maker.data, got))
		assert.Less(t, int64(len(got)), run.Size)
		assert.EqualValues(t, 1, maker.remeasures.Load())
		_, isKept := s.KeptSize(run.Key)
		assert.False(t, isKept)
	}
}

func TestAFailureAfterTheLastByteFailsTheReadAndIsNotRemembered(t *testing.T) {
	s := open(t, t.TempDir(), 1<<20)
	maker := randomMaker(100)
	maker.failure = errors.New("the store is down")
	_, err := readAll(t, s, maker.run(0))
	require.ErrorIs(t, err, maker.failure)

	maker.failure = nil
	got, err := readAll(t, s, maker.run(0))
	require.NoError(t, err)
	assert.Equal(t, maker.data, got)
}
