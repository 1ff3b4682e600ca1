package orc

import (
	"bytes"
	"math/big"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/iceberg"
)

// trickle makes a stream that reads a byte at a time, so every value straddles.
func trickle(codec uint64, data ...byte) *stream {
	f := &file{source: bytes.NewReader(data), size: int64(len(data))}
	return &stream{file: f, inflater: newInflater(compression{codec, 16}), unread: span{0, f.size}, window: 1}
}

func requireRuns[T any](t *testing.T, r *runs[T], want ...T) {
	t.Helper()
	got := make([]T, len(want))
	require.NoError(t, r.read(got[:1]))
	require.NoError(t, r.read(got[1:]))
	require.Equal(t, want, got)
	require.ErrorIs(t, r.read(got[:1]), errShort)
}

func TestTheSpecsRuns(t *testing.T) {
	requireRuns(t, newTinyInts(trickle(codecNone, 0x61, 0x00)), make([]int64, 100)...)
	requireRuns(t, newTinyInts(trickle(codecNone, 0xfe, 0x44, 0x45)), 0x44, 0x45)
	requireRuns(t, newBits(trickle(codecNone, 0xff, 0x80), 0, 1), 1, 0, 0, 0, 0, 0, 0, 0)

	var falling []int64
	for n := int64(100); n > 0; n-- {
		falling = append(falling, n)
	}
	for name, c := range map[string]struct {
		version2 bool
		data     []byte
		want     []int64
	}{
		"repeat":       {false, []byte{0x61, 0x00, 0x07}, slices.Repeat([]int64{7}, 100)},
		"falling":      {false, []byte{0x61, 0xff, 0x64}, falling},
		"literals":     {false, []byte{0xfb, 0x02, 0x03, 0x06, 0x07, 0xb}, []int64{2, 3, 6, 7, 11}},
		"short repeat": {true, []byte{0x0a, 0x27, 0x10}, slices.Repeat([]int64{10000}, 5)},
		"direct":       {true, []byte{0x5e, 0x03, 0x5c, 0xa1, 0xab, 0x1e, 0xde, 0xad, 0xbe, 0xef}, []int64{23713, 43806, 57005, 48879}},
		"delta":        {true, []byte{0xc6, 0x09, 0x02, 0x02, 0x22, 0x42, 0x42, 0x46}, []int64{2, 3, 5, 7, 11, 13, 17, 19, 23, 29}},
		"patched base": {true, []byte{
			0x8e, 0x13, 0x2b, 0x21, 0x07, 0xd0, 0x1e, 0x00, 0x14, 0x70, 0x28, 0x32, 0x3c, 0x46,
			0x50, 0x5a, 0x64, 0x6e, 0x78, 0x82, 0x8c, 0x96, 0xa0, 0xaa, 0xb4, 0xbe, 0xfc, 0xe8,
		}, []int64{2030, 2000, 2020, 1000000, 2040, 2050, 2060, 2070, 2080, 2090, 2100, 2110, 2120, 2130, 2140, 2150, 2160, 2170, 2180, 2190}},
	} {
		t.Run(name, func(t *testing.T) {
			requireRuns(t, newIntegers(trickle(codecNone, c.data...), false, c.version2), c.want...)
			for cut := range c.data {
				assert.ErrorIs(t, newIntegers(trickle(codecNone, c.data[:cut]...), false, c.version2).read(make([]int64, 1)), errShort)
			}
		})
	}
}

func TestValuesStraddleChunks(t *testing.T) {
	s := trickle(codecZlib, 0x0b, 0, 0, 0x5e, 0x03, 0x5c, 0xa1, 0xab, 0x0b, 0, 0, 0x1e, 0xde, 0xad, 0xbe, 0xef)
	requireRuns(t, newIntegers(s, false, true), 23713, 43806, 57005, 48879)
}

func TestRescale(t *testing.T) {
	for _, c := range []struct {
		n, exponent int64
		want        string
	}{
		{-15, 2, "-1500"}, {-9e18, 18, "-9000000000000000000000000000000000000"}, {3, 20, "300000000000000000000"},
		{1500, -2, "15"}, {0, -99, "0"}, {1501, -2, ""}, {9e18, 30, ""}, {1, 1 << 40, ""},
	} {
		got, ok := rescale(iceberg.Int128Of(c.n), c.exponent)
		if want, fits := new(big.Int).SetString(c.want, 10); assert.Equal(t, fits, ok, c) && fits {
			assert.Equal(t, want.String(), got.Big().String())
		}
	}
}
