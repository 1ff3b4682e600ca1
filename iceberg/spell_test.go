package iceberg

import (
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	propertyRounds = 30_000
	// earlierText is already in the buffer: a speller must neither read nor change it.
	earlierText = "1.5,"
	specUUID    = "\xf7\x9c\x3e\x09\x67\x7c\x4b\xbd\xa4\x79\x3f\x34\x9c\xb7\x85\xe7"
)

func seeded() *rand.Rand { return rand.New(rand.NewPCG(2026, 3)) }

// anyWidth is as likely to have few digits as many.
func anyWidth(r *rand.Rand) int64 { return int64(r.Uint64()) >> r.IntN(64) }

func requireAppended(t *testing.T, want string, input any, spell func(dst []byte) []byte) {
	if got := string(spell([]byte(earlierText))); got != earlierText+want {
		require.Equal(t, earlierText+want, got, "for %v", input)
	}
}

func TestValuesAreSpelledAsTheSpecShows(t *testing.T) {
	for _, c := range []struct {
		typ   string
		value Value
		json  string
	}{
		{"boolean", IntValue(1), `true`},
		{"boolean", IntValue(0), `false`},
		{"int", IntValue(34), `34`},
		{"long", IntValue(math.MinInt64), `-9223372036854775808`},
		{"long", Value{}, `null`},
		{"float", FloatValue(1), `1.0`},
		{"float", FloatValue(float64(float32(0.1))), `0.1`},
		{"double", FloatValue(float64(float32(0.1))), `0.10000000149011612`},
		{"double", FloatValue(math.Copysign(0, -1)), `-0.0`},
		{"double", FloatValue(math.NaN()), `"NaN"`},
		{"float", FloatValue(math.Inf(1)), `"Infinity"`},
		{"double", FloatValue(math.Inf(-1)), `"-Infinity"`},
		{"decimal(9,2)", DecimalValue(Int128Of(1420)), `"14.20"`},
		{"decimal(9,2)", DecimalValue(Int128Of(-5)), `"-0.05"`},
		{"date", IntValue(17486), `"2017-11-16"`},
		{"date", IntValue(2932897), `"+10000-01-01"`},
		{"time", IntValue(81068123456), `"22:31:08.123456"`},
		{"timestamp", IntValue(1510871468123456), `"2017-11-16T22:31:08.123456"`},
		{"timestamp", IntValue(-1), `"1969-12-31T23:59:59.999999"`},
		{"timestamptz", IntValue(1510871468123456), `"2017-11-16T22:31:08.123456+00:00"`},
		{"timestamp_ns", IntValue(1510871468123456789), `"2017-11-16T22:31:08.123456789"`},
		{"timestamptz_ns", IntValue(1510871468123456789), `"2017-11-16T22:31:08.123456789+00:00"`},
		{"string", BytesValue("iceberg"), `"iceberg"`},
		{"string", BytesValue("<é\"\\\n\x01>"), `"<é\"\\\n\u0001>"`},
		{"uuid", BytesValue(specUUID), `"f79c3e09-677c-4bbd-a479-3f349cb785e7"`},
		{"fixed[4]", BytesValue("\x00\x01\x02\xff"), `"000102ff"`},
		{"binary", BytesValue(""), `""`},
	} {
		typ := parsePrimitive(c.typ)
		assert.Equal(t, c.json, string(c.value.AppendJSON(nil, typ)))
		parsed, err := ParseJSON(typ, []byte(c.json))
		require.NoError(t, err, c.json)
		assert.Equal(t, fmt.Sprint(c.value), fmt.Sprint(parsed), c.json)
	}
}

func TestIntegersAreSpelledAsStrconvDoes(t *testing.T) {
	numbers := []int64{0, math.MinInt64, math.MaxInt64, math.MinInt32, math.MaxInt32, math.MaxUint32, math.MaxUint32 + 1}
	for power := int64(1); power <= math.MaxInt64/10; {
		power *= 10
		numbers = append(numbers, power-1, power, power+1, 1-power, -power)
	}
	for r := seeded(); len(numbers) < propertyRounds; {
		numbers = append(numbers, anyWidth(r))
	}
	for _, n := range numbers {
		requireAppended(t, strconv.FormatInt(n, 10), n, func(dst []byte) []byte { return AppendInt(dst, Long, n) })
	}
}

