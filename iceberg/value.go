package iceberg

import (
	"cmp"
	"encoding/binary"
	"math"
	"strings"
)

// Value is one primitive value: a partition value, a bound, a default or a
// literal. Its kind's Layout says which field holds it. The zero Value is null.
type Value struct {
	Valid   bool
	Int     int64
	Float   float64
	Decimal Int128
	Bytes   string
}

// IntValue makes a value of IntLayout.
func IntValue(n int64) Value { return Value{Valid: true, Int: n} }

// FloatValue makes a value of FloatLayout.
func FloatValue(f float64) Value { return Value{Valid: true, Float: f} }

// DecimalValue makes a value of DecimalLayout.
func DecimalValue(unscaled Int128) Value { return Value{Valid: true, Decimal: unscaled} }

// BytesValue makes a value of BytesLayout.
func BytesValue(data string) Value { return Value{Valid: true, Bytes: data} }

// Compare orders two non-null values of one type as SQL engines do: the two
// zeros are equal, and NaN equals itself and is above every number.
func (v Value) Compare(other Value) int {
	return cmp.Or(
		cmp.Compare(v.Int, other.Int),
		CompareFloats(v.Float, other.Float),
		v.Decimal.Compare(other.Decimal),
		strings.Compare(v.Bytes, other.Bytes),
	)
}

// CompareFloats is Value.Compare for bare floats.
func CompareFloats(a, b float64) int {
	return cmp.Compare(-b, -a) // cmp puts NaN lowest, so mirror the line
}

// FloatBits identifies a float for equality: by its bits, with all NaNs alike.
func FloatBits(f float64) uint64 {
	if math.IsNaN(f) {
		f = math.NaN()
	}
	return math.Float64bits(f)
}

const (
	microsPerSecond = 1_000_000
	microsPerHour   = 3600 * microsPerSecond
	microsPerDay    = 24 * microsPerHour
	nanosPerMicro   = 1000
)

// DateToTimestamp promotes a day to a timestamp of the given kind, if it is in
// that kind's range.
func DateToTimestamp(days int64, kind Kind) (int64, bool) {
	unit := int64(microsPerDay)
	if kind.HasNanos() {
		unit *= nanosPerMicro
	}
	return days * unit, days <= math.MaxInt64/unit && days >= math.MinInt64/unit
}

// DecodeBound reads the binary single-value form. Promotion does not rewrite
// bounds, so the length tells which type wrote them.
func DecodeBound(t Type, data []byte) (Value, bool) {
	switch layout := t.Kind.Layout(); {
	case t.Kind == Boolean:
		if len(data) == 1 {
			return IntValue(int64(min(data[0], 1))), true
		}
	case layout == IntLayout && len(data) == 8:
		return IntValue(int64(binary.LittleEndian.Uint64(data))), true
	case layout == IntLayout && len(data) == 4:
		n := int64(int32(binary.LittleEndian.Uint32(data)))
		if t.Kind == Timestamp || t.Kind == TimestampNs {
			n, ok := DateToTimestamp(n, t.Kind)
			return IntValue(n), ok
		}
		return IntValue(n), t.Kind == Int || t.Kind == Long || t.Kind == Date
	case layout == FloatLayout && len(data) == 4:
		return FloatValue(float64(math.Float32frombits(binary.LittleEndian.Uint32(data)))), true
	case layout == FloatLayout && len(data) == 8:
		return FloatValue(math.Float64frombits(binary.LittleEndian.Uint64(data))), true
	case layout == DecimalLayout:
		unscaled, ok := Int128FromBytes(data)
		return DecimalValue(unscaled), ok
	case t.Kind == UUID:
		return BytesValue(string(data)), len(data) == uuidLength
	case t.Kind == String || t.Kind == Fixed || t.Kind == Binary:
		return BytesValue(string(data)), true
	}
	return Value{}, false
}

// Range is what statistics tell about a column's values in a file, a row group
// or a manifest. The zero Range tells nothing.
type Range struct {
	// Lower and Upper enclose the values other than null and NaN. Either is null
	// when it is not known.
	Lower, Upper Value
	// Each of these is set only when it is certain.
	NoNulls, NoNaNs, OnlyNulls bool
}
