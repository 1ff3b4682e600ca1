package fs_test

import (
	"context"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/cespare/xxhash/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/fs"
	"bergfs/internal/e2e"
	"bergfs/internal/monitor"
	"bergfs/internal/storage"
	"bergfs/nodes"
)

// costlyRoot has the same costly contents under every name.
type costlyRoot struct {
	nodes.Place
	contents string
	// release holds back every size until it is closed.
	release                chan struct{}
	stats, statsForReading atomic.Int64
}

func (*costlyRoot) List(context.Context) (nodes.Listing, error) { return nodes.Listing{}, nil }

func (r *costlyRoot) Lookup(_ context.Context, name string) (nodes.Node, error) {
	return costlyFile{Place: nodes.Place{ID: xxhash.Sum64String(name), Life: nodes.Forever}, root: r}, nil
}

type costlyFile struct {
	nodes.Place
	root *costlyRoot
}

func (costlyFile) Outline() nodes.Stat { return nodes.Stat{} }

func (f costlyFile) Stat(ctx context.Context) (nodes.Stat, error) {
	return f.measure(ctx, &f.root.stats)
}

func (f costlyFile) StatForReading(ctx context.Context) (nodes.Stat, error) {
	return f.measure(ctx, &f.root.statsForReading)
}

func (f costlyFile) measure(ctx context.Context, calls *atomic.Int64) (nodes.Stat, error) {
	calls.Add(1)
	select {
	case <-f.root.release:
		return nodes.Stat{Size: int64(len(f.root.contents))}, nil
	case <-ctx.Done():
		return nodes.Stat{}, ctx.Err()
	}
}

func (f costlyFile) Open(context.Context, nodes.Stat) (storage.File, error) {
	return storage.Bytes([]byte(f.root.contents)), nil
}

func mountCostly(t *testing.T, contents string) (string, *costlyRoot) {
	e2e.NeedFUSE(t)
	root := &costlyRoot{Place: nodes.Place{ID: 1}, contents: contents, release: make(chan struct{})}
	dir := t.TempDir()
	mount, err := fs.New(dir, root, fs.Options{Monitor: monitor.New(monitor.Options{Output: io.Discard})})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, mount.Close()) })
	return dir, root
}

func TestAFileThatIsOpenedFirstIsWholeHoweverItIsRead(t *testing.T) {
	e2e.NeedProgram(t, "python3")
	const prologue = "import mmap, os, sys\nfd = os.open(sys.argv[1], os.O_RDONLY)\n"
	ways := map[string]string{
		"read":     "sys.stdout.buffer.write(os.read(fd, 9999))",
		"sendfile": "os.sendfile(1, fd, 0, 9999)",
		"splice":   "os.splice(fd, 1, 9999)",
		"mmap":     "sys.stdout.buffer.write(mmap.mmap(fd, 0, prot=mmap.PROT_READ)[:])",
		"seek":     "sys.stdout.buffer.write(os.pread(fd, os.lseek(fd, 0, os.SEEK_END), 0))",
	}
	// The last byte of the second is alone in its page.
	for _, contents := range []string{"a,b\n1,2\n", strings.Repeat("x", 4096) + "y"} {
		dir, root := mountCostly(t, contents)
		close(root.release)
		for name, way := range ways {
			assert.Equal(t, e2e.Result{Stdout: contents}, e2e.Exec(t, "", "python3", "-Sc", prologue+way, dir+"/"+name), name)
		}
		assert.EqualValues(t, len(ways), root.statsForReading.Load())
		assert.Zero(t, root.stats.Load(), "an open costs no separate pass for the size")
	}
}

func TestEveryStatThatWaitsCanBeKilled(t *testing.T) {
	dir, root := mountCostly(t, "rows")
	var waiting []*exec.Cmd
	for count := range int64(2) {
		command := exec.Command("stat", dir+"/f")
		require.NoError(t, command.Start())
		waiting = append(waiting, command)
		e2e.Eventually(t, "it waits for the size", func() bool { return root.stats.Load() > count })
	}
	require.NoError(t, waiting[1].Process.Kill())
	assert.ErrorContains(t, waiting[1].Wait(), "killed")

	close(root.release)
	assert.NoError(t, waiting[0].Wait())
	info, err := os.Stat(dir + "/f")
	require.NoError(t, err)
	assert.EqualValues(t, 4, info.Size())
	assert.EqualValues(t, 2, root.stats.Load(), "the size is kept")
}
