package rows

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/storage"
)

type closeNoter struct {
	storage.File
	closed *bool
}

func (c closeNoter) Close() error {
	*c.closed = true
	return nil
}

// The kernel's reads arrive out of order, and the cache may have room for one piece.
func TestALateReadLeavesRoomForThePieceBeingRendered(t *testing.T) {
	var file *joinedFile
	var firstClosed bool
	first := piece{size: 1, open: func(context.Context) (storage.File, error) {
		return closeNoter{storage.Bytes([]byte("a")), &firstClosed}, nil
	}}
	second := piece{size: 1, open: func(ctx context.Context) (storage.File, error) {
		_, err := file.ReadAt(ctx, make([]byte, 1), 0)
		assert.True(t, firstClosed)
		return storage.Bytes([]byte("b")), err
	}}
	file = &joinedFile{joined: join(first, second)}
	_, err := file.ReadAt(t.Context(), make([]byte, 1), 1)
	require.NoError(t, err)

	firstClosed = false
	_, err = file.ReadAt(t.Context(), make([]byte, 1), 0)
	require.NoError(t, err)
	assert.False(t, firstClosed, "a lone reader keeps its piece")
}
