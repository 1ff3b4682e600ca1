package iceberg

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"encoding/json"
	"maps"
	"slices"
	"testing"
	"unicode/utf16"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/fault"
)

// oddID is not a float64: it would round to its neighbour.
const oddID int64 = 1<<62 + 1

var idSchema = object{"type": "struct", "schema-id": 0, "fields": []object{{"id": 1, "name": "id", "type": "long"}}}

// metadataWith is a version 2 file with some keys replaced, or removed by nil.
func metadataWith(tb testing.TB, changes object) []byte {
	file := object{
		"format-version": 2, "table-uuid": "u", "location": "s3://b/t", "last-updated-ms": 5,
		"schemas": []object{idSchema}, "current-schema-id": 0,
		"partition-specs": []object{{"spec-id": 0, "fields": []object{}}}, "default-spec-id": 0,
		"current-snapshot-id": oddID,
		"snapshots":           []object{{"snapshot-id": oddID, "sequence-number": 1, "timestamp-ms": 5, "manifest-list": "list.avro"}},
	}
	maps.Copy(file, changes)
	maps.DeleteFunc(file, func(_ string, value any) bool { return value == nil })
	return toJSON(tb, file)
}

func parsedWith(t *testing.T, changes object) *Metadata {
	m, err := ParseMetadata(metadataWith(t, changes))
	require.NoError(t, err)
	return m
}

func TestMainIsDerivedFromTheCurrentSnapshot(t *testing.T) {
	m := parsedWith(t, nil)
	assert.Equal(t, Header{FormatVersion: 2, UUID: "u", Location: "s3://b/t", LastUpdatedMs: 5}, m.Header)
	assert.Equal(t, oddID, m.Current.ID)
	assert.Equal(t, map[string]Ref{"main": {SnapshotID: oddID, Type: "branch"}}, m.Refs)
}

func TestAnEmptyTableMayHaveSnapshots(t *testing.T) {
	for _, id := range []any{nil, json.RawMessage("null"), -1} {
		for _, refs := range []any{nil, object{}, object{"main": object{"snapshot-id": -1, "type": "branch"}}} {
			m := parsedWith(t, object{"current-snapshot-id": id, "refs": refs})
			assert.Nil(t, m.Current)
			assert.Empty(t, m.Refs)
			assert.NotNil(t, m.Snapshot(oddID))
		}
	}
}

func TestCurrentIsNotTheNewestSnapshot(t *testing.T) {
	m := parsedWith(t, object{"current-snapshot-id": 7,
		"snapshots": []object{{"snapshot-id": 3, "sequence-number": 2, "timestamp-ms": 1}, {"snapshot-id": 7, "sequence-number": 1, "timestamp-ms": 2}},
		"refs":      object{"main": object{"snapshot-id": 7, "type": "branch", "min-snapshots-to-keep": 4}, "audit": object{"snapshot-id": 3, "type": "BRANCH"}, "v1": object{"snapshot-id": 7, "type": "tag"}},
	})
	assert.Equal(t, []*Snapshot{m.Current, m.Snapshot(3)}, m.Snapshots)
	assert.Equal(t, new(int64(4)), m.Refs["main"].MinSnapshotsToKeep)
	assert.True(t, m.Refs["audit"].IsBranch())
	assert.False(t, m.Refs["v1"].IsBranch())
}

const earliestVersion1 = `{"format-version":1,"location":"hdfs://nn/t","last-updated-ms":5,
	"schema":{"type":"struct","fields":[{"id":1,"name":"ts","required":false,"type":"timestamp"}]},
	"partition-spec":[{"name":"d","transform":"day","source-id":1},{"name":"h","transform":"hour","source-id":1}],
	"current-snapshot-id":9,"snapshots":[{"snapshot-id":9,"parent-snapshot-id":-1,"timestamp-ms":5,"manifests":["a.avro"]}]}`

