package iceberg

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/fault"
	"bergfs/internal/testing/avrotest"
)

func readEntries(t *testing.T, data []byte, file *ManifestFile, table *Definitions) []Entry {
	t.Helper()
	manifest, err := ReadManifest(data, file, table)
	require.NoError(t, err)
	return manifest.Entries
}

var (
	stringPartition = object{"name": "p0", "field-id": 1000, "type": nullable("string")}
	statistics      = object{
		"column_sizes": pair(1, 40), "value_counts": pair(1, 10), "null_value_counts": pair(1, 2), "nan_value_counts": pair(2, 0),
		"lower_bounds": pair(1, []byte{}), "upper_bounds": pair(1, []byte("z")), "split_offsets": []any{4, 50}, "sort_order_id": 3, "first_row_id": 6,
	}
)

func TestManifestsOfEveryWriter(t *testing.T) {
	for name, quirk := range harmlessQuirks {
		for _, codec := range avroCodecs {
			table := tableOf(t, "string", "identity")
			schema := withQuirks(entrySchema(avroField(1000, "p0", nullable("string"))), quirk)
			if name == "no ids" {
				table.Specs[0].Fields[0].ID = 1005
			}
			data := avroFile(t, schema, avrotest.Layout{Codec: codec, BlockRecords: 2},
				entryWith(merged(object{"partition": object{"p0": "x"}}, statistics)),
				entryWith(object{"status": 2, "file_path": "gone"}),
				entryWith(object{"status": 0, "file_path": "b.orc", "file_format": "orc", "snapshot_id": oddID, "sequence_number": 2, "file_sequence_number": 3, "key_metadata": []byte("k")}))
			partition := func(value Value) *Partition {
				return newPartition(table.Spec(0), []Type{{Kind: String}}, []Value{value})
			}
			assert.Equal(t, []Entry{
				{Path: "a.parquet", Partition: partition(BytesValue("x")), SnapshotID: 77, Sequence: 5, FileSequence: 5, FirstRowID: 6, Records: 10, Size: 100, Status: Added, Format: Parquet},
				{Path: "b.orc", Partition: partition(Value{}), SnapshotID: oddID, Sequence: 2, FileSequence: 3, Records: 10, Size: 100, Status: Existing, Format: ORC, Encrypted: true},
			}, readEntries(t, data, listed(), table), "%s, %s", name, codec)
		}
	}
}

func TestSequenceNumbersAreInherited(t *testing.T) {
	spec, bare := harmlessQuirks["as in the spec"], without("snapshot_id", "sequence_number", "file_sequence_number", "content")
	for name, c := range map[string]struct {
		quirk                  quirk
		manifest               int64
		entry                  object
		sequence, fileSequence int64
	}{
		"added":                       {spec, 5, nil, 5, 5},
		"compacted, keeping its age":  {spec, 5, object{"sequence_number": 2}, 2, 5},
		"carried over by early Java":  {spec, 5, object{"status": 0, "sequence_number": 2}, 2, Absent},
		"from before the upgrade":     {spec, 0, object{"status": 0}, 0, 0},
		"version 1, and BigQuery too": {bare, 0, nil, 0, 0},
		"version 1, listed later":     {bare, 5, object{"status": 0}, 0, 0},
	} {
		data := plainAvro(t, withQuirks(entrySchema(), c.quirk), entryWith(c.entry))
		entry := readEntries(t, data, &ManifestFile{Sequence: c.manifest, AddedSnapshotID: 77}, tableOf(t, "int"))[0]
		assert.Equal(t, []int64{c.sequence, c.fileSequence, 77}, []int64{entry.Sequence, entry.FileSequence, entry.SnapshotID}, name)
	}
}

func TestTheHeaderCountsOnlyWithoutAList(t *testing.T) {
	table := tableOf(t, "string")
	table.Specs = append(table.Specs, specOn(1, "identity"))
	inline := &InlineManifests(&Snapshot{Manifests: []string{"m.avro"}})[0]
	for name, c := range map[string]struct {
		file   *ManifestFile
		header map[string]string
		spec   int
	}{
		"a wrong header":    {&ManifestFile{SpecID: 1}, map[string]string{"partition-spec-id": "0", "content": "deletes", "schema": "{", "format-version": "9"}, 1},
		"inline":            {inline, map[string]string{"partition-spec-id": "1"}, 1},
		"inline, no id":     {inline, nil, 0},
		"inline, lost spec": {inline, map[string]string{"partition-spec-id": "4", "partition-spec": `[{"name":"p0","transform":"identity","source-id":1}]`}, 4},
	} {
		data, err := avrotest.Write(toJSON(t, entrySchema(stringPartition)), c.header, []object{entryWith(nil)}, avrotest.Layout{})
		require.NoError(t, err)
		assert.Equal(t, c.spec, readEntries(t, data, c.file, table)[0].Partition.Spec.ID, name)
	}
}

