package project_test

import (
	"encoding/json"
	"math"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/iceberg"
	"bergfs/internal/fault"
	"bergfs/internal/format/column"
	"bergfs/internal/rows/project"
	"bergfs/internal/testing/projecttest"
)

const noID = iceberg.NoID

type fields = []iceberg.Field

func field(id int, name, spelling string) iceberg.Field {
	var schema iceberg.Schema
	if err := json.Unmarshal([]byte(`{"fields": [{"id": 1, "name": "a", "type": "`+spelling+`"}]}`), &schema); err != nil {
		panic(err)
	}
	return iceberg.Field{ID: id, Name: name, Type: schema.Fields[0].Type}
}

func nested(id int, name string, kind iceberg.Kind, members ...iceberg.Field) iceberg.Field {
	return iceberg.Field{ID: id, Name: name, Type: iceberg.Type{Kind: kind, Fields: members}}
}

func withDefault(f iceberg.Field, value string) iceberg.Field {
	f.InitialDefault = json.RawMessage(value)
	return f
}

func required(f iceberg.Field) iceberg.Field {
	f.Required = true
	return f
}

func mapped(t *testing.T, text string) project.Origin {
	mapping, err := iceberg.ParseNameMapping(text)
	require.NoError(t, err)
	return project.Origin{Mapping: mapping}
}

func plan(stored, want fields, origin project.Origin) (*project.Projection, error) {
	return project.New(stored, &iceberg.Type{Kind: iceberg.Struct, Fields: want}, origin)
}

// store appends a JSON value as a file's reader would, taking fields by name.
func store(t *testing.T, v *column.Vector, data json.RawMessage) {
	switch {
	case data == nil || string(data) == "null":
		v.Append(iceberg.Value{})
	case v.Type.Kind == iceberg.Struct:
		var byName map[string]json.RawMessage
		require.NoError(t, json.Unmarshal(data, &byName))
		for i, child := range v.Children {
			store(t, child, byName[v.Type.Fields[i].Name])
		}
		v.EndRow(false)
	case v.Type.Kind == iceberg.List:
		var elements []json.RawMessage
		require.NoError(t, json.Unmarshal(data, &elements))
		for _, element := range elements {
			store(t, v.Children[0], element)
		}
		v.EndRow(false)
	default:
		value, err := iceberg.ParseJSON(*v.Type, data)
		require.NoError(t, err)
		v.Append(value)
	}
}

// apply projects rows of JSON that are separated by spaces.
func apply(t *testing.T, batch *project.Batch, rows string) (string, error) {
	batch.Stored.Reset()
	for row := range strings.FieldsSeq(rows) {
		store(t, batch.Stored, json.RawMessage(row))
	}
	wanted, err := batch.Apply()
	if err != nil {
		return "", err
	}
	return strings.Join(projecttest.Spell(wanted), " "), nil
}

func read(t *testing.T, stored, want fields, origin project.Origin, rows string) (string, error) {
	p, err := plan(stored, want, origin)
	if err != nil {
		return "", err
	}
	return apply(t, p.NewBatch(), rows)
}

