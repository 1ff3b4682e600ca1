package remote

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/fault"
	"bergfs/internal/storage"
)

// readEach reads a large object, a small one and a manifest, and returns the traffic.
func (r *rig) readEach(objects [3]storage.Object) traffic {
	r.t.Helper()
	for _, object := range objects[:2] {
		f := r.mustOpen(object)
		r.scan(f, 0, object.Size)
		require.NoError(r.t, f.Close())
	}
	data, err := r.store.ReadAll(r.t.Context(), objects[2], mebibyte)
	require.NoError(r.t, err)
	require.Equal(r.t, contents(0, objects[2].Size, 1), data)
	return r.take()
}

const sizeOfEach = 8*mebibyte + 700_000 + 9000

func (r *rig) putEach() [3]storage.Object {
	return [3]storage.Object{r.put("large", 8*mebibyte), r.put("small", 700_000), r.put("manifest", 9000)}
}

func TestARemountFetchesNoData(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		objects := r.putEach()
		cold := r.readEach(objects)
		assert.Equal(t, 1, cold.stats, "only the large object needs one")
		assert.EqualValues(t, sizeOfEach, cold.sent)

		r.remount()
		assert.Equal(t, traffic{stats: 2}, r.readEach(objects))
		assert.Equal(t, Stats{Requests: 2, BytesFromCache: sizeOfEach}, r.shared.Stats())

		_, err := r.store.ReadAll(t.Context(), objects[2], 8999)
		assert.Equal(t, fault.TooLarge, fault.KindOf(err))
	}, withDisk)
}

func TestAPartlyCachedObjectFetchesOnlyTheRest(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		object := r.put("a", 32*blockSize)
		for _, index := range []int64{0, 7, 12, 13, 31} {
			f := r.mustOpen(object)
			r.read(f, index*blockSize, 1)
			require.NoError(t, f.Close())
		}
		settle()
		r.remount()
		r.scan(r.mustOpen(object), 0, object.Size)
		assert.EqualValues(t, 27*blockSize, r.take().sent)
	}, withDisk)
}

func TestTheCacheKeepsOwnersAndEndpointsApart(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		objects := r.putEach()
		for _, owner := range []string{"", "", "table", "another table"} {
			for i := range objects {
				objects[i].Owner = owner
			}
			r.remount()
			assert.EqualValues(t, sizeOfEach, r.readEach(objects).sent)
			if owner == "" {
				assert.Zero(t, r.disk.Stats().Used)
			}
		}
		r.store = New(r.fakeBackend, r.shared, "another endpoint")
		assert.EqualValues(t, sizeOfEach, r.readEach(objects).sent)
	}, withDisk)
}

func TestCachedObjectsStayReadableInAnOutage(t *testing.T) {
	for _, outage := range []mishap{{err: errRefused}, {stall: true}, {err: errBusy}} {
		simulate(t, func(t *testing.T, r *rig) {
			objects := r.putEach()
			r.readEach(objects)
			r.remount()
			r.always(outage)
			assert.Less(t, timed(func() { r.readEach(objects) }), 3*time.Second)
			assert.Less(t, timed(func() { r.readEach(objects) }), time.Second/2, "a known outage")

			r.always(mishap{err: errDenied})
			_, err := r.store.Open(t.Context(), objects[0])
			assert.Equal(t, fault.Denied, fault.KindOf(err))

			r.first(mishap{err: errBusy})
			delete(r.objects, objects[0].Location)
			_, err = r.store.Open(t.Context(), objects[0])
			assert.ErrorIs(t, err, fs.ErrNotExist)
		}, withDisk)
	}
}

func TestCorruptEntriesAreFetchedAgain(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		objects := r.putEach()
		r.readEach(objects)
		r.remount()
		for _, path := range r.entries() {
			data, err := os.ReadFile(path)
			require.NoError(t, err)
			data[len(data)/2]++
			require.NoError(t, os.WriteFile(path, data, 0o600))
		}
		assert.EqualValues(t, sizeOfEach, r.readEach(objects).sent)
		r.remount()
		assert.Zero(t, r.readEach(objects).sent)
	}, withDisk)
}

func TestAUselessCacheFailsNoRead(t *testing.T) {
	for _, spoil := range []func(*rig){
		func(r *rig) { r.cacheSize = 0 },
		func(r *rig) { r.cacheSize = mebibyte },
		func(r *rig) { r.cacheDir = os.DevNull },
	} {
		simulate(t, func(t *testing.T, r *rig) {
			assert.EqualValues(t, sizeOfEach, r.readEach(r.putEach()).sent)
		}, withDisk, spoil)
	}
}

func (r *rig) entries() []string {
	r.t.Helper()
	paths, err := filepath.Glob(r.cacheDir + "/*/?/*")
	require.NoError(r.t, err)
	return paths
}

