package resolver_test

import (
	"bytes"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"

	"bergfs/internal/fault"
	"bergfs/internal/testing/testcorpus"
	"bergfs/internal/testing/testtree"
)

func TestDamagedMetadataFile(t *testing.T) {
	t.Parallel()
	for name, spoil := range testcorpus.MetadataDamage {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := testcorpus.CopyOf(t, testcorpus.Orders, testcorpus.Customers)
			sound := testcorpus.ReadFile(t, c.MetadataFile())
			spoil(t, c.MetadataFile())
			tree := testtree.Open(t, c.Warehouse)
			for _, do := range []testtree.Request{
				testtree.Listing(testcorpus.Orders), testtree.Listing(testcorpus.Orders, "snapshots"), testtree.Listing(testcorpus.Orders, "current"),
				testtree.Reading(testcorpus.Orders, "log.txt"), testtree.Reading(testcorpus.Orders, "rows/main/all.csv"),
			} {
				tree.FailsAloud(do, fault.Damaged, c.MetadataFile())
			}
			assert.Contains(t, tree.ReadObject(testcorpus.Orders, "source.json")["error"], c.MetadataFile())
			assert.Len(t, tree.List(testcorpus.Orders, "versions/raw"), 13, "the way back stays open")
			testcorpus.CheckFiles(t, tree, testcorpus.Customers, testcorpus.AnswerFor(t, testcorpus.Customers))

			testcorpus.Write(t, c.MetadataFile(), sound)
			testcorpus.CheckFiles(t, tree, testcorpus.Orders, c.Answer)
		})
	}
}

func TestDamagedCommitIsNotTakenForTheOneBefore(t *testing.T) {
	t.Parallel()
	c := testcorpus.CopyOf(t, testcorpus.Orders)
	tree := testtree.Open(t, c.Dir)
	testcorpus.CheckFiles(t, tree, ".", c.Answer)
	next := c.Commit(func(testcorpus.Object) {})
	testcorpus.Halved(t, next)
	tree.FailsAloud(testtree.Listing("current"), fault.Damaged, next)
	tree.FailsAloud(testtree.Reading("metadata.json"), fault.Damaged, next)
	assert.Len(t, tree.FilesUnder("snapshots/"+testcorpus.Compacted+"/data"), len(c.Answer.Snapshots[testcorpus.Compacted].Data))
	assert.Contains(t, tree.Read("README.txt"), "bergfs")
}

// The compaction wrote one manifest with four files. The audit branch's list names
// that manifest and one more.
func TestDamagedManifests(t *testing.T) {
	t.Parallel()
	for kind, locate := range map[string]func(*testcorpus.Copy) string{
		"list":     func(c *testcorpus.Copy) string { return c.ManifestList(testcorpus.Audit) },
		"manifest": func(c *testcorpus.Copy) string { return c.Manifest(testcorpus.Compacted) },
	} {
		for name, spoil := range testcorpus.AvroDamage {
			t.Run(kind+" "+name, func(t *testing.T) {
				t.Parallel()
				c := testcorpus.CopyOf(t, testcorpus.Orders)
				file := locate(c)
				testcorpus.EditAvro(t, file, func(testcorpus.Object) {})
				sound := testcorpus.ReadFile(t, file)
				spoil(t, file)

				tree := testtree.Open(t, c.Dir)
				dir := "snapshots/" + testcorpus.Audit
				for _, do := range []testtree.Request{
					testtree.Listing(dir + "/data"), testtree.Listing(dir + "/data/ordered_at_day=2026-03-06"), testtree.Reading(dir + "/metadata/files.jsonl"), testtree.Reading("rows/audit/all.csv"),
				} {
					tree.FailsAloud(do, fault.Damaged, file)
				}
				assert.Contains(t, tree.Read("snapshots", testcorpus.Audit, "snapshot.json"), testcorpus.Audit)
				assert.Len(t, tree.List("snapshots"), len(c.Answer.Snapshots))
				testcorpus.CheckView(t, tree, "rows/"+testcorpus.Repair, c.Answer.Snapshots[testcorpus.Repair].Columns, c.Answer.Snapshots[testcorpus.Repair].Rows)

				testcorpus.Write(t, file, sound)
				testcorpus.CheckFiles(t, tree, ".", c.Answer)
				testcorpus.CheckView(t, tree, "rows/audit", c.Answer.Snapshots[testcorpus.Audit].Columns, c.Answer.Snapshots[testcorpus.Audit].Rows)
			})
		}
	}
}

