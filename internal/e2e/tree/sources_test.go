package tree

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/e2e"
)

const hadoop = "layout/hadoop"

// chose checks which metadata file a table shows, and some words of why.
func chose(t *testing.T, table, name string, words ...string) {
	t.Helper()
	source := readObject(t, table+"/source.json")
	assert.Equal(t, name, filepath.Base(source["metadata-file"].(string)))
	assert.NotContains(t, source, "error")
	for _, word := range words {
		assert.Contains(t, fmt.Sprint(source["reason"], source["warnings"]), word)
	}
}

func TestOneTableAsTheSource(t *testing.T) {
	t.Parallel()
	table, answer, link := e2e.Warehouse+"/"+orders, e2e.AnswerFor(t, orders), t.TempDir()+"/link"
	require.NoError(t, os.Symlink(table, link))
	for _, source := range []string{table, table + "/", "file:" + table, link, table + "/metadata", table + "/" + answer.Metadata} {
		m := e2e.Mount(t, source)
		e2e.CheckFiles(t, m.Dir, answer)
		assert.Subset(t, m.List(), []string{"README.txt", ".bergfs", "current", "log.txt"})
		isQuiet(t, m)
	}
}

func TestMetadataFileAsTheSourceIsPinned(t *testing.T) {
	t.Parallel()
	file := only(t, e2e.Warehouse+"/"+orders+"/metadata/00002-*")
	m := e2e.Mount(t, file, "--refresh", "0")
	chose(t, m.Dir, filepath.Base(file), "named as the source")
	assert.ElementsMatch(t, []string{load1, load2}, m.List("snapshots"))
	assert.Len(t, m.List("versions/raw"), 3)
	e2e.CheckView(t, m.Path("rows/current"), e2e.AnswerFor(t, orders).Snapshots[load2].Columns, e2e.AnswerFor(t, orders).Snapshots[load2].Rows)
}

func TestVersionHint(t *testing.T) {
	t.Parallel()
	c := copyOf(t, hadoop)
	m, hint := e2e.Mount(t, c.dir, "--refresh", "0"), c.dir+"/metadata/version-hint.text"
	const last = "v11.gz.metadata.json"
	for text, why := range map[string]string{
		"11": "says 11,", "11\n": "says 11,", "\ufeff11\r\n": "says 11,", "  11 \t\n\n": "says 11,", "\xff\xfe1\x001\x00\r\x00\n\x00": "says 11,",
		"v11": "says v11", last: "says " + last, "2": "lags", "99": "does not exist", "": "empty or unreadable", "eleven": "empty or unreadable",
	} {
		write(t, hint, []byte(text))
		t.Run(fmt.Sprintf("%q", text), func(t *testing.T) { chose(t, m.Dir, last, why) })
	}
	require.NoError(t, os.Remove(hint))
	chose(t, m.Dir, last, "no version-hint.text", "highest", "guess")
	e2e.CheckFiles(t, m.Dir, c.answer)
	isQuiet(t, m)
}

func TestChoiceWithoutAHint(t *testing.T) {
	t.Parallel()
	const newer, older, otherTable = 1900000000000, 1, "00000000-0000-4000-8000-000000000000"
	const last = "00012-bfac9313-7f77-4d88-9c9e-81f2aa3907e5.metadata.json"
	for name, test := range map[string]struct {
		file    string
		changes object
		wins    bool
		why     string
	}{
		"by number, not by text":    {"100000-a.metadata.json", nil, true, "highest"},
		"a clock as the number":     {"v1772442000000000000.metadata.json", nil, true, "highest"},
		"zipped":                    {"00013-a.metadata.json.gz", nil, true, "highest"},
		"a commit before rename":    {"99999999-7f77-4d88-9c9e-81f2aa3907e5.metadata.json", object{"last-updated-ms": newer}, false, "highest"},
		"a checksum":                {".00013-a.metadata.json.crc", nil, false, "highest"},
		"an editor's backup":        {"00013-a.metadata.json~", nil, false, "highest"},
		"a failed commit":           {"00012-0.metadata.json", object{"last-updated-ms": older}, false, "failed commit"},
		"a commit that was retried": {"00012-f.metadata.json", object{"last-updated-ms": newer}, true, last},
		"a table made again":        {"00000-f.metadata.json", object{"last-updated-ms": newer, "table-uuid": otherTable}, true, "another table"},
		"a table dropped before":    {"00020-f.metadata.json", object{"last-updated-ms": older, "table-uuid": otherTable}, false, "another table"},
	} {
		t.Run(name, func(t *testing.T) {
			c := copyOf(t, orders)
			metadata := readObject(t, c.metadataFile())
			for key, value := range test.changes {
				metadata[key] = value
			}
			writeObject(t, c.dir+"/metadata/"+test.file, metadata)
			chose(t, e2e.Mount(t, c.dir).Dir, map[bool]string{true: test.file, false: last}[test.wins], test.why)
		})
	}
}

