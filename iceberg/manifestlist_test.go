package iceberg

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/testing/avrotest"
)

func fullListEntry() object {
	return listEntryWith(object{"content": 1, "partition_spec_id": 2, "first_row_id": 9, "key_metadata": []byte("k"),
		"added_files_count": 1, "existing_files_count": 2, "deleted_files_count": 3,
		"added_rows_count": 10, "existing_rows_count": 20, "deleted_rows_count": 30,
		"partitions": []object{{"contains_null": true, "contains_nan": false, "lower_bound": []byte{}, "upper_bound": []byte("z")}, {"contains_null": false}}})
}

func TestManifestListsOfEveryWriter(t *testing.T) {
	absent := [statusCount]int64{Absent, Absent, Absent}
	want := []ManifestFile{{
		Path: "m.avro", Length: 500, SpecID: 2, HoldsDeletes: true, Sequence: 5, MinSequence: 4, AddedSnapshotID: 77, FirstRowID: 9, Encrypted: true,
		Files: [statusCount]int64{Added: 1, Existing: 2, Deleted: 3}, Rows: [statusCount]int64{Added: 10, Existing: 20, Deleted: 30},
		Partitions: []FieldSummary{{new(true), new(false), []byte{}, []byte("z")}, {ContainsNull: new(false)}},
	}, {
		Path: "m.avro", Length: 500, Sequence: 5, MinSequence: 4, AddedSnapshotID: 77, Files: absent, Rows: absent, FirstRowID: Absent,
	}}
	for name, quirk := range harmlessQuirks {
		for _, codec := range avroCodecs {
			data := avroFile(t, withQuirks(listSchema(), quirk), avrotest.Layout{Codec: codec, BlockRecords: 1}, fullListEntry(), listEntryWith(nil))
			got, err := ReadManifestList(data, &Snapshot{})
			require.NoError(t, err, name)
			assert.Equal(t, want, got, "%s, %s", name, codec)
		}
	}
}

func TestVersion1ListWithTheOlderNames(t *testing.T) {
	olderNames := eachField(func(field object) {
		field["name"] = strings.Replace(field["name"].(string), "_files_", "_data_files_", 1)
	})
	for _, ids := range []string{"as in the spec", "no ids"} {
		schema := withQuirks(listSchema(), without("content", "sequence_number", "min_sequence_number"), olderNames, allNullable, harmlessQuirks[ids])
		got, err := ReadManifestList(plainAvro(t, schema, listEntryWith(object{"added_data_files_count": 4, "added_snapshot_id": nil})), &Snapshot{ID: 8})
		require.NoError(t, err)
		assert.Equal(t, []any{int64(4), int64(0), int64(8), false}, []any{got[0].Files[Added], got[0].Sequence, got[0].AddedSnapshotID, got[0].HoldsDeletes})
	}
}

func TestDamagedManifestLists(t *testing.T) {
	for cause, data := range map[string][]byte{
		"not an Avro file":           []byte("PAR1"),
		"no manifest list":           plainAvro(t, entrySchema()),
		"no field partition_spec_id": plainAvro(t, withQuirks(listSchema(), without("partition_spec_id"))),
		"field manifest_length":      plainAvro(t, withQuirks(listSchema(), retyped("manifest_length", "string"))),
		"null manifest_path":         plainAvro(t, withQuirks(listSchema(), allNullable), listEntryWith(object{"manifest_path": nil})),
	} {
		_, err := ReadManifestList(data, &Snapshot{})
		assert.ErrorContains(t, err, cause)
	}
}

func TestACutListNeedsTwoSigns(t *testing.T) {
	counted := object{"added_files_count": 1, "existing_files_count": 0}
	fullBlock := merged(object{"manifest_path": strings.Repeat("x", 64_000)}, counted)
	for name, c := range map[string]struct {
		entries []object
		total   int
		cut     bool
	}{
		"an empty table":         {nil, 0, false},
		"only the header":        {nil, 1, true},
		"ends with a full block": {[]object{listEntryWith(fullBlock)}, 2, true},
		"full by chance":         {[]object{listEntryWith(fullBlock)}, 1, false},
		"wrong counts":           {[]object{listEntryWith(counted)}, 2, false},
	} {
		snapshot := &Snapshot{StoredSummary: fmt.Appendf(nil, `{"total-data-files":"%d"}`, c.total)}
		_, err := ReadManifestList(plainAvro(t, listSchema(), c.entries...), snapshot)
		assert.Equal(t, c.cut, err != nil, "%s: %v", name, err)
	}
}

