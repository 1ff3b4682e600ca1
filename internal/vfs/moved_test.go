package vfs_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/fault"
	"bergfs/internal/testing/testtable"
	"bergfs/internal/testing/testtree"
	"bergfs/nodes"
)

// process is the context of a caller that has a name.
type process struct {
	context.Context
	id uint64
}

func (p process) Caller() (uint64, bool) { return p.id, true }

func row(id int, name string) testtable.Row { return testtable.Row{"id": id, "name": name} }

func named(name string) func(*testtable.File) bool {
	return func(file *testtable.File) bool { return file.Partition[0] == name }
}

// partitioned has the partitions a, b and c, with a file each.
func partitioned(t *testing.T) (*testtable.Table, *testtree.Tree) {
	table := testtable.New(t, t.TempDir(), testtable.Options{Partition: []testtable.Partition{{Source: "name"}}})
	table.Append(row(1, "a"), row(2, "b"), row(3, "c"))
	tree := testtree.Open(t, table.Dir)
	tree.Context = process{Context: t.Context(), id: 1}
	return table, tree
}

func TestAFileThatWasListedThroughALinkFailsAloudOnceItHasMoved(t *testing.T) {
	for _, dir := range []string{
		"rows/current/parquet", "rows/main/csv", "rows/@2100-01-01/jsonl", "rows/current/where/id>1/parquet", "rows/current/where/id>1/data",
		"current/data", "refs/main/data", "at/2100-01-01/data", "diff/empty..main/added/data", "diff/current/added/data",
	} {
		for _, change := range []testtable.Change{{Compact: named("b")}, {Remove: named("b")}} {
			table, tree := partitioned(t)
			listed := tree.FilesUnder(dir)
			table.Commit(change)
			table.Append(row(4, "d"))
			tree.FilesUnder(dir)

			failures := 0
			for _, path := range listed {
				assert.Positive(t, tree.Stat(path).Size, "a tool would skip %s", path)
				if _, err := tree.TryRead(path); err != nil {
					tree.Fails(path, fault.Stale, "moved", "realpath -e")
					failures++
				}
			}
			assert.Positive(t, failures, dir)
			tree.Misses(dir, "never-listed.parquet")
		}
	}
}

func TestPinnedPathsKeepTheirMeaning(t *testing.T) {
	table, tree := partitioned(t)
	first := table.Current().Name()
	before := tree.List("rows", first, "csv")
	second := table.Commit(testtable.Change{Compact: testtable.All}).Name()
	after := tree.List("rows/current/csv")
	for _, name := range before {
		tree.Misses("rows", second, "csv", name)
	}

	table.Commit(testtable.Change{Compact: testtable.All})
	for _, name := range tree.List("rows/current/csv") {
		tree.Misses("rows", second, "csv", name)
	}
	assert.Equal(t, after, tree.List("rows", second, "csv"))
}

func TestAPartitionThatHasGoneStillListsAFileThatFails(t *testing.T) {
	for _, expires := range []bool{false, true} {
		table, tree := partitioned(t)
		first := table.Current()
		require.Contains(t, tree.List("current/data"), "name=b")
		table.Commit(testtable.Change{Remove: named("b")})
		if expires {
			table.Expire(first)
		}
		files := tree.FilesUnder("current/data/name=b")
		require.Len(t, files, 1)
		assert.True(t, strings.HasSuffix(files[0], ".parquet"))
		tree.Fails(files[0], fault.Stale, "current moved")
	}
}

func TestAnotherCallersListingIsLeftAlone(t *testing.T) {
	table, tree := partitioned(t)
	tree.List("current/data")
	table.Append(row(4, "b"), row(5, "d"))
	tree.Context = process{Context: t.Context(), id: 2}
	assert.Len(t, tree.List("current/data/name=b"), 2)
	tree.Context = process{Context: t.Context(), id: 1}
	assert.Len(t, tree.List("current/data/name=b"), 3, "the walk that began earlier gets a tripwire")
	assert.Len(t, tree.FilesUnder("current/data"), 5, "a new walk gets none")
}

func TestComparingTwoSnapshotsSideBySideRaisesNoAlarm(t *testing.T) {
	for _, sides := range [][2]string{{"old", "new"}, {"new", "old"}, {"old", "current"}, {"current", "old"}} {
		table, tree := partitioned(t)
		roots := map[string]string{"current": "current", "old": "snapshots/" + table.Current().Name()}
		tree.List("current")
		roots["new"] = "snapshots/" + table.Append(row(4, "b"), row(5, "d")).Name()
		tree.List("current")

		for _, dir := range []string{"data", "data/name=a", "data/name=b", "data/name=c"} {
			for _, side := range sides {
				assert.NotContains(t, tree.List(roots[side], dir), "version-changed-while-listing.parquet", "%v in %s", sides, dir)
			}
		}
	}
}

func TestAWalkIsFollowedWhileOthersUseAnotherLink(t *testing.T) {
	table, tree := partitioned(t)
	tree.List("current/data")
	second := table.Append(row(4, "b"), row(5, "d")).Name()
	// Somebody follows refs/main just after the walker has followed current.
	tree.List("current")
	tree.List("refs/main")
	assert.Contains(t, tree.List("snapshots", second, "data/name=b"), "version-changed-while-listing.parquet")
}

func baseNames(files []*testtable.File) []string {
	var names []string
	for _, file := range files {
		names = append(names, file.Path[strings.LastIndex(file.Path, "/")+1:])
	}
	slices.Sort(names)
	return names
}

func TestAWalkAcrossACommitGetsOneVersionOrAnError(t *testing.T) {
	outcomes := map[string]int{}
	for seed := range uint64(60) {
		random := rand.New(rand.NewPCG(seed, 0))
		randomRows := func(count int) (rows []testtable.Row) {
			for range count {
				rows = append(rows, row(random.IntN(2), fmt.Sprint("p", random.IntN(3))))
			}
			return rows
		}
		table := testtable.New(t, t.TempDir(), testtable.Options{Partition: []testtable.Partition{{Source: "name"}, {Source: "id"}}})
		before := table.Append(randomRows(4)...)
		tree := testtree.Open(t, table.Dir)
		tree.Context = process{Context: t.Context(), id: 1}

		var paths []string
		commitAfter := random.IntN(5)
		for pending := []string{"current/data"}; len(pending) > 0; pending = pending[1:] {
			entries, err := tree.TryList(pending[0])
			require.NoError(t, err)
			for _, entry := range entries {
				if entry.Type == nodes.TypeDir {
					pending = append(pending, pending[0]+"/"+entry.Name)
				} else {
					paths = append(paths, pending[0]+"/"+entry.Name)
				}
			}
			if commitAfter == 0 {
				sometimes := func(*testtable.File) bool { return random.IntN(5) == 0 }
				table.Commit(testtable.Change{Add: []testtable.Data{{Rows: randomRows(1 + random.IntN(2))}}, Remove: sometimes})
			}
			commitAfter--
		}

		var read []string
		outcome := "one version"
		for _, path := range paths {
			tree.Stat(path)
			if _, err := tree.TryRead(path); err != nil {
				outcome = "an error"
			}
			read = append(read, path[strings.LastIndex(path, "/")+1:])
		}
		slices.Sort(read)
		if outcome == "one version" {
			assert.Contains(t, [][]string{baseNames(before.Data), baseNames(table.Current().Data)}, read, "seed %d", seed)
		}
		outcomes[outcome]++
	}
	assert.Greater(t, outcomes["one version"], 10)
	assert.Greater(t, outcomes["an error"], 10)
}
