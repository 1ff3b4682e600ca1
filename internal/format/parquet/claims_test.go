package parquet

import (
	"bytes"
	"encoding/binary"
	"slices"
	"testing"

	"github.com/klauspost/compress/s2"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/memory"
	"bergfs/internal/testing/projecttest"
	"bergfs/internal/testing/testalloc"
)

// columnsOf is a file of one row whose columns of a type all have the same chunk.
func columnsOf(t *testing.T, columns int, physical format.Type, chunk []byte) *bytes.Reader {
	m := format.FileMetaData{Schema: []format.SchemaElement{groupOf(columns, format.Required)}, RowGroups: []format.RowGroup{{NumRows: 1}}}
	for i := range columns {
		m.Schema = append(m.Schema, format.SchemaElement{Name: "n", Type: thrift.New(physical), RepetitionType: thrift.New(format.Optional)})
		m.RowGroups[0].Columns = append(m.RowGroups[0].Columns, format.ColumnChunk{MetaData: format.ColumnMetaData{
			Codec:               format.Snappy,
			DataPageOffset:      int64(len(magic) + i*len(chunk)),
			TotalCompressedSize: int64(len(chunk)),
		}})
	}
	return bytes.NewReader(slices.Concat([]byte(magic), bytes.Repeat(chunk, columns), withFooter(nil, marshal(t, &m))))
}

// dictionaryChunk has a dictionary of count entries, and a null.
func dictionaryChunk(t *testing.T, count int, entry []byte) []byte {
	body := s2.EncodeSnappy(nil, bytes.Repeat(entry, count))
	header := marshal(t, &format.PageHeader{
		Type:                 format.DictionaryPage,
		CompressedPageSize:   int32(len(body)),
		UncompressedPageSize: int32(count * len(entry)),
		DictionaryPageHeader: thrift.New(format.DictionaryPageHeader{NumValues: int32(count)}),
	})
	return slices.Concat(header, body, nullsPage(t, 1, 100))
}

func TestPagesThatCannotFitAreRefusedBeforeAnyIsInflated(t *testing.T) {
	const columns, pageBytes = 20, 8 << 20
	source := columnsOf(t, columns, format.Int32, nullsPage(t, 2, pageBytes))
	var err error
	cost := testalloc.Bytes(func() { _, err = projecttest.ReadWithin(t, Open, source, source.Size(), (columns-1)*pageBytes) })
	require.ErrorIs(t, err, memory.ErrOverLimit)
	// The stored pages are read with their headers, and take a twentieth of their size each.
	assert.Less(t, cost, int(source.Size())+pageBytes/2)
}

func TestADictionaryIsHeldOnce(t *testing.T) {
	const dictionaryBytes = 1 << 20
	const documentBytes = 1 << 10
	document := append(binary.LittleEndian.AppendUint32(nil, documentBytes-lengthWidth), make([]byte, documentBytes-lengthWidth)...)
	for physical, entry := range map[format.Type][]byte{format.Double: make([]byte, 8), format.ByteArray: document} {
		const columns = 30
		source := columnsOf(t, columns, physical, dictionaryChunk(t, dictionaryBytes/len(entry), entry))
		peak, err := projecttest.ReadWithin(t, Open, source, source.Size(), 1<<30)
		require.NoError(t, err)
		assert.Greater(t, peak, int64(columns*dictionaryBytes), physical)
		assert.Less(t, peak, int64(columns*dictionaryBytes*5/4), physical)
	}
}
