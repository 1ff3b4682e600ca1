//go:build servers

package router

import (
	"bytes"
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"bergfs/internal/fault"
	"bergfs/internal/storage"
	"bergfs/internal/testing/testserver"
)

// subject is a real store, and what sets it apart.
type subject struct {
	kind testserver.Kind
	// schemes are other spellings of its own.
	schemes []string
	// wrong are credentials that it refuses, if it checks any.
	wrong storage.Properties
	// keys are the awkward ones that it, and not every store, can hold.
	keys []string

	server  *testserver.Server
	store   storage.Store
	backend storage.Backend
}

var subjects = []subject{
	{
		kind: testserver.MinIO, schemes: []string{"s3a", "s3n", "S3", "oss", "cosn", "obs"},
		wrong: storage.Properties{"s3.secret-access-key": "wrong-secret"},
		keys:  []string{"unit\x1fseparator", "line\nbreak", "12:00"},
	},
	{kind: testserver.GCS, schemes: []string{"gcs"}, keys: []string{"unit\x1fseparator", "12:00"}},
	{
		kind: testserver.Azurite, schemes: []string{"abfss", "wasb", "wasbs"},
		wrong: storage.Properties{"adls.account-key": base64.StdEncoding.EncodeToString([]byte("wrong-secret"))},
		keys:  []string{"12:00"},
	},
	{
		kind:  testserver.HDFS,
		wrong: storage.Properties{"hdfs.user": "stranger"},
		keys:  []string{"unit\x1fseparator", "line\nbreak"},
	},
}

func TestConformance(t *testing.T) {
	for _, s := range subjects {
		t.Run(string(s.kind), func(t *testing.T) {
			t.Parallel()
			s.server = testserver.Start(t, s.kind)
			options := Options{Properties: s.server.Properties}
			s.store, s.backend = newRouter(t, options).Store(nil), backendOf(t, options, s.server.Warehouse)

			t.Run("stat", s.stat)
			t.Run("list", s.list)
			t.Run("ranges", s.ranges)
			t.Run("parallel reads", s.parallelReads)
			t.Run("awkward keys", s.awkwardKeys)
			t.Run("missing", s.missing)
			t.Run("denied", s.denied)
			t.Run("replaced", s.replaced)
			t.Run("table", s.table)
			t.Run("stall", s.stall)
			t.Run("lost connections", s.lostConnections)
			t.Run("outage", s.outage)
			switch s.kind {
			case testserver.GCS:
				t.Run("gzip encoding", s.gzipEncoding)
			case testserver.Azurite:
				t.Run("credentials and spellings", s.azureCredentials)
				t.Run("folder markers", s.folderMarkers)
			}
		})
	}
}

func (s *subject) at(key string) string { return s.server.Warehouse + "/" + key }

func (s *subject) put(t *testing.T, key string, data []byte) string {
	s.server.Put(t, s.at(key), data)
	return s.at(key)
}

func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(size)}).Read(data)
	return data
}

func (s *subject) stat(t *testing.T) {
	location := s.put(t, "stat/file", []byte(content))
	info, err := s.store.Stat(t.Context(), location)
	require.NoError(t, err)
	assert.EqualValues(t, len(content), info.Size)
	assert.NotEmpty(t, info.Version)
	assert.WithinDuration(t, time.Now(), info.ModTime, time.Hour)

	_, rest, _ := strings.Cut(location, ":")
	for _, scheme := range s.schemes {
		again, err := s.store.Stat(t.Context(), scheme+":"+rest)
		require.NoError(t, err)
		assert.Equal(t, info, again, scheme)
	}
}

func (s *subject) list(t *testing.T) {
	objects := map[string][]byte{s.at("list/sub/a"): nil, s.at("list/sub/deep/b"): nil, s.at("listing"): nil}
	want := []storage.Entry{{Name: "sub", IsDir: true}}
	// A page holds 1,000. Azure's holds more, and azureCredentials shortens it.
	for i := range 1010 {
		name := fmt.Sprintf("f %d+", i)
		objects[s.at("list/"+name)] = nil
		want = append(want, storage.Entry{Name: name})
	}
	s.server.PutAll(t, objects)
	for _, dir := range []string{"list", "list/"} {
		entries, err := s.store.List(t.Context(), s.at(dir))
		require.NoError(t, err)
		assert.ElementsMatch(t, want, entries)
	}
	entries, err := s.store.List(t.Context(), s.server.Warehouse)
	require.NoError(t, err)
	assert.Subset(t, entries, []storage.Entry{{Name: "list", IsDir: true}, {Name: "listing"}})
}

