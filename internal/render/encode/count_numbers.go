package encode

import (
	"math"

	"bergfs/iceberg"
	"bergfs/internal/digits"
	"bergfs/internal/format/column"
)

func countBooleans(values []int64, rows []int32) Lengths {
	length := len("false") * len(rows)
	for _, row := range rows {
		if values[row] != 0 {
			length--
		}
	}
	return bare(length)
}

// magnitude returns a number without its sign, and the length of that sign.
func magnitude(n int64) (size uint64, signLength int) {
	mask := n >> 63
	return uint64((n ^ mask) - mask), int(-mask)
}

func countIntegers(values []int64, rows []int32) Lengths {
	length := 0
	for _, row := range rows {
		size, signLength := magnitude(values[row])
		length += signLength + digits.Count(size)
	}
	return bare(length)
}

// The years from 0 to 9999 take four digits and no sign.
const (
	firstUsualDay = -719_528
	lastUsualDay  = 2_932_896
)

// usualMoments returns the dates, times or timestamps that are as long as the kind's zero.
func usualMoments(kind iceberg.Kind) (first, last int64) {
	switch kind {
	case iceberg.Date:
		return firstUsualDay, lastUsualDay
	case iceberg.Timestamp, iceberg.TimestampTz:
		return firstUsualDay * int64(microsPerDay), (lastUsualDay+1)*int64(microsPerDay) - 1
	}
	return math.MinInt64, math.MaxInt64
}

func (c *Counter) countMoments(v *column.Vector, rows []int32) Lengths {
	first, last := usualMoments(v.Type.Kind)
	var total Lengths
	usual := len(rows)
	for _, row := range rows {
		if value := v.Ints[row]; value < first || value > last {
			total = total.Plus(c.spell(v, int(row)))
			usual--
		}
	}
	c.scratch = iceberg.AppendInt(c.scratch[:0], v.Type.Kind, 0)
	return total.Plus(bare(len(c.scratch)).Plus(jsonQuotes).Times(usual))
}

func (c *Counter) countDoubles(v *column.Vector, rows []int32) Lengths {
	var spelled Lengths
	length := 0
	for _, row := range rows {
		value := v.Floats[row]
		decimal, places, ok := digits.Shortest(math.Abs(value))
		if !ok {
			spelled = spelled.Plus(c.spell(v, int(row)))
			continue
		}
		// There is a digit on each side of the point.
		signLength := int(math.Float64bits(value) >> 63)
		length += signLength + max(digits.Count(decimal)-places, 1) + len(".") + max(places, 1)
	}
	return spelled.Plus(bare(length))
}

func (c *Counter) countDecimals(v *column.Vector, rows []int32) Lengths {
	scale := max(v.Type.Scale, 0)
	pointLength := min(scale, 1)
	var spelled Lengths
	length := 0
	counted := 0
	for _, row := range rows {
		unscaled, fits := v.Decimals[row].Int64()
		if !fits {
			spelled = spelled.Plus(c.spell(v, int(row)))
			continue
		}
		size, signLength := magnitude(unscaled)
		length += signLength + max(digits.Count(size), scale+1) + pointLength
		counted++
	}
	return spelled.Plus(bare(length)).Plus(jsonQuotes.Times(counted))
}