func TestMetadataAsEditorsSaveIt(t *testing.T) {
	t.Parallel()
	c := copyOf(t, customers)
	clean := e2e.Mount(t, c.dir).Read("metadata.json")
	var zipped bytes.Buffer
	writer := gzip.NewWriter(&zipped)
	_, err := writer.Write([]byte("\ufeff" + clean))
	require.NoError(t, err)
	require.NoError(t, writer.Close())
	for name, text := range map[string]string{
		"BOM":    "\ufeff" + clean,
		"CRLF":   strings.ReplaceAll(clean, "\n", "\r\n"),
		"spaces": "\n  " + strings.ReplaceAll(clean, "\n", " \t\n") + "\n\n ",
		"zipped": zipped.String(),
	} {
		write(t, c.metadataFile(), []byte(text))
		m := e2e.Mount(t, c.dir)
		assert.Equal(t, clean, m.Read("metadata.json"), name)
		assert.Equal(t, clean, m.Read("versions", filepath.Base(c.metadataFile())), name)
		assert.Equal(t, text, m.Read("versions/raw", filepath.Base(c.metadataFile())), name)
		e2e.CheckFiles(t, m.Dir, c.answer)
		isQuiet(t, m)
	}
}

func TestCopiedHiveTable(t *testing.T) {
	t.Parallel()
	c := copyOf(t, "history/v1")
	location := "hdfs://" + unvisitedHost(t) + "/user/hive/warehouse/logs.db/events"
	c.recordAs(bucket+"/history/v1", location)
	require.Contains(t, readAvro(t, c.manifestList(*c.answer.Current))[0], "added_data_files_count")
	for i, path := range c.glob("metadata/*.json") {
		metadata := readObject(t, path)
		if delete(metadata, "refs"); i == 0 {
			metadata["current-snapshot-id"], metadata["snapshots"], metadata["snapshot-log"] = -1, []any{}, []any{}
		}
		writeObject(t, path, metadata)
	}
	m := e2e.Mount(t, c.warehouse)
	e2e.CheckFiles(t, m.Path("history/v1"), c.answer)
	e2e.CheckRows(t, m.Path("history/v1"), c.answer)
	assert.Equal(t, []object{{"from": location, "to": c.dir}}, objects(readObject(t, m.Path("history/v1/source.json"))["relocations"]))
	isQuiet(t, m)

	first := e2e.Mount(t, only(t, c.dir+"/metadata/00000-*"))
	assert.Equal(t, "snapshots/empty", readlink(t, first.Path("current")))
	assert.Empty(t, first.List("refs"))
	assert.Equal(t, "id,kind\n", first.Read("rows/current/all.csv"))
}

func TestCopyIsPreferredToItsOriginal(t *testing.T) {
	t.Parallel()
	for _, spelling := range []string{"", "file:", "file://"} {
		original, duplicate := copyOf(t, customers), t.TempDir()
		original.recordAs(bucket, spelling+original.warehouse)
		m := e2e.Mount(t, original.dir)
		e2e.CheckFiles(t, m.Dir, original.answer)
		assert.Empty(t, readObject(t, m.Path("source.json"))["relocations"])

		require.NoError(t, os.CopyFS(duplicate, os.DirFS(original.dir)))
		write(t, only(t, original.dir+"/data/*"), []byte("the original has moved on"))
		e2e.CheckFiles(t, e2e.Mount(t, duplicate, "--allow-path", original.dir).Dir, original.answer)
	}
}

