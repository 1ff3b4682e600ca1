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

func recordDataFile(c *copied, recorded string) {
	editAvro(c.t, c.manifest(*c.answer.Current), func(entry object) { entry["data_file"].(object)["file_path"] = recorded })
}

// Each case is given a data file that has been moved out of the warehouse.
func TestDataFileOutsideTheSource(t *testing.T) {
	t.Parallel()
	link := func(c *copied, target, name string) { require.NoError(c.t, os.Symlink(target, name)) }
	up := func(c *copied, outside string) string {
		return "../../../.." + strings.TrimPrefix(outside, filepath.Dir(c.warehouse))
	}
	for name, lead := range map[string]func(c *copied, stored, outside string){
		"a path":          func(c *copied, _, outside string) { recordDataFile(c, outside) },
		"a file URL":      func(c *copied, _, outside string) { recordDataFile(c, "file://"+outside) },
		"dots":            func(c *copied, _, outside string) { recordDataFile(c, c.dir+"/data/"+up(c, outside)) },
		"dots in copy":    func(c *copied, _, outside string) { recordDataFile(c, bucket+"/shop/customers/data/"+up(c, outside)) },
		"a link":          func(c *copied, stored, outside string) { link(c, outside, stored) },
		"a relative link": func(c *copied, stored, outside string) { link(c, up(c, outside), stored) },
		"a linked directory": func(c *copied, stored, outside string) {
			removed(c.t, filepath.Dir(stored))
			link(c, filepath.Dir(outside), filepath.Dir(stored))
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := copyOf(t, customers, orders)
			stored := c.dataFile(*c.answer.Current)
			// Its name starts with the warehouse's, which must not count as inside.
			outside := c.warehouse + "-private/" + filepath.Base(stored)
			write(t, outside, append(e2e.Read(t, stored), "private"...))
			removed(t, stored)
			lead(c, stored, outside)

			for _, source := range []string{c.warehouse, c.dir, c.metadataFile()} {
				m := e2e.Mount(t, source)
				table := m.Dir
				if source == c.warehouse {
					table = m.Path(customers)
					assert.NotEmpty(t, e2e.Read(t, firstFile(t, m, load1)))
				}
				file := only(t, table+"/current/data/*")
				assert.Equal(t, c.answer.Snapshots[*c.answer.Current].Data[0].Size, statOf(t, file).Size, "not even its size is told")
				for _, path := range []string{file, table + "/rows/main/all.csv", table + "/rows/main/preview.txt"} {
					failsAloud(t, m, reading(path), syscall.EACCES, filepath.Base(stored), "outside", "--allow-path "+filepath.Dir(outside))
				}
			}
			result := e2e.Run(t, "cat", c.dir, "current/data/"+filepath.Base(stored))
			assert.Equal(t, e2e.Result{Stderr: result.Stderr, Status: 1}, result)

			m := e2e.Mount(t, c.dir, "--allow-path", filepath.Dir(outside))
			assert.Equal(t, e2e.Read(t, outside), e2e.Read(t, only(t, m.Path("current/data/*"))))
		})
	}
}

func TestLinkSwappedInAfterALookup(t *testing.T) {
	t.Parallel()
	c, outside := copyOf(t, orders), t.TempDir()+"/private"
	m, stored := e2e.Mount(t, c.warehouse), c.dataFile(load1)
	file := firstFile(t, m, load1)
	e2e.Read(t, file)
	require.NoError(t, os.Rename(stored, outside))
	require.NoError(t, os.Symlink(outside, stored))
	failsAloud(t, m, reading(file), syscall.EACCES, stored)
}

func TestLinksWithinTheSourceAreFollowed(t *testing.T) {
	t.Parallel()
	c := copyOf(t, customers)
	require.NoError(t, os.Rename(c.dir+"/data", c.warehouse+"/shop/cold"))
	require.NoError(t, os.Symlink(c.warehouse+"/shop/cold", c.dir+"/data"))
	require.NoError(t, os.Symlink("shop/customers", c.warehouse+"/alias"))
	require.NoError(t, os.Symlink("..", c.warehouse+"/shop/loop"))
	m := e2e.Mount(t, c.warehouse)
	e2e.CheckFiles(t, m.Path(customers), c.answer)
	e2e.CheckFiles(t, m.Path("alias"), c.answer)
	e2e.Shell(t, m.Dir, "find")
}

