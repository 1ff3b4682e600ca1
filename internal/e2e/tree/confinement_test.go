package tree

import (
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/e2e"
	"bergfs/internal/testing/testcorpus"
)

// unvisitedHost returns a loopback address, and fails the test if anybody connects.
func unvisitedHost(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	var visits atomic.Int64
	done := make(chan struct{})
	go func() {
		defer close(done)
		for connection, err := listener.Accept(); err == nil; connection, err = listener.Accept() {
			visits.Add(1)
			_ = connection.Close() // the count is what matters
		}
	}()
	t.Cleanup(func() {
		assert.NoError(t, listener.Close())
		<-done
		assert.Zero(t, visits.Load(), "bergfs connected to a host that only the metadata names")
	})
	return listener.Addr().String()
}

func recordDataFile(c *testcorpus.Copy, recorded string) {
	testcorpus.EditAvro(c.T, c.Manifest(*c.Answer.Current), func(entry testcorpus.Object) { entry["data_file"].(testcorpus.Object)["file_path"] = recorded })
}

// Each case is given a data file that has been moved out of the warehouse.
func TestDataFileOutsideTheSource(t *testing.T) {
	t.Parallel()
	link := func(c *testcorpus.Copy, target, name string) { require.NoError(c.T, os.Symlink(target, name)) }
	up := func(c *testcorpus.Copy, outside string) string {
		return "../../../.." + strings.TrimPrefix(outside, filepath.Dir(c.Warehouse))
	}
	for name, lead := range map[string]func(c *testcorpus.Copy, stored, outside string){
		"a path":     func(c *testcorpus.Copy, _, outside string) { recordDataFile(c, outside) },
		"a file URL": func(c *testcorpus.Copy, _, outside string) { recordDataFile(c, "file://"+outside) },
		"dots":       func(c *testcorpus.Copy, _, outside string) { recordDataFile(c, c.Dir+"/data/"+up(c, outside)) },
		"dots in copy": func(c *testcorpus.Copy, _, outside string) {
			recordDataFile(c, testcorpus.Bucket+"/shop/customers/data/"+up(c, outside))
		},
		"a link":          func(c *testcorpus.Copy, stored, outside string) { link(c, outside, stored) },
		"a relative link": func(c *testcorpus.Copy, stored, outside string) { link(c, up(c, outside), stored) },
		"a linked directory": func(c *testcorpus.Copy, stored, outside string) {
			testcorpus.Removed(c.T, filepath.Dir(stored))
			link(c, filepath.Dir(outside), filepath.Dir(stored))
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := testcorpus.CopyOf(t, testcorpus.Customers, testcorpus.Orders)
			stored := c.DataFile(*c.Answer.Current)
			// Its name starts with the warehouse's, which must not count as inside.
			outside := c.Warehouse + "-private/" + filepath.Base(stored)
			testcorpus.Write(t, outside, append(e2e.Read(t, stored), "private"...))
			testcorpus.Removed(t, stored)
			lead(c, stored, outside)

			for _, source := range []string{c.Warehouse, c.Dir, c.MetadataFile()} {
				m := e2e.Mount(t, source)
				table := m.Dir
				if source == c.Warehouse {
					table = m.Path(testcorpus.Customers)
					assert.NotEmpty(t, e2e.Read(t, firstFile(t, m, testcorpus.Load1)))
				}
				file := testcorpus.Only(t, table+"/current/data/*")
				assert.Equal(t, c.Answer.Snapshots[*c.Answer.Current].Data[0].Size, statOf(t, file).Size, "not even its size is told")
				for _, path := range []string{file, table + "/rows/main/all.csv", table + "/rows/main/preview.txt"} {
					failsAloud(t, m, reading(path), syscall.EACCES, filepath.Base(stored), "outside", "--allow-path "+filepath.Dir(outside))
				}
			}
			result := e2e.Run(t, "cat", c.Dir, "current/data/"+filepath.Base(stored))
			assert.Equal(t, e2e.Result{Stderr: result.Stderr, Status: 1}, result)

			m := e2e.Mount(t, c.Dir, "--allow-path", filepath.Dir(outside))
			assert.Equal(t, e2e.Read(t, outside), e2e.Read(t, testcorpus.Only(t, m.Path("current/data/*"))))
		})
	}
}

func TestLinkSwappedInAfterALookup(t *testing.T) {
	t.Parallel()
	c, outside := testcorpus.CopyOf(t, testcorpus.Orders), t.TempDir()+"/private"
	m, stored := e2e.Mount(t, c.Warehouse), c.DataFile(testcorpus.Load1)
	file := firstFile(t, m, testcorpus.Load1)
	e2e.Read(t, file)
	require.NoError(t, os.Rename(stored, outside))
	require.NoError(t, os.Symlink(outside, stored))
	failsAloud(t, m, reading(file), syscall.EACCES, stored)
}

