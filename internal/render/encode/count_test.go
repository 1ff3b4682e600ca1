package encode

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"bergfs/iceberg"
	"bergfs/internal/format/column"
	"bergfs/internal/format/variant"
)

var primitives = []string{
	"boolean", "int", "long", "float", "double", "decimal(9,0)", "decimal(18,2)", "decimal(38,9)", "decimal(38,38)",
	"date", "time", "timestamp", "timestamptz", "timestamp_ns", "timestamptz_ns",
	"string", "uuid", "fixed[3]", "binary", "variant", "geometry", "geography", "unknown",
}

// randomValues favours the edges at which a value's length changes.
type randomValues struct{ *rand.Rand }

func pick[T any](r randomValues, choices ...T) T { return choices[r.IntN(len(choices))] }

func (r randomValues) integer() int64 {
	edge := pick(r, 0, int64(math.Pow10(r.IntN(19))), -int64(math.Pow10(r.IntN(19))), math.MinInt64, int64(r.Uint64())>>r.IntN(64),
		firstUsualDay, lastUsualDay, firstUsualDay*int64(microsPerDay), (lastUsualDay+1)*int64(microsPerDay))
	return edge + r.Int64N(3) - 1
}

func (r randomValues) float() float64 {
	size := pick(r, 0, math.NaN(), math.Inf(1), r.Float64(), math.Pow10(r.IntN(40)-20), math.Ldexp(1, r.IntN(90)-30),
		math.Float64frombits(r.Uint64()), float64(r.integer())/math.Pow10(r.IntN(20)))
	return pick(r, size, -size, math.Nextafter(size, 0))
}

func (r randomValues) text() string {
	var text strings.Builder
	for range r.IntN(4) {
		text.WriteString(pick(r, "a", "plain words and more", "ü", "東京", "😀", ",", `"`, `\`, `\.`, "\n", "\r", " ", string(rune(r.IntN(0x100)))))
	}
	return text.String()
}

func (r randomValues) bytes(length int) iceberg.Value {
	data := make([]byte, length)
	for i := range data {
		data[i] = byte(r.Uint32())
	}
	return iceberg.BytesValue(string(data))
}

func (r randomValues) value(t *iceberg.Type) iceberg.Value {
	switch t.Kind {
	case iceberg.Unknown:
		return iceberg.Value{}
	case iceberg.Boolean:
		return iceberg.IntValue(r.Int64N(2))
	case iceberg.Int, iceberg.Date:
		return iceberg.IntValue(int64(int32(r.integer())))
	case iceberg.Float:
		return iceberg.FloatValue(float64(float32(r.float())))
	case iceberg.Double:
		return iceberg.FloatValue(r.float())
	case iceberg.Decimal:
		return iceberg.DecimalValue(pick(r, iceberg.Int128Of(r.integer()), iceberg.Int128{High: r.integer(), Low: r.Uint64()}))
	case iceberg.String:
		return iceberg.BytesValue(r.text())
	case iceberg.UUID:
		return r.bytes(uuidBytes)
	case iceberg.Fixed:
		return r.bytes(t.Length)
	case iceberg.Variant:
		return iceberg.BytesValue(pick(r, "1", "null", `""`, `"a"`, `{"a":[1,2]}`))
	case iceberg.Binary, iceberg.Geometry, iceberg.Geography:
		return r.bytes(r.IntN(18))
	}
	return iceberg.IntValue(r.integer())
}

func (r randomValues) appendTo(v *column.Vector, nullShare float64) {
	switch {
	case r.Float64() < nullShare:
		v.Append(iceberg.Value{})
	case !v.Type.Kind.IsNested():
		v.Append(r.value(v.Type))
	default:
		items := 1
		if v.Type.Kind != iceberg.Struct {
			items = r.IntN(3)
		}
		for range items {
			for _, child := range v.Children {
				r.appendTo(child, nullShare)
			}
		}
		v.EndRow(false)
	}
}

func (r randomValues) field(t *testing.T, depth int) iceberg.Field {
	field := rowType(t, "c "+pick(r, primitives...)).Fields[0]
	field.Name = r.text()
	if field.Type.Kind == iceberg.Variant {
		field.Type.Detail = variant.Spelled
	}
	if depth > 0 && r.IntN(5) == 0 {
		members := []iceberg.Field{r.field(t, 0), r.field(t, depth-1)}
		field.Type = pick(r,
			iceberg.Type{Kind: iceberg.Struct, Fields: members[:r.IntN(3)]},
			iceberg.Type{Kind: iceberg.List, Fields: members[1:]},
			iceberg.Type{Kind: iceberg.Map, Fields: members})
	}
	return field
}

func renderedLengths(t *testing.T, batch *column.Vector, rows []int32) Lengths {
	csv, err := CSV().Append(nil, batch, rows)
	require.NoError(t, err)
	jsonl, err := JSONLines().Append(nil, batch, rows)
	require.NoError(t, err)
	return Lengths{CSV: int64(len(csv)), JSONL: int64(len(jsonl))}
}

func TestCountedLengthsAreThoseThatAreRendered(t *testing.T) {
	counter := new(Counter)
	for seed := range uint64(2000) {
		r := randomValues{rand.New(rand.NewPCG(seed, 1))}
		schema := &iceberg.Type{Kind: iceberg.Struct}
		for range r.IntN(5) {
			schema.Fields = append(schema.Fields, r.field(t, 2))
		}
		batch := column.New(schema)
		nullShare := pick(r, 0, 0.2, 0.95)
		selectedShare := pick(r, 1, 0.7, 0.1)
		var rows []int32
		for row := range r.Int32N(60) {
			for _, child := range batch.Children {
				r.appendTo(child, nullShare)
			}
			batch.EndRow(false)
			if r.Float64() < selectedShare {
				rows = append(rows, row)
			}
		}
		counted := FrameLengths(schema).Times(len(rows))
		for _, child := range batch.Children {
			lengths, err := counter.Count(child, rows)
			require.NoError(t, err)
			counted = counted.Plus(lengths)
		}
		require.Equal(t, renderedLengths(t, batch, rows), counted, "seed %d", seed)
	}
}

func TestSettledLengthsHoldForEveryValueWithinTheBounds(t *testing.T) {
	r := randomValues{rand.New(rand.NewPCG(1, 1))}
	settled := 0
	for _, name := range primitives {
		schema := rowType(t, "c "+name)
		columnType := &schema.Fields[0].Type
		for range 3000 {
			known := iceberg.Range{Lower: r.value(columnType), Upper: r.value(columnType), NoNulls: true, NoNaNs: true}
			value := pick(r, r.value(columnType), r.value(columnType), known.Lower)
			if !value.Valid || math.IsNaN(value.Float) || known.Lower.Compare(value) > 0 || value.Compare(known.Upper) > 0 {
				continue
			}
			lengths, isSettled := SettledLengths(columnType, known)
			if !isSettled {
				continue
			}
			settled++
			batch := column.New(schema)
			batch.Children[0].Append(value)
			batch.EndRow(false)
			require.Equal(t, renderedLengths(t, batch, []int32{0}), lengths.Plus(FrameLengths(schema)), "%s: %v in %v", name, value, known)
		}
	}
	require.Greater(t, settled, 3000)
}
