package orc

import (
	"fmt"
	"math"
	"time"

	"bergfs/internal/fault"
	"bergfs/internal/format/column"
)

const (
	secondsPerDay   = 86400
	microsPerSecond = 1_000_000
	nanosPerSecond  = 1_000_000_000
	nanosPerMilli   = 1_000_000

	// maxSeconds is beyond every timestamp, yet too small for sums to overflow.
	maxSeconds = 1 << 50
)

// zeroFactors restore the trailing zeros that a count of nanoseconds drops. Its low
// three bits are the index.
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
		location, err = findLocation(r.timeZone)
		if err != nil {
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
		digits := fraction >> 3 // Some writers store a time before 1970 with a negative fraction.
		nanos := digits * zeroFactors[fraction&7]
		if max(digits, -digits, nanos, -nanos) >= nanosPerSecond || dst[i] > maxSeconds || dst[i] < -maxSeconds {
			return fmt.Errorf("a timestamp of %d seconds and %d nanoseconds is out of range", dst[i], nanos)
		}
		seconds := dst[i] + t.epoch
		switch {
		case nanos < 0:
			seconds--
			nanos += nanosPerSecond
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
			return fault.Damaged.Errorf("the timestamp %s is out of its type's range", time.Unix(seconds, nanos).UTC().Format(time.RFC3339)).
				WithRemedy(rewriteRemedy)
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
