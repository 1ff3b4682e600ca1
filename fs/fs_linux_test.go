package fs_test

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"unsafe"

	"github.com/cespare/xxhash/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"bergfs/fs"
	"bergfs/internal/e2e"
	"bergfs/internal/monitor"
	"bergfs/internal/storage"
	"bergfs/nodes"
)

const fileSize = 96 << 20

// root has a file of zeros under every name, which says how the file behaves.
type root struct{ nodes.Place }

func (root) List(context.Context) (nodes.Listing, error) { panic("in list") }

func (root) Lookup(_ context.Context, name string) (nodes.Node, error) {
	if name == "panic-in-lookup" {
		panic(name)
	}
	return zeros{nodes.Place{ID: xxhash.Sum64String(name), Life: nodes.Forever}, name}, nil
}

type zeros struct {
	nodes.Place
	name string
}

func (z zeros) Stat(context.Context) (nodes.Stat, error) { return nodes.Stat{Size: fileSize}, nil }
func (z zeros) Size() int64                              { return fileSize }
func (z zeros) Close() error                             { return nil }

func (z zeros) Open(context.Context, nodes.Stat) (storage.File, error) {
	switch z.name {
	case "panic-in-open":
		panic(z.name)
	case "remote":
		return remote{z}, nil
	case "local":
		return local{remote{z}}, nil
	}
	return z, nil
}

func (z zeros) ReadAt(_ context.Context, p []byte, _ int64) (int, error) {
	if z.name == "panic-in-read" {
		panic(z.name)
	}
	clear(p)
	return len(p), nil
}

type remote struct{ zeros }

func (remote) Version() string { return "1" }

// local has no real descriptor, so it gets no passthrough.
type local struct{ remote }

func (local) Descriptor() uintptr { return 1<<31 - 1 }

type syncedLog struct {
	sync.Mutex
	text strings.Builder
}

func (l *syncedLog) Write(p []byte) (int, error) {
	l.Lock()
	defer l.Unlock()
	return l.text.Write(p)
}

func mount(t *testing.T) (dir string, log *syncedLog) {
	e2e.NeedFUSE(t)
	dir, log = t.TempDir(), new(syncedLog)
	m, err := fs.New(dir, root{nodes.Place{ID: 2}}, fs.Options{Source: "test", Monitor: monitor.New(monitor.Options{Output: log})})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, m.Close()) })

	// The kernel polls a mount until it is refused once. From os.Open, that would
	// block the runtime that has to answer.
	fd, err := unix.Open(filepath.Join(dir, "polled"), unix.O_RDONLY|unix.O_CLOEXEC, 0)
	require.NoError(t, err)
	_, _ = unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 0)
	require.NoError(t, unix.Close(fd))
	return dir, log
}

// readThrough returns how much of the file is in the page cache afterwards.
func readThrough(path string) (cached int, err error) {
	file, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	if _, err := io.Copy(io.Discard, file); err != nil {
		return 0, err
	}
	mapped, err := unix.Mmap(int(file.Fd()), 0, fileSize, unix.PROT_READ, unix.MAP_SHARED)
	if err != nil {
		return 0, err
	}
	pages := make([]byte, fileSize/os.Getpagesize())
	_, _, _ = unix.Syscall(unix.SYS_MINCORE, uintptr(unsafe.Pointer(&mapped[0])), fileSize, uintptr(unsafe.Pointer(&pages[0])))
	for _, page := range pages {
		cached += int(page&1) * os.Getpagesize()
	}
	return cached, unix.Munmap(mapped)
}

func TestAPanicFailsOneRequest(t *testing.T) {
	dir, log := mount(t)
	_, err := os.ReadDir(dir)
	assert.ErrorIs(t, err, syscall.EIO)
	for _, name := range []string{"panic-in-lookup", "panic-in-open", "panic-in-read"} {
		_, err := readThrough(filepath.Join(dir, name))
		assert.ErrorIs(t, err, syscall.EIO, name)
		log.Lock()
		assert.Regexp(t, "path="+name+".*this is a bug in bergfs", log.text.String())
		log.Unlock()
	}
	_, err = readThrough(filepath.Join(dir, "sound"))
	assert.NoError(t, err)
}

func TestWhatALongReadLeavesInThePageCache(t *testing.T) {
	e2e.Need(t, "root, for mincore on a file that cannot be written", os.Geteuid() == 0)
	dir, _ := mount(t)
	for name, keptAtOnce := range map[string]bool{"rendered": false, "local": false, "remote": true} {
		for _, kept := range []bool{keptAtOnce, true} {
			cached, err := readThrough(filepath.Join(dir, name))
			require.NoError(t, err)
			assert.Equal(t, kept, cached > fileSize/2, "%s has %d bytes cached", name, cached)
		}
	}
}