func TestEarliestVersion1(t *testing.T) {
	m, err := ParseMetadata([]byte(earliestVersion1))
	require.NoError(t, err)
	assert.Equal(t, &Snapshot{ID: 9, TimestampMs: 5, Manifests: []string{"a.avro"}}, m.Current)
	assert.Equal(t, "ts", m.SchemaOf(m.Current).Fields[0].Name)
	assert.Equal(t, []int{1000, 1001}, []int{m.Spec(0).Fields[0].ID, m.Spec(0).Fields[1].ID})
	assert.Empty(t, m.Current.Summary().Operation())
}

func TestListsWinOverVersion1Keys(t *testing.T) {
	m := parsedWith(t, object{"format-version": 1,
		"schema":         object{"type": "struct", "fields": []object{}},
		"partition-spec": []object{{"name": "id", "transform": "identity", "source-id": 1}}})
	assert.Len(t, m.CurrentSchema.Fields, 1)
	assert.True(t, m.Spec(0).IsUnpartitioned())
}

func TestVersion3AndWhatIsNotKnownYet(t *testing.T) {
	m := parsedWith(t, object{"format-version": 3, "next-row-id": 8, "encryption-keys": []object{{"key-id": "k"}}, "from-the-future": []int{1},
		"schemas":              []object{{"fields": []object{{"id": 1, "name": "v", "type": object{"type": "tensor"}}}}},
		"partition-specs":      []object{{"fields": []object{{"name": "z", "transform": "zorder", "source-id": 1}, {"name": "dropped", "transform": "identity", "source-id": 99}}}},
		"snapshots":            []object{{"snapshot-id": oddID, "first-row-id": 0, "added-rows": 8, "key-id": "k"}},
		"properties":           object{"write.metadata.path": "s3://m", "schema.name-mapping.default": "[]", "unquoted": 3},
		"metadata-log":         []object{{"metadata-file": "v1.metadata.json", "timestamp-ms": 1}},
		"statistics":           []object{{"snapshot-id": 1, "statistics-path": "s.puffin", "file-size-in-bytes": 2}},
		"partition-statistics": []object{{"snapshot-id": 1, "statistics-path": "p.parquet", "file-size-in-bytes": 3}},
	})
	assert.Equal(t, &Snapshot{ID: oddID, FirstRowID: new(int64(0)), AddedRows: new(int64(8)), KeyID: "k"}, m.Current)
	assert.Equal(t, Unrecognized, m.CurrentSchema.Fields[0].Type.Kind)
	assert.False(t, m.Spec(0).IsUnpartitioned())
	assert.Equal(t, Unknown, m.PartitionType(m.Spec(0).Fields[1]).Kind)
	assert.Equal(t, []string{"s3://m", "[]"}, []string{m.MetadataPath, m.NameMapping})
	assert.Equal(t, []string{"v1.metadata.json"}, m.PreviousFiles)
	assert.Equal(t, []StatisticsFile{{1, "s.puffin", 2}, {1, "p.parquet", 3}}, m.StatisticsFiles)
}

func TestLaterVersionsAreRefusedByName(t *testing.T) {
	for _, changes := range []object{{"format-version": 4, "location": nil}, {"format-version": 4, "schemas": "elsewhere"}, {"format-version": 4, "schemas": []object{{}}}} {
		_, err := ParseMetadata(metadataWith(t, changes))
		assert.ErrorContains(t, err, "format version 4")
		assert.Equal(t, fault.Unsupported, fault.KindOf(err))
	}
}

func TestDamagedMetadataNamesTheCause(t *testing.T) {
	for cause, text := range map[string][]byte{
		"not valid JSON (line 1":              nil,
		"not valid JSON (line 3":              []byte("{\n\n,"),
		"unexpected array":                    []byte("[]"),
		"format-version":                      []byte(`{"properties":{}}`),
		"cannot be read: manifest-list holds": metadataWith(t, object{"snapshots": []object{{"snapshot-id": oddID, "manifest-list": 1}}}),
		"null schema":                         metadataWith(t, object{"schemas": []any{nil}}),
		"current schema is missing":           metadataWith(t, object{"current-schema-id": 4}),
		"8, is not among":                     metadataWith(t, object{"current-snapshot-id": 8}),
		"main branch is at 8":                 metadataWith(t, object{"refs": object{"main": object{"snapshot-id": 8}}}),
		"listed twice":                        metadataWith(t, object{"snapshots": []object{{"snapshot-id": oddID, "manifest-list": "a"}, {"snapshot-id": oddID, "manifest-list": "b"}}}),
		"partition-spec: partition fi":        metadataWith(t, object{"partition-specs": nil, "partition-spec": []object{{}}}),
	} {
		_, err := ParseMetadata(text)
		assert.ErrorContains(t, err, cause)
		assert.Equal(t, fault.Damaged, fault.KindOf(err), cause)
	}
}

