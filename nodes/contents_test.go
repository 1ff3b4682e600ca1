package nodes_test

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/testing/testcorpus"
	"bergfs/internal/testing/testtree"
)

// idOf spells a stored snapshot id as bergfs's own JSON must.
func idOf(stored any) any {
	if stored == nil {
		return nil
	}
	return fmt.Sprint(stored)
}

func byKey(items []testcorpus.Object, key string) map[string]testcorpus.Object {
	index := map[string]testcorpus.Object{}
	for _, item := range items {
		index[fmt.Sprint(item[key])] = item
	}
	return index
}

func TestEveryFileOfEveryTable(t *testing.T) {
	t.Parallel()
	tree := testtree.Open(t, testcorpus.Warehouse)
	tree.EachTable(t, func(t *testing.T, tree *testtree.Tree, dir string, want testcorpus.Answer) {
		source := testcorpus.Warehouse + "/" + dir
		metadata := testcorpus.Parse(t, testcorpus.ReadUnzipped(t, source+"/"+want.Metadata)).(testcorpus.Object)
		schemas := byKey(testcorpus.Objects(metadata["schemas"]), "schema-id")

		testcorpus.IsIndented(t, source+"/"+want.Metadata, tree.Read(dir+"/metadata.json"))
		assert.Equal(t, schemas[fmt.Sprint(metadata["current-schema-id"])], tree.ReadObject(dir+"/schema.json"))
		checkSource(t, tree, dir, metadata, want)
		checkVersions(t, tree, dir, source)
		checkHistory(t, tree, dir, metadata, want)
		checkRefs(t, tree, dir, metadata)

		lines, log := byKey(tree.ReadObjects(dir+"/snapshots.jsonl"), "snapshot-id"), tree.Read(dir+"/log.txt")
		assert.Len(t, lines, len(want.Snapshots))
		for id, stored := range byKey(testcorpus.Objects(metadata["snapshots"]), "snapshot-id") {
			answer, snapshotDir := want.Snapshots[id], dir+"/snapshots/"+id
			shown, committed := tree.ReadObject(snapshotDir+"/snapshot.json"), testcorpus.TimeOf(t, stored["timestamp-ms"])
			common := testcorpus.Object{"snapshot-id": id, "committed-at": committed, "operation": answer.Operation, "summary": stored["summary"], "manifest-list": stored["manifest-list"]}
			testcorpus.Has(t, lines[id], common)
			testcorpus.Has(t, lines[id], testcorpus.Object{"parent-id": idOf(stored["parent-snapshot-id"])})
			testcorpus.Has(t, shown, common)
			stored["snapshot-id"], stored["parent-snapshot-id"] = id, idOf(stored["parent-snapshot-id"])
			testcorpus.Has(t, shown, stored)
			assert.Regexp(t, id+` +`+committed[:10]+` `+committed[11:19]+` +`+answer.Operation, log)
			assert.Equal(t, schemas[fmt.Sprint(stored["schema-id"])], tree.ReadObject(snapshotDir+"/schema.json"))
			checkInventory(t, tree, snapshotDir, answer)
			checkManifests(t, tree, snapshotDir+"/metadata", stored["manifest-list"].(string))
		}
	})
	// Reading each link of at/ lands inside PyIceberg's transactions too.
	assert.Empty(t, expectedWarnings.ReplaceAllString(tree.Warnings(), ""))
}

var expectedWarnings = regexp.MustCompile(`.*msg="(?:a data file that holds deleted rows|a time lands inside a transaction).*\n`)

func checkSource(t *testing.T, tree *testtree.Tree, dir string, metadata testcorpus.Object, want testcorpus.Answer) {
	source := tree.ReadObject(dir + "/source.json")
	testcorpus.Has(t, source, testcorpus.Object{"table-uuid": metadata["table-uuid"], "location": metadata["location"]})
	found, ok := strings.CutSuffix(source["metadata-file"].(string), "/"+want.Metadata)
	assert.True(t, ok, source["metadata-file"])
	assert.Equal(t, []testcorpus.Object{{"from": metadata["location"], "to": found}}, testcorpus.Objects(source["relocations"]))
}

