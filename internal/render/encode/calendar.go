package encode

import (
	"bytes"
	"math"
	"time"

	"github.com/ncruces/go-strftime"

	"bergfs/iceberg"
	"bergfs/internal/format/column"
)

const (
	microsPerSecond = int64(time.Second / time.Microsecond)
	secondsPerDay   = int64(24 * time.Hour / time.Second)
	// maxShiftable is the most microseconds to which any zone's offset can be added.
	maxShiftable = math.MaxInt64 - 2*secondsPerDay*microsPerSecond
)

// Calendar says how dates and times are spelled. The zero value is ISO 8601 in UTC.
type Calendar struct {
	// Date, Time and Timestamp are strftime patterns, or empty.
	Date, Time, Timestamp string
	// Zone, if set, is where timestamps that have a zone are seen from.
	Zone *time.Location
}

func (c *Calendar) patternFor(kind iceberg.Kind) string {
	switch {
	case kind == iceberg.Date:
		return c.Date
	case kind == iceberg.Time:
		return c.Time
	case kind.IsTimestamp():
		return c.Timestamp
	}
	return ""
}

// changes reports whether a kind is spelled otherwise than in all.csv.
func (c *Calendar) changes(kind iceberg.Kind) bool { return c.patternFor(kind) != "" || c.shifts(kind) }

func (c *Calendar) shifts(kind iceberg.Kind) bool { return c.Zone != nil && kind.HasZone() }

// append spells a value of a kind that the calendar changes.
func (c *Calendar) append(dst []byte, kind iceberg.Kind, value int64) []byte {
	moment := c.timeOf(kind, value)
	if pattern := c.patternFor(kind); pattern != "" {
		return strftime.AppendFormat(dst, pattern, moment)
	}
	dst = appendWallClock(dst, kind, moment)
	if _, offset := moment.Zone(); offset%60 != 0 {
		return moment.AppendFormat(dst, "-07:00:00")
	}
	return moment.AppendFormat(dst, "-07:00")
}

// appendPlain spells a value as ISO 8601 does, but with a space for the T, and no offset.
func (c *Calendar) appendPlain(dst []byte, kind iceberg.Kind, value int64) []byte {
	start := len(dst)
	switch {
	case !kind.IsTimestamp():
		return iceberg.AppendInt(dst, kind, value)
	case c.shifts(kind):
		dst = appendWallClock(dst, kind, c.timeOf(kind, value))
	default:
		dst = iceberg.AppendInt(dst, column.TimestampKind(false, kind.HasNanos()), value)
	}
	dst[start+bytes.IndexByte(dst[start:], 'T')] = ' '
	return dst
}

func (c *Calendar) timeOf(kind iceberg.Kind, value int64) time.Time {
	var moment time.Time
	switch {
	case kind == iceberg.Date:
		moment = time.Unix(value*secondsPerDay, 0)
	case kind.HasNanos():
		moment = time.Unix(0, value)
	case value > maxShiftable || value < -maxShiftable:
		return time.UnixMicro(value).UTC()
	default:
		moment = time.UnixMicro(value)
	}
	if c.shifts(kind) {
		return moment.In(c.Zone)
	}
	return moment.UTC()
}

// appendWallClock spells a timestamp as the clocks of its zone show it.
func appendWallClock(dst []byte, kind iceberg.Kind, moment time.Time) []byte {
	_, offset := moment.Zone()
	dst = iceberg.AppendInt(dst, iceberg.Timestamp, moment.UnixMicro()+int64(offset)*microsPerSecond)
	if !kind.HasNanos() {
		return dst
	}
	nanos := moment.Nanosecond() % column.NanosPerMicro
	return append(dst, '0'+byte(nanos/100), '0'+byte(nanos/10%10), '0'+byte(nanos%10))
}