func (s *subject) ranges(t *testing.T) {
	for _, size := range []int64{0, 1, 3<<20 + 17} {
		data := noise(int(size))
		location := s.put(t, fmt.Sprint("ranges/", size), data)
		want, err := s.backend.Stat(t.Context(), location)
		require.NoError(t, err)
		require.Equal(t, size, want.Size)
		for _, offset := range []int64{0, 1, 1<<20 - 3, max(size-1, 0), size, size + 5} {
			for _, length := range []int64{0, 1, 7, size, -1, math.MaxInt64} {
				got, info, err := get(t, s.backend, location, offset, length)
				require.NoError(t, err, "%d+%d of %d", offset, length, size)
				rest := data[min(offset, size):]
				if length >= 0 {
					rest = rest[:min(length, int64(len(rest)))]
				}
				require.True(t, bytes.Equal(rest, got), "%d+%d of %d gave %d bytes", offset, length, size, len(got))
				require.Equal(t, want.Size, info.Size)
				require.Equal(t, want.Version, info.Version)
			}
		}
	}
}

func (s *subject) parallelReads(t *testing.T) {
	const readers, part = 64, 100_000
	data := noise(readers * part)
	location := s.put(t, "parallel", data)
	file, err := s.store.Open(t.Context(), storage.Object{Location: location})
	require.NoError(t, err)
	defer file.Close()
	direct, cached := make([]byte, len(data)), make([]byte, len(data))
	var group errgroup.Group
	for offset := int64(0); offset < readers*part; offset += part {
		group.Go(func() error {
			got, _, err := get(t, s.backend, location, offset, part)
			copy(direct[offset:], got)
			return err
		})
		group.Go(func() error {
			_, err := file.ReadAt(t.Context(), cached[offset:offset+part], offset)
			return err
		})
	}
	require.NoError(t, group.Wait())
	assert.True(t, bytes.Equal(data, direct))
	assert.True(t, bytes.Equal(data, cached))
}

func (s *subject) awkwardKeys(t *testing.T) {
	keys := append([]string{
		"a b", "a+b", "a%20b", "a%2Bb", "a%2Fb", "100%", "t=12%3A00", "q?x=1&y#z", "São 東京", "<&\"'>", "...", ".hidden", "a;b,c~*",
	}, s.keys...)
	var want []storage.Entry
	for _, key := range keys {
		s.put(t, "keys/"+key+"/"+key, []byte(key))
		want = append(want, storage.Entry{Name: key, IsDir: true})
	}
	entries, err := s.store.List(t.Context(), s.at("keys"))
	require.NoError(t, err)
	assert.ElementsMatch(t, want, entries)
	for _, key := range keys {
		entries, err := s.store.List(t.Context(), s.at("keys/"+key))
		require.NoError(t, err)
		assert.Equal(t, []storage.Entry{{Name: key}}, entries)
		got, err := read(t, s.store, s.at("keys/"+key+"/"+key))
		require.NoError(t, err)
		assert.Equal(t, key, got)
		_, err = s.store.Stat(t.Context(), s.at("keys/"+key+"/"+key))
		assert.NoError(t, err)
	}
}

func (s *subject) missing(t *testing.T) {
	s.put(t, "missing/dir/file", []byte(content))
	for _, location := range []string{
		s.at("missing/nothing"), s.at("missing/dir"), s.at("missing/dir/"), s.at("missing/dir/file/below"),
		s.server.Warehouse, s.server.Warehouse + "-absent/file",
	} {
		_, err := s.store.Stat(t.Context(), location)
		requireMissing(t, err)
		assert.ErrorContains(t, err, location)
		_, err = read(t, s.store, location)
		requireMissing(t, err)
	}
	for _, dir := range []string{"missing/nothing", "missing/dir/file"} {
		entries, err := s.store.List(t.Context(), s.at(dir))
		if assert.Empty(t, entries); err != nil {
			requireMissing(t, err)
		}
	}
	_, err := s.store.List(t.Context(), s.server.Warehouse+"-absent")
	requireMissing(t, err)
}

func (s *subject) denied(t *testing.T) {
	if s.wrong == nil {
		t.Skip("the emulator accepts every token; TestHTTPFaults covers refusals")
	}
	location := s.put(t, "denied", []byte(content))
	store := newRouter(t, Options{Properties: overlay(s.server.Properties, s.wrong)}).Store(nil)
	_, err := read(t, store, location)
	requireFault(t, fault.Denied, err)
	assert.ErrorContains(t, err, location)
	assert.NotEmpty(t, fault.Remedy(err))
	if s.kind != testserver.HDFS { // where the directory is open to all
		_, err = store.Stat(t.Context(), location)
		requireFault(t, fault.Denied, err)
		_, err = store.List(t.Context(), s.server.Warehouse)
		requireFault(t, fault.Denied, err)
	}
}

