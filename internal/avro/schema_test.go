package avro

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/fault"
)

func TestLogicalTypesSurviveWhetherOrNotHambaKnowsThem(t *testing.T) {
	for schema, want := range map[string]Type{
		`{"type":"int","logicalType":"date"}`:                                                  {Kind: Int, Logical: "date"},
		`{"type":"long","logicalType":"timestamp-micros"}`:                                     {Kind: Long, Logical: "timestamp-micros"},
		`{"type":"long","logicalType":"timestamp-nanos"}`:                                      {Kind: Long, Logical: "timestamp-nanos"},
		`{"type":"fixed","name":"u","size":16,"logicalType":"uuid"}`:                           {Kind: Fixed, Logical: "uuid", Size: 16},
		`{"type":"fixed","name":"d","size":4,"logicalType":"decimal","precision":9,"scale":2}`: {Kind: Fixed, Logical: "decimal", Size: 4, Precision: 9, Scale: 2},
		`{"type":"bytes","logicalType":"decimal","precision":38}`:                              {Kind: Bytes, Logical: "decimal", Precision: 38},
		`{"type":"array","items":"int","logicalType":"map"}`:                                   {Kind: Array, Logical: "map"},
	} {
		got := mustType(t, schema)
		assert.Equal(t, want, Type{Kind: got.Kind, Logical: got.Logical, Size: got.Size, Precision: got.Precision, Scale: got.Scale}, schema)
	}
}

func TestFieldIDsIllegalNamesAndReferences(t *testing.T) {
	record := mustType(t, `{"type":"record","name":"r102","fields":[
		{"name":"1st col.x","field-id":2147483546,"type":{"type":"fixed","name":"f","size":3}},
		{"name":"again","field-id":"7","type":"f"},
		{"name":"bare","type":{"type":"enum","name":"e","symbols":["A","B"]}}]}`)
	var ids []int
	for _, field := range record.Fields {
		if id, ok := field.IntAttribute("field-id"); ok {
			ids = append(ids, id)
		}
	}
	assert.Equal(t, []int{2147483546, 7}, ids)
	assert.Equal(t, "1st col.x", record.Fields[0].Name)
	assert.Equal(t, 3, record.Fields[1].Type.Size)
	assert.Equal(t, []string{"A", "B"}, record.Fields[2].Type.Symbols)
}

func TestOneFilesNamesMeanNothingInAnother(t *testing.T) {
	assert.Equal(t, 1, mustType(t, `{"type":"fixed","name":"shared","size":1}`).Size)
	assert.Equal(t, 2, mustType(t, `{"type":"fixed","name":"shared","size":2}`).Size)
	_, err := parseSchema([]byte(`{"type":"array","items":"shared"}`))
	assert.Error(t, err)
}

// A writer's defaults play no part in reading its file, and Avro's Java reader
// does not check them.
func TestDefaultsThatDoNotFitAreIgnored(t *testing.T) {
	for _, field := range []string{`"type":["long","null"],"default":null`, `"type":["null","long"],"default":0`, `"type":"long","default":null`} {
		record, err := parseSchema([]byte(`{"type":"record","name":"r","fields":[{"name":"n",` + field + `}]}`))
		require.NoError(t, err, field)
		assert.Equal(t, Long, record.Fields[0].Type.NonNull().Kind)
	}
}

func TestNonNull(t *testing.T) {
	for schema, want := range map[string]Kind{
		`"int"`: Int, `["int"]`: Int, `["null","int"]`: Int, `["int","null"]`: Int, `["null"]`: Null,
		`["int","string"]`: Union, `["null","int","string"]`: Union,
	} {
		assert.Equal(t, want, mustType(t, schema).NonNull().Kind, schema)
	}
}

func TestInvalidSchemas(t *testing.T) {
	for _, schema := range []string{``, `long`, `"nosuch"`, `7`, `{}`, `{"type":"array"}`, `{"type":"record","name":"r"}`, `{"type":"fixed","name":"f","size":-1}`} {
		_, err := parseSchema([]byte(schema))
		assert.Error(t, err, schema)
	}
}

func recordOf(types ...string) string {
	fields := make([]string, len(types))
	for i, typ := range types {
		fields[i] = fmt.Sprintf(`{"name":"f%d","type":%s}`, i, typ)
	}
	return `{"type":"record","name":"r","namespace":"n","fields":[` + strings.Join(fields, ",") + `]}`
}

func TestEachRepeatedDefinitionIsReadWhereItStands(t *testing.T) {
	const (
		narrow = `{"type":"fixed","name":"d","size":3,"logicalType":"decimal","precision":5,"scale":2}`
		wide   = `{"type":"fixed","name":"n.d","size":4,"logicalType":"decimal","precision":9,"scale":1}`
		uuid   = `{"type":"fixed","name":"uuid_fixed","size":16,"logicalType":"uuid"}`
	)
	fields := mustType(t, recordOf(narrow, narrow, `"d"`, `["null",`+wide+`]`, uuid, `{"type":"array","items":`+uuid+`}`,
		recordOf(`"int"`), `{"type":"map","values":`+recordOf(narrow)+`}`,
		`{"type":"enum","name":"e","symbols":["A"]}`, `{"type":"enum","name":"e","symbols":["B"]}`)).Fields
	for _, field := range fields[:3] {
		assert.Equal(t, []int{3, 5, 2}, []int{field.Type.Size, field.Type.Precision, field.Type.Scale})
	}
	assert.Equal(t, []int{4, 1}, []int{fields[3].Type.NonNull().Size, fields[3].Type.NonNull().Scale})
	assert.Equal(t, "uuid", fields[5].Type.Items.Logical)
	assert.Equal(t, Int, fields[6].Type.Fields[0].Type.Kind)
	assert.Equal(t, 3, fields[7].Type.Items.Fields[0].Type.Size)
	assert.Equal(t, []string{"B"}, fields[9].Type.Symbols)

	_, err := parseSchema([]byte(recordOf(narrow, wide, `"d"`)))
	assert.ErrorContains(t, err, `"n.d", which it has defined in two ways`)
	assert.Contains(t, fault.Remedy(err), "its writer")
}
