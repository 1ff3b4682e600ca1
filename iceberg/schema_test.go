package iceberg

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/fault"
)

func TestPrimitiveSpellings(t *testing.T) {
	for _, name := range []string{"unknown", "boolean", "int", "long", "float", "double", "date", "time", "timestamp", "timestamptz",
		"timestamp_ns", "timestamptz_ns", "string", "uuid", "binary", "variant", "geometry", "geography"} {
		assert.Equal(t, name, parsePrimitive(name).Kind.String())
	}
	for spelling, want := range map[string]Type{
		"decimal(9,2)":                    {Kind: Decimal, Precision: 9, Scale: 2},
		"decimal(9, 2)":                   {Kind: Decimal, Precision: 9, Scale: 2},
		" DECIMAL( 38 , 0 ) ":             {Kind: Decimal, Precision: 38},
		"fixed[16]":                       {Kind: Fixed, Length: 16},
		"fixed[ 3 ]":                      {Kind: Fixed, Length: 3},
		"Long":                            {Kind: Long},
		"geometry(srid:4326)":             {Kind: Geometry, Detail: "srid:4326"},
		"geography(OGC:CRS84, spherical)": {Kind: Geography, Detail: "OGC:CRS84, spherical"},
	} {
		assert.Equal(t, want, parsePrimitive(spelling), spelling)
		assert.Equal(t, want, parsePrimitive(want.String()), spelling)
	}
	for _, spelling := range []string{"", "decimal", "decimal(39,0)", "fixed", "fixed[-1]", "struct", "vector[3]"} {
		assert.Equal(t, Type{Kind: Unrecognized, Detail: spelling}, parsePrimitive(spelling))
	}
}

const nestedFields = `
	{"id":1,"name":"id","required":true,"type":"long","doc":"the key"},
	{"id":2,"name":"place","type":{"type":"struct","fields":[{"id":5,"name":"city","type":"string","initial-default":"Oslo","write-default":"Rome"}]}},
	{"id":3,"name":"tags","type":{"type":"list","element-id":6,"element-required":true,"element":"string"}},
	{"id":4,"name":"by","type":{"type":"map","key-id":7,"key":"int","value-id":8,"value-required":false,
		"value":{"type":"struct","fields":[{"id":9,"name":"n","type":"int","initial-default":null}]}}}`

func TestNestedColumns(t *testing.T) {
	type place struct {
		id                 int
		path               string
		indexes            []int
		required, repeated bool
		initial            string
	}
	schema := schemaFrom(t, nestedFields)
	var got []place
	for _, c := range schema.Columns() {
		got = append(got, place{c.ID, c.Path, c.Indexes, c.Required, c.Repeated, string(c.InitialDefault)})
	}
	assert.Equal(t, []place{
		{1, "id", []int{0}, true, false, ""},
		{2, "place", []int{1}, false, false, ""},
		{5, "place.city", []int{1, 0}, false, false, `"Oslo"`},
		{3, "tags", []int{2}, false, false, ""},
		{6, "tags.element", []int{2, 0}, true, true, ""},
		{4, "by", []int{3}, false, false, ""},
		{7, "by.key", []int{3, 0}, true, true, ""},
		{8, "by.value", []int{3, 1}, false, true, ""},
		{9, "by.value.n", []int{3, 1, 0}, false, true, ""},
	}, got)
	assert.Equal(t, "map<int, struct<n: int>>", schema.Fields[3].Type.String())
}

func TestFindColumn(t *testing.T) {
	schema := schemaFrom(t, nestedFields+`,{"id":10,"name":"ab","type":"int"},{"id":11,"name":"AB","type":"int"}`)
	for path, id := range map[string]int{"id": 1, "ID": 1, "Place.City": 5, "ab": 10, "AB": 11} {
		column, err := schema.Find(path)
		require.NoError(t, err)
		assert.Equal(t, id, column.ID, path)
	}
	for _, path := range []string{"", "city", "Ab", "tags.element", "by.value.n"} {
		_, err := schema.Find(path)
		assert.True(t, fault.Is(err, fault.Invalid), path)
		assert.Contains(t, fault.Remedy(err), "id, place, place.city")
	}
}

func TestDamagedSchemas(t *testing.T) {
	for text, cause := range map[string]string{
		`{"type":"struct"}`:                                                                      "no fields",
		`{"fields":[{"name":"a","type":"int"}]}`:                                                 "lacks an id",
		`{"fields":[{"id":1,"name":"a"}]}`:                                                       "lacks an id or a type",
		`{"fields":[{"id":1,"name":"a","type":{"type":"list","element":"int"}}]}`:                "lacks an id",
		`{"fields":[{"id":1,"name":"a","type":{"type":"list","element-id":1,"element":"int"}}]}`: "share the field id 1",
	} {
		assert.ErrorContains(t, json.Unmarshal([]byte(text), new(Schema)), cause, text)
	}
}

func TestDigestFollowsWhatDecidesTheRows(t *testing.T) {
	digest := schemaFrom(t, `{"id":1,"name":"a","type":"decimal(9,2)"}`).Digest
	for field, same := range map[string]bool{
		`{"id":1,"name":"a","type":"decimal(9, 2)","doc":"d","write-default":"1.00"}`: true,
		`{"id":2,"name":"a","type":"decimal(9,2)"}`:                                   false,
		`{"id":1,"name":"b","type":"decimal(9,2)"}`:                                   false,
		`{"id":1,"name":"a","type":"decimal(10,2)"}`:                                  false,
		`{"id":1,"name":"a","type":"decimal(9,2)","required":true}`:                   false,
		`{"id":1,"name":"a","type":"decimal(9,2)","initial-default":"1.00"}`:          false,
	} {
		assert.Equal(t, same, schemaFrom(t, field).Digest == digest, field)
	}
}

func TestNameMapping(t *testing.T) {
	mapping, err := ParseNameMapping(`[{"field-id":1,"names":["id","record_id"]},{"names":["extra"]},
		{"field-id":2,"names":["a.b"],"fields":[{"field-id":3,"names":["element"]}]}]`)
	require.NoError(t, err)
	for name, want := range map[string]*int{"id": new(1), "record_id": new(1), "a.b": new(2), "extra": nil, "a": nil, "ID": nil, "element": nil} {
		field, _ := mapping.Find(name)
		assert.Equal(t, want, field.ID, name)
	}
	parent, _ := mapping.Find("a.b")
	child, _ := parent.Fields.Find("element")
	assert.Equal(t, new(3), child.ID)

	mapping, err = ParseNameMapping("")
	assert.NoError(t, err)
	assert.Nil(t, mapping)
	_, err = ParseNameMapping("{}")
	assert.ErrorContains(t, err, "name mapping")
}
