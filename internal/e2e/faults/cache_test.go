package faults

import (
	"encoding/binary"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"bergfs/internal/e2e"
)

func TestAFooterCostsUnderTwoMebibytes(t *testing.T) {
	t.Parallel()
	s := newLargeStore(t)
	m := mount(t, "s3://lake/", s.flags()...)
	path, location := onlyDataFile(t, m, large)
	assert.Empty(t, s.seen(".parquet"), "listing and stat ask for no data")
	file, size := open(t, path), len(s.get(location))
	readAt := func(offset, length int) []byte {
		data := make([]byte, length)
		_, err := file.ReadAt(data, int64(offset))
		require.NoError(t, err)
		require.Equal(t, s.get(location)[offset:offset+length], data)
		return data
	}
	assert.Equal(t, "PAR1", string(readAt(0, 4)))
	length := int(binary.LittleEndian.Uint32(readAt(size-8, 8)))
	readAt(size-8-length, length)
	require.NoError(t, file.Close())
	m.Unmount()
	assert.Less(t, s.bytesSent(".parquet"), 2<<20)
}

func TestARemountFetchesNoData(t *testing.T) {
	t.Parallel()
	s := newLargeStore(t, vectors)
	flags := s.flags("--cache-dir", t.TempDir())
	var sent [2]int
	for i := range sent {
		m := mount(t, "s3://lake/", flags...)
		checkLarge(t, m)
		checkTable(t, m.Path(vectors), vectors)
		m.Unmount()
		sent[i] = s.bytesSent("") - s.bytesSent(".json") - s.bytesSent(".text")
	}
	assert.Greater(t, sent[0], largeSize)
	assert.Equal(t, sent[0], sent[1])
}

// diskUsage is what du would say, taken under the lock that keeps a cache still.
func diskUsage(t *testing.T, cache string) (used int64) {
	ledger, err := os.Open(cache + "/bergfs-v1/ledger")
	if err != nil {
		return 0
	}
	defer ledger.Close()
	assert.NoError(t, unix.Flock(int(ledger.Fd()), unix.LOCK_EX))
	assert.NoError(t, filepath.Walk(cache+"/bergfs-v1", func(_ string, info fs.FileInfo, err error) error {
		if err == nil {
			used += info.Sys().(*syscall.Stat_t).Blocks * 512
		}
		return err
	}))
	return used
}

func TestTwoDaemonsKeepOneCacheWithinItsSize(t *testing.T) {
	t.Parallel()
	const limit = largeSize / 4
	s, cache := newLargeStore(t, vectors), t.TempDir()
	var peak int64
	var measuring sync.Mutex
	measure := func() {
		measuring.Lock()
		defer measuring.Unlock()
		peak = max(peak, diskUsage(t, cache))
	}
	s.suffer(func(w http.ResponseWriter, r *http.Request, server http.Handler, _ <-chan struct{}) {
		measure()
		server.ServeHTTP(w, r)
	})
	together(t, map[string]int{"first": 0, "second": 0}, func(t *testing.T, _ int) {
		m := mount(t, "s3://lake/", s.flags("--cache-dir", cache, "--cache-size", fmt.Sprint(limit))...)
		path, location := onlyDataFile(t, m, large)
		for range 2 {
			checkBytes(t, path, s.get(location))
			checkTable(t, m.Path(vectors), vectors)
		}
		assert.NotContains(t, m.Log(), "level=ERROR")
	})
	measure()
	assert.LessOrEqual(t, peak, int64(limit))
	assert.Greater(t, peak, int64(limit/2), "the cache was hardly used")
}

