package iceberg

import (
	"encoding/base64"
	"fmt"
	"math"
	"strconv"
	"strings"
)

// human spells a non-null partition value as Iceberg's Java transforms do in the
// paths that they write.
func (t Transform) human(result Type, v Value) string {
	switch kind := result.Kind; {
	case t.isTemporal() && kind.Layout() == IntLayout:
		return t.humanOrdinal(v.Int)
	case kind == Binary || kind == Fixed:
		return base64.StdEncoding.EncodeToString([]byte(v.Bytes))
	case kind.Layout() == FloatLayout:
		return humanFloat(kind, v.Float)
	case kind == Decimal:
		return humanDecimal(v.Decimal, result.Scale)
	case kind == Time:
		return strings.TrimSuffix(trimFraction(string(v.AppendText(nil, result)), "000"), zeroSeconds(v.Int))
	case kind.IsTimestamp():
		local, zoned := strings.CutSuffix(string(v.AppendText(nil, result)), "+00:00")
		if zoned {
			return trimFraction(local, "0") + "+00:00"
		}
		return trimFraction(local, "0")
	}
	return string(v.AppendText(nil, result))
}

func (t Transform) humanOrdinal(n int64) string {
	switch t.kind {
	case year:
		return fmt.Sprintf("%04d", epochYear+n)
	case month:
		years, months := floorDiv(n, 12)
		return fmt.Sprintf("%04d-%02d", epochYear+years, months+1)
	case hour:
		days, hours := floorDiv(n, 24)
		return fmt.Sprintf("%s-%02d", Transform{kind: day}.humanOrdinal(days), hours)
	}
	y, m, d := civilDate(n)
	return fmt.Sprintf("%04d-%02d-%02d", y, m, d)
}

// trimFraction drops trailing zeros, a run at a time, and then a bare point.
func trimFraction(text, zeros string) string {
	for strings.HasSuffix(text, zeros) {
		text = strings.TrimSuffix(text, zeros)
	}
	return strings.TrimSuffix(text, ".")
}

// zeroSeconds is the ending that Java leaves off a time on the minute.
func zeroSeconds(micros int64) string {
	if micros%(60*microsPerSecond) == 0 {
		return ":00"
	}
	return ""
}

func humanFloat(kind Kind, f float64) string {
	if size := math.Abs(f); size == 0 || size >= 1e-3 && size < 1e7 || math.IsNaN(f) || math.IsInf(f, 0) {
		return string(AppendFloat(nil, kind, f))
	}
	mantissa, exponent, _ := strings.Cut(strconv.FormatFloat(f, 'e', -1, floatWidth(kind)), "e")
	if !strings.Contains(mantissa, ".") {
		mantissa += ".0"
	}
	return mantissa + "E" + strconv.Itoa(atoi(exponent))
}

// humanDecimal has an exponent below a millionth, as Java's BigDecimal does.
func humanDecimal(unscaled Int128, scale int) string {
	count := len(strings.TrimPrefix(string(AppendDecimal(nil, unscaled, 0)), "-"))
	if exponent := count - 1 - scale; exponent < -6 {
		return string(AppendDecimal(nil, unscaled, count-1)) + "E" + strconv.Itoa(exponent)
	}
	return string(AppendDecimal(nil, unscaled, scale))
}

// parseHuman inverts human where that is certain.
func (t Transform) parseHuman(result Type, text string) (Value, bool) {
	var value Value
	var ok bool
	switch kind := result.Kind; {
	case t.isTemporal():
		// Complete the text to the first instant that it stands for.
		const first = "0000-01-01-00"
		padded := text + first[min(len(text), len(first)):]
		if value, ok = parseText(Type{Kind: Timestamp}, padded[:10]+"T"+padded[11:]+":00"); ok {
			value, ok = t.ordinal(Timestamp, value.Int)
		}
	case kind == Binary || kind == Fixed:
		data, err := base64.StdEncoding.DecodeString(text)
		value, ok = BytesValue(string(data)), err == nil
	case kind.Layout() != FloatLayout: // a promoted float prints as a different double
		value, ok = parseText(result, text)
	}
	return value, ok && t.human(result, value) == text
}
