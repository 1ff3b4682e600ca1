package tree

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/e2e"
)

type damage func(t *testing.T, path string)

func rewritten(change func(data []byte) []byte) damage {
	return func(t *testing.T, path string) { write(t, path, change(e2e.Read(t, path))) }
}

func replaced(from, to string) damage {
	return rewritten(func(data []byte) []byte { return bytes.ReplaceAll(data, []byte(from), []byte(to)) })
}

func removed(t *testing.T, path string) { require.NoError(t, os.Remove(path)) }

var (
	emptied = rewritten(func([]byte) []byte { return nil })
	halved  = rewritten(func(data []byte) []byte { return data[:len(data)/2] })
	zeroed  = rewritten(func(data []byte) []byte { return make([]byte, len(data)) })
	// An error page is what a failed download leaves.
	errorPage = rewritten(func([]byte) []byte { return []byte("<html>403 Forbidden</html>") })
	// Opening a pipe would wait for a writer.
	pipe damage = func(t *testing.T, path string) {
		removed(t, path)
		require.NoError(t, syscall.Mkfifo(path, 0o644))
	}
)

func TestDamagedMetadataFile(t *testing.T) {
	t.Parallel()
	for name, spoil := range map[string]damage{
		"empty": emptied, "truncated": halved, "zeroed": zeroed, "an error page": errorPage,
		"twice over":               rewritten(func(data []byte) []byte { return append(data, data...) }),
		"other JSON":               rewritten(func([]byte) []byte { return []byte(`{"error": "denied"}`) }),
		"broken gzip":              rewritten(func(data []byte) []byte { return append([]byte{0x1f, 0x8b}, data...) }),
		"a column with no name":    replaced(`"name":"coupon",`, ""),
		"no such current snapshot": replaced(`"current-snapshot-id":5`, `"current-snapshot-id":4`),
		"no such current schema":   replaced(`"current-schema-id":1`, `"current-schema-id":9`),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := copyOf(t, orders, customers)
			sound := e2e.Read(t, c.metadataFile())
			spoil(t, c.metadataFile())
			m := e2e.Mount(t, c.warehouse, "--refresh", "0")
			for _, do := range []func() error{
				listing(m.Path(orders)), listing(m.Path(orders, "snapshots")), listing(m.Path(orders, "current")),
				reading(m.Path(orders, "log.txt")), reading(m.Path(orders, "rows/main/all.csv")),
			} {
				failsAloud(t, m, do, syscall.EIO, c.metadataFile())
			}
			assert.Contains(t, e2e.Shell(t, m.Dir, "ls -l shop"), "orders")
			assert.Contains(t, readObject(t, m.Path(orders, "source.json"))["error"], c.metadataFile())
			assert.Len(t, m.List(orders, "versions/raw"), 13, "the way back stays open")
			e2e.CheckFiles(t, m.Path(customers), e2e.AnswerFor(t, customers))

			write(t, c.metadataFile(), sound)
			e2e.CheckFiles(t, m.Path(orders), c.answer)
		})
	}
}

func TestDamagedCommitIsNotTakenForTheOneBefore(t *testing.T) {
	t.Parallel()
	c := copyOf(t, orders)
	m := e2e.Mount(t, c.dir, "--refresh", "0")
	e2e.CheckFiles(t, m.Dir, c.answer)
	next := c.commit(func(object) {})
	halved(t, next)
	failsAloud(t, m, listing(m.Path("current")), syscall.EIO, next)
	failsAloud(t, m, reading(m.Path("metadata.json")), syscall.EIO, next)
	assert.Len(t, e2e.FilesUnder(t, m.Path("snapshots", compacted, "data")), len(c.answer.Snapshots[compacted].Data))
	assert.Contains(t, m.Read("README.txt"), "bergfs")
}

