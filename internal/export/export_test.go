package export

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"bergfs/internal/fault"
	"bergfs/internal/progress"
	"bergfs/internal/testing/testtable"
	"bergfs/internal/testing/testtree"
)

// fixture is a table with two data files, and an empty directory to copy to.
type fixture struct {
	t         *testing.T
	warehouse string
	table     *testtable.Table
	tree      *testtree.Tree
	out       string
}

func newFixture(t *testing.T) *fixture {
	t.Parallel()
	warehouse := t.TempDir()
	table := testtable.New(t, filepath.Join(warehouse, "db/t"), testtable.Options{})
	table.Append(testtable.Row{"id": 1, "name": "one"})
	table.Append(testtable.Row{"id": 2, "name": "two"})
	return &fixture{t: t, warehouse: warehouse, table: table, tree: testtree.Open(t, warehouse), out: t.TempDir()}
}

func (f *fixture) options() Options {
	return Options{Files: f.tree.Files, Monitor: f.tree.Monitor, Release: "1", CheckWritable: f.tree.CheckWritable}
}

func (f *fixture) path(name string) string { return f.out + "/" + name }

func (f *fixture) copy(path, dest string) Result {
	f.t.Helper()
	result, err := Copy(f.t.Context(), f.options(), path, f.path(dest))
	require.NoError(f.t, err)
	return result
}

func (f *fixture) refuses(path, dest, phrase string) {
	f.t.Helper()
	before := contentsOf(f.t, f.out)
	_, err := Copy(f.t.Context(), f.options(), path, dest)
	require.ErrorContains(f.t, err, phrase)
	assert.NotEmpty(f.t, fault.Advice(err))
	assert.Equal(f.t, before, contentsOf(f.t, f.out))
}

// contentsOf returns all that is below a directory: a file's text, or a link's target.
func contentsOf(t *testing.T, dir string) map[string]string {
	contents := map[string]string{}
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || name == ".":
		case entry.IsDir():
			contents[name] = "a directory"
		case entry.Type() == fs.ModeSymlink:
			contents[name], err = os.Readlink(filepath.Join(dir, name))
		default:
			var text []byte
			text, err = os.ReadFile(filepath.Join(dir, name))
			contents[name] = string(text)
		}
		return err
	})
	require.NoError(t, err)
	return contents
}

// textsIn returns the texts of the files that a copy has, without their names.
func (f *fixture) textsIn(dest string) (texts []string) {
	for name, text := range contentsOf(f.t, f.path(dest)) {
		if name != recordName {
			texts = append(texts, text)
		}
	}
	return texts
}

// recordFiles is 0 where the filesystem has extended attributes, and else 1.
func (f *fixture) recordFiles() int {
	if writeMark(f.t.TempDir(), "") == nil {
		return 0
	}
	return 1
}

const (
	allCSV   = "db/t/rows/main/all.csv"
	partsDir = "db/t/rows/main/csv"
)

func TestAFileIsStreamedWithoutBeingSized(t *testing.T) {
	f := newFixture(t)
	f.tree.MaxRender = 0
	f.copy("db/t/rows/main~1/all.csv", "rows.csv")
	assert.Equal(t, map[string]string{"rows.csv": "id,name\n1,one\n"}, contentsOf(t, f.out))
	assert.EqualValues(t, 1, f.tree.Counter("files-decoded"))
	assert.Zero(t, f.tree.Counter("parts-counted"))
}

func TestProgressCountsRowsOrElseFiles(t *testing.T) {
	f := newFixture(t)
	progressOf := func(path, dest string) string {
		meter := progress.New("rows")
		_, err := Copy(progress.With(t.Context(), meter), f.options(), path, f.path(dest))
		require.NoError(t, err)
		return strings.TrimSpace(fmt.Sprintln(meter.Counts()))
	}
	f.table.Append(testtable.Row{"id": 3}, testtable.Row{"id": 4})
	assert.Equal(t, "4 4 rows", progressOf(allCSV, "rows.csv"))
	assert.Equal(t, "4 4 rows", progressOf(partsDir, "few"))

	change := testtable.Change{Remove: testtable.All}
	files := filesAtOnce() + 1
	for id := range files {
		change.Add = append(change.Add, testtable.Data{Rows: []testtable.Row{{"id": id}, {"id": id}}})
	}
	f.table.Commit(change)
	assert.Equal(t, fmt.Sprint(files, files, " files"), progressOf(partsDir, "many"))
}

func TestAFileLandsAsItDoesWithCp(t *testing.T) {
	f := newFixture(t)
	require.NoError(t, os.Mkdir(f.path("dir"), 0o755))
	require.NoError(t, os.WriteFile(f.path("private"), []byte("old"), 0o600))
	require.NoError(t, os.Symlink("private", f.path("link")))
	f.copy("db/t/rows/main~1/all.csv", "dir")
	f.copy("db/t/rows/main~1/all.csv", "link")
	const text = "id,name\n1,one\n"
	assert.Equal(t, map[string]string{"dir": "a directory", "dir/all.csv": text, "private": text, "link": "private"}, contentsOf(t, f.out))
	info, err := os.Stat(f.path("private"))
	require.NoError(t, err)
	assert.EqualValues(t, 0o600, info.Mode())
}

