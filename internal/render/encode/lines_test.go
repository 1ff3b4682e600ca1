package encode

import (
	"encoding/csv"
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/iceberg"
	"bergfs/internal/format/column"
)

func TestPrimitivesAreSpelledAlikeInCSVAndJSON(t *testing.T) {
	for _, c := range []struct {
		kind, value, want string
		isLiteral         bool
	}{
		{"boolean", "TRUE", "true", true},
		{"int", "-2147483648", "-2147483648", true},
		{"long", "9223372036854775807", "9223372036854775807", true},
		{"float", "0.1", "0.1", true},
		{"double", "0.30000000000000004", "0.30000000000000004", true},
		{"double", "nan", "NaN", false},
		{"float", "inf", "Infinity", false},
		{"double", "-inf", "-Infinity", false},
		{"decimal(9, 2)", "14.2", "14.20", false},
		{"decimal(38, 10)", "-1e-10", "-0.0000000001", false},
		{"decimal(38, 0)", strings.Repeat("9", 38), strings.Repeat("9", 38), false},
		{"date", "0001-01-01", "0001-01-01", false},
		{"time", "22:31:08", "22:31:08.000000", false},
		{"timestamp", "1969-12-31 23:59:59.5", "1969-12-31T23:59:59.500000", false},
		{"timestamptz", "2017-11-16T14:31:08.123456-08:00", "2017-11-16T22:31:08.123456+00:00", false},
		{"timestamp_ns", "2017-11-16T22:31:08.1", "2017-11-16T22:31:08.100000000", false},
		{"timestamptz_ns", "2017-11-16T22:31:08.123456789Z", "2017-11-16T22:31:08.123456789+00:00", false},
		{"uuid", "F79C3E09677C4BBDA4793F349CB785E7", "f79c3e09-677c-4bbd-a479-3f349cb785e7", false},
		{"binary", "002C0AFF", "002c0aff", false},
		{"fixed[2]", "220A", "220a", false},
		{"string", " naïve 東京 ", " naïve 東京 ", false},
	} {
		batch := batchOf(t, rowType(t, "c "+c.kind), []string{c.value}, []string{null})
		assert.Equal(t, c.want+"\n\n", encoded(t, CSV(), batch))
		if !c.isLiteral {
			c.want = `"` + c.want + `"`
		}
		assert.Equal(t, `{"c":`+c.want+"}\n"+`{"c":null}`+"\n", encoded(t, JSONLines(), batch))
	}
}

func TestCSVQuotesOnlyWhatNeedsIt(t *testing.T) {
	for text, want := range map[string]string{
		"": `""`, "a,b": `"a,b"`, `say "hi"`: `"say ""hi"""`, `"`: `""""`, "a\nb": "\"a\nb\"", "a\rb": "\"a\rb\"",
		`\.`: `"\."`, `\N`: `\N`, "a\tb;c": "a\tb;c", "=1+1": "=1+1", "NULL": "NULL",
	} {
		assert.Equal(t, want+"\n", encoded(t, CSV(), single(t, "string", text)))
		// A neighbour that needs quotes takes the whole batch off the fast path.
		assert.Equal(t, want+"\n\",\"\n", encoded(t, CSV(), batchOf(t, rowType(t, "c string"), []string{text}, []string{","})))
		header, err := csvDialect.Header([]iceberg.Field{{Name: "a"}, {Name: text}})
		require.NoError(t, err)
		assert.Equal(t, "a,"+want+"\n", string(header))
	}
	assert.Equal(t, "\"\"\n", encoded(t, CSV(), single(t, "binary", "")))
}

func TestRandomStringsReadBack(t *testing.T) {
	alphabet := []rune("ab,\"\n\\. \t\x00\x1b\u2028é東🧊")
	random := rand.New(rand.NewPCG(1, 2))
	rows := make([][]string, 500)
	for i := range rows {
		for range 2 {
			text := make([]rune, random.IntN(6))
			for j := range text {
				text[j] = alphabet[random.IntN(len(alphabet))]
			}
			rows[i] = append(rows[i], string(text))
		}
	}
	batch := batchOf(t, rowType(t, "a string", `"b" string`), rows...)

	records, err := csv.NewReader(strings.NewReader(encoded(t, CSV(), batch))).ReadAll()
	require.NoError(t, err)
	assert.Equal(t, rows, records)

	records = nil
	for line := range strings.Lines(encoded(t, JSONLines(), batch)) {
		var row map[string]string
		require.NoError(t, json.Unmarshal([]byte(line), &row))
		records = append(records, []string{row["a"], row[`"b"`]})
	}
	assert.Equal(t, rows, records)
}

