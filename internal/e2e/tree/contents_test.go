package tree

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/e2e"
)

func timeOf(t *testing.T, milliseconds any) string {
	n, err := milliseconds.(json.Number).Int64()
	require.NoError(t, err)
	return time.UnixMilli(n).UTC().Format("2006-01-02T15:04:05.000Z")
}

// idOf spells a stored snapshot id as bergfs's own JSON must.
func idOf(stored any) any {
	if stored == nil {
		return nil
	}
	return fmt.Sprint(stored)
}

func unzipped(t *testing.T, path string) []byte {
	data := e2e.Read(t, path)
	reader, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return data
	}
	data, err = io.ReadAll(reader)
	require.NoError(t, err)
	return data
}

// isIndented checks that only the space between tokens differs from the stored file's.
func isIndented(t *testing.T, stored, shown string) {
	t.Helper()
	var want bytes.Buffer
	require.NoError(t, json.Indent(&want, bytes.TrimSpace(unzipped(t, stored)), "", "  "))
	assert.Equal(t, want.String()+"\n", string(e2e.Read(t, shown)), shown)
}

// has checks some of an object's members.
func has(t *testing.T, got, want object) {
	t.Helper()
	for key, value := range want {
		assert.Equal(t, value, got[key], key)
	}
}

func number(n any) json.Number { return json.Number(fmt.Sprint(n)) }

func byKey(items []object, key string) map[string]object {
	index := map[string]object{}
	for _, item := range items {
		index[fmt.Sprint(item[key])] = item
	}
	return index
}

func TestEveryFileOfEveryTable(t *testing.T) {
	t.Parallel()
	m := e2e.Mount(t, e2e.Warehouse)
	e2e.CheckCorpus(t, m, func(t *testing.T, dir string, want e2e.Answer) {
		source := e2e.Warehouse + strings.TrimPrefix(dir, m.Dir)
		metadata := e2e.Parse(t, unzipped(t, source+"/"+want.Metadata)).(object)
		schemas := byKey(objects(metadata["schemas"]), "schema-id")

		isIndented(t, source+"/"+want.Metadata, dir+"/metadata.json")
		assert.Equal(t, schemas[fmt.Sprint(metadata["current-schema-id"])], readObject(t, dir+"/schema.json"))
		checkSource(t, dir, metadata, want)
		checkVersions(t, dir, source)
		checkHistory(t, dir, metadata, want)
		checkRefs(t, dir, metadata)

		lines, log := byKey(readLines(t, dir+"/snapshots.jsonl"), "snapshot-id"), string(e2e.Read(t, dir+"/log.txt"))
		assert.Len(t, lines, len(want.Snapshots))
		for id, stored := range byKey(objects(metadata["snapshots"]), "snapshot-id") {
			answer, snapshotDir := want.Snapshots[id], dir+"/snapshots/"+id
			shown, committed := readObject(t, snapshotDir+"/snapshot.json"), timeOf(t, stored["timestamp-ms"])
			common := object{"snapshot-id": id, "committed-at": committed, "operation": answer.Operation, "summary": stored["summary"], "manifest-list": stored["manifest-list"]}
			has(t, lines[id], common)
			has(t, lines[id], object{"parent-id": idOf(stored["parent-snapshot-id"])})
			has(t, shown, common)
			stored["snapshot-id"], stored["parent-snapshot-id"] = id, idOf(stored["parent-snapshot-id"])
			has(t, shown, stored)
			assert.Regexp(t, id+` +`+committed[:10]+` `+committed[11:19]+` +`+answer.Operation, log)
			assert.Equal(t, schemas[fmt.Sprint(stored["schema-id"])], readObject(t, snapshotDir+"/schema.json"))
			checkInventory(t, snapshotDir, answer)
			checkManifests(t, snapshotDir+"/metadata", stored["manifest-list"].(string))
		}
	})
	isQuiet(t, m)
}

func checkSource(t *testing.T, dir string, metadata object, want e2e.Answer) {
	source := readObject(t, dir+"/source.json")
	has(t, source, object{"table-uuid": metadata["table-uuid"], "location": metadata["location"]})
	found, ok := strings.CutSuffix(source["metadata-file"].(string), "/"+want.Metadata)
	assert.True(t, ok, source["metadata-file"])
	assert.Equal(t, []object{{"from": metadata["location"], "to": found}}, objects(source["relocations"]))
}

