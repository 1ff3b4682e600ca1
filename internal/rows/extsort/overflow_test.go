package extsort

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"bergfs/cache"
)

func TestASpillGoesOnPastTheCachesLimit(t *testing.T) {
	want := make([]byte, 3<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(want)
	for _, limit := range []int64{0, 2 << 20, 1 << 30} {
		disk := cache.NewDisk(t.TempDir(), limit)
		spill, err := OrTemporary(func() (Spill, error) { return disk.Scratch() })()
		require.NoError(t, err)
		for chunk := range slices.Chunk(want, 100_000) {
			_, err := spill.Write(chunk)
			require.NoError(t, err)
		}
		got := make([]byte, 70_001)
		for offset := 0; offset+len(got) <= len(want); offset += len(got) {
			_, err := spill.ReadAt(got, int64(offset))
			require.NoError(t, err)
			require.True(t, bytes.Equal(want[offset:offset+len(got)], got), "limit %d, at %d", limit, offset)
		}
		require.NoError(t, spill.Close())
		require.NoError(t, disk.Close())
	}
}
