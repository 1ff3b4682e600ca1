package cache

import (
	"io"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestABulkValueIsAnOrdinaryEntryHoweverItWasWritten(t *testing.T) {
	const pieceSize = 256 << 10
	noise := make([]byte, 4*pieceSize)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	for name, test := range map[string]struct {
		value    []byte
		underWay int32
	}{
		"whole pages":  {value: noise},
		"out of line":  {value: noise[1:]},
		"a ragged end": {value: noise[:len(noise)-1]},
		"a busy disk":  {value: noise, underWay: maxDirectWrites},
	} {
		t.Run(name, func(t *testing.T) {
			d := NewDisk(t.TempDir(), 1<<30)
			defer d.Close()
			d.directWrites.Store(test.underWay)
			require.NoError(t, d.PutBulk("key", slices.Collect(slices.Chunk(test.value, pieceSize))))
			assert.Equal(t, diskOverhead+diskCost(entryFileSize(int64(len(test.value)))), d.Stats().Used)

			p := make([]byte, pieceSize)
			for _, offset := range []int{0, 100, chunkSize} {
				require.NoError(t, d.ReadBulk("key", p, int64(offset)))
				assert.Equal(t, test.value[offset:offset+pieceSize], p)
			}
			assert.ErrorIs(t, d.ReadBulk("key", p, 3*pieceSize+chunkSize), io.EOF)
			whole, _ := d.Get("key")
			assert.Equal(t, test.value, whole)

			path := d.path(digestOf("key").fileName())
			stored, err := os.ReadFile(path)
			require.NoError(t, err)
			stored[pieceSize/2]++
			require.NoError(t, os.WriteFile(path, stored, 0o600))
			assert.ErrorIs(t, d.ReadBulk("key", p, 0), ErrCorrupt)
			assert.ErrorIs(t, d.ReadBulk("key", p, 0), ErrMiss)
		})
	}
}
