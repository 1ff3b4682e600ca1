package resolver

import (
	"regexp"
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
	switch lower := strings.ToLower(text); {
	case lower == "now":
		return now, nil
	case lower == "yesterday":
		return now.Add(-day), nil
	case timeAgo.MatchString(lower):
		return parseAgo(text, now)
	case epochTime.MatchString(text):
		return parseDigits(text, zone)
	}
	return parseCalendar(text, zone)
}

func unreadableTime(text string) error {
	return fault.Invalid.Errorf("%q is not a time", text).
		WithRemedy("write it like 2026-03-05, 2026-03-05T09:00:00Z, 1772701200 or 3h-ago")
}

func parseAgo(text string, now time.Time) (time.Time, error) {
	for _, span := range timeSpan.FindAllStringSubmatch(strings.TrimSuffix(strings.ToLower(text), "ago"), -1) {
		name := span[2]
		if len(name) > len("ms") {
			name = strings.TrimSuffix(name, "s")
		}
		// "3M" could be months.
		if timeUnits[name] == 0 || name == "m" && strings.Contains(text, span[1]+"M") && !strings.HasSuffix(text, "AGO") {
			return time.Time{}, unreadableTime(text)
		}
		seconds := int64(number(span[1])) * int64(timeUnits[name]/time.Second)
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
		if _, err := parseCalendar(whole[:8]+"T"+whole[8:], time.UTC); err == nil && strings.HasPrefix(text, "20") {
			return time.Time{}, fault.Invalid.Errorf("%q could be a date and time, or an epoch time", text).
				WithRemedy("put a T between the date and the time")
		}
	}
	if len(whole) >= 12 {
		return time.UnixMilli(n), nil
	}
	return time.Unix(n, int64(nanoseconds(fraction))), nil
}

func parseCalendar(text string, zone *time.Location) (time.Time, error) {
	m := calendarTime.FindStringSubmatch(text)
	if m == nil {
		return time.Time{}, unreadableTime(text)
	}
	month, dayOfMonth, hour, minute, second := number(m[2]+m[4]), number(m[3]+m[5]), number(m[6]), number(m[7]), number(m[8])
	wall := time.Date(number(m[1]), time.Month(month), dayOfMonth, hour, minute, second, nanoseconds(m[9]), time.UTC)
	utc, sign, zoneHours, zoneMinutes, zoneName := m[10], m[11], m[12], m[13], m[14]
	if int(wall.Month()) != month || wall.Day() != dayOfMonth || minute > 59 || second > 59 || number(zoneHours) > 18 || number(zoneMinutes) > 59 {
		return time.Time{}, unreadableTime(text)
	}
	switch {
	case sign != "" && m[6] == "":
		// In 2026-03-05-09, as hour partitions are named, the 09 is no offset.
		return time.Time{}, unreadableTime(text)
	case utc != "" || sign != "":
		return wall.Add(-time.Duration(number(sign+zoneHours)*60+number(sign+zoneMinutes)) * time.Minute), nil
	case zoneName != "":
		var err error
		if zone, err = time.LoadLocation(zoneName); err != nil {
			return time.Time{}, fault.Invalid.Errorf("%q has an unknown time zone", text).WithRemedy("give an offset, like +01:00")
		}
	}
	return inZone(text, wall, zone)
}

// inZone finds the one instant at which a zone's clocks show a wall time.
func inZone(text string, wall time.Time, zone *time.Location) (time.Time, error) {
	var found []time.Time
	for _, around := range []time.Duration{-day, day} {
		_, offset := wall.Add(around).In(zone).Zone()
		moment := wall.Add(-time.Duration(offset) * time.Second)
		if _, actual := moment.In(zone).Zone(); actual == offset && (len(found) == 0 || !found[0].Equal(moment)) {
			found = append(found, moment)
		}
	}
	if len(found) != 1 {
		return time.Time{}, fault.Invalid.Errorf("%q happens %d times in %s, as the clocks change", text, len(found), zone).
			WithRemedy("add an offset, like +01:00, or Z for UTC")
	}
	return found[0], nil
}

// number reads digits that a regular expression has vetted; none are 0.
func number(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}

func nanoseconds(fraction string) int { return number((fraction + "000000000")[:9]) }