func TestRelocation(t *testing.T) {
	t.Parallel()
	for name, change := range map[string]func(*copied){
		"a relative location":    func(c *copied) { c.recordAs(bucket, "./warehouse") },
		"a path taken as a host": func(c *copied) { c.recordAs(bucket, "file://warehouse") },
		"two spellings of S3":    func(c *copied) { c.recordAs(bucket+"/shop/customers/data", "s3a://lake/shop/customers/data") },
		"a location set later":   func(c *copied) { c.commit(func(metadata object) { metadata["location"] = "s3://other/place" }) },
		"a final slash": func(c *copied) {
			c.commit(func(metadata object) { metadata["location"] = bucket + "/shop/customers/" })
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := copyOf(t, customers)
			change(c)
			e2e.CheckFiles(t, e2e.Mount(t, c.dir).Dir, c.answer)
		})
	}
}

func TestRemap(t *testing.T) {
	t.Parallel()
	c, elsewhere := copyOf(t, customers), t.TempDir()
	recorded := "hdfs://" + unvisitedHost(t) + "/imports"
	c.recordAs(bucket+"/shop/customers/data", recorded+"/2026")
	require.NoError(t, os.Rename(c.dir+"/data", elsewhere+"/2026"))

	for _, flags := range [][]string{nil, {"--remap", recorded + "/20=" + elsewhere + "/20"}} { // only whole names match
		m := e2e.Mount(t, c.dir, flags...)
		failsAloud(t, m, reading(only(t, m.Path("current/data/*"))), syscall.EACCES, recorded, "--remap")
	}
	m := e2e.Mount(t, c.dir, "--remap", strings.TrimSuffix(recorded, "imports")+"="+t.TempDir(), "--remap", recorded+"/="+elsewhere)
	e2e.CheckFiles(t, m.Dir, c.answer)
	e2e.CheckRows(t, m.Dir, c.answer)
	assert.Contains(t, m.Read("source.json"), elsewhere)
}

func TestLaterFormatVersion(t *testing.T) {
	t.Parallel()
	c := copyOf(t, orders, customers)
	file := c.commit(func(metadata object) {
		metadata["format-version"], metadata["schemas"] = 4, "in a shape that is not known yet"
		delete(metadata, "location")
	})
	m := e2e.Mount(t, c.warehouse)
	assert.Equal(t, []string{"customers", "orders"}, m.List("shop"))
	assert.Contains(t, m.List(orders), "metadata.json")
	isIndented(t, file, m.Path(orders, "metadata.json"))
	isIndented(t, file, m.Path(orders, "versions", filepath.Base(file)))
	assert.Contains(t, readObject(t, m.Path(orders, "source.json"))["error"], "version 4")
	for _, do := range []func() error{
		listing(m.Path(orders, "snapshots")), listing(m.Path(orders, "current")), reading(m.Path(orders, "log.txt")), reading(m.Path(orders, "rows/main/all.csv")),
	} {
		failsAloud(t, m, do, syscall.ENOTSUP, "version 4", file)
	}
	e2e.CheckFiles(t, m.Path(customers), e2e.AnswerFor(t, customers))
}

func TestEncryptedSnapshot(t *testing.T) {
	t.Parallel()
	c := copyOf(t, orders)
	c.commit(func(metadata object) { objects(metadata["snapshots"])[0]["key-id"] = "key-7" })
	m := e2e.Mount(t, c.dir)
	failsAloud(t, m, listing(m.Path("snapshots", load1, "data")), syscall.ENOTSUP, "encrypted", "key-7")
	assert.NotEmpty(t, m.List("current/data"))
}