func checkVersions(t *testing.T, dir, source string) {
	stored := slices.DeleteFunc(e2e.List(t, source+"/metadata"), func(name string) bool { return !strings.HasSuffix(name, ".metadata.json") })
	assert.Equal(t, stored, e2e.List(t, dir+"/versions/raw"))
	assert.Len(t, e2e.List(t, dir+"/versions"), len(stored)+1)
	for _, name := range stored {
		assert.Equal(t, e2e.Read(t, source+"/metadata/"+name), e2e.Read(t, dir+"/versions/raw/"+name))
		isIndented(t, source+"/metadata/"+name, dir+"/versions/"+strings.Replace(name, ".gz", "", 1))
	}
}

func checkHistory(t *testing.T, dir string, metadata object, want e2e.Answer) {
	ancestors := map[any]bool{}
	for id := want.Current; id != nil; id = want.Snapshots[*id].Parent {
		ancestors[*id] = true
	}
	var history []object
	links, snapshots := map[string]string{}, byKey(objects(metadata["snapshots"]), "snapshot-id")
	for _, entry := range objects(metadata["snapshot-log"]) {
		id, moment := fmt.Sprint(entry["snapshot-id"]), timeOf(t, entry["timestamp-ms"])
		history = append(history, object{
			"made-current-at": moment, "snapshot-id": id, "parent-id": idOf(snapshots[id]["parent-snapshot-id"]), "is-current-ancestor": ancestors[id],
		})
		links[moment] = "../snapshots/" + id
	}
	assert.Equal(t, history, readLines(t, dir+"/history.jsonl"))
	assert.Equal(t, links, linksIn(t, dir+"/at"))
}

func linksIn(t *testing.T, dir string) map[string]string {
	links := map[string]string{}
	for _, name := range e2e.List(t, dir) {
		links[name] = readlink(t, dir+"/"+name)
	}
	return links
}

func checkRefs(t *testing.T, dir string, metadata object) {
	var refs []object
	stored, _ := metadata["refs"].(object)
	for name, value := range stored {
		ref := value.(object)
		refs = append(refs, object{
			"name": name, "type": ref["type"], "snapshot-id": idOf(ref["snapshot-id"]), "max-reference-age-in-ms": ref["max-ref-age-ms"],
			"min-snapshots-to-keep": ref["min-snapshots-to-keep"], "max-snapshot-age-in-ms": ref["max-snapshot-age-ms"],
		})
	}
	assert.ElementsMatch(t, refs, readLines(t, dir+"/refs.jsonl"))
}