func TestDeleteEntries(t *testing.T) {
	between := func(lower, upper string) object {
		return object{"content": 1, "lower_bounds": pair(deletePathID, []byte(lower)), "upper_bounds": pair(deletePathID, []byte(upper))}
	}
	// PyIceberg writes the ids as longs.
	data := plainAvro(t, withQuirks(entrySchema(), retyped("equality_ids", avroArray("long"))),
		entryWith(object{"content": 2, "equality_ids": []any{1, 4}}),
		entryWith(object{"content": 2, "equality_ids": []any{2}}),
		entryWith(object{"content": 1, "status": 2}),
		entryWith(object{"content": 1, "file_format": "puffin", "referenced_data_file": "d", "content_offset": 0, "content_size_in_bytes": 44}),
		entryWith(between("d", "d")), entryWith(between("d", "e")), entryWith(object{"content": 1}))
	var got []DeleteDetails
	for _, entry := range readEntries(t, data, &ManifestFile{HoldsDeletes: true}, tableOf(t, "int")) {
		got = append(got, *entry.Deletes)
	}
	assert.Equal(t, []DeleteDetails{
		{"", []int{1, 4}, Absent, Absent}, {"", []int{2}, Absent, Absent}, {"d", nil, 0, 44},
		{"d", nil, Absent, Absent}, {"", nil, Absent, Absent}, {"", nil, Absent, Absent},
	}, got)
}

func TestDetailsAreDecodedOnRequest(t *testing.T) {
	scan := func(data []byte, columns func(int) bool) (seen []string) {
		require.NoError(t, ScanManifest(data, listed(), tableOf(t, "string"), columns, func(entry *Entry, d *Details) error {
			seen = append(seen, fmt.Sprint(entry.Status, d.Columns, d.SplitOffsets, d.SortOrderID, d.FirstRowID))
			return nil
		}))
		return seen
	}
	first := func(id int) bool { return id == 1 }
	for name, quirk := range harmlessQuirks {
		data := plainAvro(t, withQuirks(entrySchema(), quirk), entryWith(statistics), entryWith(object{"status": 2}))
		assert.Equal(t, []string{"added [{1 40 10 2 -1 [] [122]}] [4 50] 3 6", "deleted [] [] -1 -1"}, scan(data, first), name)
		assert.Equal(t, []string{"added [] [] -1 -1", "deleted [] [] -1 -1"}, scan(data, nil), name)
	}
	nullCount := plainAvro(t, withQuirks(entrySchema(), allNullable), entryWith(object{"null_value_counts": pair(1, nil)}))
	assert.Equal(t, []string{"added [{1 -1 -1 -1 -1 [] []}] [] -1 -1"}, scan(nullCount, first), "a null count is unknown, not zero")
}

func TestDamagedManifests(t *testing.T) {
	one := func(changes object, quirks ...quirk) []byte {
		return plainAvro(t, withQuirks(entrySchema(avroField(1000, "p0", nullable("string"))), quirks...), entryWith(changes))
	}
	for cause, data := range map[string][]byte{
		"no manifest":                 plainAvro(t, listSchema()),
		"unknown status 3":            one(object{"status": 3}),
		"content -1":                  one(object{"content": -1}),
		"holds position-deletes":      one(object{"content": 1}),
		"no file path":                one(object{"file_path": ""}),
		"null record_count":           one(object{"record_count": nil}, allNullable),
		"without its sequence number": one(object{"status": 0}),
		"not a primitive":             one(nil, retyped("p0", avroArray("int"))),
	} {
		_, err := ReadManifest(data, listed(), tableOf(t, "string", "identity"))
		assert.ErrorContains(t, err, cause)
	}
	_, err := ReadManifest(one(nil), &ManifestFile{SpecID: 6}, tableOf(t, "string"))
	assert.ErrorContains(t, err, "spec, 6")
	_, err = ReadManifest([]byte("AGS1 and then ciphertext"), &ManifestFile{Encrypted: true}, tableOf(t, "string"))
	assert.Equal(t, fault.Unsupported, fault.KindOf(err))
	plain := listed()
	plain.Encrypted = true
	_, err = ReadManifest(one(nil), plain, tableOf(t, "string", "identity"))
	assert.NoError(t, err, "key metadata alone is no encryption")
}

