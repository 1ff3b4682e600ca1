package testtable

import (
	"fmt"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"
)

// Column is a field of a schema.
type Column struct {
	Name string
	// Type is "struct", "list", "map", or one of boolean, int, long, float, double,
	// decimal(P,S) with P up to 18, date, time, timestamp, timestamptz, timestamp_ns,
	// timestamptz_ns, string, uuid and binary.
	Type     string
	Required bool
	// Fields are a struct's fields, a list's element, or a map's key and value.
	Fields []Column

	id int
}

// Columns returns optional columns from pairs such as "id long".
func Columns(pairs ...string) []Column {
	columns := make([]Column, len(pairs))
	for i, pair := range pairs {
		cut := strings.LastIndexByte(pair, ' ')
		columns[i] = Column{Name: pair[:cut], Type: pair[cut+1:]}
	}
	return columns
}

// Struct returns a struct column.
func Struct(name string, fields ...Column) Column {
	return Column{Name: name, Type: "struct", Fields: fields}
}

// List returns a list column with primitive elements.
func List(name, element string) Column {
	return Column{Name: name, Type: "list", Fields: Columns("element " + element)}
}

// Map returns a map column with string keys and primitive values.
func Map(name, value string) Column {
	return Column{Name: name, Type: "map", Fields: []Column{{Name: "key", Type: "string", Required: true}, {Name: "value", Type: value}}}
}

// ID returns the field id of a column of one of a table's schemas.
func (c Column) ID() int { return c.id }

// Decimal returns a decimal column's precision and scale, or zeros.
func (c Column) Decimal() (precision, scale int) {
	if strings.HasPrefix(c.Type, "decimal") {
		_, _ = fmt.Sscanf(c.Type, "decimal(%d,%d)", &precision, &scale) // zeros say so
	}
	return precision, scale
}

// Schema is one version of a table's columns. It never changes.
type Schema struct {
	ID      int
	Columns []Column
}

// Names returns the names of the top-level columns.
func (s *Schema) Names() (names []string) {
	for _, column := range s.Columns {
		names = append(names, column.Name)
	}
	return names
}

// leaves returns the primitive columns outside lists and maps, named by dotted path.
func leaves(columns []Column) (found []Column) {
	for _, column := range columns {
		if column.Type == "struct" {
			for _, leaf := range leaves(column.Fields) {
				leaf.Name = column.Name + "." + leaf.Name
				found = append(found, leaf)
			}
		} else if column.Fields == nil {
			found = append(found, column)
		}
	}
	return found
}

func (t *Table) leaf(name string) Column {
	all := leaves(t.Schema().Columns)
	i := slices.IndexFunc(all, func(c Column) bool { return c.Name == name })
	require.GreaterOrEqual(t.t, i, 0, "no primitive column %q", name)
	return all[i]
}

// Schema returns the current schema.
func (t *Table) Schema() *Schema { return t.schemas[len(t.schemas)-1] }

// Schemas returns all that the table has had, oldest first.
func (t *Table) Schemas() []*Schema { return slices.Clone(t.schemas) }

// number gives a field id to each column that has none.
func (t *Table) number(columns []Column) []Column {
	columns = slices.Clone(columns)
	for i := range columns {
		if columns[i].id == 0 {
			t.lastColumnID++
			columns[i].id = t.lastColumnID
		}
	}
	for i := range columns {
		columns[i].Fields = t.number(columns[i].Fields)
	}
	return columns
}

// Alter commits a new schema. The edit gets a copy of the current columns, and may
// rename, reorder, promote, drop and add them: a column keeps its field id.
func (t *Table) Alter(edit func(columns []Column) []Column) {
	columns := t.number(edit(t.number(t.Schema().Columns)))
	t.schemas = append(t.schemas, &Schema{ID: len(t.schemas), Columns: columns})
	for _, spec := range t.specs {
		spec.follow(leaves(columns))
	}
	t.Publish()
}

// AddColumn commits a schema with one more column.
func (t *Table) AddColumn(column Column) {
	t.Alter(func(columns []Column) []Column { return append(columns, column) })
}

func structJSON(columns []Column) object {
	fields := make([]object, len(columns))
	for i, c := range columns {
		fields[i] = object{"id": c.id, "name": c.Name, "required": c.Required, "type": typeJSON(c)}
	}
	return object{"type": "struct", "fields": fields}
}

func typeJSON(c Column) any {
	switch c.Type {
	case "struct":
		return structJSON(c.Fields)
	case "list":
		element := c.Fields[0]
		return object{"type": "list", "element-id": element.id, "element": typeJSON(element), "element-required": element.Required}
	case "map":
		key, value := c.Fields[0], c.Fields[1]
		return object{
			"type": "map", "key-id": key.id, "key": typeJSON(key),
			"value-id": value.id, "value": typeJSON(value), "value-required": value.Required,
		}
	}
	return c.Type
}

func (s *Schema) json() object {
	schema := structJSON(s.Columns)
	schema["schema-id"] = s.ID
	return schema
}
