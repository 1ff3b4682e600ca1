package tree

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/e2e"
	"bergfs/internal/testing/testcorpus"
)

func TestCopiedHiveTable(t *testing.T) {
	t.Parallel()
	c := testcorpus.CopyOf(t, "history/v1")
	location := "hdfs://" + unvisitedHost(t) + "/user/hive/warehouse/logs.db/events"
	c.RecordAs(testcorpus.Bucket+"/history/v1", location)
	require.Contains(t, testcorpus.ReadAvro(t, c.ManifestList(*c.Answer.Current))[0], "added_data_files_count")
	for i, path := range c.Glob("metadata/*.json") {
		metadata := testcorpus.ReadObject(t, path)
		if delete(metadata, "refs"); i == 0 {
			metadata["current-snapshot-id"], metadata["snapshots"], metadata["snapshot-log"] = -1, []any{}, []any{}
		}
		testcorpus.WriteObject(t, path, metadata)
	}
	m := e2e.Mount(t, c.Warehouse)
	e2e.CheckFiles(t, m.Path("history/v1"), c.Answer)
	e2e.CheckRows(t, m.Path("history/v1"), c.Answer)
	assert.Equal(t, []testcorpus.Object{{"from": location, "to": c.Dir}}, testcorpus.Objects(testcorpus.ReadObject(t, m.Path("history/v1/source.json"))["relocations"]))
	isQuiet(t, m)

	first := e2e.Mount(t, testcorpus.Only(t, c.Dir+"/metadata/00000-*"))
	assert.Equal(t, "snapshots/empty", readlink(t, first.Path("current")))
	assert.Empty(t, first.List("refs"))
	assert.Equal(t, "id,kind\n", first.Read("rows/current/all.csv"))
}

func TestRemap(t *testing.T) {
	t.Parallel()
	c, elsewhere := testcorpus.CopyOf(t, testcorpus.Customers), t.TempDir()
	recorded := "hdfs://" + unvisitedHost(t) + "/imports"
	c.RecordAs(testcorpus.Bucket+"/shop/customers/data", recorded+"/2026")
	require.NoError(t, os.Rename(c.Dir+"/data", elsewhere+"/2026"))

	for _, flags := range [][]string{nil, {"--remap", recorded + "/20=" + elsewhere + "/20"}} { // only whole names match
		m := e2e.Mount(t, c.Dir, flags...)
		failsAloud(t, m, reading(testcorpus.Only(t, m.Path("current/data/*"))), syscall.EACCES, recorded, "--remap")
	}
	m := e2e.Mount(t, c.Dir, "--remap", strings.TrimSuffix(recorded, "imports")+"="+t.TempDir(), "--remap", recorded+"/="+elsewhere)
	e2e.CheckFiles(t, m.Dir, c.Answer)
	e2e.CheckRows(t, m.Dir, c.Answer)
	assert.Contains(t, m.Read("source.json"), elsewhere)
}
