package variant

import (
	"encoding/hex"
	"math"
	"slices"
	"strings"
	"testing"

	reference "github.com/parquet-go/parquet-go/variant"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/iceberg"
	"bergfs/internal/fault"
	"bergfs/internal/format/column"
)

const noNames = "010000"

func unhex(t testing.TB, text string) []byte {
	data, err := hex.DecodeString(strings.ReplaceAll(text, " ", ""))
	require.NoError(t, err)
	return data
}

// spellings follow the encoding spec's table of primitive types.
var spellings = map[string]string{
	noNames + "00":                                      `null`,
	noNames + "04":                                      `true`,
	noNames + "08":                                      `false`,
	noNames + "0c ff":                                   `-1`,
	noNames + "10 0080":                                 `-32768`,
	noNames + "14 40e20100":                             `123456`,
	noNames + "18 ffffffffffffff7f":                     `9223372036854775807`,
	noNames + "1c 000000000000f03f":                     `1.0`,
	noNames + "1c 000000000000f0ff":                     `"-Infinity"`,
	noNames + "20 02 8c050000":                          `14.20`,
	noNames + "24 03 ffffffffffffffff":                  `-0.001`,
	noNames + "28 01 0000000000000000 0100000000000000": `1844674407370955161.6`,
	noNames + "2c 4e440000":                             `"2017-11-16"`,
	noNames + "30 0100000000000000":                     `"1970-01-01T00:00:00.000001+00:00"`,
	noNames + "34 ffffffffffffffff":                     `"1969-12-31T23:59:59.999999"`,
	noNames + "38 cdcccc3d":                             `0.1`,
	noNames + "38 0000c07f":                             `"NaN"`,
	noNames + "3c 02000000 00ff":                        `"00ff"`,
	noNames + "40 02000000 220a":                        `"\"\n"`,
	noNames + "44 40420f0000000000":                     `"00:00:01.000000"`,
	noNames + "48 0100000000000000":                     `"1970-01-01T00:00:00.000000001+00:00"`,
	noNames + "4c 0100000000000000":                     `"1970-01-01T00:00:00.000000001"`,
	noNames + "50 f79c3e09677c4bbda4793f349cb785e7":     `"f79c3e09-677c-4bbd-a479-3f349cb785e7"`,
	noNames + "0d 6e2f61":                               `"n/a"`,
	noNames + "02 00 00":                                `{}`,
	noNames + "03 02 000103 04 0c07":                    `[true,7]`,
	"01 02 000102 6261" + "02 02 0001 010002 0408":      `{"a":true,"b":false}`,
}

func TestAppendJSON(t *testing.T) {
	for encoded, want := range spellings {
		data := unhex(t, encoded)
		text, err := AppendJSON([]byte("x"), data)
		require.NoError(t, err, encoded)
		assert.Equal(t, "x"+want, string(text))
		for cut := range data {
			_, err := AppendJSON(nil, data[:cut])
			assert.Error(t, err, "%s cut at %d", encoded, cut)
		}
	}
}

func TestSplit(t *testing.T) {
	wantMetadata, wantValue, err := reference.Marshal(map[string]any{"name": strings.Repeat("x", 300), "n": 1})
	require.NoError(t, err)
	metadata, value, err := Split(slices.Concat(wantMetadata, wantValue))
	require.NoError(t, err)
	assert.Equal(t, wantMetadata, metadata)
	assert.Equal(t, wantValue, value)
	_, _, err = Split(wantMetadata)
	assert.Error(t, err)
}

// nest wraps a null in containers, whose heads lack only their last offset.
func nest(t *testing.T, depth int, head ...byte) []byte {
	value := []byte{typeNull}
	for range depth {
		value = append(appendNumber(slices.Clone(head), len(value), 2), value...)
	}
	return append(unhex(t, noNames), value...)
}

func TestBadValuesFail(t *testing.T) {
	for name, test := range map[string]struct {
		data []byte
		kind fault.Kind
	}{
		"later version":   {unhex(t, "020000 00"), fault.Unsupported},
		"later type":      {unhex(t, noNames+"fc"), fault.Unsupported},
		"shared elements": {nest(t, 100, 0x07, 2, 0, 0, 0, 0), fault.Damaged},
		"unnamed field":   {unhex(t, noNames+"02 01 00 0001 00"), fault.Damaged},
		"repeated field":  {unhex(t, "01 01 0001 61 02 02 0000 000102 0000"), fault.Damaged},
		"huge count":      {unhex(t, noNames+"13 ffffffff 00"), fault.Damaged},
	} {
		_, err := AppendJSON(nil, test.data)
		assert.True(t, fault.Is(err, test.kind), "%s: %v", name, err)
	}
}

func field(name string, kind iceberg.Kind, members ...iceberg.Field) iceberg.Field {
	return iceberg.Field{Name: name, Type: iceberg.Type{Kind: kind, Fields: members}}
}

func shredded(name string, typed iceberg.Kind, members ...iceberg.Field) iceberg.Field {
	return field(name, iceberg.Struct, field("typed_value", typed, members...), field("value", iceberg.Binary))
}

type group map[string]any

func fill(v *column.Vector, value any) {
	switch value := value.(type) {
	case group:
		for i, field := range v.Type.Fields {
			fill(v.Children[i], value[field.Name])
		}
		v.EndRow(false)
	case []any:
		for _, item := range value {
			fill(v.Children[0], item)
		}
		v.EndRow(false)
	case string:
		v.Append(iceberg.BytesValue(value))
	case int:
		v.Append(iceberg.IntValue(int64(value)))
	case iceberg.Value:
		v.Append(value)
	default:
		v.Append(iceberg.Value{})
	}
}