func floatByStrconv(f float64, bits int) string {
	if size := math.Abs(f); size != 0 && (size < 1e-4 || size >= 1e16) {
		return strconv.FormatFloat(f, 'e', -1, bits)
	}
	text := strconv.FormatFloat(f, 'f', -1, bits)
	if !strings.Contains(text, ".") {
		text += ".0"
	}
	return text
}

func TestFloatsAreSpelledAsStrconvDoes(t *testing.T) {
	numbers := []float64{0, 1e-4, 1e15, 1e16, 1 << 24, 1 << 53, 0.3, math.MaxFloat64, math.MaxFloat32, math.SmallestNonzeroFloat64}
	for r := seeded(); len(numbers) < propertyRounds; {
		short := float64(anyWidth(r)) / math.Pow10(r.IntN(10))
		price := float64(r.IntN(1e7)) / 100
		numbers = append(numbers, math.Float64frombits(r.Uint64()), r.Float64(), float64(anyWidth(r)), short, price)
	}
	for _, near := range numbers {
		for _, f := range []float64{near, -near, math.Nextafter(near, 0)} {
			if !math.IsNaN(f) && !math.IsInf(f, 0) {
				requireAppended(t, floatByStrconv(f, 64), f, func(dst []byte) []byte { return AppendFloat(dst, Double, f) })
			}
			if f := float64(float32(f)); !math.IsNaN(f) && !math.IsInf(f, 0) {
				requireAppended(t, floatByStrconv(f, 32), f, func(dst []byte) []byte { return AppendFloat(dst, Float, f) })
			}
		}
	}
}

func TestDecimalsAreSpelledAsBigDoes(t *testing.T) {
	numbers := []Int128{{}, Int128Of(math.MinInt64), {Low: 1 << 63}, {High: 1}, {High: -1}, {High: math.MinInt64}, {High: math.MaxInt64, Low: math.MaxUint64}}
	r := seeded()
	for len(numbers) < propertyRounds {
		numbers = append(numbers, Int128Of(anyWidth(r)), Int128{High: anyWidth(r), Low: r.Uint64()})
	}
	for _, n := range numbers {
		scale := r.IntN(maxPrecision + 1)
		unit := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(scale)), nil)
		want := new(big.Rat).SetFrac(n.Big(), unit).FloatString(scale)
		requireAppended(t, want, n, func(dst []byte) []byte { return AppendDecimal(dst, n, scale) })
	}
}

// isoByTime adds the sign that ISO 8601 gives to years after 9999.
func isoByTime(moment time.Time, layout string) string {
	if moment = moment.UTC(); moment.Year() > 9999 {
		return "+" + moment.Format(layout)
	}
	return moment.Format(layout)
}

func TestDatesAreSpelledAsTimeDoes(t *testing.T) {
	days := []int64{math.MinInt32, math.MaxInt32, -719529, -719528, -719469, -719468, 2932896, 2932897}
	for r := seeded(); len(days) < propertyRounds; {
		days = append(days, int64(int32(anyWidth(r))))
	}
	for day := range int64(146097) { // the whole cycle of leap years, from 1800
		days = append(days, day-62091)
	}
	for _, day := range days {
		want := isoByTime(time.Unix(day*secondsPerDay, 0), time.DateOnly)
		requireAppended(t, want, day, func(dst []byte) []byte { return AppendInt(dst, Date, day) })
	}
}

