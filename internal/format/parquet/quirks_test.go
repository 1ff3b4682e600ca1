package parquet

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/iceberg"
	"bergfs/internal/format/column"
	"bergfs/internal/testing/projecttest"
)

func TestLZOFromJava(t *testing.T) {
	var want []string
	for row := range 1000 {
		want = append(want, fmt.Sprintf(`{"line":"line %d%s"}`, row%300, strings.Repeat("x", row%70)))
	}
	requireSameRows(t, want, readAll(t, fixture(t, "lzo.parquet")))

	// A bare block: three literals, and the end marker.
	bare := make([]byte, 3)
	require.NoError(t, inflateLZO(bare, []byte("\x14ash\x11\x00\x00")))
	assert.Equal(t, "ash", string(bare))
}

// portableFile holds some rows of one column, as a Writer stores them.
func portableFile(t *testing.T, typ string, values ...iceberg.Value) []byte {
	schema := parseSchemaJSON(t, `{"id":1,"name":"c","type":"`+typ+`"}`)
	batch := column.New(schema)
	for _, value := range values {
		batch.Children[0].Append(value)
		batch.EndRow(false)
	}
	data := write(t, schema, batch)
	require.True(t, Portable(open(t, data)))
	return data
}

func TestTheRowGroupsOutrankTheFootersRowCount(t *testing.T) {
	good := portableFile(t, "int", iceberg.IntValue(1), iceberg.IntValue(2))
	for _, rows := range []int64{0, 1, 3, -1} {
		data := edited(t, good, func(m *format.FileMetaData) { m.NumRows = rows })
		assert.Equal(t, []string{`{"c":1}`, `{"c":2}`}, readAll(t, data))
		assert.False(t, Portable(open(t, data)))
	}
}

func TestChunkSizesWithoutTheDictionaryHeader(t *testing.T) {
	const name = "encodings-dictionary.parquet"
	good := fixture(t, name)
	for createdBy, allowed := range map[string]bool{
		"": false, "parquet-mr": true, "parquet-mr version 1.2.8 (build abc)": true,
		"parquet-mr version 1.2.9": false, "parquet-mr version 1.10.0": false, "parquet-mr-trino version 1": false,
	} {
		data := edited(t, good, func(m *format.FileMetaData) {
			m.CreatedBy = createdBy
			for i := range m.RowGroups[0].Columns {
				chunk := &m.RowGroups[0].Columns[i].MetaData
				if chunk.DictionaryPageOffset > 0 {
					header := newCompact(good[chunk.DictionaryPageOffset:])
					parsePageHeader(header)
					chunk.TotalCompressedSize -= int64(len(good)-len(header.data)) - chunk.DictionaryPageOffset
				}
			}
		})
		assert.Equal(t, allowed, open(t, data).hasQuirks(), createdBy)
		if allowed {
			requireSameRows(t, answer(t, name), projecttest.Canonical(t, readAll(t, data)))
		} else {
			assert.Error(t, readError(data), createdBy)
		}
	}
}

func TestSparksWrappedInt96(t *testing.T) {
	const microsPerDay = 86_400_000_000
	const firstWrapped = math.MaxInt64 - unixJulianDay*microsPerDay + 1
	for _, micros := range []int64{0, math.MinInt64, firstWrapped - 1, firstWrapped, 9089380393200000000, math.MaxInt64} {
		// This is Spark's arithmetic, overflow included.
		julian := micros + unixJulianDay*microsPerDay
		stored := binary.LittleEndian.AppendUint64(nil, uint64(julian%microsPerDay*1000))
		stored = binary.LittleEndian.AppendUint32(stored, uint32(julian/microsPerDay))
		c := newConverter(primitive{kind: iceberg.TimestampTz}, false)
		got := []int64{0}
		require.NoError(t, c.convertInt96(got, stored), micros)
		assert.Equal(t, micros, got[0])
	}
	c := newConverter(primitive{kind: iceberg.TimestampTz}, false)
	assert.ErrorIs(t, c.convertInt96([]int64{0}, []byte{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0x80}), errTimestampRange)
}

func TestAnIntervalIsItsBytes(t *testing.T) {
	data := edited(t, portableFile(t, "fixed[12]", iceberg.BytesValue("abcdefghijkl")), func(m *format.FileMetaData) {
		m.Schema[1].ConvertedType = thrift.New(deprecated.Interval)
	})
	f := open(t, data)
	assert.Equal(t, "fixed[12]", f.Fields()[0].Type.String())
	assert.Equal(t, []string{`{"c":"6162636465666768696a6b6c"}`}, readAll(t, data))
	assert.False(t, f.Range(0, []int{0}).Lower.Valid)
	assert.False(t, Portable(f))
}

func TestTypesOfALaterFormat(t *testing.T) {
	// A string's logical type is member 1 of the union, here turned into member 100.
	later := func(data []byte) []byte {
		pagesEnd := open(t, data).pagesEnd
		footer := data[pagesEnd : len(data)-trailerSize]
		return withFooter(data[:pagesEnd], bytes.Replace(footer, []byte("\x1c\x1c\x00\x00"), []byte("\x1c\x0c\xc8\x01\x00\x00"), 1))
	}
	text := portableFile(t, "string", iceberg.BytesValue("hi"))
	unconverted := edited(t, text, func(m *format.FileMetaData) { m.Schema[1].ConvertedType.Valid = false })
	laterConverted := edited(t, portableFile(t, "long", iceberg.IntValue(7)), func(m *format.FileMetaData) {
		m.Schema[1].LogicalType.Value = nil
		m.Schema[1].ConvertedType = thrift.New(deprecated.ConvertedType(99))
	})
	for want, data := range map[string][]byte{`{"c":"hi"}`: later(text), `{"c":"6869"}`: later(unconverted), `{"c":7}`: laterConverted} {
		assert.Equal(t, []string{want}, readAll(t, data))
		assert.False(t, open(t, data).Range(0, []int{0}).Lower.Valid)
		assert.False(t, Portable(open(t, data)))
	}
}
