// Package digits finds the decimal digits of numbers without spelling them, for the loops
// that measure and write rows.
package digits

import (
	"math"
	"math/bits"
)

var (
	powersOfTen  = powersOf(10, 20)
	powersOfFive = powersOf(5, 21)
)

func powersOf(base uint64, count int) (powers [32]uint64) {
	power := uint64(1)
	for i := range count {
		powers[i] = power
		power *= base
	}
	return powers
}

// PowerOfTen takes an exponent from 0 to 19.
func PowerOfTen(exponent int) uint64 { return powersOfTen[exponent] }

// Count returns how many digits a number has. Zero has one.
func Count(n uint64) int {
	// 1233/4096 is just under the logarithm of 2, so the guess is right or one too few.
	guess := bits.Len64(n|1) * 1233 >> 12
	_, borrow := bits.Sub64(n|1, powersOfTen[guess&31], 0)
	return guess + 1 - int(borrow)
}

const (
	mantissaBits = 52
	exponentBias = 1023 + mantissaBits
)

// Shortest returns the shortest decimal that reads back as a double, as an integer and
// the number of its digits that follow the point, which is negative for a multiple of
// ten. It reports false unless the double is from 0.0001 to below 1e15, and for a few
// others. Within that range 128 bits make the sums exact, so it is much quicker than strconv.
func Shortest(size float64) (decimal uint64, places int, ok bool) {
	word := math.Float64bits(size)
	mantissa := word & (1<<mantissaBits - 1)
	// A power of two is nearer to the double below it than to the one above.
	if !(size >= 1e-4 && size < 1e15) || mantissa == 0 {
		return 0, 0, false
	}
	mantissa |= 1 << mantissaBits
	halvings := exponentBias - int(word>>mantissaBits)

	// With so many places, neighbouring doubles lie from 1 to 10 apart. The numbers that
	// read back as this one then include an integer, and at most one multiple of ten.
	places = halvings*1233>>12 + 1
	halfGap := powersOfFive[places&31]
	shift := uint(halvings-places+1) & 63
	high, low := bits.Mul64(2*mantissa, halfGap)
	whole := high<<((64-shift)&63) | low>>shift
	fraction := low & (1<<shift - 1)
	// Neither end is an integer, because each is an odd number over a power of two.
	upper := whole + (fraction+halfGap)>>shift
	lower := whole + uint64(int64(fraction-halfGap)>>shift)
	half := uint64(1) << ((shift - 1) & 63)
	decimal = whole + (fraction+half)>>shift
	// Either is as likely as the other, so the choice is made without a branch.
	tenth := upper / 10
	_, isTenth := bits.Sub64(lower, tenth*10, 0)
	decimal ^= (decimal ^ tenth) & -isTenth
	decimal, zeros := cutZeros(decimal)
	return decimal, places - int(isTenth) - zeros, fraction != half
}

// cutZeros takes a number that is not 0, and ends in at most 15 zeros.
func cutZeros(n uint64) (rest uint64, zeros int) {
	if n%10 != 0 {
		return n, 0
	}
	if n%100_000_000 == 0 {
		n /= 100_000_000
		zeros += 8
	}
	if n%10_000 == 0 {
		n /= 10_000
		zeros += 4
	}
	if n%100 == 0 {
		n /= 100
		zeros += 2
	}
	if n%10 == 0 {
		n /= 10
		zeros++
	}
	return n, zeros
}
