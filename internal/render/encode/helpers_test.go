package encode

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"bergfs/iceberg"
	"bergfs/internal/format/column"
)

// null stands for a null among the texts of values.
const null = "\x00null"

// rowType takes columns as "name type", where a nested type is the spec's JSON.
func rowType(t testing.TB, columns ...string) *iceberg.Type {
	t.Helper()
	fields := make([]string, len(columns))
	for i, column := range columns {
		name, kind, _ := strings.Cut(column, " ")
		if !strings.HasPrefix(kind, "{") {
			kind = `"` + kind + `"`
		}
		quoted, err := json.Marshal(name)
		require.NoError(t, err)
		fields[i] = fmt.Sprintf(`{"id":%d,"name":%s,"required":false,"type":%s}`, i+1, quoted, kind)
	}
	var schema iceberg.Schema
	require.NoError(t, json.Unmarshal([]byte(`{"fields":[`+strings.Join(fields, ",")+`]}`), &schema))
	return &iceberg.Type{Kind: iceberg.Struct, Fields: schema.Fields}
}

// add appends primitives, given as text.
func add(t testing.TB, v *column.Vector, texts ...string) {
	t.Helper()
	for _, text := range texts {
		var value iceberg.Value
		if text != null {
			var err error
			value, err = iceberg.ParseText(*v.Type, text)
			require.NoError(t, err)
		}
		v.Append(value)
	}
}

func batchOf(t testing.TB, rowType *iceberg.Type, rows ...[]string) *column.Vector {
	t.Helper()
	batch := column.New(rowType)
	for _, row := range rows {
		for i, text := range row {
			add(t, batch.Children[i], text)
		}
		batch.EndRow(false)
	}
	return batch
}

// single returns one row of one column, named c.
func single(t testing.TB, kind, text string) *column.Vector {
	t.Helper()
	return batchOf(t, rowType(t, "c "+kind), []string{text})
}

func everyRow(batch *column.Vector) []int32 {
	rows := make([]int32, batch.Len)
	for i := range rows {
		rows[i] = int32(i)
	}
	return rows
}

func encoded(t testing.TB, lines Lines, batch *column.Vector) string {
	t.Helper()
	text, err := lines.Append(nil, batch, everyRow(batch))
	require.NoError(t, err)
	return string(text)
}