func TestACacheThatCannotBeWritten(t *testing.T) {
	t.Parallel()
	together(t, map[string]func(*testing.T, *store) *e2e.Mounted{
		"too small": func(t *testing.T, s *store) *e2e.Mounted {
			return mount(t, "s3://lake/", s.flags("--cache-size", "200K")...)
		},
		"writes fail": func(t *testing.T, s *store) *e2e.Mounted {
			m := mount(t, "s3://lake/", s.flags()...)
			require.NoError(t, unix.Prlimit(m.Process.Pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: 200 << 10, Max: 200 << 10}, nil))
			return m
		},
	}, func(t *testing.T, mountOn func(*testing.T, *store) *e2e.Mounted) {
		s := newLargeStore(t)
		m := mountOn(t, s)
		path, location := onlyDataFile(t, m, large)
		checkBytes(t, path, s.get(location))
		checkBytes(t, m.Path(large, "rows/current/all.csv"), largeTable.csv)
		assert.Regexp(t, `remedy=.*--cache-`, m.Log())
	})
}

// entriesOf returns the files in a cache, finished or not.
func entriesOf(t *testing.T, cache, suffix string) []string {
	paths, err := filepath.Glob(cache + "/bergfs-v1/?/*" + suffix)
	require.NoError(t, err)
	return paths
}

// damage spoils every finished file of a cache, taking the ways in turn.
func damage(t *testing.T, cache string, ways ...func(data []byte) []byte) {
	require.NotEmpty(t, entriesOf(t, cache, ""))
	for i, path := range append(entriesOf(t, cache, ""), cache+"/bergfs-v1/ledger") {
		if data, err := os.ReadFile(path); err == nil && len(data) > 0 && !strings.HasSuffix(path, ".tmp") {
			require.NoError(t, os.WriteFile(path, ways[i%len(ways)](data), 0o600))
		}
	}
}

func TestADamagedCacheGivesTheRightBytes(t *testing.T) {
	t.Parallel()
	s, cache := newLargeStore(t, vectors), t.TempDir()
	remount := func() *e2e.Mounted {
		m := mount(t, "s3://lake/", s.flags("--cache-dir", cache)...)
		checkLarge(t, m)
		checkTable(t, m.Path(vectors), vectors)
		return m
	}
	flipMiddle := func(data []byte) []byte { data[len(data)/2] ^= 1; return data }
	remount().Unmount()
	damage(t, cache, flipMiddle,
		func(data []byte) []byte { data[0] ^= 1; return data },
		func(data []byte) []byte { return data[:len(data)/2] },
		func(data []byte) []byte { return make([]byte, len(data)) })
	m := remount()

	damage(t, cache, flipMiddle)
	checkLarge(t, m)
	require.NoError(t, os.Rename(cache+"/bergfs-v1", cache+"/gone"))
	checkLarge(t, m)
	assert.NotContains(t, m.Log(), "level=ERROR")
}

// stallLate serves the first half of the large file, and its footer.
func stallLate(w http.ResponseWriter, r *http.Request, server http.Handler, over <-chan struct{}) {
	var first int
	if _, err := fmt.Sscanf(r.Header.Get("Range"), "bytes=%d-", &first); err == nil && first > largeSize/2 && first < largeSize*7/8 {
		stall(w, r, server, over)
	} else {
		server.ServeHTTP(w, r)
	}
}

func TestAKillInMidRenderLeavesNothingHalfDone(t *testing.T) {
	t.Parallel()
	s, cache := newLargeStore(t), t.TempDir()
	flags := s.flags("--cache-dir", cache, "--timeout", endlessTimeout)
	m := mount(t, "s3://lake/", flags...)
	s.suffer(stallLate)
	failed := make(chan error)
	go func() { failed <- read(m.Path(large, "rows/current/all.csv")) }()
	e2e.Eventually(t, "part of the rows are written", func() bool {
		return slices.ContainsFunc(entriesOf(t, cache, ".tmp"), func(path string) bool {
			info, err := os.Stat(path)
			return err == nil && info.Sys().(*syscall.Stat_t).Blocks*512 > 1<<20
		})
	})
	m.Kill()
	assert.Error(t, <-failed)
	m.Unmount()

	s.heal()
	m = mount(t, "s3://lake/", flags...)
	checkLarge(t, m)
	m.Unmount()
	assert.Empty(t, entriesOf(t, cache, ".tmp"))
}
