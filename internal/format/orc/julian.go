package orc

import "time"

// gregorianStart is 1582-10-15, in days.
const gregorianStart = -141427

// fromJulian returns the day that has the same year, month and day number in the
// Gregorian calendar as the given one has in the Julian.
func fromJulian(day int64) int64 {
	// Years counted from March end in their leap day. This is March 1 of year 0.
	const origin, daysPerFourYears = -719470, 1461
	year := floorDiv(4*(day-origin)+3, daysPerFourYears)
	dayOfYear := day - origin - floorDiv(year*daysPerFourYears, 4)
	return time.Date(int(year), time.March, 1, 0, 0, 0, 0, time.UTC).Unix()/secondsPerDay + dayOfYear
}

func julianDates(days *runs[int64]) func([]int64) error {
	return func(dst []int64) error {
		err := days.read(dst)
		for i, day := range dst {
			if day < gregorianStart {
				dst[i] = fromJulian(day)
			}
		}
		return err
	}
}