func TestASmallObjectCostsOneRequestAndOneEntry(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		var objects []storage.Object
		for _, size := range []int64{0, 1, 40_000, blockSize} {
			objects = append(objects, r.put(fmt.Sprint(size), size))
		}
		readAll := func() traffic {
			for _, object := range objects {
				r.scan(r.mustOpen(object), 0, object.Size)
			}
			return r.take()
		}
		assert.Equal(t, traffic{gets: 4, sent: 1 + 40_000 + blockSize}, readAll())
		assert.Len(t, r.entries(), 4)
		r.remount()
		assert.Equal(t, traffic{stats: 4}, readAll())
	}, withDisk)
}

func TestARecordServesOnlyItsOwnVersion(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		object := r.put("a", 1000)
		r.read(r.mustOpen(object), 0, 1000)
		r.remount()
		earlier := r.mustOpen(object)
		r.put("a", 1000)
		for _, wantSent := range []int64{1000, 0} {
			p := make([]byte, 1000)
			_, err := r.mustOpen(object).ReadAt(t.Context(), p, 0)
			require.NoError(t, err)
			assert.Equal(t, contents(0, 1000, 2), p)
			settle()
			assert.Equal(t, wantSent, r.take().sent)
		}
		assert.ErrorIs(t, r.tryRead(earlier, 0), storage.ErrChanged)
	}, withDisk)
}

func TestEntriesOfTheFirstReleaseAreStillRead(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		r.always(mishap{err: errRefused})
		for _, size := range []int64{1000, extentSize + 1} {
			object := r.put(fmt.Sprint(size), size)
			name := fmt.Sprintf(`"endpoint" "table" "s3://lake/%d"`, size)
			require.NoError(t, r.disk.Put("remote version "+name, append(binary.AppendVarint(nil, size), '1')))
			for offset := int64(0); offset < size; offset += 524288 {
				key := fmt.Sprintf(`remote block %s %d "1" %d+524288`, name, size, offset)
				require.NoError(t, r.disk.Put(key, contents(offset, min(524288, size-offset), 1)))
			}
			r.scan(r.mustOpen(object), 0, size)
		}
	}, withDisk)
}

func TestALongReadIsFetchedAndKeptInExtents(t *testing.T) {
	const size = 40*extentSize - 1
	simulate(t, func(t *testing.T, r *rig) {
		object := r.put("a", size)
		readAll := func() traffic {
			r.scan(r.mustOpen(object), 0, size)
			settle()
			return r.take()
		}
		cold := readAll()
		assert.EqualValues(t, size, cold.sent)
		assert.Less(t, cold.gets, 70)
		assert.Less(t, len(r.entries()), int(blocksIn(size))*2/5)

		isExtentFile := func(path string) bool {
			info, err := os.Stat(path)
			return err == nil && info.Size() > extentSize
		}
		paths := r.entries()
		extent, err := os.OpenFile(paths[slices.IndexFunc(paths, isExtentFile)], os.O_WRONLY, 0)
		require.NoError(t, err)
		_, err = extent.WriteAt([]byte("damage"), 0)
		require.NoError(t, errors.Join(err, extent.Close()))
		r.remount()
		assert.EqualValues(t, extentSize, readAll().sent, "only the damaged extent is fetched again")
	}, withDisk)
}

func TestTheBlocksOfAnUnfinishedExtentAreKept(t *testing.T) {
	const size = 10 * extentSize
	simulate(t, func(t *testing.T, r *rig) {
		object := r.put("a", size)
		f := r.mustOpen(object)
		r.always(mishap{cut: errDenied, cutAfter: 3 * blockSize})
		ctx, cancel := context.WithTimeout(t.Context(), latency/2)
		defer cancel()
		_, err := f.ReadAt(ctx, make([]byte, size), 0)
		require.ErrorIs(t, err, context.DeadlineExceeded)
		settle()
		sent := r.take().sent
		require.Less(t, sent, int64(size/2))
		r.first()
		r.remount()
		r.scan(r.mustOpen(object), 0, size)
		assert.Equal(t, size-sent, r.take().sent)
	}, withDisk)
}

func TestTwelveReadersShareTheMemoryAndCacheEverything(t *testing.T) {
	const size = 12 * mebibyte
	simulate(t, func(t *testing.T, r *rig) {
		var objects []storage.Object
		for i := range 12 {
			objects = append(objects, r.put(fmt.Sprint(i), size))
		}
		readAll := func() int64 {
			var readers sync.WaitGroup
			for _, object := range objects {
				f := r.mustOpen(object)
				readers.Go(func() { r.scan(f, 0, size) }) // which checks the memory after each read
			}
			readers.Wait()
			return r.take().sent
		}
		assert.EqualValues(t, 12*size, readAll())
		r.remount()
		assert.Zero(t, readAll())
	}, withDisk, withMemory(48*mebibyte))
}