func TestColumns(t *testing.T) {
	a, b := field(1, "a", "int"), field(2, "b", "int")
	bareA, bareB := field(noID, "a", "int"), field(noID, "b", "int")
	x, y := withDefault(field(4, "x", "int"), "0"), withDefault(field(5, "y", "int"), "0")
	point := nested(3, "p", iceberg.Struct, x, y)
	list := func(id, elementID int, members ...iceberg.Field) iceberg.Field {
		return nested(id, "l", iceberg.List, nested(elementID, "element", iceberg.Struct, members...))
	}
	constant := func(id int, value iceberg.Value) project.Origin {
		return project.Origin{Constants: map[int]iceberg.Value{id: value}}
	}
	for name, c := range map[string]struct {
		stored, want     fields
		origin           project.Origin
		rows, got, fails string
	}{
		"swapped names": {stored: fields{a, b}, want: fields{field(2, "a", "int"), field(1, "b", "int")},
			rows: `{"a":1,"b":2}`, got: `{"a":2,"b":1}`},
		"dropped and added again": {stored: fields{a}, want: fields{field(9, "a", "int")}, rows: `{"a":1} {}`, got: `{"a":null} {"a":null}`},
		"a default spares a stored null": {stored: fields{a}, want: fields{withDefault(a, "7"), withDefault(required(b), "8")},
			rows: `{}`, got: `{"a":null,"b":8}`},
		"a missing struct":            {stored: fields{a}, want: fields{point}, rows: `{}`, got: `{"p":null}`},
		"a struct's default":          {stored: fields{a}, want: fields{withDefault(point, `{}`)}, rows: `{}`, got: `{"p":{"x":0,"y":0}}`},
		"a struct's default in parts": {stored: fields{a}, want: fields{withDefault(point, `{"5": 2}`)}, rows: `{}`, got: `{"p":{"x":0,"y":2}}`},
		"a default inside a struct": {stored: fields{nested(3, "p", iceberg.Struct, x)}, want: fields{point},
			rows: `{"p":{"x":3}} {}`, got: `{"p":{"x":3,"y":0}} {"p":null}`},
		"a default inside a list": {stored: fields{list(1, 2, x)}, want: fields{list(1, 2, y)},
			rows: `{"l":[{"x":1},null]} {} {"l":[]}`, got: `{"l":[{"y":0},null]} {"l":null} {"l":[]}`},
		"defaults of lists and maps": {stored: fields{a}, want: fields{
			withDefault(list(2, 3, x), `[{"4": 1}, null]`),
			withDefault(nested(6, "m", iceberg.Map, field(7, "key", "string"), field(8, "value", "binary")), `{"keys": ["k"], "values": ["0aff"]}`),
		}, rows: `{} {}`, got: `{"l":[{"x":1},null],"m":{"k":"0aff"}} {"l":[{"x":1},null],"m":{"k":"0aff"}}`},
		"a bad default":             {stored: fields{a}, want: fields{withDefault(b, `"many"`)}, fails: `default of column "b"`},
		"a missing required column": {stored: fields{list(1, 2, x)}, want: fields{list(1, 2, required(field(9, "z", "int")))}, fails: `"l.element.z"`},
		"one id twice":              {stored: fields{a, field(1, "b", "int")}, want: fields{a}, fails: "two columns with the field id 1"},

		"a partition value wins": {stored: fields{a, b}, want: fields{withDefault(a, "7"), b}, origin: constant(1, iceberg.IntValue(5)),
			rows: `{"a":1,"b":2}`, got: `{"a":5,"b":2}`},
		"a null partition value": {stored: fields{b}, want: fields{withDefault(a, "7")}, origin: constant(1, iceberg.Value{}),
			rows: `{}`, got: `{"a":null}`},
		"a partition value in a missing struct": {stored: fields{a}, want: fields{point}, origin: constant(5, iceberg.IntValue(5)),
			rows: `{}`, got: `{"p":{"x":0,"y":5}}`},

		"by position": {stored: fields{bareB, bareA}, want: fields{a, b}, rows: `{"a":1,"b":2}`, got: `{"a":2,"b":1}`},
		"by name below the top": {stored: fields{list(noID, noID, bareB, bareA)}, want: fields{list(1, 2, field(3, "a", "int"), x)},
			fails: `whether its "l.element.b" is the table's "l.element.x"`},
		"members without ids": {stored: fields{list(3, noID, bareB, bareA)}, want: fields{list(3, 6, a, b, x)},
			rows: `{"l":[{"a":1,"b":2}]}`, got: `{"l":[{"a":1,"b":2,"x":0}]}`},
		"a mapping at depth": {stored: fields{field(noID, "a.b", "int"), list(3, noID, x, bareB)}, want: fields{a, list(3, 6, y, x)},
			origin: mapped(t, `[{"field-id": 1, "names": ["a", "a.b"]},
				{"field-id": 3, "names": ["other"], "fields": [{"field-id": 6, "names": ["element"], "fields": [{"field-id": 5, "names": ["b"]}]}]}]`),
			rows: `{"a.b":1,"l":[{"x":2,"b":3}]}`, got: `{"a":1,"l":[{"y":3,"x":2}]}`},
		"an id outranks the mapping": {stored: fields{bareB, a}, want: fields{a}, origin: mapped(t, `[{"field-id": 1, "names": ["b"]}]`),
			rows: `{"a":1,"b":2}`, got: `{"a":1}`},
		"a mapping of nothing": {stored: fields{bareA}, want: fields{a}, origin: mapped(t, `[{"field-id": 1, "names": ["z"]}]`), fails: "no field ids"},

		"unknown elements": {stored: fields{list(1, 2, x)}, want: fields{nested(1, "l", iceberg.List, field(2, "element", "unknown"))},
			rows: `{"l":[{"x":1}]}`, got: `{"l":[null]}`},
		"a struct as a list": {stored: fields{point}, want: fields{list(3, 4)}, fails: `column "l" is stored as struct`},
		"a variant": {stored: fields{nested(1, "v", iceberg.Struct, field(noID, "value", "binary"), field(noID, "metadata", "binary"))},
			want: fields{field(1, "v", "variant")}, rows: `{"v":{"metadata":"010000","value":"0c2a"}} {}`, got: `{"v":"0100000c2a"} {"v":null}`},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := read(t, c.stored, c.want, c.origin, c.rows)
			if c.fails != "" {
				require.ErrorContains(t, err, c.fails)
				return
			}
			require.NoError(t, err)
			assert.Equal(t, c.got, got)
		})
	}
}