func TestDefinitionsEqual(t *testing.T) {
	table := parsedWith(t, nil).Definitions
	assert.True(t, table.SameDefinitions(parsedWith(t, object{"last-updated-ms": 6}).Definitions))
	assert.False(t, table.SameDefinitions(parsedWith(t, object{"schemas": []object{{"fields": []object{}}}}).Definitions))
	assert.False(t, table.SameDefinitions(parsedWith(t, object{"partition-specs": []object{{"spec-id": 1}}}).Definitions))
}

func gzipped(tb testing.TB, text []byte) []byte {
	var stored bytes.Buffer
	writer := gzip.NewWriter(&stored)
	_, err := writer.Write(text)
	require.NoError(tb, err)
	require.NoError(tb, writer.Close())
	return stored.Bytes()
}

func TestPlainTextUndoesCompressionAndEditors(t *testing.T) {
	const text = `{"é":"😀"}`
	wide := func(order binary.ByteOrder) []byte {
		data, _ := binary.Append(nil, order, utf16.Encode([]rune("\ufeff"+text+"\r\n")))
		return data
	}
	zipped := gzipped(t, []byte(text))
	for name, stored := range map[string][]byte{
		"clean":            []byte(text),
		"BOM and spaces":   []byte("\ufeff \t" + text + "\u00a0\r\n\x1a"),
		"UTF-16LE":         wide(binary.LittleEndian),
		"UTF-16BE":         wide(binary.BigEndian),
		"gzip":             zipped,
		"gzip of UTF-16":   gzipped(t, wide(binary.LittleEndian)),
		"two gzip members": slices.Concat(gzipped(t, []byte(text[:2])), gzipped(t, []byte(text[2:]))),
	} {
		plain, err := PlainText(stored)
		require.NoError(t, err, name)
		assert.Equal(t, text, string(plain), name)
	}
	for length := 2; length < len(zipped); length++ {
		_, err := PlainText(zipped[:length])
		assert.ErrorContains(t, err, "gzip", length)
	}
}

func FuzzMetadata(f *testing.F) {
	f.Add([]byte(earliestVersion1))
	f.Add(gzipped(f, metadataWith(f, nil)))
	f.Add(metadataWith(f, object{"schemas": json.RawMessage(`[{"fields":[` + nestedFields + `]}]`),
		"snapshot-log": []object{{"snapshot-id": oddID, "timestamp-ms": 5}}, "refs": object{"t": object{"snapshot-id": 1, "type": "tag"}}}))
	f.Fuzz(func(t *testing.T, stored []byte) {
		text, _ := PlainText(stored)
		m, err := ParseMetadata(text)
		if err != nil {
			return
		}
		require.Empty(t, m.CurrentSchema.ChangesTo(m.CurrentSchema))
		for _, snapshot := range m.Snapshots {
			require.Same(t, snapshot, m.Snapshot(snapshot.ID))
			require.NotNil(t, m.SchemaOf(snapshot).WidenedTo(m.CurrentSchema))
			require.LessOrEqual(t, len(slices.Collect(m.Ancestry(snapshot))), len(m.Snapshots))
			found, err := m.AsOf(snapshot.Time())
			require.NotEqual(t, found == nil, err == nil)
			snapshot.Summary().Author()
		}
		for _, column := range m.CurrentSchema.Columns() {
			if value, err := ParseJSON(column.Type, column.InitialDefault); err == nil {
				require.True(t, json.Valid(value.AppendJSON(nil, column.Type)))
			}
		}
	})
}
