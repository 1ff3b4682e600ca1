package iceberg

import (
	"math"
	"regexp"
	"time"
)

// Human spells a value, which must not be null, as Partition.Human does.
func (d *Dimension) Human(value Value) string { return d.Transform.human(d.Type(), value) }

// ParseHuman is the inverse of Human. It refuses a value that no row can have.
func (d *Dimension) ParseHuman(text string) (Value, bool) {
	var value Value
	var ok bool
	switch kind := d.Type().Kind; {
	case d.Transform.isTemporal():
		return d.Transform.parseOrdinal(text)
	case kind == Binary || kind == Fixed:
		value, ok = d.Transform.parseHuman(d.Type(), text)
	default:
		value, ok = parseText(d.Type(), text)
	}
	if d.Transform.kind == truncate {
		return value, ok && d.Of(value) == value
	}
	return value, ok
}

var ordinalSpelling = regexp.MustCompile(`^(-?\d{3,7})(?:-(\d\d)(?:-(\d\d)(?:-(\d\d))?)?)?$`)

// parseOrdinal is the inverse of humanOrdinal.
func (t Transform) parseOrdinal(text string) (Value, bool) {
	m := ordinalSpelling.FindStringSubmatch(text)
	if m == nil {
		return Value{}, false
	}
	start := time.Date(atoi(m[1]), time.Month(max(atoi(m[2]), 1)), max(atoi(m[3]), 1), 0, 0, 0, 0, time.UTC)
	days := start.Unix() / secondsPerDay
	value, _ := t.ordinal(Date, days)
	if t.kind == hour {
		value = IntValue(24*days + int64(atoi(m[4])))
	}
	return value, t.humanOrdinal(value.Int) == text
}

// IsTemporal reports whether the values are dates, timestamps or periods of time.
func (d *Dimension) IsTemporal() bool {
	kind := d.Type().Kind
	return d.Transform.isTemporal() || kind == Date || kind.IsTimestamp()
}

// Time returns the instant, in UTC, at which a temporal value begins.
func (d *Dimension) Time(value Value) (time.Time, bool) {
	if !value.Valid || !d.IsTemporal() {
		return time.Time{}, false
	}
	switch kind := d.Type().Kind; {
	case d.Transform.kind == year:
		return time.Date(epochYear+int(value.Int), time.January, 1, 0, 0, 0, 0, time.UTC), true
	case d.Transform.kind == month:
		return time.Date(epochYear, time.January+time.Month(value.Int), 1, 0, 0, 0, 0, time.UTC), true
	case d.Transform.kind == hour:
		return time.Unix(value.Int*(microsPerHour/microsPerSecond), 0).UTC(), true
	case kind == Date:
		return time.Unix(value.Int*secondsPerDay, 0).UTC(), true
	case kind.HasNanos():
		return time.Unix(0, value.Int).UTC(), true
	}
	return time.UnixMicro(value.Int).UTC(), true
}

// periodStart returns the first of the column's values in a year, month, day or hour.
func (d *Dimension) periodStart(ordinal int64) (Value, bool) {
	if ordinal < math.MinInt32 || ordinal > math.MaxInt32 {
		return Value{}, false
	}
	start, _ := d.Time(IntValue(ordinal))
	value, err := ParseText(d.Column.Type, start.Format(time.RFC3339))
	return value, err == nil
}
