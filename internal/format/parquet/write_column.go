package parquet

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
	"sync"

	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/bitpack"
	parquetgo "github.com/parquet-go/parquet-go"
	parquetzstd "github.com/parquet-go/parquet-go/compress/zstd"
	"github.com/parquet-go/parquet-go/encoding"
	"github.com/parquet-go/parquet-go/format"
)

// columnType adjusts a column writer of parquet-go, so that its bytes are the same on
// every processor and its memory is bounded. A column writer gets its buffer and its
// dictionary from its type, and its pages from the buffer, so those are wrapped too.
type columnType struct {
	parquetgo.Type
	leaf *leafWriter
}

// EstimateNumValues keeps the library from reserving a whole page for every column.
func (t columnType) EstimateNumValues(int) int { return 0 }

func (t columnType) NewColumnIndexer(int) parquetgo.ColumnIndexer { return noPageIndex{} }

func (t columnType) NewColumnBuffer(index, count int) parquetgo.ColumnBuffer {
	return columnBuffer{ColumnBuffer: t.Type.NewColumnBuffer(index, count), leaf: t.leaf}
}

func (t columnType) NewDictionary(index, count int, data encoding.Values) parquetgo.Dictionary {
	return columnDictionary{Dictionary: t.Type.NewDictionary(index, count, data), leaf: t.leaf}
}

// Encode packs dictionary indexes as a single run, and leaves repeats to zstd. The
// library's encoder cuts its runs in other places when the processor has AVX2.
func (t columnType) Encode(dst []byte, src encoding.Values, method encoding.Encoding) ([]byte, error) {
	if method.Encoding() != format.RLEDictionary {
		return t.Type.Encode(dst, src, method)
	}
	indexes := src.Int32()
	width := 1
	if len(indexes) > 0 {
		width = max(width, bits.Len32(uint32(slices.Max(indexes))))
	}
	// A run is counted in groups of 8 indexes, and the lowest bit marks it as packed.
	groups := (len(indexes) + 7) / 8
	dst = append(dst[:0], byte(width))
	dst = binary.AppendUvarint(dst, uint64(groups)<<1|1)
	packed := extend(&dst, groups*width+padding)
	clear(packed)
	bitpack.Pack(packed, indexes, uint(width))
	return dst[:len(dst)-padding], nil
}

type columnBuffer struct {
	parquetgo.ColumnBuffer
	leaf *leafWriter
}

// WriteValues is given the levels of the entries that are not null.
func (b columnBuffer) WriteValues(levels []parquetgo.Value) (int, error) {
	return b.ColumnBuffer.WriteValues(b.leaf.takePending(len(levels)))
}

func (b columnBuffer) Page() parquetgo.Page {
	return columnPage{Page: b.ColumnBuffer.Page(), leaf: b.leaf}
}

type columnPage struct {
	parquetgo.Page
	leaf *leafWriter
}

func (p columnPage) Type() parquetgo.Type { return columnType{Type: p.Page.Type(), leaf: p.leaf} }

// Bounds withholds those of an unbounded chunk, as the library would keep them, however
// long, until the file ends. It gives a zero the sign that the format asks for at that end.
func (p columnPage) Bounds() (lower, upper parquetgo.Value, ok bool) {
	if p.leaf.unbounded {
		return parquetgo.Value{}, parquetgo.Value{}, false
	}
	lower, upper, ok = p.Page.Bounds()
	return signZero(lower, -1), signZero(upper, 1), ok
}

func signZero(bound parquetgo.Value, sign float64) parquetgo.Value {
	zero := math.Copysign(0, sign)
	switch {
	case bound.Kind() == parquetgo.Float && bound.Float() == 0:
		return parquetgo.FloatValue(float32(zero))
	case bound.Kind() == parquetgo.Double && bound.Double() == 0:
		return parquetgo.DoubleValue(zero)
	}
	return bound
}

type columnDictionary struct {
	parquetgo.Dictionary
	leaf *leafWriter
}

func (d columnDictionary) Type() parquetgo.Type {
	return columnType{Type: d.Dictionary.Type(), leaf: d.leaf}
}

// Size is about the memory that the dictionary takes, so that one which keeps growing
// ends its row group. It stops at groupSize because the library gives up a dictionary of
// 1 GiB, which it cannot do for a wrapped type.
func (d columnDictionary) Size() int64 {
	// Each value is held twice, and has a slot in a hash table.
	const slotSize = 48
	return min(2*d.Dictionary.Size()+slotSize*int64(d.Len()), groupSize)
}

// noPageIndex keeps nothing, as a Writer's files have no page index.
type noPageIndex struct{}

func (noPageIndex) Reset() {}

func (noPageIndex) IndexPage(_, _ int64, _, _ parquetgo.Value) {}

func (noPageIndex) ColumnIndex() format.ColumnIndex { return format.ColumnIndex{} }

// zstdEncoder gives the same bytes on every processor, which snappy's does not. Its
// window is smaller than that of parquet-go's encoder, to save memory.
var zstdEncoder = sync.OnceValues(func() (*zstd.Encoder, error) {
	return zstd.NewWriter(nil,
		zstd.WithEncoderLevel(zstd.SpeedFastest),
		// At this level, a block of numbers with few matches would otherwise stay uncompressed.
		zstd.WithAllLitEntropyCompression(true),
		zstd.WithEncoderCRC(false),
		zstd.WithWindowSize(1<<20),
	)
})

// pageCodec compresses pages, and refuses one that is too large to be read again.
type pageCodec struct{ parquetzstd.Codec }

func (*pageCodec) Encode(dst, page []byte) ([]byte, error) {
	if len(page) > maxPageSize {
		return nil, tooLarge("one row", maxPageSize)
	}
	encoder, err := zstdEncoder()
	if err != nil {
		return nil, err
	}
	return encoder.EncodeAll(page, dst[:0]), nil
}
