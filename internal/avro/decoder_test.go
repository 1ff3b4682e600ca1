package avro

import (
	"bytes"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	hamba "github.com/hamba/avro/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func decoderOf(data []byte) *Decoder {
	d := new(Decoder)
	d.Reset(data)
	return d
}

func TestLongsAsTheAvroSpecShows(t *testing.T) {
	for encoded, want := range map[string]int64{
		"\x00": 0, "\x01": -1, "\x02": 1, "\x03": -2, "\x04": 2, "\x7f": -64, "\x80\x01": 64,
		"\xfe\xff\xff\xff\xff\xff\xff\xff\xff\x01": math.MaxInt64,
		"\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01": math.MinInt64,
	} {
		d := decoderOf([]byte(encoded))
		assert.Equal(t, want, d.Long())
		assert.NoError(t, d.Err())
		assert.Zero(t, d.Remaining())
	}
}

func TestReadsAndSkipsWhatHambaWrites(t *testing.T) {
	const schema = `{"type":"record","name":"r","fields":[
		{"name":"yes","type":"boolean"},{"name":"float","type":"float"},{"name":"double","type":"double"},
		{"name":"text","type":"string"},{"name":"fixed","type":{"type":"fixed","name":"f","size":2}},
		{"name":"enum","type":{"type":"enum","name":"e","symbols":["A","B"]}},
		{"name":"none","type":["null","long"]},{"name":"some","type":["null","long"]},
		{"name":"list","type":{"type":"array","items":"long"}},{"name":"map","type":{"type":"map","values":"long"}}]}`
	record := mustType(t, schema)
	for _, withoutSizes := range []bool{false, true} {
		data, err := hamba.Config{DisableBlockSizeHeader: withoutSizes, BlockLength: 2}.Freeze().Marshal(hamba.MustParse(schema), map[string]any{
			"yes": true, "float": float32(1.5), "double": -2.25, "text": "é", "fixed": [2]byte{1, 2}, "enum": "B",
			"none": nil, "some": int64(300), "list": []int64{7, 8, 9}, "map": map[string]int64{"k": 1},
		})
		require.NoError(t, err)

		d := decoderOf(data)
		got := []any{d.Boolean(), d.Float(), d.Double(), string(d.Bytes()), d.Fixed(2), d.Long(),
			d.Present(record.Fields[6].Type), d.Present(record.Fields[7].Type), d.Long()}
		assert.Equal(t, []any{true, float32(1.5), -2.25, "é", []byte{1, 2}, int64(1), false, true, int64(300)}, got)
		assert.Equal(t, []any{2, int64(7), int64(8), 1, int64(9), 0}, []any{d.Items(), d.Long(), d.Long(), d.Items(), d.Long(), d.Items()})

		assert.Equal(t, data, decoderOf(append(slices.Clone(data), "more"...)).Raw(record))
		for length := range data {
			d := decoderOf(data[:length])
			d.Skip(record)
			assert.Error(t, d.Err(), "cut at %d", length)
		}
	}
}

func TestTheFirstErrorSticks(t *testing.T) {
	d, first := decoderOf(bytes.Repeat([]byte{2}, 40)), errors.New("first")
	d.Fail(first)
	for _, value := range []any{d.Long(), d.Boolean(), d.Float(), d.Double(), len(d.Bytes()), d.Items(), d.Present(mustType(t, `["long","null"]`))} {
		assert.Zero(t, value)
	}
	assert.ErrorIs(t, d.Err(), first)
}

// statisticsType is an array of pairs, as a manifest's maps are.
func statisticsType(tb testing.TB, value string) *Type {
	return mustType(tb, `{"type":"array","items":{"type":"record","name":"kv","fields":[{"name":"key","type":"int"},{"name":"value","type":"`+value+`"}]}}`)
}

func randomPairs(r *rand.Rand, value string) (data []byte) {
	for range r.IntN(3) {
		count := 1 + r.IntN(40)
		data = append(data, longs(int64(count))...)
		for range count {
			data = append(data, longs(r.Int64N(200)-20)...)
			if value == "bytes" {
				data = append(data, sized(string(bytes.Repeat([]byte{byte(r.Uint32())}, r.IntN(70))))...)
			} else {
				data = append(data, longs(int64(r.Uint64())>>r.IntN(64))...)
			}
		}
	}
	return append(data, 0)
}

func TestFastSkipsAgreeWithReadingEachPair(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for _, value := range []string{"long", "bytes"} {
		pairs := statisticsType(t, value)
		for range 3000 {
			data := append(randomPairs(r, value), bytes.Repeat([]byte{byte(r.Uint32())}, r.IntN(80))...)
			if r.IntN(3) == 0 {
				data = data[:r.IntN(len(data))]
			}
			fast, plain := decoderOf(data), decoderOf(data)
			fast.Skip(pairs)
			for count := plain.Items(); count > 0; count = plain.Items() {
				for range count {
					if plain.Long(); value == "bytes" {
						plain.Bytes()
					} else {
						plain.Long()
					}
				}
			}
			require.Equal(t, plain.Err(), fast.Err(), "%x", data)
			require.Equal(t, plain.Remaining(), fast.Remaining(), "%x", data)
		}
	}
}

func TestFastSkipRefusesANegativeLength(t *testing.T) {
	d := decoderOf(append(longs(1, 5, -3), make([]byte, 100)...))
	d.Skip(statisticsType(t, "bytes"))
	assert.Error(t, d.Err())
}

func TestSkippingAllocatesNothing(t *testing.T) {
	pairs, data := statisticsType(t, "bytes"), slices.Concat(longs(1, 5), sized("bound"), longs(0))
	var d Decoder
	assert.Zero(t, testing.AllocsPerRun(10, func() {
		d.Reset(data)
		d.Skip(pairs)
	}))
}

func TestWideLongsKeepTheirBits(t *testing.T) {
	for _, n := range []int64{0, -1, 64, 1 << 62, -1 << 63, 1<<63 - 1} {
		assert.Equal(t, n, decoderOf(longs(n)).WideLong())
	}
	// Python encodes 2^63 + 5 as (n << 1) ^ (n >> 63), which takes 65 bits.
	d := decoderOf([]byte{0x8b, 0x80, 0x80, 0x80, 0x80, 0x80, 0x80, 0x80, 0x80, 0x02, 0x02})
	assert.Equal(t, int64(-1<<63+5), d.WideLong())
	assert.Equal(t, int64(1), d.Long())

	d = decoderOf([]byte{0x80})
	d.WideLong()
	assert.Error(t, d.Err())
}
