package orc

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"time"
	_ "time/tzdata" // a file's zone must not depend on the host having a database

	"bergfs/internal/fault"
	"bergfs/internal/rows/column"
)

const (
	secondsPerDay   = 86400
	microsPerSecond = 1_000_000
	nanosPerSecond  = 1_000_000_000
	nanosPerMilli   = 1_000_000

	// gregorianStart is 1582-10-15, in days.
	gregorianStart = -141427
	// javaRulesStart is 1900-01-01, in seconds. Before it java.util.TimeZone knows
	// no history, and gives a zone's present standard offset.
	javaRulesStart = -2208988800
	// maxSeconds is beyond every timestamp, yet too small for sums to overflow.
	maxSeconds = 1 << 50
)

// zeroFactors restore the trailing zeros that a count of nanoseconds drops.
var zeroFactors = [8]int64{1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8}

// timestamps reads wall-clock times. They are stored as the time elapsed since
// 2015 began in the writer's zone.
type timestamps struct {
	seconds, fractions *runs[int64]
	buffer             []int64
	nanos, julian      bool
	epoch              int64
	// A time before 1970 is stored a second late if its fraction reaches lateFrom.
	lateFrom int64
	// zone is nil for UTC.
	zone *zone
}

func (r *reader) newTimestamps(n *node, nanos bool) (*timestamps, error) {
	t := &timestamps{
		seconds: r.integers(n, dataStream, true), fractions: r.integers(n, secondaryStream, false),
		nanos: nanos, julian: r.file.julian, lateFrom: nanosPerMilli,
	}
	// Writers round milliseconds towards zero. Trino rounds microseconds, but not in instants.
	if n.kind == kindTimestamp && (r.file.writer == trinoWriter || r.file.writer == prestoWriter) {
		t.lateFrom = column.NanosPerMicro
	}
	location := time.UTC
	if n.kind == kindTimestamp {
		var err error
		if location, err = findLocation(r.timeZone); err != nil {
			return nil, err
		}
	}
	if location != time.UTC {
		t.zone = &zone{location: location, java: r.file.writer == javaWriter}
	}
	t.epoch = time.Date(2015, time.January, 1, 0, 0, 0, 0, location).Unix()
	return t, nil
}

func (t *timestamps) read(dst []int64) error {
	t.buffer = resize(t.buffer, len(dst))
	if err := t.seconds.read(dst); err != nil {
		return err
	}
	if err := t.fractions.read(t.buffer); err != nil {
		return err
	}
	for i, fraction := range t.buffer {
		digits := fraction >> 3 // some writers store a time before 1970 with a negative fraction
		nanos := digits * zeroFactors[fraction&7]
		if max(digits, -digits, nanos, -nanos) >= nanosPerSecond || dst[i] > maxSeconds || dst[i] < -maxSeconds {
			return fmt.Errorf("a timestamp of %d seconds and %d nanoseconds is out of range", dst[i], nanos)
		}
		seconds := dst[i] + t.epoch
		switch {
		case nanos < 0:
			seconds, nanos = seconds-1, nanos+nanosPerSecond
		case seconds < 0 && nanos >= t.lateFrom:
			seconds--
		}
		if t.zone != nil {
			seconds += t.zone.offsetAt(seconds)
		}
		if t.julian && seconds < gregorianStart*secondsPerDay {
			day := floorDiv(seconds, secondsPerDay)
			seconds += (fromJulian(day) - day) * secondsPerDay
		}
		var ok bool
		if t.nanos {
			dst[i], ok = inUnits(seconds, nanos, nanosPerSecond)
		} else {
			dst[i], ok = inUnits(seconds, nanos/column.NanosPerMicro, microsPerSecond)
		}
		if !ok {
			return fmt.Errorf("the timestamp %s is out of its type's range", time.Unix(seconds, nanos).UTC().Format(time.RFC3339))
		}
	}
	return nil
}

// inUnits joins seconds and a fraction that is not negative, if the sum fits.
func inUnits(seconds, fraction, perSecond int64) (int64, bool) {
	n := seconds*perSecond + fraction
	// In the last second at either end, an overflow shows as a change of sign.
	return n, seconds <= math.MaxInt64/perSecond && seconds >= math.MinInt64/perSecond-1 && (n < 0) == (seconds < 0)
}

func floorDiv(n, divisor int64) int64 {
	if n%divisor < 0 {
		return n/divisor - 1
	}
	return n / divisor
}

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

type zone struct {
	location *time.Location
	java     bool
}

func (z *zone) offsetAt(seconds int64) int64 {
	moment := time.Unix(seconds, 0)
	if z.java && seconds < javaRulesStart {
		const presentYear = 2037 // past every change that has been announced
		_, winter := time.Date(presentYear, time.January, 1, 0, 0, 0, 0, z.location).Zone()
		_, summer := time.Date(presentYear, time.July, 1, 0, 0, 0, 0, z.location).Zone()
		return int64(min(winter, summer))
	}
	_, offset := moment.In(z.location).Zone()
	return int64(offset)
}

var offsetSpelling = regexp.MustCompile(`^(?:GMT|UTC)?([+-])(\d\d?):?(\d\d)?$`)

// javaZones are the commonest of the short names that only Java knows.
var javaZones = map[string]string{
	"PST": "America/Los_Angeles", "CST": "America/Chicago", "IST": "Asia/Kolkata", "JST": "Asia/Tokyo",
	"CTT": "Asia/Shanghai", "AET": "Australia/Sydney", "ECT": "Europe/Paris", "BET": "America/Sao_Paulo", //nolint:misspell // zone names
}

func findLocation(name string) (*time.Location, error) {
	switch name {
	case "", "UTC", "GMT", "Etc/UTC", "Z": // with no zone recorded, UTC gives one answer on every host
		return time.UTC, nil
	}
	if m := offsetSpelling.FindStringSubmatch(name); m != nil {
		hours, _ := strconv.Atoi(m[1] + m[2])
		minutes, _ := strconv.Atoi(m[1] + m[3])
		return time.FixedZone(name, hours*3600+minutes*60), nil
	}
	if long, ok := javaZones[name]; ok {
		name = long
	}
	location, err := time.LoadLocation(name)
	if err != nil || location == time.Local {
		return nil, fault.Unsupported.Errorf("the writer's time zone %q is unknown", name).WithRemedy(rewriteRemedy)
	}
	return location, nil
}