func TestTypes(t *testing.T) {
	const fails, id = "", `"f79c3e09677c4bbda4793f349cb785e7"`
	for _, c := range [][4]string{
		{"int", "long", "-7", "-7"},
		{"long", "int", "-7", "-7"},
		{"long", "int", "2147483648", fails},
		{"float", "double", "0.1", "0.10000000149011612"},
		{"double", "float", "1", fails},
		{"decimal(4,2)", "decimal(20,2)", `"14.20"`, `"14.20"`},
		{"decimal(4,2)", "decimal(30,22)", `"-14.20"`, `"-14.2000000000000000000000"`},
		{"decimal(4,2)", "decimal(4,1)", `"14.20"`, `"14.2"`},
		{"decimal(4,2)", "decimal(4,1)", `"14.25"`, fails},
		{"decimal(4,2)", "decimal(4,3)", `"14.20"`, fails},
		{"date", "timestamp", `"9999-12-31"`, `"9999-12-31T00:00:00.000000"`},
		{"date", "timestamp_ns", `"1969-12-31"`, `"1969-12-31T00:00:00.000000000"`},
		{"date", "timestamp_ns", `"9999-12-31"`, fails},
		{"date", "timestamptz", `"2020-01-01"`, fails},
		{"timestamp", "timestamptz", `"2020-01-01T00:00:00"`, `"2020-01-01T00:00:00.000000+00:00"`},
		{"long", "time", "1", `"00:00:00.000001"`},
		{"long", "timestamp", "1", fails},
		{"binary", "string", `"6869"`, `"hi"`},
		{"string", "binary", `"hi"`, `"6869"`},
		{"fixed[16]", "uuid", id, `"f79c3e09-677c-4bbd-a479-3f349cb785e7"`},
		{"uuid", "fixed[16]", id, id},
		{"uuid", "binary", id, id},
		{"binary", "fixed[2]", `"6869"`, `"6869"`},
		{"binary", "uuid", `"6869"`, fails},
		{"fixed[2]", "fixed[3]", `"6869"`, fails},
		{"binary", "geography(srid:4326, spherical)", `"01"`, `"01"`},
		{"unknown", "string", "null", "null"},
		{"int", "unknown", "1", "null"},
		{"string", "int", `"1"`, fails},
		{"int", "tensor", "1", fails},
		{"tensor", "int", "null", fails},
	} {
		got, err := read(t, fields{field(1, "c", c[0])}, fields{field(1, "c", c[1])}, project.Origin{}, `{} {"c":`+c[2]+`}`)
		if c[3] == fails {
			assert.ErrorContains(t, err, `column "c"`, c)
			assert.Equal(t, c[0] == "tensor" || c[1] == "tensor", fault.Is(err, fault.Unsupported), c)
		} else if assert.NoError(t, err, c) {
			assert.Equal(t, `{"c":null} {"c":`+c[3]+`}`, got, c)
		}
	}
}

