package iceberg

import (
	"encoding/binary"
	"fmt"
	"time"
)

const (
	epochYear     = 1970
	secondsPerDay = 86400
	// The first of March in the year 0, and of January in the year 10000.
	firstPlainDay, endPlainDay = -719_468, 2_932_897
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
	if days < firstPlainDay || days >= endPlainDay {
		year, month, day := civilDate(days)
		if year == 0 {
			return fmt.Appendf(dst, "0000-%02d-%02d", month, day)
		}
		return fmt.Appendf(dst, "%+05d-%02d-%02d", year, month, day)
	}
	// Years that start in March end with their leap day, so centuries, years and
	// months all follow from divisions.
	const daysPer400Years, daysPer4Years, daysPer5Months = 146_097, 1461, 153
	quarters := 4*uint32(days-firstPlainDay) + 3
	inCentury := quarters%daysPer400Years | 3
	year := 100*(quarters/daysPer400Years) + inCentury/daysPer4Years
	fifths := 5*(inCentury%daysPer4Years/4) + 2
	month, day := fifths/daysPer5Months+3, fifths%daysPer5Months/5+1
	if month > 12 {
		year, month = year+1, month-12
	}
	word := eightDigits(year*10_000+month*100+day) | asciiZeros
	dst = binary.LittleEndian.AppendUint64(dst, word&0xffffffff|'-'<<32|word>>32&0xffff<<40|'-'<<56)
	return binary.LittleEndian.AppendUint16(dst, uint16(word>>48))
}

func appendClock(dst []byte, micros int64) []byte {
	if micros < 0 || micros > microsPerDay {
		_, micros = floorDiv(micros, microsPerDay)
	}
	seconds, fraction := uint32(uint64(micros)/microsPerSecond), uint32(uint64(micros)%microsPerSecond)
	word := eightDigits(seconds/3600*10_000+seconds/60%60*100+seconds%60)>>16 | asciiZeros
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
