package avro

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/hamba/avro/v2/ocf"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/fault"
)

var writtenCodecs = []ocf.CodecName{ocf.Null, ocf.Deflate, ocf.Snappy, ocf.ZStandard}

func readNumbers(c *Container) (numbers []int64, err error) {
	err = c.Each(func(d *Decoder) error {
		numbers = append(numbers, d.Long())
		return nil
	})
	return numbers, err
}

func requireCounting(t *testing.T, c *Container, count int) {
	numbers, err := readNumbers(c)
	require.NoError(t, err)
	want := make([]int64, count)
	for i := range want {
		want[i] = int64(i)
	}
	require.True(t, slices.Equal(want, numbers), "got %d numbers", len(numbers))
}

func TestEveryCodecAndBlockLength(t *testing.T) {
	for _, codec := range writtenCodecs {
		for _, c := range []struct{ count, perBlock int }{{0, 1}, {20, 1}, {1000, 300}, {50_000, 50_000}} {
			container, err := openBytes(numbersFile(t, c.count, ocf.WithCodec(codec), ocf.WithBlockLength(c.perBlock)))
			require.NoError(t, err, codec)
			requireCounting(t, container, c.count)
		}
	}
}

func TestBzip2(t *testing.T) {
	// The longs 0, 1 and 2, through the bzip2 program.
	const stored = "\x42\x5a\x68\x39\x31\x41\x59\x26\x53\x59\xfb\x6d\x6a\x2c\x00\x00\x00\x40\x00\x54\x00\x20\x00\x21\x98\x19\x84\x61\x77\x24\x53\x85\x09\x0f\xb6\xd6\xa2\xc0"
	container, err := openBytes(rawFile(`"long"`, "bzip2", rawBlock(3, []byte(stored))))
	require.NoError(t, err)
	requireCounting(t, container, 3)
}

func TestHeaderValueOfAVeryWideTable(t *testing.T) {
	schema := strings.Repeat("x", 3<<20)
	container, err := openBytes(numbersFile(t, 5, ocf.WithMetadata(map[string][]byte{"schema": []byte(schema)})))
	require.NoError(t, err)
	assert.True(t, container.Metadata["schema"] == schema)
	requireCounting(t, container, 5)
}

func TestHeaderWithASizedRunAndNoCodec(t *testing.T) {
	pair := slices.Concat(sized("avro.schema"), sized(`"long"`))
	container, err := openBytes(slices.Concat([]byte(magic), longs(-1, int64(len(pair))), pair, longs(0), []byte(testSync),
		rawBlock(0, nil), rawBlock(2, longs(0, 1))))
	require.NoError(t, err)
	requireCounting(t, container, 2)
}

func TestDamageIsNamed(t *testing.T) {
	good := rawFile(`"long"`, "null", rawBlock(2, longs(0, 1)))
	wrongSum := numbersFile(t, 10, ocf.WithCodec(ocf.Snappy))
	wrongSum[len(wrongSum)-syncLength-1]++
	for _, c := range []struct {
		file  []byte
		cause string
		kind  fault.Kind
	}{
		{nil, "not an Avro file", fault.Damaged},
		{[]byte("PAR1 and more"), "not an Avro file", fault.Damaged},
		{[]byte("AGS1 and more"), "encrypted", fault.Unsupported},
		{good[:20], "header is cut short", fault.Damaged},
		{good[:len(good)-1], "cut short", fault.Damaged},
		{append(slices.Clone(good[:len(good)-1]), '!'), "sync marker", fault.Damaged},
		{append(slices.Clone(good), 0), "cut short", fault.Damaged},
		{rawFile(`"long"`, "lzma"), `"lzma"`, fault.Unsupported},
		{rawFile(`{"type":`, "null"), "not JSON", fault.Damaged},
		{rawFile(`"long"`, "null", rawBlock(1, longs(0, 1))), "holds more than", fault.Damaged},
		{rawFile(`"long"`, "null", rawBlock(3, longs(0, 1))), "past the end", fault.Damaged},
		{rawFile(`"long"`, "deflate", rawBlock(1, []byte("\xff\xff"))), "does not decompress", fault.Damaged},
		{rawFile(`"long"`, "zstandard", rawBlock(1, []byte("nonsense"))), "does not decompress", fault.Damaged},
		{rawFile(`"long"`, "snappy", rawBlock(1, []byte("ab"))), "does not decompress", fault.Damaged},
		{wrongSum, "checksum", fault.Damaged},
	} {
		_, err := skipFile(c.file)
		require.ErrorContains(t, err, c.cause)
		assert.Equal(t, c.kind, fault.KindOf(err), c.cause)
	}
}