func TestBatchesShareMemoryAndFollowTheirNulls(t *testing.T) {
	x := field(2, "x", "int")
	p, err := plan(fields{nested(1, "p", iceberg.Struct, x)},
		fields{nested(1, "p", iceberg.Struct, x, withDefault(field(3, "y", "int"), "0"))}, project.Origin{})
	require.NoError(t, err)
	batch := p.NewBatch()
	spelled := strings.NewReplacer("s", `{"p":{"x":1,"y":0}}`, "n", `{"p":null}`)
	for _, pattern := range []string{"s s", "s n", "n s", "n s", "s s", "s", "s s s"} {
		got, err := apply(t, batch, spelled.Replace(pattern))
		require.NoError(t, err)
		assert.Equal(t, spelled.Replace(pattern), got)
	}
	wanted, err := batch.Apply()
	require.NoError(t, err)
	assert.Same(t, &batch.Stored.Children[0].Children[0].Ints[0], &wanted.Children[0].Children[0].Ints[0])
}

func TestStoresAndUnchanged(t *testing.T) {
	a, b := field(1, "a", "decimal(9,2)"), nested(2, "b", iceberg.List, field(3, "element", "int"))
	origin := project.Origin{Constants: map[int]iceberg.Value{1: {}}}
	for i, stored := range []fields{
		{a, b}, {b, a}, {b}, {a, b, field(4, "c", "int")}, {field(1, "z", "decimal(9,2)"), b}, {field(1, "a", "decimal(8,2)"), b},
		{a, nested(2, "b", iceberg.List, field(noID, "element", "int"))},
	} {
		p, err := plan(stored, fields{a, b}, origin)
		require.NoError(t, err)
		assert.Equal(t, []bool{i == 0, i != 2, true, i == 3}, []bool{p.Unchanged(), p.Stores(1), p.Stores(3), p.Stores(4)}, strconv.Itoa(i))
	}
}

// statistics is a file whose field at [1, 0] has one range.
type statistics struct {
	column.File
	known iceberg.Range
}

func (s statistics) Range(_ int, indexes []int) iceberg.Range {
	if len(indexes) == 2 && indexes[0] == 1 && indexes[1] == 0 {
		return s.known
	}
	return iceberg.Range{}
}

func TestRanges(t *testing.T) {
	between := func(lower, upper int64) iceberg.Range {
		return iceberg.Range{Lower: iceberg.IntValue(lower), Upper: iceberg.IntValue(upper), NoNaNs: true}
	}
	for _, c := range []struct {
		from, to    string
		known, want iceberg.Range
	}{
		{"int", "long", between(1, 2), between(1, 2)},
		{"date", "timestamp", between(-1, 1), between(-86_400e6, 86_400e6)},
		{"timestamp", "timestamp_ns", between(-1, 1), between(-1000, 1999)},
		{"timestamp_ns", "timestamp", between(-1, 1999), between(-1, 1)},
		{"timestamp", "timestamp_ns", between(0, math.MaxInt64), iceberg.Range{Lower: iceberg.IntValue(0), NoNaNs: true}},
	} {
		p, err := plan(fields{field(9, "dropped", "int"), nested(1, "s", iceberg.Struct, field(2, "c", c.from))}, fields{
			nested(1, "s", iceberg.Struct, withDefault(field(3, "inner", "int"), "7"), field(2, "c", c.to)),
			field(4, "absent", "int"), field(5, "partition", "int"), withDefault(field(6, "nan", "double"), `"NaN"`),
		}, project.Origin{Constants: map[int]iceberg.Value{5: iceberg.IntValue(8)}})
		require.NoError(t, err)
		assert.Equal(t, c.to == "timestamp_ns" && c.from == "timestamp", p.Picks()[0].Children[0].Nanos)
		exact := between(8, 8)
		exact.NoNulls = true
		for id, want := range map[int]iceberg.Range{
			2: c.want, 3: between(7, 7), 4: {OnlyNulls: true, NoNaNs: true}, 5: exact, 6: {NoNulls: true}, 9: {},
		} {
			assert.Equal(t, want, p.Range(statistics{known: c.known}, 0, id), "%s as %s, field %d", c.from, c.to, id)
		}
	}
}
