package spool

import (
	"context"
	"io"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/storage"
)

// fakeSegment is one byte. It records whether it is open, and can act while it opens.
type fakeSegment struct {
	storage.File
	isOpen       bool
	whileOpening func()
}

func newFakeSegment() *fakeSegment { return &fakeSegment{File: storage.Bytes([]byte("x"))} }

func (s *fakeSegment) Open(context.Context) (storage.File, error) {
	if s.whileOpening != nil {
		s.whileOpening()
	}
	s.isOpen = true
	return s, nil
}

func (s *fakeSegment) Close() error {
	s.isOpen = false
	return nil
}

// The kernel's reads arrive out of order, and the cache may have room for one segment.
func TestALateReadLeavesRoomForTheSegmentBeingWritten(t *testing.T) {
	first := newFakeSegment()
	second := newFakeSegment()
	file, err := Concat(t.Context(), first, second).Open(t.Context())
	require.NoError(t, err)
	readAt := func(offset int64) {
		_, err := file.ReadAt(t.Context(), make([]byte, 1), offset)
		require.NoError(t, err)
	}
	second.whileOpening = func() {
		readAt(0)
		assert.False(t, first.isOpen)
	}
	readAt(1)

	readAt(0)
	assert.True(t, first.isOpen, "a lone reader keeps its segment")
	assert.False(t, second.isOpen)
	require.NoError(t, file.Close())
	assert.False(t, first.isOpen)
}

func TestEveryRangeOfASequenceReadsTheSame(t *testing.T) {
	const whole = "abcdefg"
	sequence := Concat(t.Context(), Bytes(""), Bytes("ab"), Bytes(""), Bytes("c"), Bytes("defg"), Bytes(""))
	require.EqualValues(t, len(whole), sequence.Size())
	file, err := sequence.Open(t.Context())
	require.NoError(t, err)
	defer file.Close()
	for start := range len(whole) + 1 {
		for end := start + 1; end < len(whole)+3; end++ {
			buffer := make([]byte, end-start)
			n, err := file.ReadAt(t.Context(), buffer, int64(start))
			assert.Equal(t, whole[start:min(end, len(whole))], string(buffer[:n]))
			if end > len(whole) {
				assert.ErrorIs(t, err, io.EOF)
			} else {
				assert.NoError(t, err)
			}
		}
	}
}