func TestACutManifestFailsAtEveryLength(t *testing.T) {
	table := tableOf(t, "int")
	data := avroFile(t, entrySchema(), avrotest.Layout{BlockRecords: 1}, entryWith(nil), entryWith(nil), entryWith(object{"status": 2}))
	file := &ManifestFile{Length: int64(len(data)), Files: [statusCount]int64{Added: 2, Deleted: 1}}
	for length := range data {
		_, err := ReadManifest(data[:length], file, table)
		require.Error(t, err, "cut at %d", length)
	}
}

func TestAWrongLengthOrCountAloneIsNoDamage(t *testing.T) {
	data := plainAvro(t, entrySchema(), entryWith(nil), entryWith(nil))
	size := int64(len(data))
	for _, c := range []struct{ length, count int64 }{{size + 9, 2}, {size - 9, 2}, {size, 1 << 60}, {size, 0}, {size + 9, Absent}} {
		file := &ManifestFile{Length: c.length, Files: [statusCount]int64{Added: c.count}}
		assert.Len(t, readEntries(t, data, file, tableOf(t, "int")), 2, c)
	}
}

func FuzzManifest(f *testing.F) {
	decimal := object{"type": "fixed", "name": "d", "size": 2, "logicalType": "decimal", "precision": 4, "scale": 2}
	schema := entrySchema(avroField(1000, "p0", nullable(decimal)), avroField(1001, "p1", nullable("int")))
	f.Add(plainAvro(f, schema, entryWith(merged(object{"partition": object{"p0": []byte{1, 2}, "p1": 3}}, statistics))), false)
	f.Add(plainAvro(f, schema, entryWith(object{"content": 2, "equality_ids": []any{1}}), entryWith(object{"content": 1, "referenced_data_file": "d"})), true)
	table := tableOf(f, "decimal(4,2)", "identity", "hour")
	filter, err := ParseFilter("c < 1 or c in (2, 3)", table.Schema(0))
	require.NoError(f, err)
	f.Fuzz(func(t *testing.T, data []byte, deletes bool) {
		file, live := &ManifestFile{HoldsDeletes: deletes}, 0
		err := ScanManifest(data, file, table, func(int) bool { return true }, func(entry *Entry, details *Details) error {
			if entry.Status != Deleted {
				live++
			}
			filter.MayMatchFile(entry, details)
			for i, value := range entry.Partition.Values {
				require.True(t, json.Valid(value.AppendJSON(nil, entry.Partition.Types[i])))
				if value.Valid {
					entry.Partition.Human(i)
				}
			}
			return nil
		})
		if err == nil {
			require.Len(t, readEntries(t, data, file, table), live, "skipping statistics finds other entries than decoding them")
		}
	})
}

func BenchmarkReadManifest(b *testing.B) {
	const files, columns = 1000, 20
	r, entries := seeded(), make([]object, files)
	byColumn := func(value func() any) (pairs []object) {
		for id := range columns {
			pairs = append(pairs, pair(id+1, value())...)
		}
		return pairs
	}
	count, zero, bound := func() any { return r.IntN(1e6) }, func() any { return 0 }, func() any { return littleEndian(r.Int64N(1e9)) }
	for i := range entries {
		entries[i] = entryWith(object{
			"file_path": fmt.Sprintf("s3://warehouse/db/table/data/p0=%d/%016x%016x.parquet", i/50, r.Uint64(), r.Uint64()),
			"partition": object{"p0": fmt.Sprint(i / 50)}, "split_offsets": []any{4},
			"column_sizes": byColumn(count), "value_counts": byColumn(count), "null_value_counts": byColumn(zero),
			"lower_bounds": byColumn(bound), "upper_bounds": byColumn(bound),
		})
	}
	table, file := tableOf(b, "string", "identity"), &ManifestFile{Files: [statusCount]int64{Added: files}}
	for _, codec := range avroCodecs {
		// Java's blocks of 64 KB hold about this many.
		data := avroFile(b, entrySchema(stringPartition), avrotest.Layout{Codec: codec, BlockRecords: 90}, entries...)
		b.Run(codec, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				_, err := ReadManifest(data, file, table)
				require.NoError(b, err)
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*files), "ns/entry")
		})
	}
}