// The raw/ directories would hand out any file that metadata calls its own.
func TestMetadataOutsideTheSource(t *testing.T) {
	t.Parallel()
	c, outside := copyOf(t, orders), t.TempDir()
	for _, name := range []string{"list.avro", "manifest.avro", "v1.metadata.json"} {
		write(t, outside+"/"+name, []byte(`{"format-version": 2, "private": true}`))
	}
	editAvro(t, c.manifestList(load2), func(manifest object) { manifest["manifest_path"] = outside + "/manifest.avro" })
	current := c.commit(func(metadata object) {
		objects(metadata["snapshots"])[0]["manifest-list"] = outside + "/list.avro"
		metadata["metadata-log"] = []object{{"timestamp-ms": 1, "metadata-file": outside + "/v1.metadata.json"}}
	})
	require.NoError(t, os.Symlink(e2e.CopyTables(t, customers)+"/"+customers, c.warehouse+"/shop/linked"))
	m := e2e.Mount(t, c.warehouse)
	for _, do := range []func() error{
		listing(m.Path(orders, "snapshots", load1, "data")), reading(m.Path(orders, "snapshots", load1, "metadata/raw/list.avro")),
		listing(m.Path(orders, "snapshots", load2, "data")), reading(m.Path(orders, "snapshots", load2, "metadata/raw/manifest.avro")),
		reading(m.Path(orders, "versions/v1.metadata.json")), reading(m.Path(orders, "versions/raw/v1.metadata.json")),
		listing(m.Path("shop/linked")),
	} {
		failsAloud(t, m, do, syscall.EACCES, "outside", "--allow-path")
	}
	assert.NotEmpty(t, e2e.Read(t, firstFile(t, m, load3)))
	assert.NotEmpty(t, m.Read(orders, "versions", filepath.Base(current)))
}

func TestLocationOpensNothingUp(t *testing.T) {
	t.Parallel()
	c, outside := copyOf(t, customers), t.TempDir()
	write(t, outside+"/private.parquet", []byte("private"))
	recordDataFile(c, outside+"/private.parquet")
	c.commit(func(metadata object) {
		metadata["location"], metadata["properties"] = outside, object{"write.data.path": outside, "write.metadata.path": outside}
	})
	m := e2e.Mount(t, c.dir)
	failsAloud(t, m, reading(m.Path("current/data/private.parquet")), syscall.EIO, c.dir+"/private.parquet", "missing")
}

func TestPathIntoTheMountItself(t *testing.T) {
	t.Parallel()
	c := copyOf(t, customers)
	m := e2e.Mount(t, c.dir)
	stored := c.dataFile(*c.answer.Current)
	file := m.Path("current/data", filepath.Base(stored))
	removed(t, stored)
	require.NoError(t, os.Symlink(file, stored))
	failsAloud(t, m, reading(file), syscall.EACCES, "the mount itself")
}

func TestLocalSourceContactsNoHost(t *testing.T) {
	t.Parallel()
	host := unvisitedHost(t)
	for scheme, errno := range map[string]syscall.Errno{"hdfs": syscall.EACCES, "http": syscall.ENOTSUP, "ftp": syscall.ENOTSUP} {
		t.Run(scheme, func(t *testing.T) {
			c, remote := copyOf(t, orders), scheme+"://"+host+"/elsewhere"
			recordDataFile(c, remote+"/data.parquet")
			c.commit(func(metadata object) {
				objects(metadata["snapshots"])[0]["manifest-list"] = remote + "/list.avro"
				metadata["metadata-log"] = []object{{"timestamp-ms": 1, "metadata-file": remote + "/v1.metadata.json"}}
			})
			m := e2e.Mount(t, c.dir)
			for _, do := range []func() error{
				reading(m.Path("current/data/ordered_at_day=2026-03-01/data.parquet")), reading(m.Path("versions/v1.metadata.json")),
				listing(m.Path("snapshots", load1, "data")),
			} {
				failsAloud(t, m, do, errno, remote, "--remap")
			}
			assert.ErrorIs(t, reading(m.Path("rows/main/all.csv"))(), errno)
			assert.Zero(t, m.Counter("remote-fetched-bytes"))
		})
	}
}