func TestTimesAreSpelledAsTimeDoes(t *testing.T) {
	const clock = "15:04:05.000000"
	numbers := []int64{0, -1, microsPerDay - 1, microsPerDay, -microsPerDay, math.MinInt64, math.MaxInt64}
	for r := seeded(); len(numbers) < propertyRounds; {
		numbers = append(numbers, anyWidth(r), r.Int64N(4e15))
	}
	for _, n := range numbers {
		micros, nanos := isoByTime(time.UnixMicro(n), "2006-01-02T"+clock), isoByTime(time.Unix(0, n), "2006-01-02T"+clock+"000")
		for kind, want := range map[Kind]string{Timestamp: micros, TimestampTz: micros + "+00:00", TimestampNs: nanos, TimestampTzNs: nanos + "+00:00"} {
			requireAppended(t, want, n, func(dst []byte) []byte { return AppendInt(dst, kind, n) })
		}
		ofDay := int64(uint64(n) % microsPerDay)
		requireAppended(t, time.UnixMicro(ofDay).UTC().Format(clock), ofDay, func(dst []byte) []byte { return AppendInt(dst, Time, ofDay) })
	}
}

func TestJSONStringsReadBack(t *testing.T) {
	pieces := []string{"a", "plain text", "0123456789abcdef", `"`, `\`, "\n", "\r", "\t", "\x00", "\x1f", " ", "\x7f", "é", "€", "😀", "\ufffd", "\xff", "\xe2\x82", "\xed\xa0\x80"}
	r := seeded()
	for range propertyRounds / 4 {
		var text, back string
		for range r.IntN(12) {
			text += pieces[r.IntN(len(pieces))]
		}
		quoted := AppendJSONString(nil, text)
		require.NoError(t, json.Unmarshal(quoted, &back), "%q", text)
		require.Equal(t, string([]rune(text)), back)
		require.Equal(t, strings.ToValidUTF8(string(quoted), "?"), string(quoted))
		requireAppended(t, string(quoted), text, func(dst []byte) []byte { return AppendJSONString(dst, []byte(text)) })
	}
}

func BenchmarkSpell(b *testing.B) {
	var numbers [1024]int64
	r := seeded()
	for i := range numbers {
		numbers[i] = r.Int64()
	}
	text, uuid := []byte("a sentence of usual length, with one \"quote\""), []byte(specUUID)
	for _, c := range []struct {
		name  string
		spell func(dst []byte, n int64) []byte
	}{
		{"int", func(dst []byte, n int64) []byte { return AppendInt(dst, Int, n%1e6) }},
		{"long", func(dst []byte, n int64) []byte { return AppendInt(dst, Long, n) }},
		{"price", func(dst []byte, n int64) []byte { return AppendFloat(dst, Double, float64(n%1e6)/100) }},
		{"double", func(dst []byte, n int64) []byte { return AppendFloat(dst, Double, float64(n)/(1<<53)) }},
		{"decimal", func(dst []byte, n int64) []byte { return AppendDecimal(dst, Int128Of(n%1e8), 2) }},
		{"wide-decimal", func(dst []byte, n int64) []byte { return AppendDecimal(dst, Int128{High: n >> 20, Low: uint64(n)}, 18) }},
		{"date", func(dst []byte, n int64) []byte { return AppendInt(dst, Date, n%30_000) }},
		{"time", func(dst []byte, n int64) []byte { return AppendInt(dst, Time, n%microsPerDay) }},
		{"timestamptz", func(dst []byte, n int64) []byte { return AppendInt(dst, TimestampTz, n%2e15) }},
		{"timestamp_ns", func(dst []byte, n int64) []byte { return AppendInt(dst, TimestampNs, n) }},
		{"uuid", func(dst []byte, _ int64) []byte { return AppendBytes(dst, UUID, uuid) }},
		{"json-string", func(dst []byte, _ int64) []byte { return AppendJSONString(dst, text) }},
	} {
		b.Run(c.name, func(b *testing.B) {
			b.ReportAllocs()
			buffer := make([]byte, 0, 128)
			for i := 0; b.Loop(); i++ {
				buffer = c.spell(buffer[:0], numbers[i%len(numbers)])
			}
		})
	}
}
