package directory

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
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
	lists, reads int
	failure      error
}

func (s *watchedStore) List(ctx context.Context, dir string) ([]storage.Entry, error) {
	s.lists++
	return s.Store.List(ctx, dir)
}

func (s *watchedStore) ReadAll(ctx context.Context, object storage.Object, limit int64) ([]byte, error) {
	if storage.Base(object.Location) != hintName {
		s.reads++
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

		"a failed commit":       {files{"1-a*": header("t", 1), "2-a*": header("t", 2), "2-b*": header("t", 3)}, "2-b*", "2-a* has the same number", 2},
		"an old failed commit":  {versions("%d-a*", "t", 0, 4, 0).with(files{"2-b*": header("t", 9)}), "4-a*", "guess", 3},
		"dropped and made anew": {dropped.with(versions("%05d-new*", "new", 0, 2, 100)), "00002-new*", "00005-old* belongs to another table", 3},
		"made anew, and longer": {dropped.with(versions("%05d-new*", "new", 0, 7, 100)), "00007-new*", "another table", 3},
		"a damaged last file":   {files{"1-a*": header("t", 1), "3-a*": "{"}, "3-a*", "guess", 2},
	} {
		source, store := openTable(t, c.files)
		pointer := findTable(t, source)
		assert.Equal(t, expandName(c.want), storage.Base(pointer.Location), name)
		assert.Contains(t, strings.Join(pointer.Warnings, "\n"), expandName(c.warning), name)
		assert.Equal(t, c.reads, store.reads, name)
	}
}

func TestManyRivalsAreBoundedAndReadOnce(t *testing.T) {
	rivals := files{"0-new*": header("new", 1000)}
	for i := 1; i <= 2*maxRivals; i++ {
		rivals[fmt.Sprintf("%d-old*", 2*i)] = header("old", i)
	}
	source, store := openTable(t, rivals)
	for range 2 {
		assert.Equal(t, expandName("0-new*"), storage.Base(findTable(t, source).Location))
	}
	assert.Equal(t, maxRivals, store.reads)
}

func TestAnOutageIsNoReasonToGuess(t *testing.T) {
	source, store := openTable(t, named("v1*"))
	for _, kind := range []fault.Kind{fault.Unavailable, fault.Denied} {
		store.failure = kind.Errorf("no")
		_, err := source.FindTable(t.Context(), nil, "t", nil)
		assert.True(t, fault.Is(err, kind), err)
	}
}