func TestManifestsAreSkippedOnlyOutsideTheirBounds(t *testing.T) {
	table := tableOf(t, "timestamp", "day")
	spec := table.Spec(0)
	march := FieldSummary{ContainsNull: new(false), Lower: littleEndian(int32(20513)), Upper: littleEndian(int32(20515))}
	for _, c := range []struct {
		summaries []FieldSummary
		day       string
		want      bool
	}{
		{[]FieldSummary{march}, "2026-02-28", false},
		{[]FieldSummary{march}, "2026-03-01", true},
		{[]FieldSummary{march}, "2026-03-03", true},
		{[]FieldSummary{march}, "2026-03-04", false},
		{[]FieldSummary{march}, "null", false},
		{[]FieldSummary{{ContainsNull: new(true)}}, "null", true},
		{[]FieldSummary{{Lower: march.Upper, Upper: march.Lower}}, "2026-03-09", true},
		{[]FieldSummary{{Lower: []byte("odd"), Upper: []byte("odd")}}, "2026-03-09", true},
		{[]FieldSummary{march, march}, "2026-03-09", true},
		{nil, "2026-03-09", true},
	} {
		m, value, human := &ManifestFile{Partitions: c.summaries}, valueOf(t, Type{Kind: Date}, c.day), &c.day
		if !value.Valid {
			human = nil
		}
		assert.Equal(t, c.want, m.MayHoldValue(table, spec, 0, human), c)
		assert.Equal(t, c.want, m.MayHoldPartition(newPartition(spec, []Type{{Kind: Date}}, []Value{value})), c)
	}
	other := newPartition(specOn(1), nil, nil)
	assert.False(t, listed().MayHoldPartition(other))
	assert.True(t, (&ManifestFile{SpecID: Absent}).MayHoldPartition(other))
}

func FuzzManifestList(f *testing.F) {
	f.Add(plainAvro(f, listSchema(), fullListEntry(), listEntryWith(nil)))
	f.Add(plainAvro(f, withQuirks(listSchema(), withoutIDs, allNullable), fullListEntry()))
	table := tableOf(f, "decimal(9,2)", "identity", "bucket[4]")
	f.Fuzz(func(t *testing.T, data []byte) {
		manifests, err := ReadManifestList(data, &Snapshot{StoredSummary: []byte(`{"total-data-files":"3"}`)})
		require.False(t, err != nil && manifests != nil, "an error comes with no shorter list")
		for i := range manifests {
			manifests[i].MayHoldValue(table, table.Spec(0), 0, new("1.00"))
		}
	})
}

func TestAListIsWeighedAgainstItsSummary(t *testing.T) {
	inherited := ManifestFile{AddedSnapshotID: 1, Files: [statusCount]int64{Added: 1, Existing: 1}, Rows: [statusCount]int64{Added: 3, Existing: 4}}
	for summary, want := range map[string]string{
		`{"total-data-files":"2","total-delete-files":"0","total-records":"7"}`: "",
		`{"total-data-files":"1"}`:   "total-data-files is 1, but the list counts 2",
		`{"total-delete-files":"1"}`: "total-delete-files is 1",
		`{"total-records":"8"}`:      "total-records is 8, but the list counts 7",
		`{"added-data-files":"3"}`:   "3 files were added",
		`{"added-data-files":"1"}`:   "no manifest of this snapshot",
		`{"operation":"delete"}`:     "",
	} {
		got := strings.Join(SummaryConflicts([]ManifestFile{inherited}, &Snapshot{ID: 2, StoredSummary: []byte(summary)}), "\n")
		assert.Contains(t, got, want, summary)
		assert.Equal(t, want == "", got == "", summary)
	}
	_, err := ReadManifestList(plainAvro(t, listSchema()), &Snapshot{StoredSummary: []byte(`{"added-data-files":"1"}`)})
	assert.ErrorContains(t, err, "cut short")
}
