package resolver

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // containers often have no zone files

	"bergfs/internal/fault"
)

var (
	calendarTime = regexp.MustCompile(`(?i)^(\d{4})(?:-(\d\d)-(\d\d)|(\d\d)(\d\d))` +
		`(?:[T_ ]+(\d\d)(?::?(\d\d)(?::?(\d\d)(?:[.,](\d+))?)?)?)?` +
		`[_ ]*(?:(Z|UTC|GMT)?(?:([+-])(\d\d)(?::?(\d\d))?)?|([A-Z]+/[\w/+-]+))$`)
	epochTime = regexp.MustCompile(`^(\d{1,14})(?:\.(\d+))?$`)
	timeAgo   = regexp.MustCompile(`(?i)^(?:\d{1,6}[-_ ]?[a-z]+[-_ ]?)+?ago$`)
	timeSpan  = regexp.MustCompile(`(\d+)[-_ ]?([a-z]+)`)
)

const day = 24 * time.Hour

var timeUnits = map[string]time.Duration{
	"s": time.Second, "sec": time.Second, "second": time.Second,
	"m": time.Minute, "min": time.Minute, "minute": time.Minute,
	"h": time.Hour, "hour": time.Hour, "d": day, "day": day, "w": 7 * day, "week": 7 * day,
}

// parseTime reads the spellings that docs/tree.md lists. It never guesses: its
// errors are fault.Invalid.
func parseTime(text string, zone *time.Location, now time.Time) (time.Time, error) {
	text = strings.TrimSpace(text)
	lower := strings.ToLower(text)
	switch {
	case lower == "now":
		return now, nil
	case lower == "today":
		return startOfDay(now.In(zone)), nil
	case lower == "yesterday":
		return now.Add(-day), nil
	case timeAgo.MatchString(lower):
		return parseAgo(text, now)
	case epochTime.MatchString(text):
		return parseDigits(text, zone)
	}
	return parseCalendar(text, zone)
}

// isRelativeTime reports whether parseTime goes by the clock for a text.
func isRelativeTime(text string) bool {
	lower := strings.ToLower(strings.TrimSpace(text))
	return lower == "now" || lower == "today" || lower == "yesterday" || timeAgo.MatchString(lower)
}

func startOfDay(now time.Time) time.Time {
	start := time.Date(now.Year(), now.Month(), now.Day(), 0, 0, 0, 0, now.Location())
	if start.Day() != now.Day() {
		// The clocks skipped midnight, so the day began when they changed.
		_, start = start.ZoneBounds()
	}
	return start
}

func unreadableTime(text string) error {
	return fault.Invalid.Errorf("%q is not a time", text).
		WithRemedy("write it like 2026-03-05, 2026-03-05T09:00:00Z, 1772701200 or 3h-ago")
}

func parseAgo(text string, now time.Time) (time.Time, error) {
	spans := strings.TrimSuffix(strings.ToLower(text), "ago")
	for _, span := range timeSpan.FindAllStringSubmatch(spans, -1) {
		count := span[1]
		unit := span[2]
		// A plural is the same unit, but "ms" is not the plural of "m".
		if len(unit) > len("ms") {
			unit = strings.TrimSuffix(unit, "s")
		}
		// "3M" could be months, unless the whole text is in capitals.
		mayBeMonths := unit == "m" && strings.Contains(text, count+"M") && !strings.HasSuffix(text, "AGO")
		if timeUnits[unit] == 0 || mayBeMonths {
			return time.Time{}, unreadableTime(text)
		}
		// A Duration would overflow at 292 years.
		seconds := int64(number(count)) * int64(timeUnits[unit]/time.Second)
		now = time.Unix(now.Unix()-seconds, int64(now.Nanosecond()))
	}
	return now, nil
}

// parseDigits goes by length: a date has 8 digits, epoch seconds up to 11, epoch
// milliseconds 12 or 13, and a date with its time 14.
func parseDigits(text string, zone *time.Location) (time.Time, error) {
	whole, fraction, _ := strings.Cut(text, ".")
	n, _ := strconv.ParseInt(whole, 10, 64)
	switch len(whole) {
	case 8:
		return parseCalendar(text, zone)
	case 14:
		return parseCalendar(text[:8]+"T"+text[8:], zone)
	case 4, 6:
		return time.Time{}, fault.Invalid.Errorf("%q could be a year, a month or epoch seconds", text).WithRemedy("write a whole date, like 2026-03-05")
	case 10, 12:
		_, err := parseCalendar(whole[:8]+"T"+whole[8:], time.UTC)
		if err == nil && strings.HasPrefix(text, "20") {
			return time.Time{}, fault.Invalid.Errorf("%q could be a date and time, or an epoch time", text).
				WithRemedy("put a T between the date and the time")
		}
	}
	if len(whole) >= 12 {
		return time.UnixMilli(n), nil
	}
	return time.Unix(n, int64(nanoseconds(fraction))), nil
}