func (s *subject) replaced(t *testing.T) {
	const size = 12 << 20
	location := s.put(t, "replaced", bytes.Repeat([]byte("a"), size))
	file, err := s.store.Open(t.Context(), storage.Object{Location: location, Size: size})
	require.NoError(t, err)
	defer file.Close()

	s.put(t, "replaced", bytes.Repeat([]byte("b"), size))
	_, err = file.ReadAt(t.Context(), make([]byte, 10), size/2)
	require.ErrorIs(t, err, storage.ErrChanged)
	got, err := read(t, s.store, location)
	require.NoError(t, err)
	assert.Equal(t, size, strings.Count(got, "b"))
}

func (s *subject) table(t *testing.T) {
	table := s.server.WriteTable(t, "shop", "visits")
	entries, err := s.store.List(t.Context(), table.Location+"/metadata")
	require.NoError(t, err)
	assert.Contains(t, entries, storage.Entry{Name: storage.Base(table.MetadataLocation)})
	metadata, err := read(t, s.store, table.MetadataLocation)
	require.NoError(t, err)
	assert.Contains(t, metadata, table.ManifestList)
	manifests, err := read(t, s.store, table.ManifestList)
	require.NoError(t, err)
	assert.True(t, strings.HasPrefix(manifests, "Obj\x01"))

	require.Len(t, table.DataFiles, 3)
	for _, location := range table.DataFiles {
		data, err := read(t, s.store, location)
		require.NoError(t, err)
		assert.Equal(t, "PAR1PAR1", data[:4]+data[len(data)-4:])
	}
}

// stall checks that calls end with their context while the server says nothing.
func (s *subject) stall(t *testing.T) {
	location := s.put(t, "stall", noise(40<<20))
	ctx, cancel := context.WithCancel(t.Context())
	body, _, err := s.backend.Get(ctx, location, 0, -1)
	require.NoError(t, err)
	defer body.Close()
	_, err = body.Read(make([]byte, 1))
	require.NoError(t, err)

	s.server.Pause(t)
	defer s.server.Resume()
	time.AfterFunc(300*time.Millisecond, cancel)
	_, err = new(bytes.Buffer).ReadFrom(body)
	require.ErrorIs(t, err, context.Canceled)

	ctx, cancel = context.WithTimeout(t.Context(), 300*time.Millisecond)
	defer cancel()
	_, err = s.backend.Stat(ctx, location)
	requireFault(t, fault.Unavailable, err)
	require.ErrorIs(t, err, context.DeadlineExceeded)
}

func (s *subject) lostConnections(t *testing.T) {
	s.put(t, "lost/file", []byte(content))
	relay := s.server.NewRelay(t)
	dir, properties := relay.Reroute(s.at("lost"), s.server.Properties)
	backend := backendOf(t, Options{Properties: properties}, dir)
	relay.LoseEachAnswer(t, func(ctx context.Context) error {
		entries, _, err := backend.List(ctx, dir, "")
		if err != nil {
			return err
		}
		assert.Equal(t, []storage.Entry{{Name: "file"}}, entries)
		body, _, err := backend.Get(ctx, dir+"/file", 0, -1)
		if err != nil {
			return err
		}
		defer body.Close()
		got, err := io.ReadAll(body)
		if err == nil {
			assert.Equal(t, content, string(got))
		}
		return err
	}, func(ctx context.Context, err error) {
		if err != nil {
			assert.ErrorIs(t, err, context.Canceled)
		}
		_, err = backend.Stat(ctx, dir+"/file")
		assert.NoError(t, err)
	})
}

func (s *subject) outage(t *testing.T) {
	data := noise(12 << 20)
	location := s.put(t, "outage", data)
	file, err := s.store.Open(t.Context(), storage.Object{Location: location, Size: int64(len(data))})
	require.NoError(t, err)
	defer file.Close()
	tail, offset := make([]byte, 1000), int64(len(data)-1000)

	s.server.Stop(t)
	_, err = s.store.Stat(t.Context(), location)
	requireFault(t, fault.Unavailable, err)
	assert.ErrorContains(t, err, "connection refused")
	_, err = s.store.List(t.Context(), s.server.Warehouse)
	requireFault(t, fault.Unavailable, err)
	_, err = file.ReadAt(t.Context(), tail, offset)
	requireFault(t, fault.Unavailable, err)

	s.server.Restart(t)
	// Just after an outage a read gives up soon, and the server is still cold.
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		_, err := file.ReadAt(t.Context(), tail, offset)
		assert.NoError(c, err)
	}, time.Minute, 10*time.Millisecond)
	assert.Equal(t, data[offset:], tail)
}
