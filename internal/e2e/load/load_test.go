// Package load has many readers share a mount while a writer commits. It is most
// telling under the race detector, which then covers the daemon too.
package load

import (
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/e2e"
	tt "bergfs/internal/testing/testtable"
)

func TestMain(m *testing.M) { e2e.Main(m) }

const readers, commits, readsPerCommit = 64, 30, 100

// moving are the paths that readers pick from. A "*" reads a directory's files.
var moving = []string{
	"rows/current/all.csv", "rows/main/all.jsonl", "rows/current/where/id>=20/all.csv", "rows/current/csv/*", "current/data/*",
	"diff/current/changes.csv", "diff/empty..current/changelog.csv", "current/snapshot.json", "metadata.json", "snapshots.jsonl", "history.jsonl",
}

// readWhole fails if a file is not as long as its descriptor said it was.
func readWhole(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return "", err
	}
	data, err := io.ReadAll(file)
	if err == nil && int64(len(data)) != info.Size() {
		err = fmt.Errorf("%s has %d bytes, but its size was %d", path, len(data), info.Size())
	}
	return string(data), err
}

func read(path string) (string, error) {
	dir, isDir := strings.CutSuffix(path, "/*")
	if !isDir {
		return readWhole(path)
	}
	dir, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return "", err
	}
	var all strings.Builder
	err = filepath.WalkDir(dir, func(path string, entry os.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			var text string
			text, err = readWhole(path)
			all.WriteString(text)
		}
		return err
	})
	return all.String(), err
}

func commit(table *tt.Table, step int) {
	var rows []tt.Row
	for id := 10 * step; id < 10*step+12; id++ {
		rows = append(rows, tt.Row{"id": id, "name": fmt.Sprint("step ", step)})
	}
	table.Commit([]tt.Change{
		{Add: []tt.Data{{Rows: rows}}},
		{Add: []tt.Data{{Rows: rows}}, DeleteKeys: tt.Keys{Columns: []string{"id"}, Rows: rows}},
		{Delete: func(row tt.Row) bool { return row["id"].(int64)%7 == int64(step%7) }, Using: tt.PartitionPositions},
		{Add: []tt.Data{{Rows: rows}}},
		{Compact: tt.All},
	}[step%5])
}

func TestReadersSeeWholeVersions(t *testing.T) {
	table := tt.New(t, t.TempDir(), tt.Options{Hadoop: true, Partition: []tt.Partition{{Source: "id", Transform: "bucket[2]"}}})
	commit(table, 0)
	// Little memory keeps the caches evicting.
	m := e2e.Mount(t, table.Dir, "--refresh", "10ms", "--memory", "64M")

	type reading struct{ path, text string }
	var seen sync.Map
	var reads atomic.Int64
	var done atomic.Bool
	var group sync.WaitGroup
	stop := func() { done.Store(true); group.Wait() }
	defer stop()
	for reader := range readers {
		group.Go(func() {
			for random := rand.New(rand.NewPCG(uint64(reader), 0)); !done.Load(); reads.Add(1) {
				path := moving[random.IntN(len(moving))]
				if text, err := read(m.Path(path)); assert.NoError(t, err) {
					seen.Store(reading{path, text}, true)
				}
			}
		})
	}
	versions := []string{table.MetadataPath}
	for step := 1; step <= commits && !t.Failed(); step++ {
		commit(table, step)
		versions = append(versions, table.MetadataPath)
		enough := reads.Load() + readsPerCommit
		e2e.Eventually(t, "the readers get on", func() bool { return reads.Load() >= enough })
	}
	stop()

	whole := wholeVersions(t, table, versions)
	counts := map[string]int{}
	for key := range seen.Range {
		r := key.(reading)
		counts[r.path]++
		assert.True(t, slices.Contains(whole[r.path], r.text), "%s belongs to no version:\n%s", r.path, r.text)
	}
	require.ElementsMatch(t, moving, slices.Collect(maps.Keys(counts)))
	assert.Greater(t, counts["rows/current/all.csv"], 2, "the readers saw the table change")
	assert.NotContains(t, m.Log(), "level=ERROR")
	t.Logf("%d reads; versions seen: %v", reads.Load(), counts)
}

// wholeVersions returns each path's contents in each version, from a quiet mount
// whose rows are checked against the model.
func wholeVersions(t *testing.T, table *tt.Table, versions []string) map[string][]string {
	// A warehouse of hard links shows the table as it was after each commit.
	warehouse := t.TempDir()
	for i := range versions {
		dir := filepath.Join(warehouse, fmt.Sprint(i), "metadata")
		require.NoError(t, os.MkdirAll(dir, 0o755))
		require.NoError(t, os.Link(versions[i], filepath.Join(dir, filepath.Base(versions[i]))))
	}
	past, quiet := e2e.Mount(t, warehouse), e2e.Mount(t, table.Dir)
	whole := map[string][]string{}
	for i, s := range table.Snapshots {
		assert.Equal(t, e2e.BagOf(t, s.Schema.JSON(s.Rows())), e2e.BagOf(t, e2e.Lines(quiet.Read("rows", s.Name(), "all.jsonl"))))
		for _, path := range moving {
			pinned := past.Path(fmt.Sprint(i), path)
			if rest, ok := strings.CutPrefix(path, "current/"); ok {
				pinned = quiet.Path("snapshots", s.Name(), rest)
			} else if strings.Contains(path, "/") {
				pinned = quiet.Path(strings.NewReplacer("current", s.Name(), "main", s.Name()).Replace(path))
			}
			text, err := read(pinned)
			require.NoError(t, err)
			whole[path] = append(whole[path], text)
		}
	}
	return whole
}
