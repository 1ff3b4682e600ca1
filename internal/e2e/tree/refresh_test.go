package tree

import (
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/e2e"
	"bergfs/internal/testing/testcorpus"
	"bergfs/internal/testing/testtable"
)

func addTable(t *testing.T, dir, table string) {
	require.NoError(t, os.CopyFS(dir, os.DirFS(e2e.Warehouse+"/"+table)))
}

// refreshers give a mount's flags, and a function after which it must be up to date.
var refreshers = map[string]struct {
	interval string
	await    func(*testing.T, *e2e.Mounted)
}{
	"at once": {"0", func(*testing.T, *e2e.Mounted) {}},
	// The wait is the promise itself: a slow machine only makes it longer.
	"within the interval": {"300ms", func(*testing.T, *e2e.Mounted) { time.Sleep(300 * time.Millisecond) }},
	"on SIGHUP": {"1h", func(t *testing.T, m *e2e.Mounted) {
		before := strings.Count(m.Log(), "msg=refreshed")
		require.NoError(t, m.Process.Signal(syscall.SIGHUP))
		e2e.Eventually(t, "it has refreshed", func() bool { return strings.Count(m.Log(), "msg=refreshed") > before })
	}},
}

func eachRefresher(t *testing.T, test func(t *testing.T, c *testcorpus.Copy, mount func() *e2e.Mounted, await func())) {
	t.Parallel()
	for name, refresher := range refreshers {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var m *e2e.Mounted
			c := testcorpus.CopyOf(t, testcorpus.Orders)
			test(t, c, func() *e2e.Mounted {
				m = e2e.Mount(t, c.Warehouse, "--refresh", refresher.interval)
				return m
			}, func() { refresher.await(t, m) })
		})
	}
}

func TestCommitsAppear(t *testing.T) {
	eachRefresher(t, func(t *testing.T, c *testcorpus.Copy, mount func() *e2e.Mounted, await func()) {
		commit := c.Rewind(5)
		m := mount()
		inside, err := os.OpenRoot(m.Path(testcorpus.Orders)) // as a shell that stays there
		require.NoError(t, err)
		defer inside.Close()
		for i, id := range []string{testcorpus.Load3, testcorpus.Deletion, testcorpus.BadUpdate} {
			for _, link := range []string{"current", "refs/main", "at/now", "at/2026-04-01", "rows/current", "rows/main~0", "diff/main"} {
				target, err := inside.Readlink(link)
				require.NoError(t, err)
				assert.True(t, strings.HasSuffix(target, id), "%s -> %s", link, target)
			}
			for _, file := range []string{"metadata.json", "log.txt", "snapshots.jsonl", "history.jsonl", "refs.jsonl"} {
				assert.Contains(t, m.Read(testcorpus.Orders, file), id, file)
			}
			for _, dir := range []string{"snapshots", "at", "diff"} {
				assert.Len(t, m.List(testcorpus.Orders, dir), 3+i, dir)
			}
			assert.Len(t, m.List(testcorpus.Orders, "versions/raw"), 6+i)
			assert.Contains(t, m.Read(testcorpus.Orders, "source.json"), fmt.Sprintf("/%05d-", 5+i))
			e2e.CheckView(t, m.Path(testcorpus.Orders, "rows/main"), c.Answer.Snapshots[id].Columns, c.Answer.Snapshots[id].Rows)
			commit()
			await()
		}
		isQuiet(t, m)
	})
}

func TestTablesComeAndGo(t *testing.T) {
	eachRefresher(t, func(t *testing.T, c *testcorpus.Copy, mount func() *e2e.Mounted, await func()) {
		require.NoError(t, os.MkdirAll(c.Warehouse+"/shop/unfinished/metadata", 0o755))
		m := mount()
		e2e.CheckFiles(t, m.Path(testcorpus.Orders), c.Answer)
		assert.Equal(t, []string{"orders", "unfinished"}, m.List("shop"))
		m.List("shop/unfinished")
		assert.NoDirExists(t, m.Path("new/customers"))

		addTable(t, c.Warehouse+"/new/customers", testcorpus.Customers)
		addTable(t, c.Warehouse+"/shop/unfinished", testcorpus.Customers)
		require.NoError(t, os.RemoveAll(c.Dir))
		await()
		assert.Contains(t, m.List(), "new")
		assert.Equal(t, []string{"unfinished"}, m.List("shop"))
		for _, table := range []string{"new/customers", "shop/unfinished"} {
			e2e.CheckFiles(t, m.Path(table), e2e.AnswerFor(t, testcorpus.Customers))
		}
		for _, path := range []string{"", "log.txt", "current", "snapshots/" + testcorpus.Load1 + "/snapshot.json"} {
			assert.ErrorIs(t, lookingUp(m.Path(testcorpus.Orders, path))(), syscall.ENOENT, "%s/%s", testcorpus.Orders, path)
		}
	})
}