// assemble returns the rows as JSON, after checking that parquet-go reads them too.
func assemble(t *testing.T, root iceberg.Field, rows ...any) ([]string, error) {
	root.Type.Fields = append(slices.Clone(root.Type.Fields), field("metadata", iceberg.Binary))
	stored, dst := column.New(&root.Type), column.New(&iceberg.Type{Kind: iceberg.Variant})
	for _, row := range rows {
		fill(stored, row)
	}
	if err := Assemble(dst, stored); err != nil {
		return nil, err
	}
	texts := make([]string, dst.Len)
	for row := range texts {
		if dst.IsNull(row) {
			continue
		}
		metadata, value, err := Split(dst.Bytes(row))
		require.NoError(t, err)
		_, err = reference.Unmarshal(metadata, value)
		require.NoError(t, err)
		text, err := AppendJSON(nil, dst.Bytes(row))
		require.NoError(t, err)
		texts[row] = string(text)
	}
	return texts, nil
}

func typed(value any) group { return group{"typed_value": value} }

func TestAssemblePrimitives(t *testing.T) {
	const empty = "\x01\x00"
	texts, err := assemble(t, shredded("", iceberg.Long),
		group{"metadata": empty, "typed_value": 34}, group{"metadata": empty, "value": "\x00"},
		group{"metadata": empty, "value": "\x0dn/a"}, group{"metadata": empty}, nil)
	require.NoError(t, err)
	assert.Equal(t, []string{`34`, `null`, `"n/a"`, `null`, ``}, texts)

	for _, test := range []struct {
		t     iceberg.Type
		value any
		want  string
	}{
		{iceberg.Type{Kind: iceberg.Boolean}, 1, `true`},
		{iceberg.Type{Kind: iceberg.Boolean}, 0, `false`},
		{iceberg.Type{Kind: iceberg.Int}, math.MinInt32, `-2147483648`},
		{iceberg.Type{Kind: iceberg.Float}, iceberg.FloatValue(float64(float32(0.1))), `0.1`},
		{iceberg.Type{Kind: iceberg.Double}, iceberg.FloatValue(-2.5), `-2.5`},
		{iceberg.Type{Kind: iceberg.Decimal, Precision: 9, Scale: 2}, iceberg.DecimalValue(iceberg.Int128Of(-150)), `-1.50`},
		{iceberg.Type{Kind: iceberg.Decimal, Precision: 18, Scale: 1}, iceberg.DecimalValue(iceberg.Int128Of(1e12)), `100000000000.0`},
		{iceberg.Type{Kind: iceberg.Decimal, Precision: 38}, iceberg.DecimalValue(iceberg.Int128{High: -1}), `-18446744073709551616`},
		{iceberg.Type{Kind: iceberg.Date}, -1, `"1969-12-31"`},
		{iceberg.Type{Kind: iceberg.Time}, 1, `"00:00:00.000001"`},
		{iceberg.Type{Kind: iceberg.Timestamp}, 1, `"1970-01-01T00:00:00.000001"`},
		{iceberg.Type{Kind: iceberg.TimestampTzNs}, 1, `"1970-01-01T00:00:00.000000001+00:00"`},
		{iceberg.Type{Kind: iceberg.Binary}, "ab", `"6162"`},
		{iceberg.Type{Kind: iceberg.UUID}, "0000111122223333", `"30303030-3131-3131-3232-323233333333"`},
	} {
		root := field("", iceberg.Struct, iceberg.Field{Name: "typed_value", Type: test.t})
		texts, err := assemble(t, root, group{"metadata": empty, "typed_value": test.value})
		require.NoError(t, err)
		assert.Equal(t, []string{test.want}, texts)
	}
}

func TestAssembleObjectsAndArrays(t *testing.T) {
	const names, email = "\x01\x02\x00\x04\x09typeemail", "\x02\x01\x01\x00\x02\x05u"
	event := shredded("", iceberg.Struct, shredded("type", iceberg.String), shredded("tags", iceberg.List, shredded("element", iceberg.String)))
	row := func(value, typed any) group { return group{"metadata": names, "value": value, "typed_value": typed} }
	texts, err := assemble(t, event,
		row(nil, group{"type": typed("noop")}),
		row(email, group{"type": typed("login")}),
		row(email, group{"type": group{}}),
		row("\x05x", nil),
		row(nil, group{"type": group{"value": "\x00"}}),
		row(nil, group{}),
		row(email, group{"tags": typed([]any{typed("horror"), group{"value": "\x00"}, group{}})}),
		row(nil, group{"tags": typed([]any{})}),
		row(nil, group{"tags": typed(slices.Repeat([]any{typed("a")}, 300))}),
	)
	require.NoError(t, err)
	assert.Equal(t, []string{
		`{"type":"noop"}`, `{"email":"u","type":"login"}`, `{"email":"u"}`, `"x"`, `{"type":null}`, `{}`,
		`{"email":"u","tags":["horror",null,null]}`, `{"tags":[]}`, `{"tags":[` + strings.Repeat(`"a",`, 299) + `"a"]}`,
	}, texts)

	for name, invalid := range map[string]group{
		"field in both":       row("\x02\x01\x00\x00\x01\x00", group{"type": typed("login")}),
		"not an object":       row("\x05a", group{}),
		"value and primitive": row(nil, group{"type": group{"value": "\x00", "typed_value": "a"}}),
		"empty value":         row("", nil),
		"no metadata":         {"value": "\x00"},
	} {
		_, err := assemble(t, event, invalid)
		assert.Error(t, err, name)
	}
}
