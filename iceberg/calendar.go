package iceberg

import (
	"encoding/binary"
	"fmt"
	"sync"
	"time"
)

const (
	epochYear     = 1970
	secondsPerDay = 86400
	// commonDays reach from 1970 to 2059.
	commonDays = 1 << 15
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

// appendDate follows ISO 8601, which gives a sign to years outside 0 to 9999.
func appendDate(dst []byte, days int64) []byte {
	if days < 0 || days >= commonDays {
		return appendAnyDate(dst, days)
	}
	date := &commonDates()[days]
	dst = binary.LittleEndian.AppendUint64(dst, binary.LittleEndian.Uint64(date[:]))
	return append(dst, date[8], date[9])
}

// commonDates are spelled once, as looking one up is much quicker.
var commonDates = sync.OnceValue(func() *[commonDays][len(time.DateOnly)]byte {
	dates := new([commonDays][len(time.DateOnly)]byte)
	for day := range dates {
		appendAnyDate(dates[day][:0], int64(day))
	}
	return dates
})

func appendAnyDate(dst []byte, days int64) []byte {
	year, month, day := civilDate(days)
	if year < 0 || year > 9999 {
		dst = fmt.Appendf(dst, "%+05d", year)
	} else {
		dst = binary.LittleEndian.AppendUint32(dst, fourDigits[year]|asciiZeros>>32)
	}
	return append(dst, '-', '0'+byte(month/10), '0'+byte(month%10), '-', '0'+byte(day/10), '0'+byte(day%10))
}

func appendClock(dst []byte, micros int64) []byte {
	if micros < 0 || micros > microsPerDay {
		_, micros = floorDiv(micros, microsPerDay)
	}
	seconds, fraction := uint32(uint64(micros)/microsPerSecond), uint32(uint64(micros)%microsPerSecond)
	word := uint64(fourDigits[seconds/3600]>>16) | uint64(fourDigits[seconds/60%60*100+seconds%60])<<16 | asciiZeros
	dst = binary.LittleEndian.AppendUint64(dst, word&0xffff|':'<<16|word>>16&0xffff<<24|':'<<40|word>>32<<48)
	return appendPadded(append(dst, '.'), fraction, 6)
}

func appendTimestamp(dst []byte, kind Kind, n int64) []byte {
	var nanos int64
	if kind.HasNanos() {
		n, nanos = floorDiv(n, nanosPerMicro)
	}
	days, micros := floorDiv(n, microsPerDay)
	dst = appendClock(append(appendDate(dst, days), 'T'), micros)
	if kind.HasNanos() {
		dst = appendPadded(dst, uint32(nanos), 3)
	}
	if kind.HasZone() {
		dst = append(dst, "+00:00"...)
	}
	return dst
}
