package resolver_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/fault"
	"bergfs/internal/stack"
	"bergfs/internal/testing/testcorpus"
	"bergfs/internal/testing/testtree"
)

const hadoop = "layout/hadoop"

// chose checks which metadata file a table shows, and some words of why.
func chose(t *testing.T, tree *testtree.Tree, name string, words ...string) {
	t.Helper()
	source := tree.ReadObject("source.json")
	assert.Equal(t, name, filepath.Base(source["metadata-file"].(string)))
	assert.NotContains(t, source, "error")
	for _, word := range words {
		assert.Contains(t, fmt.Sprint(source["reason"], source["warnings"]), word)
	}
}

func TestOneTableAsTheSource(t *testing.T) {
	t.Parallel()
	table, answer, link := testcorpus.Warehouse+"/"+testcorpus.Orders, testcorpus.AnswerFor(t, testcorpus.Orders), t.TempDir()+"/link"
	require.NoError(t, os.Symlink(table, link))
	for _, source := range []string{table, table + "/", "file:" + table, link, table + "/metadata", table + "/" + answer.Metadata} {
		tree := testtree.Open(t, source)
		testcorpus.CheckFiles(t, tree, ".", answer)
		assert.Subset(t, tree.List(), []string{"README.txt", ".bergfs", "current", "log.txt"})
		tree.IsQuiet()
	}
}

func TestMetadataFileAsTheSourceIsPinned(t *testing.T) {
	t.Parallel()
	file := testcorpus.Only(t, testcorpus.Warehouse+"/"+testcorpus.Orders+"/metadata/00002-*")
	tree := testtree.Open(t, file)
	chose(t, tree, filepath.Base(file), "named as the source")
	assert.ElementsMatch(t, []string{testcorpus.Load1, testcorpus.Load2}, tree.List("snapshots"))
	assert.Len(t, tree.List("versions/raw"), 3)
	testcorpus.CheckView(t, tree, "rows/current", testcorpus.AnswerFor(t, testcorpus.Orders).Snapshots[testcorpus.Load2].Columns, testcorpus.AnswerFor(t, testcorpus.Orders).Snapshots[testcorpus.Load2].Rows)
}

func TestVersionHint(t *testing.T) {
	t.Parallel()
	c := testcorpus.CopyOf(t, hadoop)
	tree, hint := testtree.Open(t, c.Dir), c.Dir+"/metadata/version-hint.text"
	const last = "v11.gz.metadata.json"
	for text, why := range map[string]string{
		"11": "says 11,", "11\n": "says 11,", "\ufeff11\r\n": "says 11,", "  11 \t\n\n": "says 11,", "\xff\xfe1\x001\x00\r\x00\n\x00": "says 11,",
		"v11": "says v11", last: "says " + last, "2": "lags", "99": "does not exist", "": "empty or unreadable", "eleven": "empty or unreadable",
	} {
		testcorpus.Write(t, hint, []byte(text))
		t.Run(fmt.Sprintf("%q", text), func(t *testing.T) { chose(t, tree.For(t), last, why) })
	}
	require.NoError(t, os.Remove(hint))
	chose(t, tree, last, "no version-hint.text", "highest", "guess")
	testcorpus.CheckFiles(t, tree, ".", c.Answer)
	tree.IsQuiet()
}

func TestChoiceWithoutAHint(t *testing.T) {
	t.Parallel()
	const newer, older, otherTable = 1900000000000, 1, "00000000-0000-4000-8000-000000000000"
	const last = "00012-bfac9313-7f77-4d88-9c9e-81f2aa3907e5.metadata.json"
	for name, test := range map[string]struct {
		file    string
		changes testcorpus.Object
		wins    bool
		why     string
	}{
		"by number, not by text":    {"100000-a.metadata.json", nil, true, "highest"},
		"a clock as the number":     {"v1772442000000000000.metadata.json", nil, true, "highest"},
		"zipped":                    {"00013-a.metadata.json.gz", nil, true, "highest"},
		"a commit before rename":    {"99999999-7f77-4d88-9c9e-81f2aa3907e5.metadata.json", testcorpus.Object{"last-updated-ms": newer}, false, "highest"},
		"a checksum":                {".00013-a.metadata.json.crc", nil, false, "highest"},
		"an editor's backup":        {"00013-a.metadata.json~", nil, false, "highest"},
		"a failed commit":           {"00012-0.metadata.json", testcorpus.Object{"last-updated-ms": older}, false, "failed commit"},
		"a commit that was retried": {"00012-f.metadata.json", testcorpus.Object{"last-updated-ms": newer}, true, last},
		"a table made again":        {"00000-f.metadata.json", testcorpus.Object{"last-updated-ms": newer, "table-uuid": otherTable}, true, "another table"},
		"a table dropped before":    {"00020-f.metadata.json", testcorpus.Object{"last-updated-ms": older, "table-uuid": otherTable}, false, "another table"},
	} {
		t.Run(name, func(t *testing.T) {
			c := testcorpus.CopyOf(t, testcorpus.Orders)
			metadata := testcorpus.ReadObject(t, c.MetadataFile())
			for key, value := range test.changes {
				metadata[key] = value
			}
			testcorpus.WriteObject(t, c.Dir+"/metadata/"+test.file, metadata)
			chose(t, testtree.Open(t, c.Dir), map[bool]string{true: test.file, false: last}[test.wins], test.why)
		})
	}
}

