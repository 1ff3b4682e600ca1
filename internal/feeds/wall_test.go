package feeds_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/fault"
	"bergfs/internal/stack"
	"bergfs/internal/testing/testtable"
	"bergfs/internal/testing/testtree"
	"bergfs/nodes"
)

// These ids are the same in every world.
const (
	tooOldID = 1000001 + iota
	earlierID
	sideID
	currentID
)

// newWorld makes a warehouse in which all that a partner must not see follows from a word:
// a column's name and values, other rows and their files, a branch, an old version, a table.
func newWorld(t *testing.T, hidden string, now time.Time) *shop {
	s := newShop(t, testtable.Partition{Source: "price"})
	s.rename("secret", hidden)
	commit := func(id int64, age time.Duration, branch string, shown ...int) {
		var rows []row
		for _, n := range shown {
			rows = append(rows, row{"id": n, "region": "north", "price": 1, hidden: strings.Repeat(hidden, int(id%7))})
		}
		for n := range len(hidden) {
			rows = append(rows, row{"id": int(id) % (n + 1), "region": hidden, "price": n + 1})
		}
		s.Commit(testtable.Change{ID: id, Time: now.Add(-age), Branch: branch, Remove: testtable.All,
			Add: []testtable.Data{{Rows: rows, Name: fmt.Sprint(hidden, id, ".parquet")}}, Summary: map[string]string{"note": hidden}})
	}
	commit(tooOldID, 900*time.Hour, "main", 100+len(hidden))
	commit(earlierID, 800*time.Hour, "main", 1, 2)
	commit(sideID, 20*time.Hour, hidden, 200+len(hidden))
	commit(currentID, 10*time.Hour, "main", 2, 3)
	testtable.New(t, filepath.Join(s.warehouse, "shop", hidden), testtable.Options{}).Append(row{"name": hidden})
	return s
}

const partnerFeeds = `feeds:
  f: &f {table: shop.orders, select: "id, region", where: region = 'north', key: id}
  split: {<<: *f, split: price}
  parquet: {<<: *f, as: parquet}
  xlsx: {<<: *f, as: xlsx}
  gzip: {<<: *f, as: {compress: gzip}}
  zstd: {<<: *f, as: {compress: zstd}}
  narrow: {<<: *f, as: {format: fixed, widths: "3:3"}}
`

// guesses are paths that lead somewhere in a tree without feeds, or may be thought to.
func guesses() (paths []string) {
	revisions := []string{"main", "empty", "current~1", "abc", "@35d-ago", "35d-ago", "@15h-ago", "15h-ago", "100000", "999"}
	for _, id := range []int{tooOldID, sideID, currentID} {
		revisions = append(revisions, fmt.Sprint(id), fmt.Sprint(id, "+schema0"), fmt.Sprint(id, "~2"), fmt.Sprint(id, "..", currentID))
	}
	for dir := range strings.FieldsSeq("snapshots at since changes refs rows diff") {
		for _, revision := range revisions {
			paths = append(paths, "f/"+dir+"/"+revision+"/manifest.json")
		}
	}
	for name := range strings.FieldsSeq(`shop @today log.txt metadata metadata.json data schema.json summary.json all.jsonl csv
		count.txt stats.txt preview.txt select/abc/all.csv where/abc='x'/all.csv split/region as/csv/all.csv blame/id/all.csv all_2.csv`) {
		paths = append(paths, name, "f/"+name, "f/current/"+name, "split/current/"+name, "f/current/../../../"+name, "f/since/empty/"+name)
	}
	return paths
}

var logTimes = regexp.MustCompile(`time=\S+|"started-at": ".*"`)

// observe returns all that a reader can learn by walking a tree and by guessing.
func observe(tree *testtree.Tree) map[string]string {
	seen := map[string]string{}
	var visit func(path string)
	visit = func(path string) {
		text, err := tree.TryRead(path)
		seen[path] = logTimes.ReplaceAllString(text, "")
		if err != nil {
			seen[path] = fmt.Sprint(fault.KindOf(err), err, fault.Advice(err))
		}
		if item, err := tree.TryStat(path); err == nil && !strings.HasPrefix(path, ".bergfs") {
			seen[path] += fmt.Sprint(item.Path(), item.Attributes().Size, item.Attributes().ModTime.Unix(), item.ExtendedAttributes())
		}
		entries, _ := tree.TryList(path) // a file has none
		for _, entry := range entries {
			if entry.Type == nodes.TypeLink {
				seen[path+"/"+entry.Name] = tree.Readlink(path, entry.Name)
			} else {
				visit(path + "/" + entry.Name)
			}
		}
	}
	for _, feed := range tree.Feeds.Names() {
		visit(feed)
		visit(fmt.Sprint(feed, "/since/", earlierID))
	}
	for _, path := range append(guesses(), "f/current/all.csv", ".bergfs") {
		visit(path)
	}
	// Whether a line is repeated depends on the time that has passed.
	seen[".bergfs/errors.log"] = strings.Join(slices.Compact(slices.Sorted(strings.Lines(seen[".bergfs/errors.log"]))), "")
	seen["."] = fmt.Sprint(tree.List(""))
	return seen
}

func TestNothingThatAReaderSeesDependsOnWhatIsHidden(t *testing.T) {
	t.Parallel()
	now := daysAgo(0)
	worlds := []*shop{newWorld(t, "abc", now), newWorld(t, "classified", now)}
	compare := func() map[string]string {
		var seen []map[string]string
		for _, world := range worlds {
			tree := testtree.Open(t, world.warehouse, testtree.WithFeeds(t, partnerFeeds), func(config *stack.Config) { config.Refresh = time.Hour })
			tree.Started = now
			seen = append(seen, observe(tree))
		}
		assert.Len(t, seen[1], len(seen[0]))
		for path, text := range seen[0] {
			assert.Equal(t, text, seen[1][path], path)
		}
		return seen[0]
	}
	seen := compare()
	assert.Contains(t, seen["f/current/all.csv"], "id,region\n2,north\n3,north\n")
	assert.Contains(t, seen[fmt.Sprint("f/since/", earlierID, "/upserts.csv")], "id,region\n3,north\nf/changes/")
	assert.Contains(t, seen[".bergfs/errors.log"], `row 1, column \"region\": the value`)

	for _, world := range worlds {
		for _, file := range world.Current().Data {
			require.NoError(t, os.WriteFile(file.Path, []byte(file.Path), 0o644))
		}
	}
	assert.Contains(t, compare()["f/current/all.csv"], "the feed f failed")

	for _, world := range worlds {
		require.NoError(t, os.Remove(world.Current().ListPath))
	}
	assert.Contains(t, compare()["f/current/all.csv"], "the feed f failed")
}

func TestATableThatIsGoneIsAFailureAndNoMiss(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.Append(row{"id": 1})
	tree := s.open()
	require.NoError(t, os.RemoveAll(s.Dir))
	tree.Fails("f/current/all.csv", fault.Damaged, "the feed f failed")
	assert.NotContains(t, tree.Read(".bergfs/errors.log")+tree.Read(".bergfs/status.json"), "orders")
}
