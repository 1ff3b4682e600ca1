package iceberg

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
)

func storedPartition(t *testing.T, table *Definitions, values object, fields ...object) *Partition {
	return readEntries(t, plainAvro(t, entrySchema(fields...), entryWith(object{"partition": values})), listed(), table)[0].Partition
}

func TestPartitionValuesAreTypedAvro(t *testing.T) {
	const uuid = "f79c3e09-677c-4bbd-a479-3f349cb785e7"
	date := object{"type": "int", "logicalType": "date"}
	decimal := object{"type": "fixed", "name": "d", "size": 2, "logicalType": "decimal", "precision": 4, "scale": 2}
	for _, c := range []struct {
		source, transform string
		stored, value     any
		human             string
	}{
		{"timestamp", "day", date, 17486, "2017-11-16"},
		{"timestamp", "day", "int", 17486, "2017-11-16"},
		{"date", "year", "int", -1, "1969"},
		{"date", "month", "int", -13, "1968-12"},
		{"timestamp", "hour", "long", -1, "1969-12-31-23"},
		{"string", "bucket[4]", "int", 3, "3"},
		{"boolean", "identity", "boolean", true, "true"},
		{"long", "identity", "int", -7, "-7"},
		{"float", "identity", "float", 0.1, "0.1"},
		{"double", "identity", "double", 0.1, "0.1"},
		{"decimal(9,2)", "truncate[50]", decimal, []byte{0xff, 0xce}, "-0.50"},
		{"decimal(9,2)", "identity", "bytes", []byte{0x05, 0x8c}, "14.20"},
		{"uuid", "identity", object{"type": "fixed", "name": "u", "size": 16, "logicalType": "uuid"}, []byte(specUUID), uuid},
		{"uuid", "identity", "string", uuid, uuid},
		{"binary", "identity", "bytes", []byte{1, 2, 3}, "AQID"},
		{"timestamp", "identity", date, 1, "1970-01-02T00:00:00"},
		{"timestamp", "identity", object{"type": "long", "logicalType": "timestamp-millis"}, 1500, "1970-01-01T00:00:01.5"},
		{"timestamp_ns", "identity", object{"type": "long", "logicalType": "timestamp-nanos"}, 1, "1970-01-01T00:00:00.000000001"},

		// Only Avro tells the type of an unknown transform, or of a lost column.
		{"int", "zorder", "string", "z", "z"},
		{"int", "zorder", decimal, []byte{0x05, 0x8c}, "14.20"},
		{"unknown", "identity", date, 17486, "2017-11-16"},
	} {
		table, field := tableOf(t, c.source, c.transform), avroField(1000, "a_x2Eb", nullable(c.stored))
		assert.Equal(t, c.human, storedPartition(t, table, object{"a_x2Eb": c.value}, field).Human(0), c)
		assert.Equal(t, []Value{{}}, storedPartition(t, table, object{}, field).Values, c)
	}
}

func TestPartitionFieldsAreFoundByIDAndThenByPosition(t *testing.T) {
	table, values := tableOf(t, "int", "identity", "bucket[4]"), object{"1st col": 1, "b": 2}
	for ids, want := range map[[2]int][]Value{{1001, 1000}: {IntValue(2), IntValue(1)}, {7, 8}: {IntValue(1), IntValue(2)}} {
		assert.Equal(t, want, storedPartition(t, table, values, avroField(ids[0], "1st col", "int"), avroField(ids[1], "b", "int")).Values)
	}
	voided := tableOf(t, "int", "void", "identity")
	assert.Equal(t, []Value{{}, IntValue(2)}, storedPartition(t, voided, values, avroField(1001, "b", "int")).Values)
}

func TestOnlyIdentityFieldsGiveConstants(t *testing.T) {
	for transform, want := range map[string]map[int]Value{"identity": {1: IntValue(2)}, "truncate[1]": {}, "zorder": {}} {
		table := tableOf(t, "long", transform)
		assert.Equal(t, want, storedPartition(t, table, object{"p": 2}, avroField(1000, "p", "int")).Constants(&Type{Kind: Struct, Fields: table.Schemas[0].Fields}), transform)
	}
}

func TestPartitionEquality(t *testing.T) {
	of := func(spec int, kind Kind, values ...Value) *Partition {
		return newPartition(specOn(spec, "zorder", "zorder"), []Type{{Kind: kind}, {Kind: kind}}, values)
	}
	for name, c := range map[string]struct {
		a, b  *Partition
		equal bool
	}{
		"promoted int":       {of(0, Int, IntValue(1)), of(0, Long, IntValue(1)), true},
		"promoted float":     {of(0, Float, FloatValue(0.5)), of(0, Double, FloatValue(0.5)), true},
		"two NaNs":           {of(0, Double, FloatValue(math.NaN())), of(0, Double, FloatValue(math.Float64frombits(0xfff8000000000007))), true},
		"two zeros":          {of(0, Double, FloatValue(0)), of(0, Double, FloatValue(math.Copysign(0, -1))), false},
		"other spec":         {of(0, Int, IntValue(1)), of(1, Int, IntValue(1)), false},
		"null and zero":      {of(0, Int, Value{}), of(0, Int, IntValue(0)), false},
		"null and empty":     {of(0, String, Value{}), of(0, String, BytesValue("")), false},
		"text cut elsewhere": {of(0, String, BytesValue("a\x01"), BytesValue("")), of(0, String, BytesValue("a"), BytesValue("\x01")), false},
	} {
		assert.Equal(t, c.equal, c.a.Key == c.b.Key, name)
		assert.Equal(t, c.equal, c.a.Compare(c.b) == 0, name)
		assert.Equal(t, c.a.Compare(c.b), -c.b.Compare(c.a), name)
	}
	assert.Negative(t, of(0, Int, Value{}).Compare(of(0, Int, IntValue(-9))))
	assert.Negative(t, of(0, Int, IntValue(-9)).Compare(of(0, Int, IntValue(1))))
}
