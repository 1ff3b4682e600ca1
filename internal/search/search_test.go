package search_test

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/progress"
	"bergfs/internal/search"
	"bergfs/internal/testing/testcorpus"
	"bergfs/internal/testing/testtable"
	"bergfs/internal/testing/testtree"
)

func people(t *testing.T, options testtable.Options) *testtable.Table {
	table := testtable.New(t, t.TempDir(), options)
	table.Append(row{"id": 1, "name": "ada"}, row{"id": 2, "name": "bo"})
	return table
}

func expireHistory(table *testtable.Table) {
	table.Expire(slices.Clone(table.Snapshots[:len(table.Snapshots)-1])...)
}

func TestFollowingTheAdviceErasesARow(t *testing.T) {
	t.Parallel()
	table := people(t, testtable.Options{})
	first := table.Current()
	table.Tag("audit", first)
	tree := testtree.Open(t, table.Dir)
	only := func(want string) line {
		t.Helper()
		found := find(t, tree, "name = 'ada'")
		require.Equal(t, []string{want}, found.brief())
		return found.lines[0]
	}
	assert.Equal(t, []string{"audit", "main"}, only(`live data file {"id":1,"name":"ada"}`).Refs)

	table.Commit(testtable.Change{Delete: hasID(1)})
	assert.Equal(t, []string{"compact this file", "drop the tag audit", "expire all snapshots from before that"},
		only(`deleted data file {"id":1,"name":"ada"}`).Removal)

	table.Commit(testtable.Change{Compact: testtable.All})
	inHistory := only(`history data file {"id":1,"name":"ada"}`)
	assert.Equal(t, []string{first.Name()}, inHistory.Visible)
	assert.Len(t, inHistory.Manifests, 1, "the compaction's manifest has the old file's bounds")

	expireHistory(table)
	trace := only(`deleted manifest {"name":"ada"}`)
	assert.Equal(t, inHistory.Manifests[0], trace.File)
	assert.Equal(t, "rewrite the manifests", trace.Removal[0])

	table.Commit(testtable.Change{RewriteManifests: true})
	expireHistory(table)
	found := find(t, tree, "name = 'ada'", withOrphans)
	assert.Empty(t, found.lines)
	assert.Contains(t, found.report, "none: ")
}

func TestValuesThatOnlyManifestsKeep(t *testing.T) {
	t.Parallel()
	table := testtable.New(t, t.TempDir(), testtable.Options{
		Columns:   testtable.Columns("id long", "name string", "email string"),
		Partition: []testtable.Partition{{Source: "name"}},
	})
	table.Append(row{"id": 1, "name": "ada", "email": "ada.lovelace@example.com"}, row{"id": 3, "name": "ada"})
	table.Commit(testtable.Change{Remove: testtable.All})
	expireHistory(table)
	tree := testtree.Open(t, table.Dir)
	for filter, want := range map[string][]string{
		"name = 'ada'":                       {`deleted manifest {"name":"ada"}`},
		"email = 'ada.lovelace@example.com'": {`deleted manifest {"email":"ada.lovelace@exa"}`},
		"id = 3 and name like 'a_a'":         {`deleted manifest {"id":3,"name":"ada"}`},
		"id = 2":                             nil,
		"id = 2 and name = 'ada'":            nil,
	} {
		assert.Equal(t, want, find(t, tree, filter).brief(), filter)
	}
}

func TestANameStandsForEveryColumnThatHadIt(t *testing.T) {
	t.Parallel()
	table := people(t, testtable.Options{})
	table.Alter(func(c []testtable.Column) []testtable.Column { c[1].Name = "who"; return c })
	table.Alter(func(c []testtable.Column) []testtable.Column { return c[:1] })
	table.AddColumn(testtable.Column{Name: "who", Type: "string"})
	table.Append(row{"id": 3, "who": "ada"})
	tree := testtree.Open(t, table.Dir)
	old := `live data file {"id":1,"who":null,"who#2":"ada"}`
	assert.Equal(t, []string{old}, find(t, tree, "name = 'ada'").brief())
	assert.ElementsMatch(t, []string{old, `live data file {"id":3,"who":"ada"}`}, find(t, tree, "WHO = 'ada'").brief())
	assert.Len(t, find(t, tree, "who is null").lines, 2, "the new row has no value in the dropped column, and is no match for that")
}

