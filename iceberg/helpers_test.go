package iceberg

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// object is JSON in the making.
type object = map[string]any

func toJSON(tb testing.TB, value any) []byte {
	text, err := json.Marshal(value)
	require.NoError(tb, err)
	return text
}

func schemaFrom(tb testing.TB, fields string) *Schema {
	schema := new(Schema)
	require.NoError(tb, json.Unmarshal([]byte(`{"type":"struct","fields":[`+fields+`]}`), schema))
	return schema
}

// flatSchema numbers columns such as "id long" from 1.
func flatSchema(tb testing.TB, columns ...string) *Schema {
	fields := make([]string, len(columns))
	for i, column := range columns {
		name, typ, _ := strings.Cut(column, " ")
		fields[i] = fmt.Sprintf(`{"id":%d,"name":%q,"type":%q}`, i+1, name, typ)
	}
	return schemaFrom(tb, strings.Join(fields, ","))
}

// specOn partitions by column 1, once for each transform.
func specOn(id int, transforms ...string) *Spec {
	spec := &Spec{ID: id}
	for i, transform := range transforms {
		spec.Fields = append(spec.Fields, PartitionField{ID: 1000 + i, Name: fmt.Sprint("p", i), SourceID: 1, Transform: parseTransform(transform)})
	}
	return spec
}

// tableOf has one column, c, and one spec.
func tableOf(tb testing.TB, typ string, transforms ...string) *Definitions {
	return &Definitions{Schemas: []*Schema{flatSchema(tb, "c "+typ)}, Specs: []*Spec{specOn(0, transforms...)}}
}

func valueOf(tb testing.TB, typ Type, text string) Value {
	if text == "null" {
		return Value{}
	}
	value, err := ParseText(typ, text)
	require.NoError(tb, err)
	return value
}

func littleEndian(number any) []byte {
	data, _ := binary.Append(nil, binary.LittleEndian, number)
	return data
}
