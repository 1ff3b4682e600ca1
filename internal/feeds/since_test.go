package feeds_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/fault"
	"bergfs/internal/testing/testhistory"
	"bergfs/internal/testing/testtable"
	"bergfs/internal/testing/testtree"
)

// linesByKey returns the lines of a JSON Lines file by their K, which must be unique.
func linesByKey(t *testing.T, text string) map[int64]string {
	lines := map[int64]string{}
	for line := range strings.Lines(text) {
		var keyed struct{ K *int64 }
		require.NoError(t, json.Unmarshal([]byte(line), &keyed))
		require.NotContains(t, lines, *keyed.K)
		lines[*keyed.K] = line
	}
	return lines
}

func TestApplyingSinceToTheEarlierFileGivesTheLater(t *testing.T) {
	t.Parallel()
	filters := map[string]func(row) bool{
		"id >= 0":           func(row) bool { return true },
		"region = 'north'":  func(r row) bool { return r["region"] == "north" },
		"n is null or n>=2": func(r row) bool { return r["n"] == nil || r["n"] == int64(2) },
	}
	testhistory.EachSeed(t, 12, func(t *testing.T, seed int) {
		h := testhistory.New(t, seed, 2)
		where := testhistory.Pick(h, "id >= 0", "region = 'north'", "n is null or n>=2")
		selection := testhistory.Pick(h, "id as K", "x, id as K, s.a", "id as K, region, n, s, l")
		tree := testtree.Open(t, h.Dir, testtree.WithFeeds(t,
			"feeds: {f: {table: ., key: id, history: forever, as: jsonl, select: '"+selection+`', where: "`+where+`"}}`))
		// A loader keeps each file as it was when its version was current.
		loaded := map[string]string{"empty": ""}
		for range 4 {
			loaded[h.Current().Name()] = tree.Read("f/current/all.jsonl")
			for range 3 {
				h.Operate()
			}
		}
		later := linesByKey(t, tree.Read("f/current/all.jsonl"))
		for id, r := range testhistory.ByID(h.Current(), h.Schema()) {
			assert.Equal(t, filters[where](r), later[id] != "", "row %d", id)
		}
		for _, name := range append(tree.List("f/since"), "empty") {
			earlier := tree.Read("f/snapshots", name, "all.jsonl")
			if text, wasLoaded := loaded[name]; wasLoaded {
				assert.Equal(t, text, earlier, "a version's file never changes")
			}
			lines := linesByKey(t, earlier)
			for key := range linesByKey(t, tree.Read("f/since", name, "deletes.jsonl")) {
				require.Contains(t, lines, key)
				delete(lines, key)
			}
			for key, line := range linesByKey(t, tree.Read("f/since", name, "upserts.jsonl")) {
				assert.NotEqual(t, lines[key], line, "a row whose hidden columns changed is no upsert")
				lines[key] = line
			}
			assert.Equal(t, later, lines, "since %s", name)
		}
	})
}

func TestChangesHaveTheFeedsShape(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	first := s.Append(row{"id": 1, "region": "a", "price": 1}, row{"id": 1, "region": "b", "price": 1}, row{"id": 2, "region": "b", "price": 1})
	last := s.replace(row{"id": 1, "region": "a", "price": 2}, row{"id": 2, "region": "b", "price": 1})
	keys := []string{"history: forever", "select: price, region as R, id as NO", "key: id, region"}

	tree := s.open(append(keys, "split: region", "file: x{split}", `as: {delimiter: ";"}`)...)
	pair := first.Name() + ".." + last.Name()
	assert.Equal(t, "../changes/"+pair, tree.Readlink("f/since", first.Name()))
	assert.Equal(t, "../changes/"+pair, tree.Readlink("f/since/@"+first.Time.Format("2006-01-02T15:04:05Z")))
	assert.Empty(t, tree.List("f/changes"))
	assert.Equal(t, "price;R;NO\n2;a;1\n", tree.Read("f/changes", pair, "upserts.csv"))
	assert.Equal(t, "NO;R\n1;b\n", tree.Read("f/changes", pair, "deletes.csv"))
	assert.Equal(t, "price;R;NO\n", tree.Read("f/since", last.Name(), "upserts.csv"))

	tree = s.open(append(keys, "as: {format: fixed, widths: [2, 3, 4]}")...)
	assert.Equal(t, " 2a     1\n", tree.Read("f/changes", pair, "upserts.txt"))
	assert.Equal(t, "   1b  \n", tree.Read("f/changes", pair, "deletes.txt"))
}

func TestAKeyThatIsNotUniqueFailsAloud(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	first := s.Append(row{"id": 1, "price": 1})
	s.Commit(testtable.Change{Add: []testtable.Data{{Rows: []row{{"id": 1, "price": 2}}}}})
	tree := s.open("history: forever", "key: id")
	tree.Fails("f/since/"+first.Name()+"/upserts.csv", fault.Damaged, "not unique", "id=1")
}

func TestANewColumnThatChangesOldRowsMakesUpsertsOfAll(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	first := s.Append(row{"id": 1, "region": "old"}, row{"id": 2})
	tree := s.open(`select: "*, -price, -ts, -secret"`, "key: id", "history: forever")
	s.AddColumn(testtable.Column{Name: "added", Type: "long"})
	s.drop("secret")
	s.AddColumn(testtable.Column{Name: "secret", Type: "string"})
	s.Append(row{"id": 3})
	assert.Equal(t, "id,region,added\n3,,\n", tree.Read("f/since", first.Name(), "upserts.csv"))

	s.drop("region")
	s.AddColumn(testtable.Column{Name: "region", Type: "string"})
	s.Commit(testtable.Change{Delete: func(r row) bool { return r["id"] == int64(2) }})
	assert.Equal(t, "id,added,region\n1,,\n3,,\n", tree.Read("f/since", first.Name(), "upserts.csv"))
	assert.Equal(t, "id\n2\n", tree.Read("f/since", first.Name(), "deletes.csv"))

	// Between this table's two commits, status and level came with defaults.
	tree = testtree.Open(t, "../../testdata/corpus/warehouse/v3/defaults", testtree.WithFeeds(t, "feeds: {f: {table: ., key: id, history: forever}}"))
	committed, _, _ := strings.Cut(tree.Resolve("f/since/439119889415207575"), "+schema")
	assert.Contains(t, tree.Read(committed, "upserts.csv"), "1,row 1,new,3\n2,row 2,new,3\n3,row 3,done,1\n")
}
