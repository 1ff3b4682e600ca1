package parquet

import (
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	reference "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
	"github.com/stretchr/testify/require"

	"bergfs/iceberg"
	"bergfs/internal/format/column"
)

// These benchmarks each time one tuned loop, over a batch of values.

func randomPage(size int) []byte {
	page := padded(size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(page)
	return page
}

func timeBatch(b *testing.B, name string, decode func() error) {
	b.Run(name, func(b *testing.B) {
		for b.Loop() {
			if err := decode(); err != nil {
				b.Fatal(err)
			}
		}
		b.ReportMetric(float64(b.Elapsed())/float64(b.N*column.BatchRows), "ns/value")
	})
}

func timeHybrid[T uint8 | uint32](b *testing.B, name string, width int) {
	const groups = column.BatchRows / packedGroup
	header := binary.AppendUvarint(nil, groups<<1|1)
	page := randomPage(len(header) + groups*width)
	copy(page, header)
	var h hybrid[T]
	timeBatch(b, name, func() error {
		h.reset(page, width)
		_, err := h.take(column.BatchRows)
		return err
	})
}

func BenchmarkHybrid(b *testing.B) {
	timeHybrid[uint8](b, "flat levels", 1)
	timeHybrid[uint8](b, "nested levels", 3)
	timeHybrid[uint32](b, "indexes", 12)
}

func BenchmarkPlain(b *testing.B) {
	page, v := randomPage(16*column.BatchRows), new(column.Vector)
	for _, p := range []primitive{
		{physical: format.Int32, width: 4, kind: iceberg.Int},
		{physical: format.Int64, width: 8, kind: iceberg.TimestampNs, unit: time.Nanosecond},
		{physical: format.Double, width: 8, kind: iceberg.Double},
		{physical: format.FixedLenByteArray, width: 16, kind: iceberg.Decimal},
	} {
		c := newConverter(p, false)
		timeBatch(b, p.kind.String(), func() error {
			v.Reset()
			_, err := c.append(v, page, column.BatchRows)
			return err
		})
	}
}

func BenchmarkByteArrays(b *testing.B) {
	var page []byte
	indexes, random := make([]uint32, column.BatchRows), rand.New(rand.NewPCG(1, 2))
	for i := range indexes {
		length := random.IntN(shortValue)
		page = append(binary.LittleEndian.AppendUint32(page, uint32(length)), make([]byte, length)...)
		indexes[i] = random.Uint32N(column.BatchRows)
	}
	page = slices.Grow(page, padding)
	text := &iceberg.Type{Kind: iceberg.String}
	v, dictionary := column.New(text), column.New(text)
	_, err := appendByteArrays(dictionary, page, column.BatchRows)
	require.NoError(b, err)
	dictionary.Data = slices.Grow(dictionary.Data, padding)

	timeBatch(b, "plain", func() error {
		v.Reset()
		_, err := appendByteArrays(v, page, column.BatchRows)
		return err
	})
	timeBatch(b, "dictionary", func() error {
		v.Reset()
		return gatherBytes(v, dictionary, indexes)
	})
}

func BenchmarkDeltas(b *testing.B) {
	numbers, random := make([]int64, column.BatchRows), rand.New(rand.NewPCG(1, 2))
	for i := range numbers {
		numbers[i] = int64(i)*1000 + random.Int64N(1000)
	}
	page, err := reference.DeltaBinaryPacked.EncodeInt64(nil, numbers)
	require.NoError(b, err)
	page = slices.Grow(page, padding)
	d, plain := deltaIntegers{width: 8}, []byte(nil)
	timeBatch(b, "long", func() (err error) {
		if err = d.reset(page); err == nil {
			plain, err = d.appendPlain(plain[:0], column.BatchRows)
		}
		return err
	})
}

func BenchmarkSpread(b *testing.B) {
	nulls, present := make([]bool, column.BatchRows), 0
	for i, random := range randomPage(len(nulls)) {
		nulls[i] = random%2 == 0
		present += oneUnless(nulls[i])
	}
	v := &column.Vector{Ints: make([]int64, len(nulls))}
	timeBatch(b, "half null", func() error {
		v.Ints = v.Ints[:present]
		spread(v, iceberg.IntLayout, nulls, present)
		return nil
	})
}