// Avro has no trailer, so such a file is valid, and only has fewer records.
func TestCutBetweenBlocks(t *testing.T) {
	t.Parallel()
	c := testcorpus.CopyOf(t, testcorpus.Orders)
	cut := func(path string, blocks int) string {
		testcorpus.EditAvro(t, path, func(testcorpus.Object) {})
		testcorpus.Write(t, path, testcorpus.FirstBlocks(testcorpus.ReadFile(t, path), blocks))
		return path
	}
	manifest, list, tinyList := cut(c.Manifest(testcorpus.Compacted), 1), cut(c.ManifestList(testcorpus.Load3), 2), cut(c.ManifestList(testcorpus.Load2), 1)
	tree := testtree.Open(t, c.Dir)
	for snapshot, file := range map[string]string{testcorpus.Compacted: manifest, testcorpus.Load3: list} {
		tree.FailsAloud(testtree.Listing("snapshots", snapshot, "data"), fault.Damaged, file)
		tree.FailsAloud(testtree.Reading("rows", snapshot, "all.csv"), fault.Damaged, file)
	}
	// One small block is just what a sound list with a stale summary looks like.
	tree.List("snapshots", testcorpus.Load2)
	testcorpus.HasLines(t, tree.Read(".bergfs/errors.log"), "summary counts more files…"+tinyList)
}

func TestDamagedManifestStaysReadableAsStored(t *testing.T) {
	t.Parallel()
	c := testcorpus.CopyOf(t, testcorpus.Orders)
	manifest, list := c.Manifest(testcorpus.Load1), c.ManifestList(testcorpus.Audit)
	testcorpus.Halved(t, manifest)
	testcorpus.Halved(t, list)
	tree := testtree.Open(t, c.Dir)
	assert.Equal(t, testcorpus.ReadFile(t, manifest), []byte(tree.Read("snapshots", testcorpus.Load3, "metadata/raw", filepath.Base(manifest))))
	assert.Equal(t, testcorpus.ReadFile(t, list), []byte(tree.Read("snapshots", testcorpus.Audit, "metadata/raw", filepath.Base(list))))
	assert.Len(t, tree.List("snapshots", testcorpus.Load3, "data/ordered_at_day=2026-03-02"), 1, "another partition does not need it")
}

func TestStorageWinsOverTheRecordedSize(t *testing.T) {
	t.Parallel()
	for name, spoil := range map[string]testcorpus.Damage{
		"shorter": testcorpus.Halved, "longer": testcorpus.Rewritten(func(data []byte) []byte { return bytes.Repeat(data, 9) }), "empty": testcorpus.Emptied,
	} {
		t.Run(name, func(t *testing.T) {
			c := testcorpus.CopyOf(t, testcorpus.Orders)
			stored := c.DataFile(testcorpus.Load1)
			spoil(t, stored)
			tree := testtree.Open(t, c.Warehouse)
			assert.Equal(t, testcorpus.ReadFile(t, stored), []byte(tree.Read(tree.FilesUnder(testcorpus.Orders + "/snapshots/" + testcorpus.Load1 + "/data")[0])))
			logged := tree.Read(".bergfs/errors.log")
			assert.Len(t, testcorpus.Lines(logged), 1)
			testcorpus.HasLines(t, logged, "size…"+stored+"…recorded=1450")
		})
	}
}