var avroDamage = map[string]damage{
	"missing": removed, "empty": emptied, "cut in the header": halved, "zeroed": zeroed, "an error page": errorPage, "a pipe": pipe,
	"cut in a block":        rewritten(func(data []byte) []byte { return data[:len(data)-40] }),
	"cut by one byte":       rewritten(func(data []byte) []byte { return data[:len(data)-1] }),
	"cut after the header":  rewritten(func(data []byte) []byte { return firstBlocks(data, 0) }),
	"garbage in its blocks": rewritten(func(data []byte) []byte { copy(data[len(data)-80:], bytes.Repeat([]byte{0xff}, 60)); return data }),
}

// The compaction wrote one manifest with four files. The audit branch's list names
// that manifest and one more.
func TestDamagedManifests(t *testing.T) {
	t.Parallel()
	for kind, locate := range map[string]func(*copied) string{
		"list":     func(c *copied) string { return c.manifestList(audit) },
		"manifest": func(c *copied) string { return c.manifest(compacted) },
	} {
		for name, spoil := range avroDamage {
			t.Run(kind+" "+name, func(t *testing.T) {
				t.Parallel()
				c := copyOf(t, orders)
				file := locate(c)
				editAvro(t, file, func(object) {})
				sound := e2e.Read(t, file)
				spoil(t, file)

				m := e2e.Mount(t, c.dir)
				dir := m.Path("snapshots", audit)
				for _, do := range []func() error{
					listing(dir + "/data"), listing(dir + "/data/ordered_at_day=2026-03-06"), reading(dir + "/metadata/files.jsonl"), reading(m.Path("rows/audit/all.csv")),
				} {
					failsAloud(t, m, do, syscall.EIO, file)
				}
				assert.Contains(t, e2e.Exec(t, dir, "find").Stderr, "Input/output error")
				assert.Contains(t, m.Read("snapshots", audit, "snapshot.json"), audit)
				assert.Len(t, m.List("snapshots"), len(c.answer.Snapshots))
				e2e.CheckView(t, m.Path("rows", repair), c.answer.Snapshots[repair].Columns, c.answer.Snapshots[repair].Rows)

				write(t, file, sound)
				e2e.CheckFiles(t, m.Dir, c.answer)
				e2e.CheckView(t, m.Path("rows/audit"), c.answer.Snapshots[audit].Columns, c.answer.Snapshots[audit].Rows)
			})
		}
	}
}

// Avro has no trailer, so such a file is valid, and only has fewer records.
func TestCutBetweenBlocks(t *testing.T) {
	t.Parallel()
	c := copyOf(t, orders)
	cut := func(path string, blocks int) string {
		editAvro(t, path, func(object) {})
		write(t, path, firstBlocks(e2e.Read(t, path), blocks))
		return path
	}
	manifest, list, tinyList := cut(c.manifest(compacted), 1), cut(c.manifestList(load3), 2), cut(c.manifestList(load2), 1)
	m := e2e.Mount(t, c.dir)
	for snapshot, file := range map[string]string{compacted: manifest, load3: list} {
		failsAloud(t, m, listing(m.Path("snapshots", snapshot, "data")), syscall.EIO, file)
		failsAloud(t, m, reading(m.Path("rows", snapshot, "all.csv")), syscall.EIO, file)
	}
	// One small block is just what a sound list with a stale summary looks like.
	m.List("snapshots", load2)
	tells(t, m.Read(".bergfs/errors.log"), "summary counts more files…"+tinyList)
}

func TestDamagedManifestStaysReadableAsStored(t *testing.T) {
	t.Parallel()
	c := copyOf(t, orders)
	manifest, list := c.manifest(load1), c.manifestList(audit)
	halved(t, manifest)
	halved(t, list)
	m := e2e.Mount(t, c.dir)
	assert.Equal(t, e2e.Read(t, manifest), e2e.Read(t, m.Path("snapshots", load3, "metadata/raw", filepath.Base(manifest))))
	assert.Equal(t, e2e.Read(t, list), e2e.Read(t, m.Path("snapshots", audit, "metadata/raw", filepath.Base(list))))
	assert.Len(t, m.List("snapshots", load3, "data/ordered_at_day=2026-03-02"), 1, "another partition does not need it")
}

