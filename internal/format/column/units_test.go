package column

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestFloorMicros(t *testing.T) {
	for nanos, want := range map[int64]int64{
		0: 0, 999: 0, 1000: 1, -1: -1, -1000: -1, -1001: -2,
		math.MaxInt64: 9223372036854775, math.MinInt64: -9223372036854776,
	} {
		assert.Equal(t, want, FloorMicros(nanos), nanos)
	}
}