func TestTableMadeAgain(t *testing.T) {
	eachRefresher(t, func(t *testing.T, c *testcorpus.Copy, mount func() *e2e.Mounted, await func()) {
		m := mount()
		e2e.CheckFiles(t, m.Path(testcorpus.Orders), c.Answer)
		held, err := os.Open(firstFile(t, m, testcorpus.Load1))
		require.NoError(t, err)
		defer held.Close()
		unread, err := os.OpenRoot(m.Path(testcorpus.Orders, "rows", testcorpus.Load2))
		require.NoError(t, err)
		defer unread.Close()

		require.NoError(t, os.RemoveAll(c.Dir))
		addTable(t, c.Dir, testcorpus.Customers)
		await()
		e2e.CheckFiles(t, m.Path(testcorpus.Orders), e2e.AnswerFor(t, testcorpus.Customers))
		e2e.CheckRows(t, m.Path(testcorpus.Orders), e2e.AnswerFor(t, testcorpus.Customers))
		assert.ErrorIs(t, lookingUp(m.Path(testcorpus.Orders, "snapshots", testcorpus.Load1))(), syscall.ENOENT)

		data, err := io.ReadAll(held)
		require.NoError(t, err)
		assert.Equal(t, c.Answer.Snapshots[testcorpus.Load1].Data[0].SHA256, digest(data))
		_, err = unread.ReadFile("all.csv")
		assert.ErrorIs(t, err, syscall.EIO)
	})
}

func TestSnapshotExpiresUnderAReader(t *testing.T) {
	eachRefresher(t, func(t *testing.T, c *testcorpus.Copy, mount func() *e2e.Mounted, await func()) {
		m := mount()
		held, err := os.Open(firstFile(t, m, testcorpus.Load1))
		require.NoError(t, err)
		defer held.Close()
		inside, err := os.OpenRoot(m.Path(testcorpus.Orders, "snapshots", testcorpus.Load3))
		require.NoError(t, err)
		defer inside.Close()
		assert.Equal(t, "../snapshots/"+testcorpus.Load3, readlink(t, m.Path(testcorpus.Orders, "at/2026-03-05")))

		c.Commit(func(metadata testcorpus.Object) {
			metadata["snapshots"], metadata["snapshot-log"] = testcorpus.Objects(metadata["snapshots"])[7:], testcorpus.Objects(metadata["snapshot-log"])[7:]
			delete(metadata["refs"].(testcorpus.Object), "before-coupons")
		})
		require.NoError(t, os.Remove(c.DataFile(testcorpus.Load1)))
		manifest := c.Manifest(testcorpus.Load3)
		require.NoError(t, os.Remove(manifest))
		await()

		assert.ElementsMatch(t, []string{testcorpus.Compacted, testcorpus.Audit}, m.List(testcorpus.Orders, "snapshots"))
		for _, path := range []string{"snapshots/" + testcorpus.Load1, "at/2026-03-05", "refs/before-coupons", "rows/main~1"} {
			assert.ErrorIs(t, lookingUp(m.Path(testcorpus.Orders, path))(), syscall.ENOENT, path)
		}
		data, err := io.ReadAll(held)
		require.NoError(t, err)
		assert.Equal(t, c.Answer.Snapshots[testcorpus.Load1].Data[0].SHA256, digest(data))
		failsAloud(t, m, func() error { _, err := inside.Open("data"); return err }, syscall.EIO, manifest, "expired")
	})
}