func TestASecondRunCopiesOnlyWhatChanged(t *testing.T) {
	f := newFixture(t)
	assert.Equal(t, Result{Copied: 2}, f.copy(partsDir, "parts"))
	assert.Equal(t, Result{Kept: 2}, f.copy(partsDir, "parts"))

	first := f.table.Snapshots[0]
	f.table.Commit(testtable.Change{
		Add:    []testtable.Data{{Rows: []testtable.Row{{"id": 3, "name": "three"}}}},
		Remove: func(file *testtable.File) bool { return file.AddedBy == first },
	})
	// Another process has none of the first one's caches.
	f.tree = testtree.Open(t, f.warehouse)
	assert.Equal(t, Result{Copied: 1, Kept: 1}, f.copy(partsDir, "parts"))
	assert.EqualValues(t, 1, f.tree.Counter("files-decoded"))
	assert.ElementsMatch(t, []string{"id,name\n2,two\n", "id,name\n3,three\n"}, f.textsIn("parts"))
	assert.Len(t, contentsOf(t, f.out), 3+f.recordFiles(), "the directory and two files")
}

func TestWhatWasEditedOrIsFromAnotherReleaseIsCopiedAgain(t *testing.T) {
	f := newFixture(t)
	f.copy(partsDir, "parts")
	edited := f.tree.List(partsDir)[0]
	require.NoError(t, os.WriteFile(f.path("parts/"+edited), []byte("edited"), 0o644))
	assert.Equal(t, Result{Copied: 1, Kept: 1}, f.copy(partsDir, "parts"))
	assert.ElementsMatch(t, []string{"id,name\n1,one\n", "id,name\n2,two\n"}, f.textsIn("parts"))

	options := f.options()
	options.Release = "2"
	result, err := Copy(t.Context(), options, partsDir, f.path("parts"))
	require.NoError(t, err)
	assert.Equal(t, Result{Copied: 2}, result)
}

func TestTheRecordOfTheFirstReleaseStillOpens(t *testing.T) {
	f := newFixture(t)
	require.NoError(t, os.Mkdir(f.path("parts"), 0o755))
	const record = `{"format":1,"release":"0","path":"db/t/rows/1/csv","entries":{"a.csv":{"fingerprint":"2a","bytes":1,"modified-ns":1}}}`
	require.NoError(t, os.WriteFile(f.path("parts/"+recordName), []byte(record), 0o644))
	require.NoError(t, os.WriteFile(f.path("parts/a.csv"), []byte("a"), 0o644))
	f.copy(partsDir, "parts")
	assert.ElementsMatch(t, []string{"id,name\n1,one\n", "id,name\n2,two\n"}, f.textsIn("parts"))
}

func TestTheMarksOfTheFirstReleaseStillOpen(t *testing.T) {
	f := newFixture(t)
	if f.recordFiles() > 0 {
		t.Skip("needs extended attributes")
	}
	require.NoError(t, os.Mkdir(f.path("parts"), 0o755))
	require.NoError(t, os.WriteFile(f.path("parts/a.csv"), []byte("a"), 0o644))
	require.NoError(t, unix.Setxattr(f.path("parts"), "user.bergfs.cp", []byte(`{"format":1,"release":"0","path":"db/t/rows/1/csv"}`), 0))
	require.NoError(t, unix.Setxattr(f.path("parts/a.csv"), "user.bergfs.cp", []byte(`{"fingerprint":"2a","bytes":1,"modified-ns":1}`), 0))
	f.copy(partsDir, "parts")
	assert.ElementsMatch(t, []string{"id,name\n1,one\n", "id,name\n2,two\n"}, f.textsIn("parts"))
}

func TestFilesOfTheSameNamesAreOverwritten(t *testing.T) {
	f := newFixture(t)
	require.NoError(t, os.Mkdir(f.path("parts"), 0o755))
	require.NoError(t, os.WriteFile(f.path("parts/"+f.tree.List(partsDir)[0]), []byte("old"), 0o644))
	assert.Equal(t, Result{Copied: 2}, f.copy(partsDir, "parts"))
	assert.ElementsMatch(t, []string{"id,name\n1,one\n", "id,name\n2,two\n"}, f.textsIn("parts"))

	require.NoError(t, os.MkdirAll(f.path("view/csv"), 0o755))
	require.NoError(t, os.WriteFile(f.path("view/csv/mine.csv"), nil, 0o644))
	f.refuses("db/t/rows/main", f.path("view"), "csv/mine.csv, which bergfs cp did not put there")
}

