package feeds_test

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/fault"
	"bergfs/internal/testing/testtable"
	"bergfs/internal/testing/testtree"
)

func TestOnlyTheTableIsRequired(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	tree := s.open()
	const header = "id,region,price,ts,secret\n"
	assert.Equal(t, header, tree.Read("f/current/all.csv"))

	snapshot := s.Append(row{"id": 1, "region": "north"})
	assert.Equal(t, []string{".bergfs", "README.txt", "f"}, tree.List(""))
	assert.Equal(t, []string{"at", "current", "snapshots"}, tree.List("f"))
	assert.Equal(t, "snapshots/"+snapshot.Name(), tree.Readlink("f/current"))
	assert.Equal(t, []string{"SHA256SUMS", "all.csv", "manifest.json"}, tree.List("f/current"))
	assert.Equal(t, header+"1,north,,,\n", tree.Read("f/current/all.csv"))
	tree.Fails("f/since/"+snapshot.Name(), fault.NotFound, "no key")
}

type manifest struct {
	SnapshotID  string    `json:"snapshot-id"`
	CommittedAt time.Time `json:"committed-at"`
	Files       []struct {
		Name, SHA256 string
		Rows, Bytes  int
	}
}

// checkControlFiles returns the number of rows that the manifest gives for each file.
func checkControlFiles(t *testing.T, tree *testtree.Tree, dir string, snapshot *testtable.Snapshot) map[string]int {
	t.Helper()
	var m manifest
	require.NoError(t, json.Unmarshal([]byte(tree.Read(dir, "manifest.json")), &m))
	assert.Equal(t, snapshot.Name(), m.SnapshotID)
	assert.True(t, snapshot.Time.Equal(m.CommittedAt))
	names := []string{"SHA256SUMS", "manifest.json"}
	counts := map[string]int{}
	for _, file := range m.Files {
		text := tree.Read(dir, file.Name)
		assert.Len(t, text, file.Bytes)
		assert.Equal(t, fmt.Sprintf("%x", sha256.Sum256([]byte(text))), file.SHA256)
		names = append(names, file.Name)
		counts[file.Name] = file.Rows
	}
	assert.ElementsMatch(t, names, tree.List(dir))

	copied := t.TempDir()
	for _, name := range names {
		require.NoError(t, os.WriteFile(filepath.Join(copied, name), []byte(tree.Read(dir, name)), 0o644))
	}
	check := exec.Command("sha256sum", "--check", "--strict", "SHA256SUMS")
	check.Dir = copied
	output, err := check.CombinedOutput()
	require.NoError(t, err, string(output))
	assert.Equal(t, max(len(m.Files), 1), strings.Count(string(output), "\n"))
	return counts
}

func TestTheControlFilesDescribeEveryFormat(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	first := s.Append(row{"id": 1, "region": "a\nb"}, row{"id": 2}, row{"id": 3})
	s.Append(row{"id": 4})
	last := s.Commit(testtable.Change{Delete: func(r row) bool { return r["id"] == int64(2) }})
	for extension, format := range map[string]string{
		"csv": "excel", "jsonl": "jsonl", "parquet": "parquet", "xlsx": "xlsx", "tsv": "mysql",
		"csv.gz": "{compress: gzip}", "tsv.zst": "{format: tsv, compress: zstd}",
	} {
		tree := s.open("key: id", "history: forever", "as: "+format)
		assert.Equal(t, map[string]int{"all." + extension: 3}, checkControlFiles(t, tree, "f/current", last))
		want := map[string]int{"upserts." + extension: 1, "deletes." + extension: 1}
		assert.Equal(t, want, checkControlFiles(t, tree, "f/since/"+first.Name(), last))
	}
}

func TestAFileForEachDay(t *testing.T) {
	t.Parallel()
	s := newShop(t, testtable.Partition{Source: "ts", Transform: "day"})
	day := func(n int) time.Time { return time.Date(2026, 3, n, 23, 0, 0, 0, time.UTC) }
	s.Append(row{"id": 2, "ts": day(1), "price": 1}, row{"id": 1, "ts": day(1), "price": 1}, row{"id": 3, "ts": day(2), "price": 1},
		row{"id": 4, "ts": day(3), "price": 0}, row{"id": 5, "ts": day(4), "price": 1}, row{"id": 6, "price": 1})
	snapshot := s.Commit(testtable.Change{Delete: func(r row) bool { return r["id"] == int64(5) }})
	tree := s.open("select: id as NO", "where: price > 0", "order: id", "split: ts_day", "file: O_{split:%Y%m%d}.txt")
	want := map[string]int{"O_20260301.txt": 2, "O_20260302.txt": 1, "O___HIVE_DEFAULT_PARTITION__.txt": 1}
	assert.Equal(t, want, checkControlFiles(t, tree, "f/current", snapshot))
	assert.Equal(t, "NO\n1\n2\n", tree.Read("f/current/O_20260301.txt"))
	tree.Misses("f/current/O_20260303.txt")

	assert.Empty(t, checkControlFiles(t, s.open("split: ts_day", "where: id > 9"), "f/current", snapshot))
	s.open("split: ts_day", "file: O_{split:%Y}").Fails("f/current/O_2026", fault.Damaged, "would both be named O_2026")

	name := "März " + snapshot.Name() + snapshot.Time.Format(" 2006-01-02 20060102T150405Z")
	tree = s.open("file: März {snapshot} {committed:%F} {committed}")
	assert.Equal(t, map[string]int{name: 5}, checkControlFiles(t, tree, "f/current", snapshot))
}

func TestEveryValueGetsASafeNameOfItsOwn(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	long := strings.Repeat("x", 300)
	var rows []row
	for i, value := range []any{
		nil, "", ".", "..", "../x", "/", "a/b", "a%2Fb", `a\b`, "a\nb", "a b", " a", "*", "-rf", "%", "\x00", "\x1b[2J", "é",
		"SHA256SUMS", "manifest.json", "manifest", "null", "__HIVE_DEFAULT_PARTITION__", long + "1", long + "2", strings.Repeat("é", 100),
	} {
		rows = append(rows, row{"id": i, "region": value})
	}
	snapshot := s.Append(rows...)
	for template, ending := range map[string]string{"{split}": "", "{split}.json": ".json"} {
		tree := s.open("select: id", "split: region", "file: '"+template+"'")
		counts := checkControlFiles(t, tree, "f/current", snapshot)
		assert.Len(t, counts, len(rows))
		for name, count := range counts {
			assert.Equal(t, 1, count)
			assert.Regexp(t, `^[\w%][\w%.~-]{0,254}$`, name)
			assert.True(t, strings.HasSuffix(name, ending), name)
		}
	}
}

func TestASourceThatIsOneTable(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.Append(row{"id": 1})
	tree := testtree.Open(t, s.Dir, testtree.WithFeeds(t, "feeds: {a: {table: ., select: id}, b: {table: shop.orders, select: id}}"))
	assert.Equal(t, []string{".bergfs", "README.txt", "a", "b"}, tree.List(""))
	assert.Equal(t, "id\n1\n", tree.Read("a/current/all.csv"))
	assert.Equal(t, "id\n1\n", tree.Read("b/current/all.csv"))
}