func TestMissingDataFile(t *testing.T) {
	t.Parallel()
	for name, spoil := range map[string]damage{"removed": removed, "a pipe": pipe} {
		t.Run(name, func(t *testing.T) {
			c := copyOf(t, orders)
			stored := c.dataFile(load1)
			sound := e2e.Read(t, stored)
			spoil(t, stored)
			m := e2e.Mount(t, c.warehouse)
			file := firstFile(t, m, load2)
			assert.Positive(t, statOf(t, file).Size)
			failsAloud(t, m, reading(file), syscall.EIO, stored, "missing")
			failsAloud(t, m, reading(m.Path(orders, "rows", load2, "all.csv")), syscall.EIO, stored)
			for _, script := range []string{"cat data/*/* >/dev/null", "tar -c data | wc -c", "cp -r data " + t.TempDir()} {
				assert.Contains(t, e2e.Exec(t, m.Path(orders, "snapshots", load2), "bash", "-c", script).Stderr, "Input/output error", script)
			}
			e2e.CheckView(t, m.Path(orders, "rows/current"), c.answer.CurrentColumns, c.answer.CurrentRows)

			write(t, stored, sound)
			assert.Equal(t, sound, e2e.Read(t, file))
		})
	}
}

func TestStorageWinsOverTheRecordedSize(t *testing.T) {
	t.Parallel()
	for name, spoil := range map[string]damage{
		"shorter": halved, "longer": rewritten(func(data []byte) []byte { return bytes.Repeat(data, 9) }), "empty": emptied,
	} {
		t.Run(name, func(t *testing.T) {
			c := copyOf(t, orders)
			stored := c.dataFile(load1)
			spoil(t, stored)
			m := e2e.Mount(t, c.warehouse)
			assert.Equal(t, e2e.Read(t, stored), e2e.Read(t, firstFile(t, m, load1)))
			logged := m.Read(".bergfs/errors.log")
			assert.Len(t, e2e.Lines(logged), 1)
			tells(t, logged, "size…"+stored+"…recorded=1450")
		})
	}
}

func TestDataFileChangesAfterItWasRead(t *testing.T) {
	t.Parallel()
	c := copyOf(t, orders)
	m, stored := e2e.Mount(t, c.warehouse), c.dataFile(load1)
	file := firstFile(t, m, load1)
	sound := e2e.Read(t, file)
	held, err := os.Open(file)
	require.NoError(t, err)
	defer held.Close()

	for _, contents := range [][]byte{bytes.Repeat([]byte("x"), len(sound)), bytes.Repeat(sound, 9), []byte("short")} {
		write(t, stored, contents)
		data, err := os.ReadFile(file)
		require.NoError(t, err)
		assert.Equal(t, digest(contents), digest(data))
		assert.EqualValues(t, len(contents), statOf(t, file).Size)
	}
	data, err := io.ReadAll(held)
	require.NoError(t, err)
	assert.Equal(t, digest(sound), digest(data), "an open file keeps its contents")

	removed(t, stored)
	failsAloud(t, m, reading(file), syscall.EIO, stored, "missing")
}

func TestStrictData(t *testing.T) {
	t.Parallel()
	m := e2e.Mount(t, e2e.Warehouse, "--strict-data")
	second := func(snapshot string) string { return only(t, m.Path(orders, "snapshots", snapshot, "data/*-02/*")) }
	assert.NotEmpty(t, e2e.Read(t, second(load3)))
	failsAloud(t, m, reading(second(deletion)), syscall.EACCES, "--strict-data", "rows/"+deletion)
	assert.NotEmpty(t, e2e.Read(t, second(load3)))
	assert.NotEmpty(t, e2e.Read(t, firstFile(t, m, deletion)), "no delete is against it")
}