// With Hadoop's names, a new table's first file has the name that the old one's had.
func TestMetadataFileReplacedUnderItsName(t *testing.T) {
	t.Parallel()
	c := testcorpus.CopyOf(t, testcorpus.Customers)
	text := string(e2e.Read(t, c.MetadataFile()))
	uuid := testcorpus.ReadObject(t, c.MetadataFile())["table-uuid"].(string)
	testcorpus.Write(t, c.Dir+"/metadata/v1.metadata.json", []byte(text))
	testcorpus.Write(t, c.Dir+"/metadata/version-hint.text", []byte("1"))
	m := e2e.Mount(t, c.Dir, "--refresh", "0")
	before := statOf(t, testcorpus.Only(t, m.Path("current/data/*"))).Ino

	const other = "00000000-0000-4000-8000-000000000000"
	testcorpus.Write(t, c.Dir+"/metadata/v1.metadata.json", []byte(strings.Replace(text, uuid, other, 1)))
	require.NoError(t, os.Chtimes(c.Dir+"/metadata/v1.metadata.json", time.Time{}, time.Now().Add(time.Second)))
	for _, path := range []string{"metadata.json", "source.json", "versions/v1.metadata.json", "versions/raw/v1.metadata.json"} {
		assert.Contains(t, m.Read(path), other, path)
	}
	assert.NotEqual(t, before, statOf(t, testcorpus.Only(t, m.Path("current/data/*"))).Ino)
}

func TestOpenFilesKeepTheirVersion(t *testing.T) {
	t.Parallel()
	c := testcorpus.CopyOf(t, testcorpus.Orders)
	commit := c.Rewind(5)
	reference, m := e2e.Mount(t, c.Dir), e2e.Mount(t, c.Dir, "--refresh", "0")
	want, files := map[string]string{}, map[string]*os.File{}
	for _, path := range []string{"metadata.json", "log.txt", "snapshots.jsonl", "current/snapshot.json", "rows/main/all.csv"} {
		file, err := os.Open(m.Path(path))
		require.NoError(t, err)
		defer file.Close()
		want[path], files[path] = reference.Read(path), file
	}
	pinned := strings.TrimSpace(e2e.Shell(t, m.Dir, "realpath current"))
	commit()
	for path, file := range files {
		assert.NotEqual(t, want[path], m.Read(path), path)
		info, err := file.Stat()
		require.NoError(t, err)
		assert.EqualValues(t, len(want[path]), info.Size(), path)
		assert.NotEqual(t, info.Sys().(*syscall.Stat_t).Ino, statOf(t, m.Path(path)).Ino, "%s is replaced as if by rename", path)
		data, err := io.ReadAll(file)
		require.NoError(t, err)
		assert.Equal(t, want[path], string(data), path)
	}
	assert.Equal(t, want["current/snapshot.json"], string(e2e.Read(t, pinned+"/snapshot.json")))
}

func TestLongRefreshStillFindsWhatIsAskedForByName(t *testing.T) {
	t.Parallel()
	c := testcorpus.CopyOf(t, testcorpus.Orders)
	commit := c.Rewind(5)
	m := e2e.Mount(t, c.Dir, "--refresh", "1h")
	assert.Equal(t, "snapshots/"+testcorpus.Load3, readlink(t, m.Path("current")))
	commit()
	assert.Len(t, m.List("snapshots"), 3, "nothing is read again within the interval")
	e2e.Eventually(t, "the new snapshot is found", func() bool { return lookingUp(m.Path("snapshots", testcorpus.Deletion))() == nil })
}

func TestControlFilesAreFixedAtOpen(t *testing.T) {
	t.Parallel()
	m := e2e.Mount(t, e2e.Warehouse, "--refresh", "1h")
	failsAloud(t, m, lookingUp(m.Path(testcorpus.Orders, "at/first")), syscall.EINVAL)
	before := m.Read(".bergfs/errors.log")
	file, err := os.Open(m.Path(".bergfs/errors.log"))
	require.NoError(t, err)
	defer file.Close()
	failsAloud(t, m, lookingUp(m.Path(testcorpus.Orders, "at/second")), syscall.EINVAL)
	data, err := io.ReadAll(file)
	require.NoError(t, err)
	assert.Equal(t, before, string(data))
	assert.EqualValues(t, 2, m.Counter("errors"))
}

func TestASnapshotIsFoundByIDTheMomentItIsCommitted(t *testing.T) {
	table := testtable.New(t, t.TempDir(), testtable.Options{})
	commit := func() string {
		return table.Commit(testtable.Change{Add: []testtable.Data{{Rows: []testtable.Row{{"id": 1}}}}}).Name()
	}
	commit()
	m := e2e.Mount(t, table.Dir, "--refresh", "1h")
	for i := range 30 {
		require.DirExists(t, m.Path([]string{"snapshots", "rows"}[i%2], commit()))
	}
}
