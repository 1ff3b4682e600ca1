package resolver_test

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/cache"
	"bergfs/iceberg"
	"bergfs/internal/catalog/directory"
	"bergfs/internal/inventory"
	"bergfs/internal/monitor"
	"bergfs/internal/sorted"
	"bergfs/internal/storage"
	"bergfs/internal/storage/local"
	"bergfs/internal/testing/rowstest"
	"bergfs/internal/testing/testcorpus"
	"bergfs/internal/testing/testtable"
	"bergfs/resolver"
)

// openSpilling opens a table so that every list is packed and on disk, as a huge table's are.
func openSpilling(t *testing.T, dir string) (*resolver.Table, *monitor.Monitor) {
	dir, err := filepath.Abs(dir)
	require.NoError(t, err)
	store := local.New("", filepath.Dir(filepath.Dir(dir)))
	tables, err := directory.Open(t.Context(), store, dir)
	require.NoError(t, err)
	log := monitor.New(monitor.Options{Output: io.Discard})
	scratchDir := t.TempDir()
	r := resolver.New(resolver.Options{
		Catalog: tables,
		Store:   func(string, *storage.Access) storage.Store { return store },
		Memory:  cache.NewMemory(64 << 20),
		Monitor: log,
		Timeout: time.Minute,
		Lists:   sorted.NewStore(sorted.Options{NewScratch: func() (sorted.Scratch, error) { return os.CreateTemp(scratchDir, "") }}),
	})
	table, err := r.Readable(t.Context(), nil)
	require.NoError(t, err)
	return table, log
}

func counted(log *monitor.Monitor, name string) int64 {
	metrics := log.Metrics()
	return metrics[slices.IndexFunc(metrics, func(m monitor.Metric) bool { return m.Name == name })].Value()
}

func namesIn(t *testing.T, tree *inventory.Tree, dirs []string) (names []string) {
	dir, err := tree.Dir(dirs)
	require.NoError(t, err)
	for i := range dir.Len() {
		member, err := dir.At(i, func(int64, []byte) uint64 { return 0 })
		require.NoError(t, err)
		names = append(names, member.Name)
	}
	var bare []string
	require.NoError(t, dir.EachName(func(name []byte) error {
		bare = append(bare, string(name))
		return nil
	}))
	assert.Equal(t, names, bare)
	return names
}

// describe leaves out the details of deletes, which are not packed.
func describe(entry *iceberg.Entry) string {
	plain := *entry
	plain.Partition = nil
	plain.Deletes = nil
	p := entry.Partition
	return fmt.Sprint(plain, *p.Spec, p.Types, p.Values, p.Key, p.IsComplete())
}

// checkTree asks for the deepest directories first, so that each is made on its own.
func checkTree(t *testing.T, version *resolver.Version, part resolver.TreePart, want *resolver.Folder) {
	folders, files := want.Contents()
	for _, name := range folders {
		below := resolver.TreePart{Deletes: part.Deletes, Dirs: append(slices.Clone(part.Dirs), name)}
		checkTree(t, version, below, want.Below([]string{name}))
	}
	tree, err := version.Tree(t.Context(), part)
	require.NoError(t, err)
	names := slices.Clone(folders)
	for _, file := range files {
		names = append(names, file.Name)
		entry, err := tree.File(part.Dirs, file.Name)
		require.NoError(t, err)
		assert.Equal(t, file.Path, entry.Path)
		assert.Equal(t, file.Sequence, entry.Sequence)
	}
	assert.Equal(t, strings.Join(names, "/"), strings.Join(namesIn(t, tree, part.Dirs), "/"))
}

func TestPackedListsAreTheDecodedOnes(t *testing.T) {
	t.Parallel()
	for _, name := range testcorpus.Tables(t) {
		t.Run(name, func(t *testing.T) {
			packed, _ := openSpilling(t, testcorpus.Warehouse+"/"+name)
			decoded, _ := openSpilling(t, testcorpus.Warehouse+"/"+name)
			version := packed.Version(packed.Current)
			model := decoded.Version(decoded.Current)
			for _, deletes := range []bool{false, true} {
				want, err := model.Folder(t.Context(), deletes, nil)
				require.NoError(t, err)
				checkTree(t, version, resolver.TreePart{Deletes: deletes}, want)
			}
			checkTasks(t, version, model, nil)
		})
	}
}

func checkTasks(t *testing.T, version, model *resolver.Version, filter *iceberg.Filter) {
	selected, err := model.Select(t.Context(), filter)
	require.NoError(t, err)
	want, err := model.Tasks(selected.Data, selected.Deletes)
	require.NoError(t, err)
	tasks, err := version.TaskList(t.Context(), filter, nil)
	require.NoError(t, err)
	require.Equal(t, len(want), tasks.Len())
	for i := range want {
		task, err := tasks.At(i)
		require.NoError(t, err)
		assert.Equal(t, describe(want[i].Data), describe(task.Data))
		assert.Equal(t, want[i].DeletesDigest(), task.DeletesDigest())
	}
}

func TestAFilterChoosesAmongPackedEntries(t *testing.T) {
	t.Parallel()
	table, _ := openSpilling(t, rowstest.TableOfFiles(t, 8, 10).Dir)
	version := table.Version(table.Current)
	checkTasks(t, version, version, rowstest.Filter(t, version, "id >= 25 and id < 51"))
}

func TestSpilledManifestsAreDecodedOnce(t *testing.T) {
	t.Parallel()
	const commits = 20
	written := testtable.New(t, t.TempDir(), testtable.Options{Partition: []testtable.Partition{{Source: "id", Transform: "identity"}}})
	for commit := range commits {
		written.Append(rowstest.Numbered(3*commit, 3*commit+3)...)
	}
	table, log := openSpilling(t, written.Dir)
	version := table.Version(table.Current)
	for _, dir := range []string{"id=6", "id=7", "id=8"} {
		tree, err := version.Tree(t.Context(), resolver.TreePart{Dirs: []string{dir}})
		require.NoError(t, err)
		assert.Len(t, namesIn(t, tree, []string{dir}), 1)
	}
	assert.EqualValues(t, 1, counted(log, "manifests-read"), "one manifest can hold those partitions")
	for _, version := range []*resolver.Version{table.Version(table.Parent(table.Current)), version} {
		_, err := version.Tree(t.Context(), resolver.TreePart{})
		require.NoError(t, err)
		_, err = version.TaskList(t.Context(), nil, nil)
		require.NoError(t, err)
	}
	assert.EqualValues(t, commits, counted(log, "manifests-read"))
}

func TestPackedTasksKeepTheirNarrowing(t *testing.T) {
	t.Parallel()
	written := rowstest.TableOfFiles(t, 4, 10)
	for _, id := range []int64{5, 15} {
		keys := testtable.Keys{Columns: []string{"id"}, Rows: []testtable.Row{{"id": id}}, Global: true}
		written.Commit(testtable.Change{DeleteKeys: keys})
	}
	table, _ := openSpilling(t, written.Dir)
	var want []*iceberg.Task
	narrower := func(_ context.Context, tasks []*iceberg.Task) error {
		for _, task := range tasks {
			task.Global = task.Global.Narrowed(1, task.DataDigest())
			if len(want)%2 == 0 {
				task.Global = iceberg.DeleteRun{}
			}
			want = append(want, task)
		}
		return nil
	}
	tasks, err := table.Version(table.Current).TaskList(t.Context(), nil, narrower)
	require.NoError(t, err)
	require.Len(t, want, 4)
	for i := range want {
		task, err := tasks.At(i)
		require.NoError(t, err)
		assert.Equal(t, want[i].Global, task.Global)
	}
}