func TestAColumnThatCameBackInAnotherType(t *testing.T) {
	t.Parallel()
	table := people(t, testtable.Options{})
	table.Alter(func(c []testtable.Column) []testtable.Column {
		return append(c[:1], testtable.Column{Name: "name", Type: "long"})
	})
	tree := testtree.Open(t, table.Dir)
	assert.Len(t, find(t, tree, "name = 'ada'").lines, 1)
	found, err := try(t, tree, "name = 5")
	require.NoError(t, err)
	assert.Equal(t, 1, found.Incomplete, "the text column could hold a 5")
	assert.Contains(t, found.report, "needs single quotes")
}

func TestInitialDefaultsAndRemovedSchemas(t *testing.T) {
	t.Parallel()
	table := people(t, testtable.Options{Version: 3})
	table.EditMetadata = func(metadata map[string]any) {
		metadata["current-schema-id"] = 0
		metadata["schemas"] = []any{map[string]any{"schema-id": 0, "type": "struct", "fields": []any{
			map[string]any{"id": 1, "name": "id", "type": "long"},
			map[string]any{"id": 3, "name": "name", "type": "string"},
			map[string]any{"id": 4, "name": "tier", "type": "string", "initial-default": "gold"},
		}}}
	}
	table.Publish()
	tree := testtree.Open(t, table.Dir)
	assert.Equal(t, []string{`live data file {"id":2,"name":null,"tier":"gold"}`}, find(t, tree, "tier = 'gold' and id = 2").brief())
	found, err := try(t, tree, "name = 'ada'")
	require.NoError(t, err)
	assert.Equal(t, 1, found.Incomplete)
	assert.Contains(t, found.report, "in none of the table's schemas")
}

func TestKeysMatchByTheColumnsThatTheyHave(t *testing.T) {
	t.Parallel()
	table := people(t, testtable.Options{})
	table.Commit(testtable.Change{DeleteKeys: testtable.Keys{Columns: []string{"id"}, Rows: []row{{"id": 1}}, Global: true}})
	tree := testtree.Open(t, table.Dir)
	found := find(t, tree, "id = 1 and name = 'ada'")
	require.Equal(t, []string{`deleted data file {"id":1,"name":"ada"}`, `deleted equality delete file {"id":1}`}, found.brief())
	assert.Equal(t, []string{"name"}, found.lines[1].Untested)
	assert.Empty(t, find(t, tree, "name is null").lines, "a key has no name, not a null one")
}

func TestRowsInPositionDeleteFiles(t *testing.T) {
	t.Parallel()
	table := people(t, testtable.Options{})
	data := table.Current().Data[0]
	deletes := table.Commit(testtable.Change{Delete: hasID(1)}).Deletes[0]
	type person struct {
		ID   int64  `parquet:"id,id(1)"`
		Name string `parquet:"name,id(2)"`
	}
	type positionDelete struct {
		Path     string `parquet:"file_path,id(2147483546)"`
		Position int64  `parquet:"pos,id(2147483545)"`
		Row      person `parquet:"row,id(2147483544)"`
	}
	stored := []positionDelete{{Path: data.Location, Row: person{ID: 1, Name: "ada"}}}
	require.NoError(t, parquet.WriteFile(deletes.Path, stored))
	require.NoError(t, parquet.WriteFile(filepath.Join(table.Dir, "data", "left-over"), stored))
	assert.Equal(t, []string{
		`deleted data file {"id":1,"name":"ada"}`,
		`deleted position delete file {"id":1,"name":"ada"}`,
		`orphan unlisted file {"id":1,"name":"ada"}`,
	}, find(t, testtree.Open(t, table.Dir), "name = 'ada'", withOrphans).brief())
}

func TestFilesThatExpiryLeftBehindAreOrphans(t *testing.T) {
	t.Parallel()
	table := people(t, testtable.Options{})
	first := table.Current()
	left := map[string][]byte{}
	for _, path := range []string{first.Data[0].Path, first.Manifests[0].Path, first.ListPath} {
		left[path] = testcorpus.ReadFile(t, path)
	}
	table.Commit(testtable.Change{Remove: testtable.All})
	table.Commit(testtable.Change{RewriteManifests: true})
	expireHistory(table)
	for path, data := range left {
		require.NoError(t, os.WriteFile(path, data, 0o644))
	}
	require.NoError(t, os.WriteFile(filepath.Join(table.Dir, "data", "_SUCCESS"), nil, 0o644))
	tree := testtree.Open(t, table.Dir)
	assert.Empty(t, find(t, tree, "name = 'ada'").lines)
	assert.Equal(t, []string{`orphan unlisted file {"id":1,"name":"ada"}`, `orphan manifest {"name":"ada"}`},
		find(t, tree, "name = 'ada'", withOrphans).brief())

	require.NoError(t, os.WriteFile(filepath.Join(table.Dir, "data", "export.csv"), []byte("1,cy\n"), 0o644))
	found, err := try(t, tree, "name = 'cy'", withOrphans)
	require.NoError(t, err)
	assert.Equal(t, 1, found.Incomplete)
}

