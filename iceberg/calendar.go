package iceberg

import (
	"fmt"
	"time"
)

const (
	epochYear     = 1970
	secondsPerDay = 86400
)

func floorDiv(n, divisor int64) (quotient, remainder int64) {
	quotient, remainder = n/divisor, n%divisor
	if remainder < 0 {
		return quotient - 1, remainder + divisor
	}
	return quotient, remainder
}

func civilDate(days int64) (year, month, day int) {
	y, m, d := time.Unix(days*secondsPerDay, 0).UTC().Date()
	return y, int(m), d
}

func appendTwoDigits(dst []byte, n uint32) []byte {
	return append(dst, byte('0'+n/10), byte('0'+n%10))
}

// appendDate follows ISO 8601, which gives a sign to years outside 0 to 9999.
func appendDate(dst []byte, days int64) []byte {
	year, month, day := civilDate(days)
	if year < 0 || year > 9999 {
		dst = fmt.Appendf(dst, "%+05d", year)
	} else {
		dst = appendTwoDigits(appendTwoDigits(dst, uint32(year)/100), uint32(year)%100)
	}
	dst = appendTwoDigits(append(dst, '-'), uint32(month))
	return appendTwoDigits(append(dst, '-'), uint32(day))
}

func appendClock(dst []byte, micros int64) []byte {
	if micros < 0 || micros > microsPerDay {
		_, micros = floorDiv(micros, microsPerDay)
	}
	seconds, fraction := uint32(micros/microsPerSecond), uint32(micros%microsPerSecond)
	dst = append(appendTwoDigits(dst, seconds/3600), ':')
	dst = append(appendTwoDigits(dst, seconds/60%60), ':')
	dst = append(appendTwoDigits(dst, seconds%60), '.')
	dst = appendTwoDigits(dst, fraction/10000)
	return appendTwoDigits(appendTwoDigits(dst, fraction/100%100), fraction%100)
}

func appendTimestamp(dst []byte, kind Kind, n int64) []byte {
	var nanos int64
	if kind.HasNanos() {
		n, nanos = floorDiv(n, nanosPerMicro)
	}
	days, micros := floorDiv(n, microsPerDay)
	dst = appendClock(append(appendDate(dst, days), 'T'), micros)
	if kind.HasNanos() {
		dst = appendTwoDigits(append(dst, byte('0'+nanos/100)), uint32(nanos%100))
	}
	if kind.HasZone() {
		dst = append(dst, "+00:00"...)
	}
	return dst
}
