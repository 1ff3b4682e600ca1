package iceberg

import (
	"cmp"
	"math"
	"math/big"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestBoundsAreReadByTheirLength(t *testing.T) {
	const undecodable = ""
	for _, c := range []struct {
		typ   string
		bound []byte
		want  string
	}{
		{"boolean", []byte{0}, "false"},
		{"boolean", []byte{7}, "true"},
		{"int", littleEndian(int32(-2)), "-2"},
		{"long", littleEndian(int64(1 << 40)), "1099511627776"},
		{"float", littleEndian(float32(0.1)), "0.1"},
		{"double", littleEndian(-2.5), "-2.5"},
		{"date", littleEndian(int32(-1)), "1969-12-31"},
		{"time", littleEndian(int64(1)), "00:00:00.000001"},
		{"timestamptz_ns", littleEndian(int64(1)), "1970-01-01T00:00:00.000000001+00:00"},
		{"decimal(9,2)", []byte{0x05, 0x8c}, "14.20"},
		{"decimal(38,2)", []byte{0xff}, "-0.01"},
		{"decimal(9,2)", []byte{0x00, 0x80}, "1.28"},
		{"uuid", []byte(specUUID), "f79c3e09-677c-4bbd-a479-3f349cb785e7"},
		{"string", []byte("é"), "é"},
		{"fixed[4]", []byte{1, 2}, "0102"},

		// Promoted since the file was written.
		{"long", littleEndian(int32(-2)), "-2"},
		{"double", littleEndian(float32(0.1)), "0.10000000149011612"},
		{"timestamp", littleEndian(int32(17486)), "2017-11-16T00:00:00.000000"},
		{"timestamp_ns", littleEndian(int32(-1)), "1969-12-31T00:00:00.000000000"},

		// ClickHouse writes eight bytes.
		{"int", littleEndian(int64(-2)), "-2"},
		{"date", littleEndian(int64(17486)), "2017-11-16"},

		{"timestamp_ns", littleEndian(int32(2932896)), undecodable},
		{"timestamptz", littleEndian(int32(1)), undecodable},
		{"long", []byte{1, 2, 3}, undecodable},
		{"boolean", nil, undecodable},
		{"decimal(9,2)", nil, undecodable},
		{"decimal(38,0)", []byte(strings.Repeat("\x01", 17)), undecodable},
		{"uuid", []byte{1}, undecodable},
		{"geometry", make([]byte, 16), undecodable},
		{"variant", []byte{1, 0, 0}, undecodable},
		{"unknown", []byte{0}, undecodable},
	} {
		typ := parsePrimitive(c.typ)
		value, ok := DecodeBound(typ, c.bound)
		if assert.Equal(t, c.want != undecodable, ok, c) && ok {
			assert.Equal(t, c.want, string(value.AppendText(nil, typ)))
		}
	}
}

func TestParseTextNeverRounds(t *testing.T) {
	for _, c := range []struct{ typ, text, want string }{
		{"boolean", "TRUE", "true"},
		{"decimal(38,0)", "2E+20", "200000000000000000000"},
		{"decimal(9,2)", "-.5", "-0.50"},
		{"date", "-0001-12-31", "-0001-12-31"},
		{"time", "22:31", "22:31:00.000000"},
		{"timestamp", "2017-11-16", "2017-11-16T00:00:00.000000"},
		{"timestamptz", "2017-11-16 14:31:08.5-08:30", "2017-11-16T23:01:08.500000+00:00"},
		{"timestamptz", "9999-12-31t23:59:59z", "9999-12-31T23:59:59.000000+00:00"},
		{"binary", "0A", "0a"},
	} {
		typ := parsePrimitive(c.typ)
		assert.Equal(t, c.want, string(valueOf(t, typ, c.text).AppendText(nil, typ)))
	}
	for typ, texts := range map[string][]string{
		"boolean":      {"1", ""},
		"int":          {"2147483648", "1.5"},
		"long":         {"9223372036854775808"},
		"float":        {"1e39", "x"},
		"decimal(9,2)": {"0.001", "1e999", "1e999999999", "1/2"},
		"date":         {"2026-02-29", "2026-13-01", "2026-03-04T01:00", "03-04-2026"},
		"time":         {"24:00:00", "10:60"},
		"timestamp":    {"2026-03-04T00:00:00.0000001", "+9999999-01-01", "2026-03-04T10:00:60"},
		"timestamptz":  {"2026-03-04T10:00+99:99"},
		"timestamp_ns": {"2263-01-01"},
		"uuid":         {"f79c3e09"},
		"binary":       {"0", "zz"},
	} {
		for _, text := range texts {
			_, err := ParseText(parsePrimitive(typ), text)
			assert.ErrorContains(t, err, "is not a value of type", "%s %s", typ, text)
		}
	}
}

func TestValuesAreOrderedAsInSQL(t *testing.T) {
	for typ, ascending := range map[string][]string{
		"long":          {"-9223372036854775808", "-1", "0", "9223372036854775807"},
		"double":        {"-Infinity", "-1", "0", "5e-324", "Infinity", "NaN"},
		"decimal(38,0)": {"-1e30", "-1", "0", "9223372036854775808", "1e30"},
		"string":        {"", "A", "a", "ab", "\uffff", "😀"},
	} {
		typ := parsePrimitive(typ)
		for i, a := range ascending {
			for j, b := range ascending {
				assert.Equal(t, cmp.Compare(i, j), valueOf(t, typ, a).Compare(valueOf(t, typ, b)), "%s and %s", a, b)
			}
		}
	}
	assert.Zero(t, CompareFloats(0, math.Copysign(0, -1)))
}

func TestInt128AgreesWithBig(t *testing.T) {
	r := seeded()
	for range 2000 {
		data := make([]byte, 1+r.IntN(18))
		for i := range data {
			data[i] = []byte{0, 0xff, 0x80, byte(r.Uint32())}[r.IntN(4)]
		}
		want := new(big.Int).SetBytes(data)
		if data[0] >= 0x80 {
			want.Sub(want, new(big.Int).Lsh(big.NewInt(1), uint(8*len(data))))
		}
		fits := want.BitLen() < 128 || new(big.Int).Not(want).BitLen() < 128
		n, ok := Int128FromBytes(data)
		narrowed, narrows := Int128FromBig(want)
		require.Equal(t, []bool{fits, fits}, []bool{ok, narrows}, "%x", data)
		if fits {
			wide := n.Bytes()
			again, _ := Int128FromBytes(wide[:])
			require.Equal(t, want.String(), n.Big().String())
			require.Equal(t, []Int128{n, n}, []Int128{narrowed, again})
		}
	}
}
