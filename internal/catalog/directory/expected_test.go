package directory

import (
	"bytes"
	"context"
	"io"
	"io/fs"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/fault"
	"bergfs/internal/storage"
	"bergfs/internal/storage/remote"
)

const (
	roundTrip       = 30 * time.Millisecond
	distantTable    = "s3://lake/t"
	distantMetadata = distantTable + "/metadata/"
)

// distantBucket holds one table's metadata directory, and answers after a round trip on
// synctest's clock. A file's version is its name.
type distantBucket struct {
	mu    sync.Mutex
	files map[string]string
	// beforeHint, if not nil, runs just before the hint is read, and after the other
	// requests of that round trip.
	beforeHint func()
}

func (b *distantBucket) Stat(ctx context.Context, location string) (storage.Info, error) {
	_, info, err := b.Get(ctx, location, 0, 0)
	return info, err
}

func (b *distantBucket) List(_ context.Context, dir, _ string) ([]storage.Entry, string, error) {
	time.Sleep(roundTrip)
	b.mu.Lock()
	defer b.mu.Unlock()
	if dir == distantTable {
		return []storage.Entry{{Name: metadataDir, IsDir: true}}, "", nil
	}
	var entries []storage.Entry
	for name := range b.files {
		entries = append(entries, storage.Entry{Name: name})
	}
	return entries, "", nil
}

func (b *distantBucket) Get(_ context.Context, location string, offset, _ int64) (io.ReadCloser, storage.Info, error) {
	name := storage.Base(location)
	time.Sleep(roundTrip)
	if name == hintName && b.beforeHint != nil {
		time.Sleep(time.Millisecond)
		b.beforeHint()
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	text, found := b.files[name]
	if !found {
		return nil, storage.Info{}, fault.Damaged.Errorf("%s: %w", location, fs.ErrNotExist)
	}
	return io.NopCloser(bytes.NewBufferString(text[offset:])), storage.Info{Size: int64(len(text)), Version: name}, nil
}

func (b *distantBucket) open(t *testing.T) *Catalog {
	shared := remote.NewShared(remote.Options{})
	t.Cleanup(func() { assert.NoError(t, shared.Close()) })
	c, err := Open(t.Context(), remote.New(b, shared, ""), distantTable)
	require.NoError(t, err)
	c.SendsMetadata = true
	return c
}

func TestADistantTableIsFoundAndReadInTwoRoundTrips(t *testing.T) {
	for newest, files := range map[string]map[string]string{
		"v2.metadata.json":      {hintName: "2", "v1.metadata.json": "old", "v2.metadata.json": "new"},
		"00002-b.metadata.json": {"00001-a.metadata.json": "old", "00002-b.metadata.json": "new"},
	} {
		synctest.Test(t, func(t *testing.T) {
			start := time.Now()
			c := (&distantBucket{files: files}).open(t)
			first := findTable(t, c)
			assert.Equal(t, 2*roundTrip, time.Since(start))
			assert.Equal(t, distantMetadata+newest, first.Location)
			assert.Equal(t, "new", string(first.Metadata))

			first.Metadata = nil
			assert.Equal(t, first, findTable(t, c), "the usual way gives the same answer")
		})
	}
}

func TestALargeMetadataFileIsLeftToTheCaller(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		bucket := &distantBucket{files: map[string]string{"v1.metadata.json": strings.Repeat(" ", maxSentMetadata+1)}}
		pointer := findTable(t, bucket.open(t))
		assert.Nil(t, pointer.Metadata)
		assert.Equal(t, "v1.metadata.json", pointer.Version)
	})
}

func TestACommitSinceOpenIsFound(t *testing.T) {
	for _, isDuringSearch := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			bucket := &distantBucket{files: map[string]string{hintName: "1", "v1.metadata.json": "old"}}
			c := bucket.open(t)
			commit := func() {
				bucket.mu.Lock()
				defer bucket.mu.Unlock()
				bucket.files["v2.metadata.json"] = "new"
				bucket.files[hintName] = "2"
			}
			if isDuringSearch {
				bucket.beforeHint = commit
			} else {
				commit()
			}
			pointer := findTable(t, c)
			assert.Equal(t, distantMetadata+"v2.metadata.json", pointer.Location)
			assert.Nil(t, pointer.Metadata)
			assert.Empty(t, pointer.Warnings)
		})
	}
}
