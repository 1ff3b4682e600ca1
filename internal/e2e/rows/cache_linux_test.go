package rows

import (
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"

	"bergfs/internal/e2e"
)

func TestAFullCacheDiskFailsNoRead(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	e2e.Need(t, "the right to mount a tmpfs", syscall.Mount("tmpfs", dir, "tmpfs", 0, "size=256k,mode=700") == nil)
	t.Cleanup(func() { assert.NoError(t, syscall.Unmount(dir, syscall.MNT_DETACH)) })
	checkWithoutCache(t, "--cache-dir", "--cache-dir", dir)
}