func storedNames(t *testing.T, dir string) (names []string) {
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

func checkVersions(t *testing.T, tree *testtree.Tree, dir, source string) {
	stored := slices.DeleteFunc(storedNames(t, source+"/metadata"), func(name string) bool { return !strings.HasSuffix(name, ".metadata.json") })
	assert.Equal(t, stored, tree.List(dir+"/versions/raw"))
	assert.Len(t, tree.List(dir+"/versions"), len(stored)+1)
	for _, name := range stored {
		assert.Equal(t, testcorpus.ReadFile(t, source+"/metadata/"+name), []byte(tree.Read(dir+"/versions/raw/"+name)))
		testcorpus.IsIndented(t, source+"/metadata/"+name, tree.Read(dir+"/versions/"+strings.Replace(name, ".gz", "", 1)))
	}
}

func checkHistory(t *testing.T, tree *testtree.Tree, dir string, metadata testcorpus.Object, want testcorpus.Answer) {
	ancestors := map[any]bool{}
	for id := want.Current; id != nil; id = want.Snapshots[*id].Parent {
		ancestors[*id] = true
	}
	var history []testcorpus.Object
	links, snapshots := map[string]string{}, byKey(testcorpus.Objects(metadata["snapshots"]), "snapshot-id")
	for _, entry := range testcorpus.Objects(metadata["snapshot-log"]) {
		id, moment := fmt.Sprint(entry["snapshot-id"]), testcorpus.TimeOf(t, entry["timestamp-ms"])
		history = append(history, testcorpus.Object{
			"made-current-at": moment, "snapshot-id": id, "parent-id": idOf(snapshots[id]["parent-snapshot-id"]), "is-current-ancestor": ancestors[id],
		})
		links[moment] = "../snapshots/" + id
	}
	assert.Equal(t, history, tree.ReadObjects(dir+"/history.jsonl"))
	assert.Equal(t, links, linksIn(tree, dir+"/at"))
}

func linksIn(tree *testtree.Tree, dir string) map[string]string {
	links := map[string]string{}
	for _, name := range tree.List(dir) {
		links[name] = tree.Readlink(dir + "/" + name)
	}
	return links
}

func checkRefs(t *testing.T, tree *testtree.Tree, dir string, metadata testcorpus.Object) {
	var refs []testcorpus.Object
	stored, _ := metadata["refs"].(testcorpus.Object)
	for name, value := range stored {
		ref := value.(testcorpus.Object)
		refs = append(refs, testcorpus.Object{
			"name": name, "type": ref["type"], "snapshot-id": idOf(ref["snapshot-id"]), "max-reference-age-in-ms": ref["max-ref-age-ms"],
			"min-snapshots-to-keep": ref["min-snapshots-to-keep"], "max-snapshot-age-in-ms": ref["max-snapshot-age-ms"],
		})
	}
	assert.ElementsMatch(t, refs, tree.ReadObjects(dir+"/refs.jsonl"))
}

// checkInventory follows files.jsonl to each file, and adds partitions.jsonl up.
func checkInventory(t *testing.T, tree *testtree.Tree, dir string, want testcorpus.SnapshotAnswer) {
	integer := func(value any) int64 {
		n, err := value.(json.Number).Int64()
		require.NoError(t, err)
		return n
	}
	files, sums := map[bool][]testcorpus.FileAnswer{}, map[string]int64{}
	for _, line := range tree.ReadObjects(dir + "/metadata/files.jsonl") {
		where, kind := line["path"].(string), strings.TrimSuffix(line["content"].(string), "deletes")
		file := testcorpus.FileAnswer{
			Path: line["file-path"].(string), SHA256: fmt.Sprintf("%x", sha256.Sum256([]byte(tree.Read(dir+"/"+where)))),
			Size: integer(line["file-size-in-bytes"]), Records: integer(line["record-count"]),
		}
		files[kind == "data"] = append(files[kind == "data"], file)
		_, partition, _ := strings.Cut(where[:strings.LastIndex(where, "/")], "/")
		prefix := fmt.Sprint(partition, line["spec-id"], line["partition"])
		if kind == "data" {
			sums[prefix+"total-data-file-size-in-bytes"] += file.Size
		} else {
			prefix += kind + "delete-"
		}
		sums[prefix+"file-count"]++
		sums[prefix+"record-count"] += file.Records
	}
	assert.ElementsMatch(t, want.Data, files[true])
	assert.ElementsMatch(t, want.Deletes, files[false])

	shown := map[string]int64{}
	for _, line := range tree.ReadObjects(dir + "/metadata/partitions.jsonl") {
		for key, value := range line {
			if _, isCount := value.(json.Number); isCount && key != "spec-id" && integer(value) != 0 {
				shown[fmt.Sprint(line["path"], line["spec-id"], line["partition"])+key] = integer(value)
			}
		}
	}
	assert.Equal(t, sums, shown)
}

// checkManifests compares with what another Avro reader finds in the stored files.
func checkManifests(t *testing.T, tree *testtree.Tree, dir, list string) {
	storedRecords := func(recorded string) []testcorpus.Object {
		stored := strings.Replace(recorded, testcorpus.Bucket, testcorpus.Warehouse, 1)
		assert.Equal(t, testcorpus.ReadFile(t, stored), []byte(tree.Read(dir+"/raw/"+path.Base(recorded))))
		return testcorpus.ReadAvro(t, stored)
	}
	manifests, shown := storedRecords(list), testcorpus.Objects(testcorpus.Parse(t, []byte(tree.Read(dir+"/manifest-list.json"))))
	require.Len(t, shown, len(manifests))
	assert.Len(t, tree.List(dir+"/manifests"), len(manifests))
	assert.Len(t, tree.List(dir+"/raw"), len(manifests)+1)
	for i, manifest := range manifests {
		recorded := manifest["manifest_path"].(string)
		testcorpus.Has(t, shown[i], testcorpus.Object{
			"manifest-path": recorded, "manifest-length": testcorpus.Number(manifest["manifest_length"]), "partition-spec-id": testcorpus.Number(manifest["partition_spec_id"]),
			"added-snapshot-id": idOf(manifest["added_snapshot_id"]), "added-rows-count": testcorpus.Number(manifest["added_rows_count"]),
		})
		entries, lines := storedRecords(recorded), tree.ReadObjects(dir+"/manifests/"+strings.TrimSuffix(path.Base(recorded), ".avro")+".jsonl")
		require.Len(t, lines, len(entries))
		for i, entry := range entries {
			file := entry["data_file"].(testcorpus.Object)
			assert.Equal(t, []string{"existing", "added", "deleted"}[entry["status"].(int)], lines[i]["status"])
			testcorpus.Has(t, lines[i]["data-file"].(testcorpus.Object), testcorpus.Object{
				"file-path": file["file_path"], "record-count": testcorpus.Number(file["record_count"]), "file-size-in-bytes": testcorpus.Number(file["file_size_in_bytes"]),
			})
		}
	}
}

func TestBoundsAreDecodedByColumnName(t *testing.T) {
	t.Parallel()
	tree := testtree.Open(t, testcorpus.Warehouse)
	columns := map[string][]string{}
	for _, row := range testcorpus.AnswerFor(t, testcorpus.Orders).Snapshots[testcorpus.Load1].Rows {
		for name, value := range testcorpus.Parse(t, row).(testcorpus.Object) {
			columns[name] = append(columns[name], fmt.Sprint(value))
		}
	}
	dir := testcorpus.Orders + "/snapshots/" + testcorpus.Load1 + "/metadata"
	manifests := tree.FilesUnder(dir + "/manifests")
	require.Len(t, manifests, 1)
	entry := tree.ReadObjects(manifests[0])[0]
	testcorpus.Has(t, entry, testcorpus.Object{"snapshot-id": testcorpus.Load1, "sequence-number": testcorpus.Number(1)})
	file := entry["data-file"].(testcorpus.Object)
	assert.Equal(t, testcorpus.Object{"ordered_at_day": "2026-03-01"}, file["partition"])
	for _, name := range []string{"order_id", "ordered_at", "product", "quantity", "status"} { // these sort as their text does
		assert.Equal(t, slices.Min(columns[name]), fmt.Sprint(file["lower-bounds"].(testcorpus.Object)[name]))
		assert.Equal(t, slices.Max(columns[name]), fmt.Sprint(file["upper-bounds"].(testcorpus.Object)[name]))
		assert.Equal(t, testcorpus.Number(len(columns[name])), file["value-counts"].(testcorpus.Object)[name])
	}
	summary := testcorpus.Objects(testcorpus.Objects(testcorpus.Parse(t, []byte(tree.Read(dir+"/manifest-list.json"))))[0]["partitions"])[0]
	testcorpus.Has(t, summary, testcorpus.Object{"name": "ordered_at_day", "lower-bound": "2026-03-01", "upper-bound": "2026-03-01", "contains-null": false})
}
