package parquet

import (
	"encoding/binary"
	"math"
	"time"

	"bergfs/internal/fault"
	"bergfs/internal/format/column"
)

// unixJulianDay is 1970-01-01 as INT96 counts days.
const unixJulianDay = 2440588

var errTimestampRange = fault.Unsupported.Errorf("a timestamp is outside the range of its column's type")

// rescale turns the stored unit into the wanted one. It leaves other integers alone.
func (c *converter) rescale(times []int64) error {
	switch {
	case c.unit == 0 || c.unit == c.wanted:
	case c.unit < c.wanted:
		for i, n := range times {
			times[i] = column.FloorMicros(n)
		}
	default:
		factor := int64(c.unit / c.wanted)
		limit := math.MaxInt64 / factor
		for i, n := range times {
			if n > limit || n < -limit {
				return errTimestampRange
			}
			times[i] = n * factor
		}
	}
	return nil
}

// convertInt96 never goes through nanoseconds unless they are wanted, as they
// overflow after 2262 and the year 9999 is common.
func (c *converter) convertInt96(dst []int64, data []byte) error {
	perDay := int64(24 * time.Hour / c.wanted)
	maxDays := math.MaxInt64 / perDay
	for i := range dst {
		clock := int64(binary.LittleEndian.Uint64(data[i*int96Width:]))
		days := int64(int32(binary.LittleEndian.Uint32(data[i*int96Width+8:]))) - unixJulianDay
		if c.wanted != time.Nanosecond {
			clock = column.FloorMicros(clock)
		}
		if c.wanted == time.Microsecond && days <= -maxDays && days+unixJulianDay >= -maxDays {
			// Spark counts microseconds from Julian day 0, and lets the count wrap in the
			// last 6,700 years of its range. Wrapping once more undoes that.
			dst[i] = days*perDay + clock
			continue
		}
		if days < 0 { // The earliest day starts out of range, and ends within it.
			days++
			clock -= perDay
		}
		midnight := days * perDay
		dst[i] = midnight + clock
		if days > maxDays || days < -maxDays || (dst[i] < midnight) != (clock < 0) {
			return errTimestampRange
		}
	}
	return nil
}
