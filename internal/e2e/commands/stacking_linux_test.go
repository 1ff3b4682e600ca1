package commands

import (
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"bergfs/internal/e2e"
	"bergfs/internal/testing/testtable"
)

func TestOverlayfsCanSitOnAMount(t *testing.T) {
	t.Parallel()
	e2e.Need(t, "root", os.Geteuid() == 0)
	// The table is kept off any overlayfs that the tests themselves run on.
	scratch := realTempDir(t)
	require.NoError(t, unix.Mount("tmpfs", scratch, "tmpfs", 0, ""))
	t.Cleanup(func() { assert.NoError(t, unix.Unmount(scratch, unix.MNT_DETACH)) })
	table := testtable.New(t, scratch+"/table", testtable.Options{})
	table.Append(testtable.Row{"id": 1, "name": "ash"})
	m := e2e.Mount(t, table.Dir)

	e2e.Shell(t, scratch, "mkdir upper work merged")
	options := "lowerdir=" + m.Dir + ",upperdir=" + scratch + "/upper,workdir=" + scratch + "/work"
	require.NoError(t, unix.Mount("overlay", scratch+"/merged", "overlay", 0, options))
	t.Cleanup(func() { assert.NoError(t, unix.Unmount(scratch+"/merged", unix.MNT_DETACH)) })
	assert.Equal(t, "id,name\n1,ash\n", e2e.Shell(t, scratch+"/merged", "touch rows/current/done; cat rows/current/all.csv"))
}

func TestSmallInodesFit32BitsAndStayDistinct(t *testing.T) {
	t.Parallel()
	m := e2e.Mount(t, e2e.Warehouse, "--inode32")
	paths := map[uint64]string{}
	err := filepath.WalkDir(m.Path("shop/customers"), func(path string, entry fs.DirEntry, err error) error {
		require.NoError(t, err)
		info, err := entry.Info()
		require.NoError(t, err)
		inode := info.Sys().(*syscall.Stat_t).Ino
		assert.LessOrEqual(t, inode, uint64(math.MaxUint32), path)
		assert.Empty(t, paths[inode], path)
		paths[inode] = path
		return nil
	})
	require.NoError(t, err)
	assert.Greater(t, len(paths), 20)
}
