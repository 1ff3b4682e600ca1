package directory

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/catalog"
	"bergfs/internal/fault"
	"bergfs/internal/storage"
	"bergfs/internal/storage/local"
)

// files are contents by path. In a path, * stands for .metadata.json.
type files map[string]string

func expandName(name string) string { return strings.ReplaceAll(name, "*", ".metadata.json") }

func (f files) writeTo(t *testing.T, dir string) {
	for name, contents := range f {
		path := filepath.Join(dir, expandName(name))
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
		require.NoError(t, os.WriteFile(path, []byte(contents), 0o644))
	}
}

func (f files) with(more files) files {
	all := maps.Clone(f)
	maps.Copy(all, more)
	return all
}

func header(uuid string, updated int) string {
	return fmt.Sprintf(`{"format-version":2,"table-uuid":%q,"last-updated-ms":%d}`, uuid, updated)
}

// versions are one table's files, updated a millisecond apart.
func versions(pattern, uuid string, first, last, updated int) files {
	f := files{}
	for number := first; number <= last; number++ {
		f[fmt.Sprintf(pattern, number)] = header(uuid, updated+number)
	}
	return f
}

func named(names string) files {
	f := files{}
	for name := range strings.FieldsSeq(names) {
		f[name] = header("t", 1)
	}
	return f
}

// watchedStore counts the work, and can fail to read.
type watchedStore struct {
	storage.Store
	lists   int
	reads   atomic.Int64
	failure error
}

func (s *watchedStore) List(ctx context.Context, dir string) ([]storage.Entry, error) {
	s.lists++
	return s.Store.List(ctx, dir)
}

func (s *watchedStore) ReadAll(ctx context.Context, object storage.Object, limit int64) ([]byte, error) {
	if storage.Base(object.Location) != hintName {
		s.reads.Add(1)
	}
	if s.failure != nil {
		return nil, s.failure
	}
	return s.Store.ReadAll(ctx, object, limit)
}

// openTable returns a warehouse whose table t has some files in metadata/.
func openTable(t *testing.T, metadata files) (*Catalog, *watchedStore) {
	root := t.TempDir()
	metadata.writeTo(t, root+"/t/metadata")
	store := &watchedStore{Store: local.New("", root)}
	c, err := Open(t.Context(), store, root)
	require.NoError(t, err)
	store.lists = 0
	return c, store
}

func findTable(t *testing.T, c *Catalog) *catalog.Pointer {
	pointer, err := c.FindTable(t.Context(), nil, "t", nil)
	require.NoError(t, err)
	return pointer
}

func TestFollowingTheHint(t *testing.T) {
	gapped := named("v1* v2* v3* v7*")
	for _, c := range []struct {
		hint         string
		files        files
		want, reason string
		lists        int
	}{
		{"3", gapped, "v3*", "no later version", 0},
		{"1", gapped, "v3*", "lags", 0},
		{"\ufeff 3 \r\n", gapped, "v3*", "says 3", 0},
		{"\xff\xfe3\x00\r\x00\n\x00", gapped, "v3*", "says 3", 0},
		{"v3", gapped, "v3*", "says v3", 0},
		{"v3*", gapped, "v3*", "says v3", 0},
		{"s3://b/t/metadata/v3*", gapped, "v3*", "says v3", 0},
		{"00002-ab", named("00002-ab* 00002-cd*"), "00002-ab*", "says 00002-ab", 0},
		{"00002-ab.gz*", named("00002-ab.gz*"), "00002-ab.gz*", "says 00002-ab", 0},
		{"1", named("v1* v2.gz* v3*.gz v4.gzip*"), "v4.gzip*", "lags", 0},
		{"1772701200", named("v0* v1772701100* v1772701200*"), "v1772701200*", "says 1772701200", 0},
		{"1772701200000000000", named("v1772701200000000000*"), "v1772701200000000000*", "says", 0},

		{"", gapped, "v7*", "empty or unreadable", 1},
		{"latest", gapped, "v7*", "empty or unreadable", 1},
		{"\x00\x00", gapped, "v7*", "empty or unreadable", 1},
		{strings.Repeat("1", maxHintBytes+1), gapped, "v7*", "empty or unreadable", 1},
		{"5", gapped, "v7*", "does not exist", 1},
		{"0", named("v0* v1772701200*"), "v1772701200*", "highest", 1},
		{"1", versions("v%d*", "t", 1, maxHintLag+5, 0), fmt.Sprintf("v%d*", maxHintLag+5), "far behind", 1},
	} {
		source, store := openTable(t, c.files.with(files{hintName: expandName(c.hint)}))
		pointer := findTable(t, source)
		assert.Equal(t, expandName(c.want), storage.Base(pointer.Location), "%q", c.hint)
		assert.Contains(t, pointer.Reason, c.reason)
		assert.Equal(t, c.lists, store.lists, "%q", c.hint)
		assert.Equal(t, c.lists == 0, len(pointer.Warnings) == 0, "%q", c.hint)
	}
}