func TestOnlyACutBetweenBlocksGoesUnnoticed(t *testing.T) {
	for _, codec := range writtenCodecs {
		file := numbersFile(t, 30, ocf.WithCodec(codec), ocf.WithBlockLength(10))
		var unnoticed []int
		for length := range file {
			if records, err := skipFile(file[:length]); err == nil {
				unnoticed = append(unnoticed, records)
			}
		}
		assert.Equal(t, []int{0, 10, 20}, unnoticed, codec)
	}
}

func TestLooksCut(t *testing.T) {
	full, short := rawBlock(2, sized(strings.Repeat("x", 64_100))), rawBlock(1, sized("x"))
	for name, c := range map[string]struct {
		blocks [][]byte
		want   bool
	}{
		"no block":             {nil, true},
		"a full last block":    {[][]byte{short, full}, true},
		"as many as before":    {[][]byte{short, short}, true},
		"half a block":         {[][]byte{full, short[:5]}, true},
		"a short last block":   {[][]byte{full, short}, false},
		"everything in a lump": {[][]byte{rawBlock(1, sized(strings.Repeat("x", 200_000)))}, false},
	} {
		container, err := openBytes(rawFile(`"string"`, "null", c.blocks...))
		require.NoError(t, err)
		assert.Equal(t, c.want, container.LooksCut(), name)
	}
}

type readerFunc func(p []byte, offset int64) (int, error)

func (f readerFunc) ReadAt(p []byte, offset int64) (int, error) { return f(p, offset) }

func TestErrorsOfTheSourceAndOfTheCallerPassThrough(t *testing.T) {
	file, stop := numbersFile(t, 10), errors.New("stop")
	_, err := Open(readerFunc(func([]byte, int64) (int, error) { return 0, stop }), 100)
	assert.ErrorIs(t, err, stop)
	_, err = Open(bytes.NewReader(file), int64(len(file))+1)
	assert.ErrorIs(t, err, io.ErrUnexpectedEOF)

	container, err := openBytes(file)
	require.NoError(t, err)
	assert.ErrorIs(t, container.Each(func(*Decoder) error { return stop }), stop)
}

func TestReadingAheadSavesReadsAndChangesNothing(t *testing.T) {
	file := numbersFile(t, 5000, ocf.WithBlockLength(50))
	reads := 0
	container, err := Open(readerFunc(func(p []byte, offset int64) (int, error) {
		reads++
		return bytes.NewReader(file).ReadAt(p, offset)
	}), int64(len(file)))
	require.NoError(t, err)

	reads = 0
	requireCounting(t, container.ReadingAhead(4096, int64(len(file))), 5000)
	assert.LessOrEqual(t, reads, len(file)/4096+1)

	r := rand.New(rand.NewPCG(1, 2))
	for range 50 {
		requireCounting(t, container.ReadingAhead(r.Int64N(600), r.Int64N(2*int64(len(file)))), 5000)
	}
}

func FuzzContainer(f *testing.F) {
	for _, codec := range writtenCodecs {
		f.Add(numbersFile(f, 5, ocf.WithCodec(codec), ocf.WithBlockLength(3)))
	}
	f.Add(rawFile(`{"type":"map","values":["null",{"type":"array","items":"bytes"}]}`, "null",
		rawBlock(1, slices.Concat(longs(1), sized("k"), longs(1, 1), sized("v"), longs(0, 0)))))
	f.Add(rawFile(doublingSchema(2, `,"default":{}`), "null", rawBlock(2, nil)))
	f.Add(rawFile(`{"type":"fixed","name":"f","size":2,"logicalType":"decimal","precision":4}`, "null", rawBlock(1, []byte("ab"))))
	f.Fuzz(func(t *testing.T, file []byte) {
		records, err := skipFile(file)
		if err != nil {
			return
		}
		container, err := openBytes(file)
		require.NoError(t, err)
		for block := (Block{Next: container.Start}); err == nil; {
			block, err = container.BlockAt(block.Next)
			records -= int(block.Records)
		}
		require.ErrorIs(t, err, io.EOF)
		require.Zero(t, records, "the blocks' heads count other records than were read")
	})
}
