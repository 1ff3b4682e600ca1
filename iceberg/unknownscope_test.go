package iceberg

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// twoFieldTable is partitioned by its columns a and b, as p0 and p1.
func twoFieldTable(t *testing.T) *Definitions {
	spec := specOn(0, "identity", "identity")
	spec.Fields[1].SourceID = 2
	return &Definitions{Schemas: []*Schema{flatSchema(t, "a int", "b int")}, Specs: []*Spec{spec}}
}

func TestPartitionValuesThatAManifestLeavesOut(t *testing.T) {
	table := twoFieldTable(t)
	row := &Type{Kind: Struct, Fields: table.Schemas[0].Fields}
	onlyB := map[int]Value{2: IntValue(7)}
	for name, c := range map[string]struct {
		schema any
		want   map[int]Value
	}{
		"no fields":       {entrySchema(), map[int]Value{}},
		"no record":       {withQuirks(entrySchema(), without("partition")), map[int]Value{}},
		"one by id":       {entrySchema(avroField(1001, "other", "int")), onlyB},
		"one by name":     {withQuirks(entrySchema(avroField(1001, "p1", "int")), withoutIDs), onlyB},
		"and a stranger":  {entrySchema(avroField(1001, "p1", "int"), avroField(1005, "other", "int")), onlyB},
		"id against name": {entrySchema(avroField(1000, "p1", "int")), map[int]Value{}},
	} {
		entry := readEntries(t, plainAvro(t, c.schema, entryWith(object{"partition": object{"p1": 7, "other": 7}})), listed(), table)[0]
		assert.Equal(t, c.want, entry.Partition.Constants(row), name)
		assert.False(t, entry.Partition.IsKnown(0), name)
		for text, want := range map[string]bool{"a = 1": true, "a is null": true, "a is not null": true, "b = 7": true, "b = 8": len(c.want) == 0} {
			assert.Equal(t, want, mustFilter(t, text, table.Schema(0)).MayMatchFile(&entry, new(Details)), "%s: %s", name, text)
		}
		assert.NoError(t, entry.Partition.CheckStored(row, func(int) bool { return true }), name)
		assert.ErrorContains(t, entry.Partition.CheckStored(row, func(id int) bool { return id != 1 }), `does not store the column "a"`, name)
		noNulls := FieldSummary{ContainsNull: new(false), Lower: littleEndian(int32(7)), Upper: littleEndian(int32(7))}
		assert.True(t, (&ManifestFile{Partitions: []FieldSummary{noNulls, noNulls}}).MayHoldPartition(entry.Partition), name)
	}
}

func TestDeletesWherePartitionValuesAreUnknown(t *testing.T) {
	spec := twoFieldTable(t).Spec(0)
	types := []Type{{Kind: Int}, {Kind: Int}}
	exact := newPartition(spec, types, []Value{IntValue(1), IntValue(7)})
	null := newPartition(spec, types, []Value{{}, IntValue(7)})
	vague := newPartialPartition(spec, types, []Value{{}, IntValue(7)}, []bool{true, false})
	apart := newPartition(spec, types, []Value{IntValue(1), IntValue(8)})
	assert.NotEqual(t, null.Key, vague.Key)

	for _, pair := range [][2]*Partition{{exact, vague}, {vague, exact}, {vague, vague}} {
		shared, own := positions("shared", 6, pair[1], ""), positions("own", 6, pair[1], dataPath)
		task, err := taskWith(pair[0], shared, own, positions("too old", 4, pair[1], ""))
		require.NoError(t, err)
		assert.Equal(t, []*Entry{shared}, filesOf(task.Position))
		assert.Equal(t, []*Entry{own}, task.Own)

		byOtherColumn := equalities("e", 6, pair[1])
		byOtherColumn.Deletes.EqualityIDs = []int{2}
		_, err = taskWith(pair[0], byOtherColumn)
		assert.ErrorContains(t, err, "nothing tells whether equality delete file e applies")
	}

	byUnknownColumn := equalities("e", 6, vague)
	task, err := taskWith(vague, byUnknownColumn, equalities("apart", 6, apart), equalities("too old", dataSequence, exact))
	require.NoError(t, err)
	assert.Equal(t, []*Entry{byUnknownColumn}, filesOf(task.Equality))
}
