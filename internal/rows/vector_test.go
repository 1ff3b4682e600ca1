package rows

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"hash/crc32"
	"slices"
	"strings"
	"testing"

	"bergfs/internal/fault"
	"bergfs/internal/testing/testalloc"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// framed puts the Puffin spec's length, magic and checksum around a bitmap.
func framed(bitmap []byte) []byte {
	body := append([]byte{0xd1, 0xd3, 0x39, 0x64}, bitmap...)
	blob := append(binary.BigEndian.AppendUint32(nil, uint32(len(body))), body...)
	return binary.BigEndian.AppendUint32(blob, crc32.ChecksumIEEE(body))
}

func fromHex(text string) []byte {
	data, err := hex.DecodeString(strings.ReplaceAll(text, " ", ""))
	if err != nil {
		panic(err)
	}
	return data
}

// These are spelled by hand from the Roaring format. A 32-bit bitmap is a cookie, a
// count of containers, their keys and sizes less one, their offsets, and their contents.
const (
	oneBitmap, twoBitmaps = "0100000000000000", "0200000000000000"
	arrayOf1And5          = "3a300000 01000000 0000 0100 10000000 0100 0500"
	runOf7To9             = "3b300000 01 0000 0200 0100 0700 0200"
)

var validBitmaps = map[string][]uint64{
	"0000000000000000":                                              {},
	oneBitmap + "00000000" + arrayOf1And5:                           {1, 5},
	oneBitmap + "00000000" + runOf7To9:                              {7, 8, 9},
	twoBitmaps + "00000000" + runOf7To9 + "02000000" + arrayOf1And5: {7, 8, 9, 2<<32 + 1, 2<<32 + 5},
	// Java writes a bitmap for every key up to the highest, and runs that are no shorter than arrays.
	twoBitmaps + "00000000 3a300000 00000000 01000000" + arrayOf1And5:     {1<<32 + 1, 1<<32 + 5},
	oneBitmap + "00000000 3b300000 01 0000 0100 0200 0100 0000 0500 0000": {1, 5},
}

func TestDecodeVector(t *testing.T) {
	for bitmap, want := range validBitmaps {
		positions, err := decodeVector(framed(fromHex(bitmap)))
		if assert.NoError(t, err, bitmap) {
			assert.Equal(t, want, positions.ToArray(), bitmap)
		}
	}
}

func TestEveryCutOrChangedVectorFails(t *testing.T) {
	bitmap := fromHex(twoBitmaps + "00000000" + runOf7To9 + "02000000" + arrayOf1And5)
	blob := framed(bitmap)
	for i := range blob {
		changed := bytes.Clone(blob)
		changed[i] ^= 1
		for _, damaged := range [][]byte{blob[:i], changed, framed(bitmap[:min(i, len(bitmap)-1)])} {
			_, err := decodeVector(damaged)
			assert.Error(t, err, "%x", damaged)
		}
	}
}

// malformedBitmaps would lose or invent positions, under a right checksum.
var malformedBitmaps = map[string]string{
	"a huge count of bitmaps":    "ffffffffffffff7f 00000000" + arrayOf1And5,
	"a huge count of containers": oneBitmap + "00000000 3a300000 ffffff7f",
	"an unknown cookie":          oneBitmap + "00000000 39300000 00000000",
	"keys out of order":          twoBitmaps + "01000000" + arrayOf1And5 + "00000000" + arrayOf1And5,
	"a repeated key":             twoBitmaps + "00000000" + arrayOf1And5 + "00000000" + runOf7To9,
	"an unsorted array":          oneBitmap + "00000000 3a300000 01000000 0000 0100 10000000 0500 0100",
	"a run past its container":   oneBitmap + "00000000 3b300000 01 0000 0900 0100 feff 0900",
}

func TestMalformedBitmapsFail(t *testing.T) {
	for name, bitmap := range malformedBitmaps {
		_, err := decodeVector(framed(fromHex(bitmap)))
		assert.Error(t, err, name)
	}
}

// FuzzDeletionVector frames its input, as few mutations would pass the checksum.
func FuzzDeletionVector(f *testing.F) {
	for bitmap := range validBitmaps {
		f.Add(fromHex(bitmap))
	}
	for _, bitmap := range malformedBitmaps {
		f.Add(fromHex(bitmap))
	}
	f.Fuzz(func(t *testing.T, bitmap []byte) {
		var crash *fault.Panic
		_, err := decodeVector(bitmap)
		require.NotErrorAs(t, err, &crash)
		var positions *roaring64.Bitmap
		require.Less(t, testalloc.Bytes(func() { positions, err = decodeVector(framed(bitmap)) }), 16<<20+100*len(bitmap))
		require.NotErrorAs(t, err, &crash)
		if err != nil {
			return
		}
		// The first positions are in order, and survive what readers do with them.
		merged, first := roaring64.New(), make([]uint64, 1000)
		merged.Or(positions)
		first = first[:merged.ManyIterator().NextMany(first)]
		require.EqualValues(t, min(positions.GetCardinality(), 1000), len(first))
		require.True(t, slices.IsSorted(first))
		for _, position := range first {
			require.True(t, merged.Contains(position))
		}
	})
}

func BenchmarkDecodeVector(b *testing.B) {
	positions := roaring64.New()
	for i := range uint64(1_000_000) {
		positions.Add(i * i / 10_000)
	}
	bitmap, err := positions.ToBytes()
	require.NoError(b, err)
	blob := framed(bitmap)
	b.SetBytes(int64(len(blob)))
	for b.Loop() {
		_, err := decodeVector(blob)
		require.NoError(b, err)
	}
}
