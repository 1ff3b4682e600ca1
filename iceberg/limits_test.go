package iceberg

import (
	"bytes"
	"compress/flate"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/testing/avrotest"
	"bergfs/internal/testing/testalloc"
)

// smallCost is what a file of some kilobytes may make a parser allocate. The
// inputs here are scaled down so that a failure does not end in a lack of memory.
const smallCost = 64 << 20

func withColumn(tb testing.TB, name, typ string) []byte {
	return metadataWith(tb, object{"schemas": json.RawMessage(fmt.Sprintf(`[{"fields":[{"id":0,"name":%q,"type":%s}]}]`, name, typ))})
}

func nestedLists(depth int, element string) string {
	for id := range depth {
		element = fmt.Sprintf(`{"type":"list","element-id":%d,"element":%s}`, id+1, element)
	}
	return element
}

func TestTypesNestToTheLimit(t *testing.T) {
	_, err := ParseMetadata(withColumn(t, "c", nestedLists(maxTypeDepth, `"int"`)))
	assert.NoError(t, err)
	for _, depth := range []int{maxTypeDepth + 1, 2000} {
		text := withColumn(t, "c", nestedLists(depth, `"int"`))
		assert.Less(t, testalloc.Bytes(func() { _, err = ParseMetadata(text) }), smallCost)
		assert.ErrorContains(t, err, "nested more than")
	}
}

func TestAGzipBombIsRefusedWithoutBeingHeld(t *testing.T) {
	bomb := bytes.Repeat(gzipped(t, make([]byte, 1<<20)), MaxMetadataBytes>>20+1)
	var err error
	assert.Less(t, testalloc.Bytes(func() { _, err = PlainText(bomb) }), smallCost)
	assert.ErrorContains(t, err, "unzips to over")
}

// Reading these is as good as refusing them.
func TestSmallMetadataCostsLittle(t *testing.T) {
	var children []string
	for id := range 2000 {
		children = append(children, fmt.Sprintf(`{"id":%d,"name":"c","type":"int"}`, id+1))
	}
	for name, text := range map[string][]byte{
		"a long doc at the bottom of a deep type": withColumn(t, "c", nestedLists(maxTypeDepth-1, `{"type":"struct","doc":"`+strings.Repeat("x", 1<<20)+`"}`)),
		"many children under a long name":         withColumn(t, strings.Repeat("x", 100_000), `{"type":"struct","fields":[`+strings.Join(children, ",")+`]}`),
		"empty snapshots":                         metadataWith(t, object{"snapshots": json.RawMessage("[" + strings.Repeat("{},", 1<<20) + "{}]")}),
	} {
		t.Run(name, func(t *testing.T) {
			require.Less(t, len(gzipped(t, text)), 10_000)
			assert.Less(t, testalloc.Bytes(func() { _, _ = ParseMetadata(text) }), smallCost)
		})
	}
}

// oneBlock deflates records that are already encoded.
func oneBlock(t *testing.T, schema any, count int64, records []byte) []byte {
	var stored bytes.Buffer
	writer, err := flate.NewWriter(&stored, flate.DefaultCompression)
	require.NoError(t, err)
	_, err = writer.Write(records)
	require.NoError(t, err)
	require.NoError(t, writer.Close())
	header := avroFile(t, schema, avrotest.Layout{Codec: "deflate"})
	return slices.Concat(header, varints(count, int64(stored.Len())), stored.Bytes(), header[len(header)-16:])
}

func varints(numbers ...int64) (data []byte) {
	for _, n := range numbers {
		data = binary.AppendVarint(data, n)
	}
	return data
}

// leanManifest has only the fields that a reader insists on, and some more.
func leanManifest(more ...object) object {
	return avroRecord("e", avroField(0, "status", "int"), avroField(2, "file", avroRecord("f", append([]object{avroField(100, "path", "string"),
		avroField(101, "format", "string"), avroField(103, "records", "long"), avroField(104, "size", "long")}, more...)...)))
}

func TestSmallManifestsCostLittle(t *testing.T) {
	const million = 1 << 20
	listOf := func(more ...object) object {
		return avroRecord("m", append([]object{avroField(500, "path", "string"), avroField(502, "spec", "int")}, more...)...)
	}
	entry, table := varints(1, 1, '0', 0, 0, 0), tableOf(t, "int")
	readList := func(data []byte) { _, _ = ReadManifestList(data, &Snapshot{}) }
	readManifest := func(data []byte) { _, _ = ReadManifest(data, listed(), table) }
	for name, c := range map[string]struct {
		read func([]byte)
		data []byte
	}{
		"a million manifests": {readList, oneBlock(t, listOf(), million, bytes.Repeat(varints(1, '0', 0), million))},
		"empty summaries":     {readList, oneBlock(t, listOf(avroField(507, "partitions", avroArray(avroRecord("s")))), 1, varints(1, '0', 0, 1, million, 0))},
		"a million entries":   {readManifest, oneBlock(t, leanManifest(), million, bytes.Repeat(entry, million))},
		"millions of ids": {readManifest, oneBlock(t, leanManifest(avroField(135, "ids", avroArray("int"))), 1,
			slices.Concat(entry, varints(1, 4*million), make([]byte, 4*million+1)))},
	} {
		t.Run(name, func(t *testing.T) {
			require.Less(t, len(c.data), 12_000)
			assert.Less(t, testalloc.Bytes(func() { c.read(c.data) }), smallCost)
		})
	}
}

func TestLongFiltersCostLittle(t *testing.T) {
	schema := flatSchema(t, "s string", "d decimal(38,38)")
	const longestName = 4096
	for start, repeated := range map[string]string{"s like '": "%a_", "s = '": "''", "d in (0": ",1e-999", "s is null": " or s like '%_'", "": "(not "} {
		for _, end := range []string{"", "'", ")"} {
			text := start + strings.Repeat(repeated, longestName/len(repeated)) + end
			assert.Less(t, testalloc.Bytes(func() { _, _ = ParseFilter(text, schema) }), smallCost, start)
		}
	}
}

func TestTheMostRepetitiveRealManifestIsWithinTheLimits(t *testing.T) {
	const files = 50_000
	var entries []byte
	for i := range files {
		path := fmt.Sprintf("s3://b/t/data/part-%06d.parquet", i)
		entries = append(append(append(entries, varints(1, int64(len(path)))...), path...), varints(0, 10, 100)...)
	}
	assert.Len(t, readEntries(t, oneBlock(t, leanManifest(), files, entries), listed(), tableOf(t, "int")), files)
}

func TestAKeyHasFieldsUpToTheLimit(t *testing.T) {
	for count, allowed := range map[int]bool{maxFields: true, maxFields + 1: false} {
		data := plainAvro(t, entrySchema(), entryWith(object{"content": 2, "equality_ids": slices.Repeat([]any{1}, count)}))
		_, err := ReadManifest(data, &ManifestFile{HoldsDeletes: true}, tableOf(t, "int"))
		assert.Equal(t, allowed, err == nil, "%d ids: %v", count, err)
	}
}
