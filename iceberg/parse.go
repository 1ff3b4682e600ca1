package iceberg

import (
	"encoding/hex"
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// ParseJSON reads a primitive in the JSON single-value form, as defaults use.
func ParseJSON(t Type, data json.RawMessage) (Value, error) {
	text := string(data)
	if text == "null" {
		return Value{}, nil
	}
	if strings.HasPrefix(text, `"`) {
		if err := json.Unmarshal(data, &text); err != nil {
			return Value{}, err
		}
	}
	return ParseText(t, text)
}

// ParseText is the inverse of AppendText. It also takes times with fewer parts
// or in another zone; a time with no zone is UTC. It never rounds.
func ParseText(t Type, text string) (Value, error) {
	value, ok := parseText(t, text)
	if !ok {
		return Value{}, fmt.Errorf("%q is not a value of type %s", text, t)
	}
	return value, nil
}

func parseText(t Type, text string) (Value, bool) {
	switch t.Kind {
	case Boolean:
		if strings.EqualFold(text, "true") {
			return IntValue(1), true
		}
		return IntValue(0), strings.EqualFold(text, "false")
	case Int, Long:
		n, err := strconv.ParseInt(text, 10, 64)
		return IntValue(n), err == nil && (t.Kind == Long || n == int64(int32(n)))
	case Float:
		f, err := strconv.ParseFloat(text, 32)
		return FloatValue(f), err == nil
	case Double:
		f, err := strconv.ParseFloat(text, 64)
		return FloatValue(f), err == nil
	case Decimal:
		unscaled, exact, ok := parseScaled(text, t.Scale)
		return DecimalValue(unscaled), ok && exact
	case Date:
		moment, ok := parseMoment(text)
		days, rest := floorDiv(moment.Unix(), secondsPerDay)
		return IntValue(days), ok && rest == 0 && moment.Nanosecond() == 0
	case Time:
		value, ok := parseText(Type{Kind: Timestamp}, "1970-01-01T"+text)
		return value, ok && value.Int >= 0 && value.Int < microsPerDay
	case Timestamp, TimestampTz:
		moment, ok := parseMoment(text)
		return IntValue(moment.UnixMicro()), ok && time.UnixMicro(moment.UnixMicro()).Equal(moment)
	case TimestampNs, TimestampTzNs:
		moment, ok := parseMoment(text)
		return IntValue(moment.UnixNano()), ok && time.Unix(0, moment.UnixNano()).Equal(moment)
	case String:
		return BytesValue(text), true
	case UUID:
		data, err := hex.DecodeString(strings.ReplaceAll(text, "-", ""))
		return BytesValue(string(data)), err == nil && len(data) == uuidLength
	case Fixed, Binary:
		data, err := hex.DecodeString(text)
		return BytesValue(string(data)), err == nil
	}
	return Value{}, false
}

var momentSpelling = regexp.MustCompile(`(?i)^([+-]\d{4,7}|\d{4})-(\d\d)-(\d\d)` +
	`(?:[T ](\d\d):(\d\d)(?::(\d\d)(?:\.(\d{1,9}))?)? ?(?:Z|UTC|([+-])(\d\d)(?::?(\d\d))?)?)?$`)

func parseMoment(text string) (time.Time, bool) {
	m := momentSpelling.FindStringSubmatch(text)
	if m == nil {
		return time.Time{}, false
	}
	month, day, hour, minute, second := atoi(m[2]), atoi(m[3]), atoi(m[4]), atoi(m[5]), atoi(m[6])
	nanos := atoi((m[7] + "000000000")[:9])
	moment := time.Date(atoi(m[1]), time.Month(month), day, hour, minute, second, nanos, time.UTC)
	valid := int(moment.Month()) == month && moment.Day() == day && minute < 60 && second < 60 && atoi(m[9]) <= 18 && atoi(m[10]) < 60
	offset := time.Duration(atoi(m[8]+m[9]))*time.Hour + time.Duration(atoi(m[8]+m[10]))*time.Minute
	return moment.Add(-offset), valid
}
