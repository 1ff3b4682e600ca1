package rowkey

import (
	"bytes"
	"cmp"
	"math"
	"math/big"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/iceberg"
	"bergfs/internal/format/column"
)

func typeOf(kind iceberg.Kind, children ...iceberg.Type) iceberg.Type {
	t := iceberg.Type{Kind: kind}
	for _, child := range children {
		t.Fields = append(t.Fields, iceberg.Field{Type: child})
	}
	return t
}

var long, double, text = typeOf(iceberg.Long), typeOf(iceberg.Double), typeOf(iceberg.String)

// items are a struct's fields, a list's elements, or a map's keys and values in turn.
type items = []any

func add(v *column.Vector, value any) {
	switch value := value.(type) {
	case nil:
		v.Append(iceberg.Value{})
	case int:
		v.Append(iceberg.IntValue(int64(value)))
	case float64:
		v.Append(iceberg.FloatValue(value))
	case iceberg.Int128:
		v.Append(iceberg.DecimalValue(value))
	case string:
		v.Append(iceberg.BytesValue(value))
	case items:
		for i, item := range value {
			add(v.Children[i%len(v.Children)], item)
		}
		v.EndRow(false)
	}
}

func vectorOf(t iceberg.Type, values ...any) *column.Vector {
	v := column.New(&t)
	for _, value := range values {
		add(v, value)
	}
	return v
}

func keysOf(t testing.TB, v *column.Vector) (keys [][]byte) {
	var encoder Encoder
	for row := range v.Len {
		keys = append(keys, encoder.Append(nil, v, row))
	}
	require.NoError(t, encoder.Err)
	return keys
}

// edges returns, in order, the numbers around each power of two that fit in some bits.
func edges(bits int) (numbers []*big.Int) {
	for power := range bits {
		for step := int64(-1); step <= 1; step++ {
			n := new(big.Int).Lsh(big.NewInt(1), uint(power))
			if n.Add(n, big.NewInt(step)); n.BitLen() < bits {
				numbers = append(numbers, n, new(big.Int).Not(n))
			}
		}
	}
	slices.SortFunc(numbers, (*big.Int).Cmp)
	return slices.CompactFunc(numbers, func(a, b *big.Int) bool { return a.Cmp(b) == 0 })
}

// ascending returns vectors of distinct values, each in order.
func ascending() map[string]*column.Vector {
	longs, decimals := items{nil}, items{nil}
	for _, n := range edges(64) {
		longs = append(longs, int(n.Int64()))
	}
	for _, n := range edges(127) {
		decimal, _ := iceberg.Int128FromBig(n)
		decimals = append(decimals, decimal)
	}
	return map[string]*column.Vector{
		"long": vectorOf(long, longs...), "decimal": vectorOf(typeOf(iceberg.Decimal), decimals...),
		"double": vectorOf(double, nil, math.Inf(-1), -math.MaxFloat64, -1.5, -math.SmallestNonzeroFloat64, math.Copysign(0, -1),
			0.0, math.SmallestNonzeroFloat64, 1.5, math.MaxFloat64, math.Inf(1), math.NaN()),
		"string": vectorOf(text, nil, "", "\x00", "\x00\x00", "\x00\x01", "\x00\xff", "\x01", "a", "a\x00", "a\x00b", "ab", "\xff", "\xff\x00"),
		"struct": vectorOf(typeOf(iceberg.Struct, text, text), nil, items{nil, nil}, items{nil, ""}, items{"", nil}, items{"", "ab"},
			items{"a", "b"}, items{"a\x00", "b"}, items{"ab", ""}),
		"list": vectorOf(typeOf(iceberg.List, typeOf(iceberg.List, long)), nil, items{}, items{nil}, items{nil, nil}, items{items{}},
			items{items{}, items{}}, items{items{nil}}, items{items{0}}, items{items{0}, items{1}}, items{items{0, 1}}),
		"map": vectorOf(typeOf(iceberg.Map, text, long), nil, items{}, items{"", nil}, items{"", 0}, items{"a", 1}, items{"a", 1, "b", 2}, items{"a", 2, "b", 1}),
	}
}

func TestKeysSortAsValuesDo(t *testing.T) {
	for name, v := range ascending() {
		keys := keysOf(t, v)
		for i, a := range keys {
			for j, b := range keys {
				if bytes.Compare(a, b) != cmp.Compare(i, j) || i != j && bytes.HasPrefix(a, b) {
					t.Fatalf("%s: value %d is %x and value %d is %x", name, i, a, j, b)
				}
			}
		}
	}
}

// exact replaces floats by their bits, so that NaN equals itself and -0 is not 0.
func exact(v *column.Vector) *column.Vector {
	for _, f := range v.Floats {
		v.Ints = append(v.Ints, int64(math.Float64bits(f)))
	}
	v.Floats = nil
	return v
}

func TestKeysDecodeToTheirValues(t *testing.T) {
	for name, v := range ascending() {
		rest, decoded := slices.Concat(keysOf(t, v)...), column.New(new(Decoded(*v.Type)))
		for range v.Len {
			rest = Decode(decoded, rest)
		}
		assert.Empty(t, rest, name)
		assert.Equal(t, exact(v), exact(decoded), name)
	}
}

func TestEqualValuesHaveOneKey(t *testing.T) {
	hiddenSlots := vectorOf(long, 1, 2)
	hiddenSlots.Nulls = []bool{true, true}
	const noNames = "\x01\x00\x00"
	for name, v := range map[string]*column.Vector{
		"NaNs":  vectorOf(double, math.NaN(), math.Float64frombits(0xfff8_0000_0000_0123)),
		"nulls": hiddenSlots,
		"maps in lists": vectorOf(typeOf(iceberg.List, typeOf(iceberg.Map, text, long)),
			items{items{"a", 1, "b", nil, "", 300}}, items{items{"", 300, "b", nil, "a", 1}}),
		"a variant's 8-bit and 16-bit 7": vectorOf(typeOf(iceberg.Variant), noNames+"\x0c\x07", noNames+"\x10\x07\x00"),
	} {
		keys := keysOf(t, v)
		assert.Equal(t, keys[0], keys[1], name)
	}
}

func TestADamagedVariantIsAnError(t *testing.T) {
	v := vectorOf(typeOf(iceberg.Variant), "\x01\x00\x00\x10", "\x01\x00\x00\x00")
	var encoder Encoder
	encoder.Append(encoder.Append(nil, v, 0), v, 1)
	assert.Error(t, encoder.Err)
}

func benchmarkRows() *column.Vector {
	v := vectorOf(typeOf(iceberg.Struct, long, double, text, typeOf(iceberg.List, long)))
	for i := range 1024 {
		add(v, items{i * 7919, float64(i) / 3, "a string of a usual length", items{i, nil}})
	}
	return v
}

func BenchmarkAppend(b *testing.B) {
	v := benchmarkRows()
	var encoder Encoder
	var key []byte
	for row := 0; b.Loop(); row++ {
		key = encoder.Append(key[:0], v, row%v.Len)
	}
}

func BenchmarkDecode(b *testing.B) {
	v := benchmarkRows()
	keys := keysOf(b, v)
	for row := 0; b.Loop(); row++ {
		if row%len(keys) == 0 {
			v.Reset()
		}
		Decode(v, keys[row%len(keys)])
	}
}
