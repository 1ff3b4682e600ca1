package nodes

import (
	"bytes"
	"context"
	"io"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"bergfs/cache"
	"bergfs/internal/monitor"
	"bergfs/internal/spool"
)

func TestALargeGeneratedFileReadsWithAnyCache(t *testing.T) {
	want := make([]byte, maxKeptBytes+1)
	_, _ = rand.NewChaCha8([32]byte{}).Read(want)
	for _, disk := range []*cache.Disk{cache.NewDisk(t.TempDir(), 1<<30), cache.NewDisk(t.TempDir(), 0), cache.NewDisk("/dev/null", 1<<30)} {
		tree := &Tree{Memory: cache.NewMemory(1 << 20), Disk: disk, Monitor: monitor.New(monitor.Options{Output: t.Output()})}
		tree.Spool = spool.New(spool.Options{Memory: tree.Memory, Disk: disk, Monitor: tree.Monitor, IsContended: func() bool { return false }})
		generated := tree.newGeneratedFile(Place{ID: 2}, func(_ context.Context, w io.Writer) error {
			_, err := w.Write(want)
			return err
		})
		file, err := generated.Open(t.Context(), Stat{})
		require.NoError(t, err)
		for _, offset := range []int{len(want) - 100, 0} {
			got := make([]byte, len(want)-offset)
			_, err := file.ReadAt(t.Context(), got, int64(offset))
			require.NoError(t, err)
			require.True(t, bytes.Equal(want[offset:], got))
		}
		require.NoError(t, file.Close())
		require.NoError(t, tree.Spool.Close())
		require.NoError(t, disk.Close())
	}
}
