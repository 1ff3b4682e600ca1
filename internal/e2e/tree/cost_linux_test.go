package tree

import (
	"encoding/binary"
	"errors"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"bergfs/internal/e2e"
	"bergfs/internal/testing/testcorpus"
)

// watch returns a function that names the files opened under a directory since its
// last call. The kernel counts them, so bergfs's own counters need not be believed.
func watch(t *testing.T, dir string) func() []string {
	fd, err := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, unix.Close(fd)) })
	dirs := map[uint32]string{}
	for _, path := range e2e.Lines(e2e.Shell(t, dir, "find $PWD -type d")) {
		// A close between two opens keeps the kernel from merging them.
		id, err := unix.InotifyAddWatch(fd, path, unix.IN_OPEN|unix.IN_CLOSE)
		require.NoError(t, err)
		dirs[uint32(id)] = path
	}
	return func() (opened []string) {
		for buffer := make([]byte, 1<<16); ; {
			n, err := unix.Read(fd, buffer)
			if errors.Is(err, unix.EAGAIN) {
				return opened
			}
			require.NoError(t, err)
			for event := buffer[:n]; len(event) > 0; {
				id, mask, length := binary.NativeEndian.Uint32(event), binary.NativeEndian.Uint32(event[4:]), binary.NativeEndian.Uint32(event[12:])
				if event = event[unix.SizeofInotifyEvent:]; mask == unix.IN_OPEN {
					opened = append(opened, filepath.Join(dirs[id], unix.ByteSliceToString(event[:length])))
				}
				event = event[length:]
			}
		}
	}
}

func TestPayForWhatYouTouch(t *testing.T) {
	t.Parallel()
	c := testcorpus.CopyOf(t, testcorpus.Orders, testcorpus.Customers)
	lists, manifests := map[string]string{}, map[string]string{}
	for _, id := range []string{testcorpus.Load1, testcorpus.Load2, testcorpus.Load3} {
		lists[id], manifests[id] = c.ManifestList(id), c.Manifest(id)
	}
	data, opened := c.DataFile(testcorpus.Load1), watch(t, c.Warehouse)
	m := e2e.Mount(t, c.Warehouse, "--refresh", "0")
	assert.Empty(t, opened(), "mounting")

	for _, step := range []struct {
		script string
		opens  []string
	}{
		{"ls -l . shop", nil},
		{"cd shop/orders; ls -l . snapshots refs at rows diff", []string{c.MetadataFile()}},
		{"cd shop/orders; cat log.txt *.json *.jsonl at/*/snapshot.json", nil},
		{"ls -l shop/orders/at/2026-03-05/data/ordered_at_day=2026-03-02", []string{lists[testcorpus.Load3], manifests[testcorpus.Load2]}},
		{"cd shop/orders/at/2026-03-05/data; test ! -e ordered_at_day=2026-02-01; test ! -e .git", nil},
		{"find shop/orders/snapshots/" + testcorpus.Load2 + "/data -ls", []string{lists[testcorpus.Load2], manifests[testcorpus.Load1]}},
		{"find shop/orders/snapshots/" + testcorpus.Load3 + "/data -ls", []string{manifests[testcorpus.Load3]}},
		{"du shop/orders/snapshots/" + testcorpus.Load1 + "/{data,deletes}", []string{lists[testcorpus.Load1]}},
	} {
		e2e.Shell(t, m.Dir, step.script)
		assert.ElementsMatch(t, step.opens, opened(), step.script)
	}
	e2e.Read(t, firstFile(t, m, testcorpus.Load1))
	assert.Equal(t, []string{data}, slices.Compact(opened()), "for passthrough, the kernel opens it too")
	for counter, want := range map[string]int64{"metadata-files-read": 1, "manifest-lists-read": 3, "manifests-read": 3, "files-opened": 1} {
		assert.Equal(t, want, m.Counter(counter), counter)
	}
}

func TestMountingOneTableOpensNothing(t *testing.T) {
	t.Parallel()
	c := testcorpus.CopyOf(t, "layout/hadoop")
	opened := watch(t, c.Dir)
	e2e.Mount(t, c.Dir)
	e2e.Mount(t, c.MetadataFile())
	assert.Empty(t, opened())
}

func TestCommitCostsOnlyItsOwnFiles(t *testing.T) {
	t.Parallel()
	c := testcorpus.CopyOf(t, testcorpus.Orders)
	want := []string{testcorpus.Only(t, c.Dir+"/metadata/00008-*"), c.ManifestList(testcorpus.Load4), c.Manifest(testcorpus.Load4)}
	commit := c.Rewind(7)
	m := e2e.Mount(t, c.Dir, "--refresh", "0")
	e2e.Shell(t, m.Dir, "find current/{data,deletes}")
	opened := watch(t, c.Dir)
	commit()
	e2e.Shell(t, m.Dir, "find current/{data,deletes}")
	assert.ElementsMatch(t, want, opened())
}

func TestConcurrentMissesLoadOnce(t *testing.T) {
	t.Parallel()
	c := testcorpus.CopyOf(t, testcorpus.Orders)
	want := []string{c.MetadataFile()}
	snapshots := []string{testcorpus.Load1, testcorpus.Load2, testcorpus.Load3}
	for _, id := range snapshots {
		want = append(want, c.ManifestList(id), c.Manifest(id))
	}
	opened := watch(t, c.Dir)
	m := e2e.Mount(t, c.Warehouse)
	var readers sync.WaitGroup
	gate := make(chan struct{})
	for i := range 48 {
		readers.Go(func() {
			<-gate
			assert.NoError(t, listing(m.Path(testcorpus.Orders, "snapshots", snapshots[i%len(snapshots)], "data"))())
		})
	}
	close(gate)
	readers.Wait()
	assert.ElementsMatch(t, want, opened())
	assert.EqualValues(t, len(snapshots), m.Counter("manifests-read"))
}