func TestChoosingFromAListing(t *testing.T) {
	const uuid = "12345678-1234-4234-8234-123456789abc"
	dropped := versions("%05d-old*", "old", 0, 5, 0)
	for name, c := range map[string]struct {
		files         files
		want, warning string
		reads         int
	}{
		"by number":         {named("v9* v10*"), "v10*", "guess", 0},
		"with UUIDs":        {named("99999-" + uuid + "* 100000-" + uuid + ".gz*"), "100000-" + uuid + ".gz*", "guess", 0},
		"with v and a UUID": {named("v1-a* v2-b*.gz"), "v2-b*.gz", "guess", 0},
		"clock readings":    {named("v0* v1772701100* v1772701200*"), "v1772701200*", "guess", 0},
		"leftovers":         {named("v1* " + uuid + "* .v2*.crc v2*.tmp v3*/inside v99999999999999999999* snap-4-1.avro"), "v1*", "guess", 0},

		"a failed commit":                   {files{"1-a*": header("t", 1), "2-a*": header("t", 2), "2-b*": header("t", 3)}, "2-b*", "2-a* has the same number", 2},
		"an old failed commit":              {versions("%d-a*", "t", 0, 4, 0).with(files{"2-b*": header("t", 9)}), "4-a*", "guess", 3},
		"dropped and made anew":             {dropped.with(versions("%05d-new*", "new", 0, 2, 100)), "00002-new*", "00005-old* belongs to another table", 3},
		"made anew, and longer":             {dropped.with(versions("%05d-new*", "new", 0, 7, 100)), "00007-new*", "another table", 3},
		"a damaged rival":                   {files{"0-a*": header("t", 1), "0-b*": "{"}, "0-a*", "0-b* cannot be read", 2},
		"the same time":                     {files{"0-a*": header("t", 1), "0-b*": header("t", 1)}, "0-a*", "0-b* has the same number and the same time", 2},
		"the same time, and a later commit": {files{"0-a*": header("t", 1), "0-b*": `{"table-uuid":"t","last-updated-ms":1,"last-sequence-number":1}`}, "0-b*", "is older", 2},
		"numbers given up":                  {versions("%d-a*", "t", 0, 4, 0).with(files{"0-b*": header("t", 9)}), "0-b*", "guess", 3},
		"a damaged last file":               {files{"1-a*": header("t", 1), "3-a*": "{"}, "3-a*", "guess", 2},
	} {
		source, store := openTable(t, c.files)
		pointer := findTable(t, source)
		assert.Equal(t, expandName(c.want), storage.Base(pointer.Location), name)
		assert.Contains(t, strings.Join(pointer.Warnings, "\n"), expandName(c.warning), name)
		assert.EqualValues(t, c.reads, store.reads.Load(), name)
	}
}

func TestAnyNumberOfRivalsIsReadOnce(t *testing.T) {
	const count = 5000
	rivals := files{"00000-2500*": header("t", count), "00000-damaged*": "{"}
	for i := range count {
		if i != 2500 {
			rivals[fmt.Sprintf("00000-%d*", i)] = header("t", i)
		}
	}
	source, store := openTable(t, rivals)
	for range 3 {
		pointer := findTable(t, source)
		assert.Equal(t, expandName("00000-2500*"), storage.Base(pointer.Location))
		assert.Len(t, pointer.Warnings, 3)
	}
	assert.EqualValues(t, count+2, store.reads.Load(), "only the damaged file is read twice")

	dir, _ := storage.Split(findTable(t, source).Location)
	files{"00000-new*": header("t", count+1)}.writeTo(t, dir)
	assert.Equal(t, expandName("00000-new*"), storage.Base(findTable(t, source).Location))
	assert.EqualValues(t, count+3, store.reads.Load())

	files{"00000-damaged*": header("t", count+2)}.writeTo(t, dir)
	assert.Equal(t, expandName("00000-damaged*"), storage.Base(findTable(t, source).Location))
	require.NoError(t, os.Remove(findTable(t, source).Location))
	assert.Equal(t, expandName("00000-new*"), storage.Base(findTable(t, source).Location))
}

func TestRivalsWithPlainNamesAreReadAgainOnlyIfReplaced(t *testing.T) {
	source, store := openTable(t, files{"v1*": header("old", 1), "v5*": header("old", 5)})
	findTable(t, source)
	dir, _ := storage.Split(findTable(t, source).Location)
	assert.EqualValues(t, 2, store.reads.Load())
	files{"v1*": header("made anew", 9)}.writeTo(t, dir)
	assert.Equal(t, expandName("v1*"), storage.Base(findTable(t, source).Location))
}

func TestRivalMemoryForgetsWholeDirectories(t *testing.T) {
	large := factsByName{}
	for i := range uint64(rememberedRivals + 1) {
		large[i] = facts{}
	}
	memory := newRivalMemory()
	memory.put("small", factsByName{1: {}})
	memory.put("large", large)
	memory.put("large", large)
	assert.Nil(t, memory.get("small"))
	assert.Equal(t, len(large), len(memory.get("large")))
	assert.Equal(t, len(large), memory.files)
}

func TestAnOutageIsNoReasonToGuess(t *testing.T) {
	source, store := openTable(t, named("v1*"))
	for _, kind := range []fault.Kind{fault.Unavailable, fault.Denied} {
		store.failure = kind.Errorf("no")
		_, err := source.FindTable(t.Context(), nil, "t", nil)
		assert.True(t, fault.Is(err, kind), err)
	}
}
