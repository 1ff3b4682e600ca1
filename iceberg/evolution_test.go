package iceberg

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTypeChanges(t *testing.T) {
	for _, c := range []struct{ from, to, change string }{
		{"int", "long", "widened"},
		{"float", "double", "widened"},
		{"decimal(9, 2)", "decimal(18, 2)", "widened"},
		{"date", "timestamp", "widened"},
		{"date", "timestamp_ns", "widened"},
		{"unknown", "string", "widened"},
		{"long", "int", "narrowed"},
		{"date", "timestamptz", "retyped"},
		{"int", "double", "retyped"},
		{"fixed[2]", "fixed[3]", "retyped"},
		{"decimal(9, 2)", "decimal(18, 4)", "retyped"}, // the spec widens precision only
	} {
		before, after := flatSchema(t, "c "+c.from), flatSchema(t, "c "+c.to)
		assert.Equal(t, []SchemaChange{{FieldID: 1, Change: c.change, Name: "c", From: c.from, To: c.to}}, before.ChangesTo(after))
		if wide := before.WidenedTo(after); c.change == "widened" {
			assert.Equal(t, after.Digest, wide.Digest, c)
		} else {
			assert.Equal(t, c.from, wide.Fields[0].Type.String())
		}
	}
}

func TestChangesGoByFieldID(t *testing.T) {
	before := schemaFrom(t, `{"id":1,"name":"key","required":true,"type":"int"},{"id":2,"name":"note","type":"string"},
		{"id":3,"name":"place","type":{"type":"struct","fields":[{"id":4,"name":"zip","type":"int"}]}}`)
	after := schemaFrom(t, `{"id":3,"name":"address","type":{"type":"struct","fields":[{"id":4,"name":"zip","required":true,"type":"long"}]}},
		{"id":5,"name":"note","type":"string"},{"id":1,"name":"key","type":"int"}`)
	assert.Equal(t, []SchemaChange{
		{FieldID: 1, Change: "made-optional", Name: "key"},
		{FieldID: 2, Change: "dropped", Name: "note", Type: "string"},
		{FieldID: 3, Change: "renamed", Name: "address", From: "place", To: "address"},
		{FieldID: 4, Change: "widened", Name: "address.zip", From: "int", To: "long"},
		{FieldID: 4, Change: "made-required", Name: "address.zip"},
		{FieldID: 5, Change: "added", Name: "note", Type: "string"},
	}, before.ChangesTo(after))
	assert.Empty(t, before.ChangesTo(before))

	assert.Equal(t, "struct<zip: long>", before.WidenedTo(after).Fields[2].Type.String())
	assert.Equal(t, "struct<zip: int>", before.Fields[2].Type.String(), "a schema is never modified")
}

func TestColumnComesFromTheNewestSchemaThatHasIt(t *testing.T) {
	first, second, last := flatSchema(t, "a int", "b int"), flatSchema(t, "a int", "b long"), flatSchema(t, "a int")
	second.ID, last.ID = 1, 2
	table := &Definitions{Schemas: []*Schema{last, second, first}}
	column, schema, _ := table.Column(2)
	assert.Equal(t, Long, column.Type.Kind)
	assert.Same(t, second, schema)
	_, _, ok := table.Column(3)
	assert.False(t, ok)
}
