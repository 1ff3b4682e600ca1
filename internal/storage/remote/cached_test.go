package remote

import (
	"io/fs"
	"os"
	"path/filepath"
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
		entries, err := filepath.Glob(r.cacheDir + "/*/?/*")
		require.NoError(t, err)
		for _, path := range entries {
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
