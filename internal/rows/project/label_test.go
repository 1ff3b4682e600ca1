package project_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/iceberg"
	"bergfs/internal/fault"
	"bergfs/internal/rows/project"
)

func bare(names ...string) fields {
	var stored fields
	for _, name := range names {
		stored = append(stored, field(noID, name, "int"))
	}
	return stored
}

func TestColumnsWithoutIDs(t *testing.T) {
	a := field(1, "a", "int")
	b := field(2, "b", "int")
	byName := project.Origin{Fallback: project.ByName}
	points := func(id, elementID int, name string, members ...iceberg.Field) iceberg.Field {
		return nested(id, name, iceberg.List, nested(elementID, "element", iceberg.Struct, members...))
	}
	deleteOrigin := mapped(t, `[{"field-id": 1, "names": ["old"]}]`)
	deleteOrigin.Fallback = project.AlwaysByName
	for name, c := range map[string]struct {
		stored, want     fields
		origin           project.Origin
		rows, got, fails string
	}{
		"by name": {stored: bare("b", "spare", "a"), want: fields{a, b, field(3, "added", "int")}, origin: byName,
			rows: `{"a":1,"b":2,"spare":3}`, got: `{"a":1,"b":2,"added":null}`},
		"by name inside a list": {stored: fields{points(noID, noID, "l", bare("b", "spare")...)}, want: fields{points(7, 8, "l", a, b)}, origin: byName,
			rows: `{"l":[{"b":2,"spare":3}]}`, got: `{"l":[{"a":null,"b":2}]}`},
		"by a former name": {stored: bare("was", "b"), want: fields{a, b},
			origin: project.Origin{Fallback: project.ByName, Schemas: []fields{{a, b}, {field(1, "was", "int"), b}}},
			rows:   `{"was":1,"b":2}`, got: `{"a":1,"b":2}`},
		"the present name outranks a former one": {stored: bare("b"), want: fields{a, b},
			origin: project.Origin{Fallback: project.ByName, Schemas: []fields{{a, b}, {field(1, "b", "int")}}},
			rows:   `{"b":2}`, got: `{"a":null,"b":2}`},
		"no known name":                 {stored: bare("x", "y"), want: fields{a, b}, origin: byName, fails: `the schema has none of its columns, such as "x"`},
		"no known name inside a struct": {stored: fields{points(noID, noID, "l", bare("x")...)}, want: fields{points(7, 8, "l", a)}, origin: byName, fails: `"l.element.x"`},
		"Hive's placeholders": {stored: bare("_col0", "_col1"), want: fields{b, a}, origin: byName,
			rows: `{"_col0":1,"_col1":2}`, got: `{"b":2,"a":1}`},
		"placeholders that are the table's names": {stored: bare("_col1", "_col0"), want: fields{field(1, "_col0", "int"), field(2, "_col1", "int")}, origin: byName,
			rows: `{"_col0":1,"_col1":2}`, got: `{"_col0":1,"_col1":2}`},
		"a delete file's column that the mapping lacks": {stored: bare("b", "old"), want: fields{a, b}, origin: deleteOrigin,
			rows: `{"old":1,"b":2}`, got: `{"a":1,"b":2}`},

		"by name where positions would leave nulls": {stored: bare("a", "City"), want: fields{a, field(3, "city", "int")},
			rows: `{"a":1,"City":2}`, got: `{"a":1,"city":2}`},
		"neither positions nor names": {stored: bare("x", "City"), want: fields{a, field(3, "city", "int")}, fails: `whether its "x" is the table's "a"`},
		"by position after a drop and an add": {stored: bare("a", "b"), want: fields{a, field(3, "b", "int")},
			origin: project.Origin{Schemas: []fields{{a, field(3, "b", "int")}, {a, b}}},
			rows:   `{"a":1,"b":2}`, got: `{"a":1,"b":null}`},

		"another case": {stored: fields{points(noID, noID, "L", bare("B", "A")...)}, want: fields{points(7, 8, "l", a, b)}, origin: byName,
			rows: `{"L":[{"A":1,"B":2}]}`, got: `{"l":[{"a":1,"b":2}]}`},
		"another case below positions": {stored: fields{nested(noID, "s", iceberg.Struct, bare("B")...)}, want: fields{nested(1, "s", iceberg.Struct, b)},
			rows: `{"s":{"B":2}}`, got: `{"s":{"b":2}}`},
		"another case than the mapping's": {stored: fields{points(noID, noID, "L", bare("B", "a")...)}, want: fields{points(7, 8, "l", a, b)},
			origin: mapped(t, `[{"field-id": 7, "names": ["l"], "fields": [{"field-id": 8, "names": ["element"], "fields": [
				{"field-id": 1, "names": ["a"]}, {"field-id": 2, "names": ["b"]}]}]}]`),
			rows: `{"L":[{"a":1,"B":2}]}`, got: `{"l":[{"a":1,"b":2}]}`},
		"the exact case wins": {stored: bare("A", "a"), want: fields{a}, origin: byName, rows: `{"A":9,"a":1}`, got: `{"a":1}`},
		"two stored cases":    {stored: bare("Ab", "aB"), want: fields{field(1, "ab", "int")}, origin: byName, fails: "two columns"},
		"two wanted cases":    {stored: bare("AB"), want: fields{field(1, "ab", "int"), field(2, "Ab", "int")}, origin: byName, fails: "only in case"},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := read(t, c.stored, c.want, c.origin, c.rows)
			if c.fails != "" {
				require.ErrorContains(t, err, c.fails)
				assert.NotEmpty(t, fault.Remedy(err))
				return
			}
			require.NoError(t, err)
			assert.Equal(t, c.got, got)
		})
	}
}

func TestPositionsThatDisagreeWithNamesAreReported(t *testing.T) {
	want := fields{field(1, "payer", "int"), field(2, "payee", "int")}
	p, err := plan(bare("payee", "payer"), want, project.Origin{})
	require.NoError(t, err)
	assert.ElementsMatch(t, want, p.Misplaced())

	p, err = plan(bare("PAYER", "other"), want, project.Origin{})
	require.NoError(t, err)
	assert.Empty(t, p.Misplaced())
}

func TestRenamed(t *testing.T) {
	list := func(name string, members ...iceberg.Field) iceberg.Field {
		return nested(4, name, iceberg.List, nested(5, "element", iceberg.Struct, members...))
	}
	stored := fields{field(1, "cust", "int"), field(2, "note", "int"), field(3, "gone", "int"), list("items", field(6, "n", "int"), field(7, "same", "int"))}
	schema := fields{field(1, "customer", "int"), field(8, "note", "int"), list("lines", field(6, "count", "int"), field(7, "same", "int"))}
	phrases, err := project.Renamed(stored, project.Origin{Schemas: []fields{schema}})
	require.NoError(t, err)
	assert.Equal(t, []string{
		`"cust" is now "customer"`,
		`"note" was dropped, and another column now has its name`,
		`"items" is now "lines"`,
		`"items.element.n" is now "lines.element.count"`,
	}, phrases)

	phrases, err = project.Renamed(stored, project.Origin{Schemas: []fields{stored}})
	require.NoError(t, err)
	assert.Empty(t, phrases)
}