func TestLinksWithinTheSourceAreFollowed(t *testing.T) {
	t.Parallel()
	c := testcorpus.CopyOf(t, testcorpus.Customers)
	require.NoError(t, os.Rename(c.Dir+"/data", c.Warehouse+"/shop/cold"))
	require.NoError(t, os.Symlink(c.Warehouse+"/shop/cold", c.Dir+"/data"))
	require.NoError(t, os.Symlink("shop/customers", c.Warehouse+"/alias"))
	require.NoError(t, os.Symlink("..", c.Warehouse+"/shop/loop"))
	m := e2e.Mount(t, c.Warehouse)
	e2e.CheckFiles(t, m.Path(testcorpus.Customers), c.Answer)
	e2e.CheckFiles(t, m.Path("alias"), c.Answer)
	e2e.Shell(t, m.Dir, "find")
}

// The raw/ directories would hand out any file that metadata calls its own.
func TestMetadataOutsideTheSource(t *testing.T) {
	t.Parallel()
	c, outside := testcorpus.CopyOf(t, testcorpus.Orders), t.TempDir()
	for _, name := range []string{"list.avro", "manifest.avro", "v1.metadata.json"} {
		testcorpus.Write(t, outside+"/"+name, []byte(`{"format-version": 2, "private": true}`))
	}
	testcorpus.EditAvro(t, c.ManifestList(testcorpus.Load2), func(manifest testcorpus.Object) { manifest["manifest_path"] = outside + "/manifest.avro" })
	current := c.Commit(func(metadata testcorpus.Object) {
		testcorpus.Objects(metadata["snapshots"])[0]["manifest-list"] = outside + "/list.avro"
		metadata["metadata-log"] = []testcorpus.Object{{"timestamp-ms": 1, "metadata-file": outside + "/v1.metadata.json"}}
	})
	require.NoError(t, os.Symlink(e2e.CopyTables(t, testcorpus.Customers)+"/"+testcorpus.Customers, c.Warehouse+"/shop/linked"))
	m := e2e.Mount(t, c.Warehouse)
	for _, do := range []func() error{
		listing(m.Path(testcorpus.Orders, "snapshots", testcorpus.Load1, "data")), reading(m.Path(testcorpus.Orders, "snapshots", testcorpus.Load1, "metadata/raw/list.avro")),
		listing(m.Path(testcorpus.Orders, "snapshots", testcorpus.Load2, "data")), reading(m.Path(testcorpus.Orders, "snapshots", testcorpus.Load2, "metadata/raw/manifest.avro")),
		reading(m.Path(testcorpus.Orders, "versions/v1.metadata.json")), reading(m.Path(testcorpus.Orders, "versions/raw/v1.metadata.json")),
		listing(m.Path("shop/linked")),
	} {
		failsAloud(t, m, do, syscall.EACCES, "outside", "--allow-path")
	}
	assert.NotEmpty(t, e2e.Read(t, firstFile(t, m, testcorpus.Load3)))
	assert.NotEmpty(t, m.Read(testcorpus.Orders, "versions", filepath.Base(current)))
}

func TestLocationOpensNothingUp(t *testing.T) {
	t.Parallel()
	c, outside := testcorpus.CopyOf(t, testcorpus.Customers), t.TempDir()
	testcorpus.Write(t, outside+"/private.parquet", []byte("private"))
	recordDataFile(c, outside+"/private.parquet")
	c.Commit(func(metadata testcorpus.Object) {
		metadata["location"], metadata["properties"] = outside, testcorpus.Object{"write.data.path": outside, "write.metadata.path": outside}
	})
	m := e2e.Mount(t, c.Dir)
	failsAloud(t, m, reading(m.Path("current/data/private.parquet")), syscall.EIO, c.Dir+"/private.parquet", "missing")
}

func TestPathIntoTheMountItself(t *testing.T) {
	t.Parallel()
	c := testcorpus.CopyOf(t, testcorpus.Customers)
	m := e2e.Mount(t, c.Dir)
	stored := c.DataFile(*c.Answer.Current)
	file := m.Path("current/data", filepath.Base(stored))
	testcorpus.Removed(t, stored)
	require.NoError(t, os.Symlink(file, stored))
	failsAloud(t, m, reading(file), syscall.EACCES, "the mount itself")
}

func TestLocalSourceContactsNoHost(t *testing.T) {
	t.Parallel()
	host := unvisitedHost(t)
	for scheme, errno := range map[string]syscall.Errno{"hdfs": syscall.EACCES, "http": syscall.ENOTSUP, "ftp": syscall.ENOTSUP} {
		t.Run(scheme, func(t *testing.T) {
			c, remote := testcorpus.CopyOf(t, testcorpus.Orders), scheme+"://"+host+"/elsewhere"
			recordDataFile(c, remote+"/data.parquet")
			c.Commit(func(metadata testcorpus.Object) {
				testcorpus.Objects(metadata["snapshots"])[0]["manifest-list"] = remote + "/list.avro"
				metadata["metadata-log"] = []testcorpus.Object{{"timestamp-ms": 1, "metadata-file": remote + "/v1.metadata.json"}}
			})
			m := e2e.Mount(t, c.Dir)
			for _, do := range []func() error{
				reading(m.Path("current/data/ordered_at_day=2026-03-01/data.parquet")), reading(m.Path("versions/v1.metadata.json")),
				listing(m.Path("snapshots", testcorpus.Load1, "data")),
			} {
				failsAloud(t, m, do, errno, remote, "--remap")
			}
			assert.ErrorIs(t, reading(m.Path("rows/main/all.csv"))(), errno)
			assert.Zero(t, m.Counter("remote-fetched-bytes"))
		})
	}
}