// calendarFields are the parts of a text that calendarTime matched. Any may be "".
type calendarFields struct {
	year, month, day               string
	hour, minute, second, fraction string
	// utc is Z, UTC or GMT, and zoneName a name such as Europe/Berlin.
	utc, zoneName                    string
	sign, offsetHours, offsetMinutes string
}

func matchCalendar(text string) (calendarFields, bool) {
	groups := calendarTime.FindStringSubmatch(text)
	if groups == nil {
		return calendarFields{}, false
	}
	return calendarFields{
		year: groups[1],
		// The month and the day have one group each with hyphens, and one without.
		month:         groups[2] + groups[4],
		day:           groups[3] + groups[5],
		hour:          groups[6],
		minute:        groups[7],
		second:        groups[8],
		fraction:      groups[9],
		utc:           groups[10],
		sign:          groups[11],
		offsetHours:   groups[12],
		offsetMinutes: groups[13],
		zoneName:      groups[14],
	}, true
}

// wallTime returns what the clock shows, as if it were in UTC, or false if no clock can.
func (f calendarFields) wallTime() (time.Time, bool) {
	wall := time.Date(number(f.year), time.Month(number(f.month)), number(f.day),
		number(f.hour), number(f.minute), number(f.second), nanoseconds(f.fraction), time.UTC)
	// time.Date carries what is out of range over into the next day or month.
	isSameDate := int(wall.Month()) == number(f.month) && wall.Day() == number(f.day)
	return wall, isSameDate && number(f.minute) <= 59 && number(f.second) <= 59
}

// offset returns the offset from UTC, which is 0 if there is none, or false if it is wrong.
func (f calendarFields) offset() (time.Duration, bool) {
	// In 2026-03-05-09, as hour partitions are named, the 09 is no offset.
	followsDate := f.sign != "" && f.hour == ""
	if followsDate || number(f.offsetHours) > 18 || number(f.offsetMinutes) > 59 {
		return 0, false
	}
	hours := time.Duration(number(f.sign+f.offsetHours)) * time.Hour
	minutes := time.Duration(number(f.sign+f.offsetMinutes)) * time.Minute
	return hours + minutes, true
}

func parseCalendar(text string, zone *time.Location) (time.Time, error) {
	fields, isMatched := matchCalendar(text)
	if !isMatched {
		return time.Time{}, unreadableTime(text)
	}
	wall, isValidTime := fields.wallTime()
	offset, isValidOffset := fields.offset()
	if !isValidTime || !isValidOffset {
		return time.Time{}, unreadableTime(text)
	}
	if fields.utc != "" || fields.sign != "" {
		return wall.Add(-offset), nil
	}
	if fields.zoneName == "" {
		return inZone(text, wall, zone)
	}
	named, err := time.LoadLocation(fields.zoneName)
	if err != nil {
		return time.Time{}, fault.Invalid.Errorf("%q has an unknown time zone", text).WithRemedy("give an offset, like +01:00")
	}
	return inZone(text, wall, named)
}

// inZone finds the one instant at which a zone's clocks show a wall time.
func inZone(text string, wall time.Time, zone *time.Location) (time.Time, error) {
	var found []time.Time
	// The offset is either that of the day before or that of the day after.
	for _, around := range []time.Duration{-day, day} {
		_, offset := wall.Add(around).In(zone).Zone()
		moment := wall.Add(-time.Duration(offset) * time.Second)
		_, actualOffset := moment.In(zone).Zone()
		if actualOffset == offset && !slices.ContainsFunc(found, moment.Equal) {
			found = append(found, moment)
		}
	}
	if len(found) != 1 {
		return time.Time{}, fault.Invalid.Errorf("%q happens %d times in %s, as the clocks change", text, len(found), zone).
			WithRemedy("add an offset, like +01:00, or Z for UTC")
	}
	return found[0], nil
}

// number reads digits that a regular expression has matched. It returns 0 for "".
func number(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}

func nanoseconds(fraction string) int { return number((fraction + "000000000")[:9]) }
