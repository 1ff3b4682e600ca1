package inflate

import (
	"bytes"
	"compress/flate"
	"encoding/binary"
	"fmt"
	"io"
	"math/rand/v2"
	"testing"

	library "github.com/klauspost/compress/flate"
	"github.com/stretchr/testify/require"
)

const noLimit = 1 << 24

func deflate(plain []byte, level, flushEvery int) []byte {
	var stored bytes.Buffer
	w, _ := flate.NewWriter(&stored, level)
	for ; len(plain) > flushEvery; plain = plain[flushEvery:] {
		_, _ = w.Write(plain[:flushEvery])
		_ = w.Flush()
	}
	_, _ = w.Write(plain)
	_ = w.Close()
	return stored.Bytes()
}

// sample has literals so skewed that some need 15 bits, and matches of every length
// and distance.
func sample(random *rand.Rand, size int) []byte {
	var plain []byte
	spread := 1 + random.Float64()*40
	for len(plain) < size {
		if len(plain) == 0 || random.IntN(8) > 0 {
			plain = append(plain, byte(random.ExpFloat64()*spread))
			continue
		}
		distance := 1 + random.IntN(min(len(plain), 1<<random.IntN(16)))
		for range 3 + random.IntN(1<<random.IntN(10)) {
			plain = append(plain, plain[len(plain)-distance])
		}
	}
	return plain[:size]
}

func TestInflatesWhatTheStandardLibraryDeflates(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	var d Decoder
	var buffer []byte
	for i := range 400 {
		plain := sample(random, random.IntN(1<<random.IntN(19)))
		stored := deflate(plain, flate.HuffmanOnly+i%12, 16<<random.IntN(16))
		if i%3 == 0 {
			buffer = nil
		}
		var err error
		buffer, err = d.Inflate(buffer, stored, len(plain))
		require.NoError(t, err, "sample %d", i)
		require.True(t, bytes.Equal(plain, buffer), "sample %d", i)
	}
}

func TestIgnoresWhatFollowsTheStream(t *testing.T) {
	// Python's Avro writers leave three bytes of zlib's checksum behind.
	plain, err := new(Decoder).Inflate(nil, append(deflate([]byte("manifest"), 6, noLimit), 1, 2, 3), noLimit)
	require.NoError(t, err)
	require.Equal(t, "manifest", string(plain))
}

func TestEveryCutIsNoticed(t *testing.T) {
	plain := sample(rand.New(rand.NewPCG(2, 2)), 2000)
	for _, level := range []int{flate.HuffmanOnly, flate.NoCompression, flate.BestCompression} {
		stored := deflate(plain, level, 700)
		for cut := range stored {
			_, err := new(Decoder).Inflate(nil, stored[:cut], noLimit)
			require.ErrorIs(t, err, io.ErrUnexpectedEOF, "level %d, cut at %d", level, cut)
		}
	}
}

func TestABombStopsNearTheLimit(t *testing.T) {
	for _, level := range []int{flate.NoCompression, flate.BestSpeed} {
		stored := deflate(make([]byte, 8<<20), level, noLimit)
		plain, err := new(Decoder).Inflate(nil, stored, 100_000)
		require.ErrorIs(t, err, ErrTooLong)
		require.Less(t, cap(plain), 400_000)
		_, err = new(Decoder).Inflate(nil, stored, 8<<20-1)
		require.ErrorIs(t, err, ErrTooLong)
	}
}

func agreesWithTheStandardLibrary(t *testing.T, stored []byte) {
	want, wantErr := io.ReadAll(io.LimitReader(flate.NewReader(bytes.NewReader(stored)), noLimit+1))
	got, err := new(Decoder).Inflate(nil, stored, noLimit)
	if wantErr != nil || len(want) > noLimit {
		require.Error(t, err, "%x", stored)
	} else {
		require.NoError(t, err, "%x", stored)
		require.True(t, bytes.Equal(want, got), "%x", stored)
	}
}

func TestJudgesDamageAsTheStandardLibraryDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	for range 40 {
		stored := deflate(sample(random, 3000), 6, 2000)
		for bit := range min(8*len(stored), 800) {
			stored[bit/8] ^= 1 << (bit % 8)
			agreesWithTheStandardLibrary(t, stored)
			stored[bit/8] ^= 1 << (bit % 8)
		}
	}
}

func FuzzInflate(f *testing.F) {
	random := rand.New(rand.NewPCG(4, 4))
	for _, size := range []int{0, 20, 600, 5000} {
		for _, level := range []int{flate.HuffmanOnly, flate.NoCompression, flate.BestCompression} {
			f.Add(deflate(sample(random, size), level, 3000))
		}
	}
	f.Fuzz(agreesWithTheStandardLibrary)
}

// entries resemble a manifest's: a path, and a count and two bounds for each column.
func entries(size int) (plain []byte) {
	random := rand.New(rand.NewPCG(5, 5))
	for len(plain) < size {
		plain = fmt.Appendf(plain, "s3://lake/db/events/data/day=2020-01-%02d/%016x%016x.parquet", random.IntN(30), random.Uint64(), random.Uint64())
		for column := range byte(20) {
			plain = binary.AppendVarint(append(plain, 2*column), random.Int64N(1<<20))
		}
		for column := range byte(40) {
			plain = binary.LittleEndian.AppendUint64(append(plain, 2*(column%20), 16), random.Uint64N(1<<24))
		}
	}
	return plain
}

func BenchmarkInflate(b *testing.B) {
	// Iceberg Java cuts a block at 64 KB, and PyIceberg after each entry.
	for _, size := range []int{64_000, 1} {
		plain := entries(size)
		stored := deflate(plain, flate.DefaultCompression, noLimit)
		b.Run(fmt.Sprintf("%d bytes/bergfs", len(plain)), func(b *testing.B) {
			d, buffer := new(Decoder), make([]byte, 2*len(plain))
			for b.SetBytes(int64(len(plain))); b.Loop(); {
				if _, err := d.Inflate(buffer, stored, noLimit); err != nil {
					b.Fatal(err)
				}
			}
		})
		b.Run(fmt.Sprintf("%d bytes/klauspost", len(plain)), func(b *testing.B) {
			r, buffer := library.NewReader(nil), make([]byte, len(plain))
			for b.SetBytes(int64(len(plain))); b.Loop(); {
				_ = r.(library.Resetter).Reset(bytes.NewReader(stored), nil)
				if _, err := io.ReadFull(r, buffer); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
