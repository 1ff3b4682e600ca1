package iceberg

import (
	"encoding/binary"
	"math"
	"math/bits"

	"bergfs/internal/digits"
)

// Spelling numbers is most of the cost of CSV, so digits are made eight at a time,
// in one word whose lowest byte is the first digit.

const (
	eightDigitLimit = 100_000_000
	asciiZeros      = 0x3030303030303030
)

var fourDigits = func() (table [10_000]uint32) {
	for n := range uint32(len(table)) {
		table[n] = n/1000 | n/100%10<<8 | n/10%10<<16 | n%10<<24
	}
	return table
}()

// eightDigits takes an n below eightDigitLimit.
func eightDigits(n uint32) uint64 {
	return uint64(fourDigits[n/10_000]) | uint64(fourDigits[n%10_000])<<32
}

// appendWord adds a word's first count digits.
func appendWord(dst []byte, word uint64, count int) []byte {
	return binary.LittleEndian.AppendUint64(dst, word|asciiZeros)[:len(dst)+count]
}

// appendPadded adds n as exactly width digits, at most eight.
func appendPadded(dst []byte, n uint32, width int) []byte {
	return appendWord(dst, eightDigits(n)>>(64-8*width), width)
}

func appendUnsigned(dst []byte, n uint64) []byte {
	if n >= eightDigitLimit {
		return appendPadded(appendUnsigned(dst, n/eightDigitLimit), uint32(n%eightDigitLimit), 8)
	}
	word := eightDigits(uint32(n))
	zeros := bits.TrailingZeros64(word|1<<56) / 8
	return appendWord(dst, word>>(8*zeros), 8-zeros)
}

// appendSign adds a minus if n is negative, and returns its magnitude.
func appendSign(dst []byte, n int64) ([]byte, uint64) {
	if n < 0 {
		return append(dst, '-'), -uint64(n)
	}
	return dst, uint64(n)
}

// appendShortDouble spells a double that has at most 15 digits, six of them after
// the point, as prices and measurements do. No shorter number reads back the same,
// because a double tells all numbers of 15 digits apart.
func appendShortDouble(dst []byte, f float64) ([]byte, bool) {
	const unit, limit, least = 1_000_000, 1e9, 1e-4
	size := max(f, -f)
	scaled := uint64(int64(size*unit + 0.5))
	if !(size >= least && size < limit) || float64(int64(scaled))/unit != size {
		return dst, false
	}
	if f < 0 {
		dst = append(dst, '-')
	}
	fraction := eightDigits(uint32(scaled%unit)) >> 16
	return appendWord(append(appendUnsigned(dst, scaled/unit), '.'), fraction, (bits.Len64(fraction|1)+7)/8), true
}

// appendLongDouble spells most other doubles that need no exponent.
func appendLongDouble(dst []byte, f float64) ([]byte, bool) {
	size := math.Abs(f)
	decimal, places, ok := digits.Shortest(size)
	if !ok || places <= 0 {
		return dst, false
	}
	if f < 0 {
		dst = append(dst, '-')
	}
	whole := uint64(int64(size))
	dst = append(appendUnsigned(dst, whole), '.')
	if whole > 0 {
		decimal -= whole * digits.PowerOfTen(places)
	}
	if places > 16 {
		dst = appendPadded(dst, uint32(decimal/(eightDigitLimit*eightDigitLimit)), places-16)
	}
	if places > 8 {
		dst = appendPadded(dst, uint32(decimal/eightDigitLimit%eightDigitLimit), min(places-8, 8))
	}
	return appendPadded(dst, uint32(decimal%eightDigitLimit), min(places, 8)), true
}

var powersOfTen = [...]uint64{1, 10, 100, 1000, 10_000, 100_000, 1_000_000, 10_000_000, eightDigitLimit}

func appendInt128(dst []byte, n Int128) []byte {
	high, low := uint64(n.High), n.Low
	if n.High < 0 {
		var borrow uint64
		low, borrow = bits.Sub64(0, low, 0)
		high, dst = -high-borrow, append(dst, '-')
	}
	var groups [3]uint32
	count := 0
	for ; high != 0; count++ {
		var rest uint64
		low, rest = bits.Div64(high%eightDigitLimit, low, eightDigitLimit)
		high, groups[count] = high/eightDigitLimit, uint32(rest)
	}
	for dst = appendUnsigned(dst, low); count > 0; count-- {
		dst = appendPadded(dst, groups[count-1], 8)
	}
	return dst
}
