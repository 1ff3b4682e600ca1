package digits

import (
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestCountAgreesWithStrconv(t *testing.T) {
	numbers := []uint64{0, math.MaxUint64}
	for exponent := range 20 {
		numbers = append(numbers, PowerOfTen(exponent)-1, PowerOfTen(exponent), PowerOfTen(exponent)+1)
	}
	for shift := range 64 {
		numbers = append(numbers, 1<<shift-1, 1<<shift)
	}
	for _, n := range numbers {
		assert.Equal(t, len(strconv.FormatUint(n, 10)), Count(n), n)
	}
}

func TestShortestAgreesWithStrconv(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	answered := 0
	check := func(size float64) {
		decimal, places, ok := Shortest(size)
		if !ok {
			return
		}
		answered++
		mantissa, exponent, _ := strings.Cut(strconv.FormatFloat(size, 'e', -1, 64), "e")
		want := strings.Replace(mantissa, ".", "", 1)
		power, _ := strconv.Atoi(exponent)
		if strconv.FormatUint(decimal, 10) != want || places != len(want)-1-power {
			t.Fatalf("%v is not %d with %d places", size, decimal, places)
		}
	}
	const rounds = 200_000
	for range rounds {
		check(math.Ldexp(1+random.Float64(), random.IntN(68)-16))
		short := float64(random.Uint64N(PowerOfTen(1+random.IntN(17)))) / float64(PowerOfTen(random.IntN(18)))
		check(short)
		check(math.Nextafter(short, 0))
		check(math.Nextafter(short, math.Inf(1)))
		check(math.Ldexp(float64(random.Uint64()>>random.IntN(64)), -random.IntN(40)))
	}
	assert.Greater(t, answered, 3*rounds)
}