// checkInventory follows files.jsonl to each file, and adds partitions.jsonl up.
func checkInventory(t *testing.T, dir string, want e2e.SnapshotAnswer) {
	integer := func(value any) int64 {
		n, err := value.(json.Number).Int64()
		require.NoError(t, err)
		return n
	}
	files, sums := map[bool][]e2e.FileAnswer{}, map[string]int64{}
	for _, line := range readLines(t, dir+"/metadata/files.jsonl") {
		where, kind := line["path"].(string), strings.TrimSuffix(line["content"].(string), "deletes")
		file := e2e.FileAnswer{
			Path: line["file-path"].(string), SHA256: digest(e2e.Read(t, dir+"/"+where)),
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
	for _, line := range readLines(t, dir+"/metadata/partitions.jsonl") {
		for key, value := range line {
			if _, isCount := value.(json.Number); isCount && key != "spec-id" && integer(value) != 0 {
				shown[fmt.Sprint(line["path"], line["spec-id"], line["partition"])+key] = integer(value)
			}
		}
	}
	assert.Equal(t, sums, shown)
}

// checkManifests compares with what another Avro reader finds in the stored files.
func checkManifests(t *testing.T, dir, list string) {
	storedRecords := func(recorded string) []object {
		stored := strings.Replace(recorded, bucket, e2e.Warehouse, 1)
		assert.Equal(t, e2e.Read(t, stored), e2e.Read(t, dir+"/raw/"+path.Base(recorded)))
		return readAvro(t, stored)
	}
	manifests, shown := storedRecords(list), objects(e2e.Parse(t, e2e.Read(t, dir+"/manifest-list.json")))
	require.Len(t, shown, len(manifests))
	assert.Len(t, e2e.List(t, dir+"/manifests"), len(manifests))
	assert.Len(t, e2e.List(t, dir+"/raw"), len(manifests)+1)
	for i, manifest := range manifests {
		recorded := manifest["manifest_path"].(string)
		has(t, shown[i], object{
			"manifest-path": recorded, "manifest-length": number(manifest["manifest_length"]), "partition-spec-id": number(manifest["partition_spec_id"]),
			"added-snapshot-id": idOf(manifest["added_snapshot_id"]), "added-rows-count": number(manifest["added_rows_count"]),
		})
		entries, lines := storedRecords(recorded), readLines(t, dir+"/manifests/"+strings.TrimSuffix(path.Base(recorded), ".avro")+".jsonl")
		require.Len(t, lines, len(entries))
		for i, entry := range entries {
			file := entry["data_file"].(object)
			assert.Equal(t, []string{"existing", "added", "deleted"}[entry["status"].(int)], lines[i]["status"])
			has(t, lines[i]["data-file"].(object), object{
				"file-path": file["file_path"], "record-count": number(file["record_count"]), "file-size-in-bytes": number(file["file_size_in_bytes"]),
			})
		}
	}
}

func TestBoundsAreDecodedByColumnName(t *testing.T) {
	t.Parallel()
	m := e2e.Mount(t, e2e.Warehouse)
	columns := map[string][]string{}
	for _, row := range e2e.AnswerFor(t, orders).Snapshots[load1].Rows {
		for name, value := range e2e.Parse(t, row).(object) {
			columns[name] = append(columns[name], fmt.Sprint(value))
		}
	}
	dir := m.Path(orders, "snapshots", load1, "metadata")
	entry := readLines(t, only(t, dir+"/manifests/*"))[0]
	has(t, entry, object{"snapshot-id": load1, "sequence-number": number(1)})
	file := entry["data-file"].(object)
	assert.Equal(t, object{"ordered_at_day": "2026-03-01"}, file["partition"])
	for _, name := range []string{"order_id", "ordered_at", "product", "quantity", "status"} { // these sort as their text does
		assert.Equal(t, slices.Min(columns[name]), fmt.Sprint(file["lower-bounds"].(object)[name]))
		assert.Equal(t, slices.Max(columns[name]), fmt.Sprint(file["upper-bounds"].(object)[name]))
		assert.Equal(t, number(len(columns[name])), file["value-counts"].(object)[name])
	}
	summary := objects(objects(e2e.Parse(t, e2e.Read(t, dir+"/manifest-list.json")))[0]["partitions"])[0]
	has(t, summary, object{"name": "ordered_at_day", "lower-bound": "2026-03-01", "upper-bound": "2026-03-01", "contains-null": false})
}

func TestPartitionDirectories(t *testing.T) {
	t.Parallel()
	for table, want := range map[string]string{
		"partitions/awkward": "p= p=%E5%86%B0%E5%B1%B1 p=. p=.. p=50%25 p=Case p=__HIVE_DEFAULT_PARTITION__ p=a%20b p=a%252Fb p=a%2Bb p=a%2Fb p=case p=k%3Dv p=null p=q%3Fx%23y",
		"evolve/partitions": "id_bucket_2=1 kind=alpha kind=beta ts_day=1969-12-31 ts_day=2024-03-05 ts_hour=1969-12-31-22 ts_hour=2024-03-05-10 " +
			"ts_month=1969-12 ts_month=2024-03 ts_year=1969 ts_year=2024",
		"py/imported": "region=apac region=eu region=us",
	} {
		m := e2e.Mount(t, e2e.Warehouse+"/"+table)
		for name := range strings.FieldsSeq(want) { // before any listing, so that pruning decides
			assert.NotEmpty(t, e2e.FilesUnder(t, m.Path("current/data", name)))
		}
		assert.Equal(t, strings.Fields(want), slices.DeleteFunc(m.List("current/data"), func(name string) bool { return !strings.Contains(name, "=") }))
	}
}

func TestNoFileIsHiddenByItsName(t *testing.T) {
	t.Parallel()
	c := copyOf(t, "partitions/awkward", "py/imported")
	long := strings.Repeat("é", 200)
	values := []string{long + "1", long + "2", "__HIVE_DEFAULT_PARTITION__", "line\nbreak", "a~b"}
	editAvro(t, c.manifest(*c.answer.Current), func(entry object) {
		if partition := entry["data_file"].(object)["partition"].(object); len(values) > 0 && partition["p"] != nil {
			partition["p"], values = values[0], values[1:]
		}
	})
	editAvro(t, c.manifestList(*c.answer.Current), func(manifest object) { manifest["partitions"] = nil })
	m := e2e.Mount(t, c.warehouse)
	names := m.List("partitions/awkward/current/data")
	assert.Len(t, names, len(c.answer.Snapshots[*c.answer.Current].Data))
	assert.Subset(t, names, []string{"p=line%0Abreak", "p=a%7Eb"})
	cold := e2e.Mount(t, c.dir)
	for _, name := range names {
		assert.LessOrEqual(t, len(name), 255)
		assert.Len(t, cold.List("current/data", name), 1)
	}
	assert.Regexp(t, `^part-0~\w+\.parquet part-0~\w+\.parquet$`, strings.Join(m.List("py/imported/current/data/region=eu"), " "))
}