func TestOnlySelectedRowsAreAppended(t *testing.T) {
	batch := batchOf(t, rowType(t, "n int"), []string{"0"}, []string{"1"}, []string{"2"})
	for lines, want := range map[Lines]string{CSV(): "kept\n0\n2\n", JSONLines(): "kept\n{\"n\":0}\n{\"n\":2}\n"} {
		text, err := lines.Append([]byte("kept\n"), batch, []int32{0, 2})
		require.NoError(t, err)
		assert.Equal(t, want, string(text))
	}
}

func TestNestedValuesAreJSON(t *testing.T) {
	batch := column.New(rowType(t,
		`s {"type":"struct","fields":[{"id":10,"name":"d","type":"date"},{"id":11,"name":"f","type":"double"}]}`,
		`l {"type":"list","element-id":12,"element":"string"}`,
		`m {"type":"map","key-id":13,"key":"int","value-id":14,"value":"decimal(3, 1)"}`))
	record, list, entries := batch.Children[0], batch.Children[1], batch.Children[2]
	endRow := func() {
		for _, v := range []*column.Vector{record, list, entries, batch} {
			v.EndRow(false)
		}
	}
	add(t, record.Children[0], "2017-11-16")
	add(t, record.Children[1], "NaN")
	add(t, list.Children[0], "a", null)
	add(t, entries.Children[0], "1", "-2")
	add(t, entries.Children[1], "1.5", null)
	endRow()
	add(t, record.Children[0], null)
	add(t, record.Children[1], null)
	endRow()
	for _, v := range batch.Children {
		add(t, v, null)
	}
	batch.EndRow(false)

	assert.Equal(t, `{"s":{"d":"2017-11-16","f":"NaN"},"l":["a",null],"m":{"1":"1.5","-2":null}}
{"s":{"d":null,"f":null},"l":[],"m":{}}
{"s":null,"l":null,"m":null}
`, encoded(t, JSONLines(), batch))
	assert.Equal(t, `"{""d"":""2017-11-16"",""f"":""NaN""}","[""a"",null]","{""1"":""1.5"",""-2"":null}"
"{""d"":null,""f"":null}",[],{}
,,
`, encoded(t, CSV(), batch))
}

func TestANestedKeyIsItsText(t *testing.T) {
	batch := column.New(rowType(t, `m {"type":"map","key-id":2,"key":{"type":"list","element-id":4,"element":"string"},"value-id":3,"value":"int"}`))
	entries := batch.Children[0]
	add(t, entries.Children[0].Children[0], "a")
	entries.Children[0].EndRow(false)
	add(t, entries.Children[1], "1")
	entries.EndRow(false)
	batch.EndRow(false)
	assert.Equal(t, `{"m":{"[\"a\"]":1}}`+"\n", encoded(t, JSONLines(), batch))
}

func TestVariants(t *testing.T) {
	variantOf := func(value string) *column.Vector {
		const noNames = "\x01\x00\x00"
		batch := column.New(rowType(t, "v variant"))
		batch.Children[0].Append(iceberg.BytesValue(noNames + value))
		batch.EndRow(false)
		return batch
	}
	const shortString, cutInt64 = "\x09hi", "\x18\x01"
	assert.Equal(t, `{"v":"hi"}`+"\n", encoded(t, JSONLines(), variantOf(shortString)))
	assert.Equal(t, `"""hi"""`+"\n", encoded(t, CSV(), variantOf(shortString)))

	damaged := variantOf(cutInt64)
	for _, lines := range []Lines{CSV(), JSONLines()} {
		_, err := lines.Append(nil, damaged, []int32{0})
		assert.ErrorContains(t, err, "variant")
	}
	assert.ErrorContains(t, NewGrid(damaged.Type.Fields).Add(damaged, []int32{0}), "variant")
	assert.ErrorContains(t, newWorkbook(t, damaged.Type).Add(damaged, []int32{0}), "variant")
}