func TestDamageIsNeverNone(t *testing.T) {
	t.Parallel()
	targets := map[string]func(*testtable.Snapshot) string{
		"list":     func(s *testtable.Snapshot) string { return s.ListPath },
		"manifest": func(s *testtable.Snapshot) string { return s.Manifests[0].Path },
		"data":     func(s *testtable.Snapshot) string { return s.Data[0].Path },
	}
	for target, pathOf := range targets {
		for name, damage := range testcorpus.AvroDamage {
			if target == "data" && !slices.Contains([]string{"missing", "empty", "zeroed"}, name) {
				continue
			}
			t.Run(target+" "+name, func(t *testing.T) {
				table := people(t, testtable.Options{})
				path := pathOf(table.Current())
				damage(t, path)
				found, err := try(t, testtree.Open(t, table.Dir), "name = 'al'")
				require.NoError(t, err)
				assert.Equal(t, 1, found.Incomplete)
				assert.Zero(t, found.Searched)
				assert.Contains(t, found.FirstGap, path)
				assert.NotContains(t, found.report, "none: ")
			})
		}
	}
}

func TestEachFileIsReadOnceAndOnlyIfItMayMatter(t *testing.T) {
	t.Parallel()
	const commits = 30
	table := testtable.New(t, t.TempDir(), testtable.Options{})
	table.Transaction(func() {
		for i := range commits {
			keys := testtable.Keys{Columns: []string{"id"}, Rows: []row{{"id": 0}}, Global: true}
			table.Commit(testtable.Change{Add: []testtable.Data{{Rows: []row{{"id": 0, "name": fmt.Sprint("v", i)}}}}, DeleteKeys: keys})
		}
	})
	tree := testtree.Open(t, table.Dir)
	assert.Len(t, find(t, tree, "id = 0").lines, 2*commits)
	assert.EqualValues(t, 2*commits, tree.Counter("files-decoded"))
	assert.EqualValues(t, commits, tree.Counter("manifest-lists-read"))
	assert.EqualValues(t, len(table.Current().Manifests), tree.Counter("manifests-read"))

	assert.Empty(t, find(t, tree, "id = 1").lines)
	assert.EqualValues(t, 2*commits, tree.Counter("files-decoded"), "bounds rule out every file")

	meter := progress.New("files")
	options := search.Options{Resolver: tree.Resolver, Rows: tree.Rows, Table: "t", Filter: "id = 0", Memory: 1 << 30}
	_, err := search.Run(progress.With(t.Context(), meter), options, search.NewText(io.Discard))
	require.NoError(t, err)
	done, total, _ := meter.Counts()
	assert.EqualValues(t, commits+len(table.Current().Manifests)+2*commits, total, "lists, manifests and files")
	assert.Equal(t, total, done)
}

func TestATableThatHasForgottenAColumnIsNotSkipped(t *testing.T) {
	t.Parallel()
	for change, alter := range map[string]func([]testtable.Column) []testtable.Column{
		"dropped": func(c []testtable.Column) []testtable.Column { return c[:1] },
		"renamed": func(c []testtable.Column) []testtable.Column { c[1].Name = "who"; return c },
	} {
		dir := t.TempDir()
		testtable.New(t, filepath.Join(dir, "crm", "other"), testtable.Options{})
		table := testtable.New(t, filepath.Join(dir, "crm", "people"), testtable.Options{})
		table.Append(row{"id": 1, "name": "ada"})
		table.EditMetadata = func(metadata map[string]any) {
			schemas := reflect.ValueOf(metadata["schemas"])
			metadata["schemas"] = []any{schemas.Index(schemas.Len() - 1).Interface()}
		}
		table.Alter(alter)
		found, err := try(t, testtree.Open(t, dir), "name = 'ada'")
		require.NoError(t, err)
		assert.Contains(t, found.FirstGap, `stores a column "name"`, change)
	}
}
