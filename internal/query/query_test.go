package query_test

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/iceberg"
	"bergfs/internal/query"
	"bergfs/internal/testing/rowstest"
	"bergfs/internal/testing/testtable"
	"bergfs/internal/testing/testtree"
)

func TestAPartOfAnotherViewIsNotFound(t *testing.T) {
	t.Parallel()
	table := rowstest.TableOfFiles(t, 1, 10)
	before := table.Current()
	table.Commit(testtable.Change{Delete: rowstest.WithID(3)})
	tree := testtree.Open(t, table.Dir)
	old := tree.List("rows", before.Name(), "csv")[0]
	for _, path := range []string{"current/csv/" + old, before.Name() + "/jsonl/" + old} {
		tree.Misses("rows", path)
	}
}

func TestAFilterIsPercentDecoded(t *testing.T) {
	t.Parallel()
	table := rowstest.NewTable(t)
	table.Append(testtable.Row{"id": 1, "name": "a/b"}, testtable.Row{"id": 2, "name": "a+b"}, testtable.Row{"id": 3, "name": "a b"})
	tree := testtree.Open(t, table.Dir)
	for filter, want := range map[string]string{
		"name='a%2Fb'": "1,a/b\n", "name='a+b'": "2,a+b\n", "name='a%20b'": "3,a b\n", "name like 'a+%'": "2,a+b\n", "name like 'a %25'": "3,a b\n",
	} {
		assert.Equal(t, "id,name\n"+want, tree.Read("rows/current/where", filter, "all.csv"), filter)
	}
}

func TestAPlanIsSharedOnlyByTheSameQuery(t *testing.T) {
	t.Parallel()
	tree := testtree.Open(t, rowstest.TableOfFiles(t, 3, 10).Dir)
	plan := func(scope query.Scope, revision, filter string) *query.Plan {
		version := rowstest.Version(t, tree, revision)
		plan, err := tree.Planner.Rows(scope, version, query.Spec{Filter: rowstest.Filter(t, version, filter)}).Plan(t.Context())
		require.NoError(t, err)
		return plan
	}
	first := plan(1, "current", "id >= 10")
	assert.Equal(t, 2, first.Source.Len(), "statistics rule out one file")
	assert.Same(t, first, plan(1, "current", "ID>=10"))
	assert.NotSame(t, first, plan(2, "current", "id >= 10"))
	assert.NotEqual(t, first.Source.Key(), plan(1, "current~1", "id >= 10").Source.Key())
	assert.NotEqual(t, first.Source.Key(), plan(1, "current", "id >= 11").Source.Key())
}

func TestAPlanAccountsForItsManifests(t *testing.T) {
	t.Parallel()
	tree := testtree.Open(t, rowstest.TableOfFiles(t, 3, 1).Dir)
	manifests, err := rowstest.Version(t, tree, "current").Load(t.Context(), func(*iceberg.ManifestFile) bool { return true })
	require.NoError(t, err)
	var pinned int64
	for _, manifest := range manifests {
		pinned += manifest.Footprint
	}
	before := tree.Memory.Used()
	plan := rowstest.Plan(t, tree)
	assert.Greater(t, plan.Source.Account().Bytes(), pinned)
	assert.GreaterOrEqual(t, tree.Memory.Used()-before, plan.Source.Account().Bytes())
}

func TestAFilteredViewHasOnlyItsOwnDataFiles(t *testing.T) {
	t.Parallel()
	table := rowstest.TableOfFiles(t, 3, 10)
	tree := testtree.Open(t, table.Dir)
	assert.Equal(t, []string{filepath.Base(table.Current().Data[1].Path)}, tree.List("rows/current/where/id=15/data"))
}

func TestADiffSortsItsFilesIntoGroups(t *testing.T) {
	t.Parallel()
	table := rowstest.NewTable(t)
	table.Append(rowstest.Numbered(0, 3)...)
	before := table.Commit(testtable.Change{Delete: rowstest.WithID(1)})
	after := table.Commit(testtable.Change{Compact: testtable.All})
	tree := testtree.Open(t, table.Dir)
	forward := "diff/" + before.Name() + ".." + after.Name()
	assert.Equal(t, []string{filepath.Base(after.Data[0].Path)}, tree.List(forward, "added/data"))
	assert.Equal(t, []string{filepath.Base(before.Data[0].Path)}, tree.List(forward, "removed/data"))
	deleting := "diff/" + before.Name()
	assert.Equal(t, []string{filepath.Base(before.Deletes[0].Path)}, tree.List(deleting, "added/deletes"))
	assert.Empty(t, tree.List(deleting, "added/data"))
	assert.Empty(t, tree.List(deleting, "removed/deletes"))
}

func TestAChangelogShowsWhatNetChangesCancel(t *testing.T) {
	t.Parallel()
	table := rowstest.NewTable(t, "id long")
	first := table.Append(testtable.Row{"id": 1})
	second := table.Append(testtable.Row{"id": 2}, testtable.Row{"id": 3})
	third := table.Commit(testtable.Change{Delete: rowstest.WithID(2)})
	tree := testtree.Open(t, table.Dir)
	dir := "diff/" + first.Name() + ".." + third.Name()
	assert.Equal(t, "_change_type,id\nINSERT,3\n", tree.Read(dir, "changes.csv"))
	label := func(commit *testtable.Snapshot) string {
		return commit.Name() + "," + commit.Time.Format("2006-01-02T15:04:05.000000-07:00")
	}
	assert.Equal(t, "_change_type,_snapshot_id,_committed_at,id\nINSERT,"+label(second)+",2\nDELETE,"+label(third)+",2\n",
		tree.Read(dir, "where/id=2/changelog.csv"))
	assert.Equal(t, "_change_type,_snapshot_id,_committed_at,id\n", tree.Read("diff", first.Name()+".."+first.Name(), "changelog.csv"))
}
