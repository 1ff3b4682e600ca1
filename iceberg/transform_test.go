package iceberg

import (
	"encoding/json"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestHashVectorsOfTheSpec(t *testing.T) {
	for _, c := range []struct {
		typ, text string
		hash      int32
	}{
		{"int", "34", 2017239379},
		{"long", "34", 2017239379},
		{"decimal(9,2)", "14.20", -500754589},
		{"date", "2017-11-16", -653330422},
		{"time", "22:31:08", -662762989},
		{"timestamp", "2017-11-16T22:31:08", -2047944441},
		{"timestamp", "2017-11-16T22:31:08.000001", -1207196810},
		{"timestamptz", "2017-11-16T14:31:08-08:00", -2047944441},
		{"timestamptz", "2017-11-16T14:31:08.000001-08:00", -1207196810},
		{"timestamp_ns", "2017-11-16T22:31:08", -2047944441},
		{"timestamp_ns", "2017-11-16T22:31:08.000001001", -1207196810},
		{"timestamptz_ns", "2017-11-16T14:31:08-08:00", -2047944441},
		{"timestamptz_ns", "2017-11-16T14:31:08.000001001-08:00", -1207196810},
		{"string", "iceberg", 1210000089},
		{"string", "34", -427558391},
		{"uuid", "f79c3e09-677c-4bbd-a479-3f349cb785e7", 1488055340},
		{"fixed[4]", "00010203", -188683207},
		{"binary", "00010203", -188683207},
	} {
		typ := parsePrimitive(c.typ)
		got, ok := parseTransform("bucket[1000003]").apply(typ, valueOf(t, typ, c.text))
		assert.True(t, ok, c)
		assert.Equal(t, int64(c.hash&math.MaxInt32%1000003), got.Int, c)
	}
}

func TestDecimalsAreHashedInTheirFewestBytes(t *testing.T) {
	for unscaled, shortest := range map[int64]string{0: "\x00", -1: "\xff", 127: "\x7f", 128: "\x00\x80", -128: "\x80", -129: "\xff\x7f"} {
		want, _ := bucketHash(Binary, BytesValue(shortest))
		got, _ := bucketHash(Decimal, DecimalValue(Int128Of(unscaled)))
		assert.Equal(t, want, got, unscaled)
	}
}

// The spellings are those of Java's Transform.toHumanString.
func TestTransformsAndTheirHumanStrings(t *testing.T) {
	for _, c := range []struct{ transform, typ, text, human string }{
		{"truncate[10]", "int", "1", "0"},
		{"truncate[10]", "int", "-1", "-10"},
		{"truncate[10]", "long", "-10", "-10"},
		{"truncate[50]", "decimal(9,2)", "10.65", "10.50"},
		{"truncate[50]", "decimal(9,2)", "-0.01", "-0.50"},
		{"truncate[3]", "string", "iceberg", "ice"},
		{"truncate[2]", "string", "é😀x", "é😀"},
		{"truncate[9]", "string", "ice", "ice"},
		{"truncate[3]", "binary", "0102030405", "AQID"},
		{"bucket[16]", "int", "34", "3"},

		{"year", "date", "2017-11-16", "2017"},
		{"year", "date", "0987-01-01", "0987"},
		{"month", "date", "2017-11-16", "2017-11"},
		{"day", "date", "2017-11-16", "2017-11-16"},
		{"hour", "timestamptz", "2017-11-16T14:31:08-08:00", "2017-11-16-22"},
		{"year", "timestamp", "1969-12-31T23:59:59.999999", "1969"},
		{"month", "timestamp", "1969-12-31T23:59:59.999999", "1969-12"},
		{"day", "timestamp_ns", "1969-12-31T23:59:59.999999999", "1969-12-31"},
		{"hour", "timestamp_ns", "1969-12-31T23:59:59.999999999", "1969-12-31-23"},

		{"identity", "boolean", "true", "true"},
		{"identity", "date", "2017-11-16", "2017-11-16"},
		{"identity", "time", "00:00", "00:00"},
		{"identity", "time", "10:00:10", "10:00:10"},
		{"identity", "time", "10:00:00.1", "10:00:00.100"},
		{"identity", "time", "10:00:00.0001", "10:00:00.000100"},
		{"identity", "timestamp", "1970-01-01", "1970-01-01T00:00:00"},
		{"identity", "timestamp", "2017-11-16T22:31:00.1", "2017-11-16T22:31:00.1"},
		{"identity", "timestamptz", "2017-11-16T22:30", "2017-11-16T22:30:00+00:00"},
		{"identity", "timestamptz_ns", "2017-11-16T22:30:00.000000001", "2017-11-16T22:30:00.000000001+00:00"},
		{"identity", "uuid", "F79C3E09-677C-4BBD-A479-3F349CB785E7", "f79c3e09-677c-4bbd-a479-3f349cb785e7"},
		{"identity", "fixed[2]", "fbff", "+/8="},
		{"identity", "float", "0.1", "0.1"},
		{"identity", "float", "1e10", "1.0E10"},
		{"identity", "double", "0.001", "0.001"},
		{"identity", "double", "0.0001", "1.0E-4"},
		{"identity", "double", "9999999", "9999999.0"},
		{"identity", "double", "12345678.9", "1.23456789E7"},
		{"identity", "double", "-0", "-0.0"},
		{"identity", "double", "NaN", "NaN"},
		{"identity", "decimal(9,2)", "0", "0.00"},
		{"identity", "decimal(9,6)", "0.000001", "0.000001"},
		{"identity", "decimal(20,10)", "0.0000012345", "0.0000012345"},
		{"identity", "decimal(20,10)", "0.0000000123", "1.23E-8"},
		{"identity", "decimal(20,10)", "0", "0E-10"},
	} {
		transform, source := parseTransform(c.transform), parsePrimitive(c.typ)
		result := transform.resultType(source)
		value, ok := transform.apply(source, valueOf(t, source, c.text))
		require.True(t, ok, c)
		if assert.Equal(t, c.human, transform.human(result, value), c) && result.Kind.Layout() != FloatLayout {
			back, ok := transform.parseHuman(result, c.human)
			assert.True(t, ok, c)
			assert.Equal(t, value, back, c)
		}
	}
}

func TestOrdinalsCountFrom1970(t *testing.T) {
	timestamp := Type{Kind: Timestamp}
	for transform, want := range map[string][2]int64{"year": {-1, 47}, "month": {-1, 574}, "day": {-1, 17486}, "hour": {-1, 419686}} {
		for i, text := range []string{"1969-12-31T23:59:58", "2017-11-16T22:31:08"} {
			got, _ := parseTransform(transform).apply(timestamp, valueOf(t, timestamp, text))
			assert.Equal(t, want[i], got.Int, "%s of %s", transform, text)
		}
	}
}

func TestTransformsThatCannotApplySayNothing(t *testing.T) {
	for transform, kind := range map[string]Kind{
		"void": Int, "zorder": Int, "bucket": Int, "bucket[0]": Int, "truncate[0]": Int, "truncate[-1]": Int, "day[1]": Date, "": Int,
		"hour": Date, "year": Long, "bucket[4]": Double, "truncate[4]": Date,
	} {
		_, ok := parseTransform(transform).apply(Type{Kind: kind}, IntValue(1))
		assert.False(t, ok, transform)
		assert.Equal(t, transform, parseTransform(transform).String())
	}
}

func TestSpecFields(t *testing.T) {
	var spec Spec
	require.NoError(t, json.Unmarshal([]byte(`{"spec-id":3,"fields":[
		{"name":"unnumbered","source-id":1,"transform":"identity"},
		{"name":"one","field-id":1007,"source-ids":[2],"transform":"Bucket[ 4 ]"},
		{"name":"several","field-id":1008,"source-ids":[1,2],"transform":"bucket[4]"}]}`), &spec))
	assert.Equal(t, Spec{ID: 3, Fields: []PartitionField{
		{ID: 1000, Name: "unnumbered", SourceID: 1, Transform: Transform{identity, 0, "identity"}},
		{ID: 1007, Name: "one", SourceID: 2, Transform: Transform{bucket, 4, "Bucket[ 4 ]"}},
		{ID: 1008, Name: "several", SourceID: NoID, Transform: Transform{unknownTransform, 4, "bucket[4]"}},
	}}, spec)
	assert.ErrorContains(t, json.Unmarshal([]byte(`{"fields":[{"name":"x","transform":"day"}]}`), &spec), "no source-id")
}