func TestMetadataAsEditorsSaveIt(t *testing.T) {
	t.Parallel()
	c := testcorpus.CopyOf(t, testcorpus.Customers)
	clean := testtree.Open(t, c.Dir).Read("metadata.json")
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
		testcorpus.Write(t, c.MetadataFile(), []byte(text))
		tree := testtree.Open(t, c.Dir)
		assert.Equal(t, clean, tree.Read("metadata.json"), name)
		assert.Equal(t, clean, tree.Read("versions", filepath.Base(c.MetadataFile())), name)
		assert.Equal(t, text, tree.Read("versions/raw", filepath.Base(c.MetadataFile())), name)
		testcorpus.CheckFiles(t, tree, ".", c.Answer)
		tree.IsQuiet()
	}
}

func TestCopyIsPreferredToItsOriginal(t *testing.T) {
	t.Parallel()
	for _, spelling := range []string{"", "file:", "file://"} {
		original, duplicate := testcorpus.CopyOf(t, testcorpus.Customers), t.TempDir()
		original.RecordAs(testcorpus.Bucket, spelling+original.Warehouse)
		tree := testtree.Open(t, original.Dir)
		testcorpus.CheckFiles(t, tree, ".", original.Answer)
		assert.Empty(t, tree.ReadObject("source.json")["relocations"])

		require.NoError(t, os.CopyFS(duplicate, os.DirFS(original.Dir)))
		testcorpus.Write(t, testcorpus.Only(t, original.Dir+"/data/*"), []byte("the original has moved on"))
		allow := func(config *stack.Config) { config.AllowedDirs = []string{original.Dir} }
		testcorpus.CheckFiles(t, testtree.Open(t, duplicate, allow), ".", original.Answer)
	}
}

func TestRelocation(t *testing.T) {
	t.Parallel()
	for name, change := range map[string]func(*testcorpus.Copy){
		"a relative location":    func(c *testcorpus.Copy) { c.RecordAs(testcorpus.Bucket, "./warehouse") },
		"a path taken as a host": func(c *testcorpus.Copy) { c.RecordAs(testcorpus.Bucket, "file://warehouse") },
		"two spellings of S3": func(c *testcorpus.Copy) {
			c.RecordAs(testcorpus.Bucket+"/shop/customers/data", "s3a://lake/shop/customers/data")
		},
		"a location set later": func(c *testcorpus.Copy) {
			c.Commit(func(metadata testcorpus.Object) { metadata["location"] = "s3://other/place" })
		},
		"a final slash": func(c *testcorpus.Copy) {
			c.Commit(func(metadata testcorpus.Object) { metadata["location"] = testcorpus.Bucket + "/shop/customers/" })
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := testcorpus.CopyOf(t, testcorpus.Customers)
			change(c)
			testcorpus.CheckFiles(t, testtree.Open(t, c.Dir), ".", c.Answer)
		})
	}
}

func TestLaterFormatVersion(t *testing.T) {
	t.Parallel()
	c := testcorpus.CopyOf(t, testcorpus.Orders, testcorpus.Customers)
	file := c.Commit(func(metadata testcorpus.Object) {
		metadata["format-version"], metadata["schemas"] = 4, "in a shape that is not known yet"
		delete(metadata, "location")
	})
	tree := testtree.Open(t, c.Warehouse)
	assert.Equal(t, []string{"customers", "orders"}, tree.List("shop"))
	assert.Contains(t, tree.List(testcorpus.Orders), "metadata.json")
	testcorpus.IsIndented(t, file, tree.Read(testcorpus.Orders, "metadata.json"))
	testcorpus.IsIndented(t, file, tree.Read(testcorpus.Orders, "versions", filepath.Base(file)))
	assert.Contains(t, tree.ReadObject(testcorpus.Orders, "source.json")["error"], "version 4")
	for _, do := range []testtree.Request{
		testtree.Listing(testcorpus.Orders, "snapshots"), testtree.Listing(testcorpus.Orders, "current"), testtree.Reading(testcorpus.Orders, "log.txt"), testtree.Reading(testcorpus.Orders, "rows/main/all.csv"),
	} {
		tree.FailsAloud(do, fault.Unsupported, "version 4", file)
	}
	testcorpus.CheckFiles(t, tree, testcorpus.Customers, testcorpus.AnswerFor(t, testcorpus.Customers))
}

func TestEncryptedSnapshot(t *testing.T) {
	t.Parallel()
	c := testcorpus.CopyOf(t, testcorpus.Orders)
	c.Commit(func(metadata testcorpus.Object) { testcorpus.Objects(metadata["snapshots"])[0]["key-id"] = "key-7" })
	tree := testtree.Open(t, c.Dir)
	tree.FailsAloud(testtree.Listing("snapshots", testcorpus.Load1, "data"), fault.Unsupported, "encrypted", "key-7")
	assert.NotEmpty(t, tree.List("current/data"))
}