func TestACommitCopiesOnlyTheFilesOfAFeedThatItTouched(t *testing.T) {
	f := newFixture(t)
	f.table.Repartition(testtable.Partition{Source: "name"})
	withFeeds := testtree.WithFeeds(t, "feeds: {f: {table: db.t, split: name, order: id}}")
	f.tree = testtree.Open(t, f.warehouse, withFeeds)
	assert.Equal(t, Result{Copied: 4}, f.copy("f/current", "outbox"))
	assert.Zero(t, f.tree.Counter("parts-counted"))

	f.table.Append(testtable.Row{"id": 3, "name": "two"})
	f.tree = testtree.Open(t, f.warehouse, withFeeds)
	assert.Equal(t, Result{Copied: 3, Kept: 1}, f.copy("f/current", "outbox"))
	contents := contentsOf(t, f.path("outbox"))
	assert.Subset(t, contents, map[string]string{"all_one.csv": "id,name\n1,one\n", "all_two.csv": "id,name\n2,two\n3,two\n"})
	assert.Contains(t, contents["manifest.json"], f.table.Current().Name())
}

func TestAFailureLeavesTheOldCopy(t *testing.T) {
	f := newFixture(t)
	f.copy(partsDir, "parts")
	f.copy(allCSV, "rows.csv")
	snapshot := f.table.Append(testtable.Row{"id": 3})
	for _, file := range snapshot.Data {
		if file.AddedBy == snapshot {
			require.NoError(t, os.Remove(file.Path))
		}
	}
	f.refuses(partsDir, f.path("parts"), "missing")
	f.refuses(allCSV, f.path("rows.csv"), "missing")
	f.refuses(partsDir, f.path("new"), "missing")

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := Copy(ctx, f.options(), "db/t/rows/main~2/csv", f.path("parts"))
	require.Error(t, err)
	assert.Len(t, f.textsIn("parts"), 2)
}

func TestNothingOfAnybodyElsesIsDestroyed(t *testing.T) {
	f := newFixture(t)
	require.NoError(t, os.Mkdir(f.path("mine"), 0o755))
	f.copy(partsDir, "mine")
	require.NoError(t, os.WriteFile(f.path("mine/notes.txt"), nil, 0o644))
	f.refuses(partsDir, f.path("mine"), "notes.txt, which bergfs cp did not put there")
	f.refuses(partsDir, f.out, "did not put there")
	f.refuses(partsDir, f.path("mine/notes.txt"), "is a directory, and")
	f.refuses(partsDir, ".", "working directory")
	f.refuses(allCSV, os.DevNull, "not a regular file")
	f.refuses(allCSV, "-", "not a regular file")
	f.refuses(allCSV, f.path("missing/"), "does not exist")
	f.refuses(allCSV, f.path("missing/rows.csv"), "does not exist")
}

func TestAWarehouseIsNeverWritten(t *testing.T) {
	f := newFixture(t)
	other := testtable.New(t, f.path("other"), testtable.Options{})
	require.NoError(t, os.Symlink(f.warehouse, f.path("link")))
	before := contentsOf(t, f.warehouse)
	f.refuses(allCSV, f.warehouse, "is in the source")
	f.refuses(allCSV, f.path("link/db/rows.csv"), "is in the source")
	f.refuses(partsDir, f.table.Dir+"/data", "is in the source")
	f.refuses(allCSV, other.MetadataPath, "is in the table")
	assert.Equal(t, before, contentsOf(t, f.warehouse))
}

func TestLinksAreNotFollowed(t *testing.T) {
	f := newFixture(t)
	f.copy("db/t", "table")
	contents := contentsOf(t, f.path("table"))
	current := f.table.Current().Name()
	assert.Equal(t, "snapshots/"+current, contents["current"])
	assert.Equal(t, "../snapshots/"+current, contents["refs/main"])
	for name := range contents {
		assert.False(t, strings.HasPrefix(name, "rows/") || strings.HasPrefix(name, "diff/"), name)
	}
	assert.Contains(t, f.tree.Warnings(), "links that lead out of the copy")
	f.copy("db/t", "table")
}

func TestOneRunAtATimeWritesADestination(t *testing.T) {
	f := newFixture(t)
	target, err := filepath.EvalSymlinks(f.out)
	require.NoError(t, err)
	stage, err := openStage(target + "/rows.csv")
	require.NoError(t, err)
	f.refuses(allCSV, f.path("rows.csv"), "another bergfs cp")
	stage.close(f.tree.Monitor)
	f.copy(allCSV, "rows.csv")
}

func TestReplacingInTwoStepsLosesNothing(t *testing.T) {
	f := newFixture(t)
	f.copy(partsDir, "parts")
	before := contentsOf(t, f.out)

	// A run is killed between the two steps.
	killed, err := openStage(f.path("parts"))
	require.NoError(t, err)
	require.NoError(t, os.Rename(killed.target, killed.former()))
	require.NoError(t, killed.lock.Release())

	stage, err := openStage(f.path("parts"))
	require.NoError(t, err)
	stage.close(f.tree.Monitor)
	assert.Equal(t, before, contentsOf(t, f.out))

	stage, err = openStage(f.path("parts"))
	require.NoError(t, err)
	require.NoError(t, os.MkdirAll(stage.next()+"/new", 0o755))
	require.NoError(t, stage.replaceInTwoSteps())
	stage.close(f.tree.Monitor)
	assert.Equal(t, map[string]string{"parts": "a directory", "parts/new": "a directory"}, contentsOf(t, f.out))
}
