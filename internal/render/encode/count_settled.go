package encode

import (
	"math"
	"unicode/utf8"

	"bergfs/iceberg"
	"bergfs/internal/format/column"
)

// SettledLengths returns the lengths of each value of a primitive column, if its
// statistics show that they are all the same.
func SettledLengths(t *iceberg.Type, known iceberg.Range) (Lengths, bool) {
	if known.OnlyNulls {
		return nullLengths, true
	}
	if !known.NoNulls {
		return Lengths{}, false
	}
	switch {
	case t.Kind == iceberg.Time || t.Kind.HasNanos():
		return lengthsOf(t, iceberg.IntValue(0)), true
	case t.Kind == iceberg.UUID:
		return lengthsOf(t, iceberg.BytesValue(string(make([]byte, uuidBytes)))), true
	case t.Kind == iceberg.Fixed && t.Length > 0:
		return bare(2 * t.Length).Plus(jsonQuotes), true
	case !known.Lower.Valid || !known.Upper.Valid || !boundsSettle(t.Kind, known):
		return Lengths{}, false
	}
	lengths := lengthsOf(t, known.Lower)
	return lengths, lengths == lengthsOf(t, known.Upper)
}

// boundsSettle reports whether all values are as long as their bounds, given that those
// are as long as each other.
func boundsSettle(kind iceberg.Kind, known iceberg.Range) bool {
	lower := known.Lower
	upper := known.Upper
	switch kind {
	case iceberg.Boolean, iceberg.Int, iceberg.Long:
		return (lower.Int < 0) == (upper.Int < 0)
	case iceberg.Decimal:
		return (lower.Decimal.High < 0) == (upper.Decimal.High < 0)
	case iceberg.Date, iceberg.Timestamp, iceberg.TimestampTz:
		first, last := usualMoments(kind)
		return lower.Int >= first && upper.Int <= last
	case iceberg.Float, iceberg.Double:
		// Bounds do not tell the two zeros apart.
		return known.NoNaNs && lower == upper && math.Abs(lower.Float) > 0
	case iceberg.String:
		return lower == upper && utf8.ValidString(lower.Bytes)
	case iceberg.Binary:
		return lower == upper
	}
	return false
}

func lengthsOf(t *iceberg.Type, value iceberg.Value) Lengths {
	v := column.New(t)
	v.Append(value)
	return new(Counter).countPresent(v, []int32{0})
}
