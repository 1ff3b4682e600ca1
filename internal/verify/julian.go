package verify

import (
	"time"

	"bergfs/iceberg"
)

const (
	// gregorianStart is 1582-10-15, in days.
	gregorianStart = -141427
	secondsPerDay  = 86_400
	microsPerDay   = secondsPerDay * 1_000_000
)

// julianReadings returns what an ORC file in the Julian calendar may have stored for an
// early date or timestamp. The reader keeps the year, month and day and so changes the
// number, but a manifest has the stored one.
func julianReadings(value iceberg.Value, kind iceberg.Kind) []iceberg.Value {
	var perDay int64
	switch {
	case !value.Valid:
		return nil
	case kind == iceberg.Date:
		perDay = 1
	case kind.IsTimestamp() && !kind.HasNanos():
		perDay = microsPerDay
	default:
		return nil
	}
	day := floorDiv(value.Int, perDay)
	if day >= gregorianStart {
		return nil
	}
	// A leap day that only the Julian calendar has is read as March 1.
	return []iceberg.Value{
		iceberg.IntValue(value.Int + julianShift(day)*perDay),
		iceberg.IntValue(value.Int + julianShift(day-1)*perDay),
	}
}

// julianShift is how many days later a day's date falls in the Julian calendar.
func julianShift(day int64) int64 {
	date := time.Unix(day*secondsPerDay, 0).UTC()
	year := int64(date.Year())
	if date.Month() < time.March {
		year--
	}
	return floorDiv(year, 100) - floorDiv(year, 400) - 2
}

func floorDiv(n, divisor int64) int64 {
	if n%divisor < 0 {
		return n/divisor - 1
	}
	return n / divisor
}
