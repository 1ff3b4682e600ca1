package parquet

import (
	"bytes"
	"context"
	"encoding/binary"
	"hash/crc32"
	"slices"
	"testing"

	"github.com/klauspost/compress/s2"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/fault"
	"bergfs/internal/format/column"
	"bergfs/internal/memory"
	"bergfs/internal/testing/testalloc"
)

const (
	// loweredLimit stands in for a limit that is reached only by holding that much.
	loweredLimit = 1 << 20
	// smallCost is what a refusal may allocate.
	smallCost = 32 << 20
)

func lowerLimits(f column.File, limit int64) {
	f.(*file).rowLimit = limit
	f.(*file).lease = memory.NewPool(limit, limit).Open(context.Background(), memory.Work{})
}

func marshal(t *testing.T, value any) []byte {
	data, err := thrift.Marshal(new(thrift.CompactProtocol), value)
	require.NoError(t, err)
	return data
}

func groupOf(children int, repetition format.FieldRepetitionType) format.SchemaElement {
	return format.SchemaElement{Name: "g", NumChildren: thrift.New(int32(children)), RepetitionType: thrift.New(repetition)}
}

// oneRow is a file whose int columns lie under the last of groups. Each has a chunk
// of the given size, and only the first chunks' bytes need be given.
func oneRow(t *testing.T, groups []format.SchemaElement, codec format.CompressionCodec, chunkSize int, chunks []byte) testalloc.SparseFile {
	m := format.FileMetaData{Schema: groups, NumRows: 1, RowGroups: []format.RowGroup{{NumRows: 1}}}
	end := int64(len(magic))
	for range groups[len(groups)-1].NumChildren.V {
		m.Schema = append(m.Schema, format.SchemaElement{Name: "n", Type: thrift.New(format.Int32), RepetitionType: thrift.New(format.Optional)})
		m.RowGroups[0].Columns = append(m.RowGroups[0].Columns, format.ColumnChunk{
			MetaData: format.ColumnMetaData{Codec: codec, DataPageOffset: end, TotalCompressedSize: int64(chunkSize)},
		})
		end += int64(chunkSize)
	}
	head := append([]byte(magic), chunks...)
	return testalloc.SparseFile{Head: head, Gap: end - int64(len(head)), Tail: withFooter(nil, marshal(t, &m))}
}

func dataPage(t *testing.T, count, inflatedSize int, body []byte) []byte {
	header := dataPageHeader{InflatedSize: int32(inflatedSize), Size: int32(len(body)), Checksum: int32(crc32.ChecksumIEEE(body))}
	header.Data.Count, header.Data.DefEncoding, header.Data.RepEncoding = int32(count), format.RLE, format.RLE
	return append(marshal(t, &header), body...)
}

// nullsPage holds count nulls, and is filled out with zeros.
func nullsPage(t *testing.T, count, inflatedSize int) []byte {
	body := make([]byte, inflatedSize)
	copy(body, sizedLevels(levelRun(count, 0)))
	return dataPage(t, count, inflatedSize, s2.EncodeSnappy(nil, body))
}

func levelRun(count int, level byte) []byte {
	return append(binary.AppendUvarint(nil, uint64(count)<<1), level)
}

func sizedLevels(runs ...[]byte) []byte {
	levels := slices.Concat(runs...)
	return append(binary.LittleEndian.AppendUint32(nil, uint32(len(levels))), levels...)
}

func TestFilesPastALimitAreRefusedCheaply(t *testing.T) {
	flat := func(columns int) []format.SchemaElement {
		return []format.SchemaElement{groupOf(columns, format.Required)}
	}
	longFooter := testalloc.SparseFile{Head: []byte(magic), Gap: maxFooterSize + 1, Tail: append(binary.LittleEndian.AppendUint32(nil, maxFooterSize+1), magic...)}
	// Field 2 is a list of structs, and a zero is an empty one.
	manyFields := testalloc.SparseFile{Head: binary.AppendUvarint([]byte(magic+"\x29\xfc"), maxElements+1), Gap: maxElements + 2}
	manyFields.Tail = append(binary.LittleEndian.AppendUint32(nil, uint32(manyFields.Size())-uint32(len(magic))), magic...)

	const pagesTooLarge = "and 1 MiB is the most that --memory allows"
	const items = 4 << 20
	levels := slices.Concat(sizedLevels(levelRun(1, 0), levelRun(items-1, 1)), sizedLevels(levelRun(items, 1)))
	longList := dataPage(t, items, len(levels), levels)

	const dictionarySize = loweredLimit / 16
	dictionary := marshal(t, &format.PageHeader{
		Type: format.DictionaryPage, CompressedPageSize: dictionarySize, UncompressedPageSize: dictionarySize,
		DictionaryPageHeader: thrift.New(format.DictionaryPageHeader{NumValues: 8 * dictionarySize}),
	})

	storedPage := marshal(t, &format.PageHeader{CompressedPageSize: smallCost, DataPageHeader: thrift.New(format.DataPageHeader{})})
	inflatingPage := nullsPage(t, 2, loweredLimit/2)
	var growingPages []byte // each is as long as the buffer that the last one left
	for size := 1000; size < 2*loweredLimit; _, size = sizeClass(size + padding) {
		growingPages = append(growingPages, nullsPage(t, 0, size)...)
	}

	for name, test := range map[string]struct {
		source  testalloc.SparseFile
		lowered bool
		kind    fault.Kind
		message string
	}{
		"footer": {longFooter, false, fault.TooLarge, "footer needs more than 128 MiB"},
		"fields": {manyFields, false, fault.Damaged, "more than 524288 fields"},
		"depth":  {oneRow(t, slices.Repeat(flat(1), maxDepth+1), format.Uncompressed, 1, nil), false, fault.Damaged, "more than 250 deep"},
		"row": {
			oneRow(t, append(flat(1), groupOf(1, format.Repeated)), format.Uncompressed, len(longList), longList),
			true, fault.TooLarge, "one row needs more than 1 MiB",
		},
		"dictionary": {
			oneRow(t, flat(1), format.Uncompressed, len(dictionary)+dictionarySize, dictionary),
			true, fault.TooLarge, pagesTooLarge,
		},
		"stored page":    {oneRow(t, flat(1), format.Uncompressed, 2*smallCost, storedPage), true, fault.TooLarge, pagesTooLarge},
		"inflated pages": {oneRow(t, flat(20), format.Snappy, len(inflatingPage), bytes.Repeat(inflatingPage, 20)), true, fault.TooLarge, pagesTooLarge},
		"growing pages":  {oneRow(t, flat(1), format.Snappy, len(growingPages), growingPages), true, fault.TooLarge, pagesTooLarge},
		"small chunks":   {oneRow(t, flat(2000), format.Uncompressed, minReadSize, nil), true, fault.TooLarge, pagesTooLarge},
	} {
		t.Run(name, func(t *testing.T) {
			var err error
			assert.Less(t, testalloc.Bytes(func() {
				var f column.File
				if f, err = Open(test.source, test.source.Size(), nil); err != nil {
					return
				}
				if test.lowered {
					lowerLimits(f, loweredLimit)
				}
				err = scan(f, column.PickAll(f.Fields()), func(*column.Vector) error { return nil })
			}), smallCost)
			assert.ErrorContains(t, err, test.message)
			assert.Equal(t, test.kind, fault.KindOf(err))
		})
	}
}

// dataPageHeader is the header of a page that a test puts together by hand.
type dataPageHeader struct {
	Type         format.PageType `thrift:"1,required"`
	InflatedSize int32           `thrift:"2,required"`
	Size         int32           `thrift:"3,required"`
	Checksum     int32           `thrift:"4,required"`
	Data         struct {
		Count       int32           `thrift:"1,required"`
		Encoding    format.Encoding `thrift:"2,required"`
		DefEncoding format.Encoding `thrift:"3,required"`
		RepEncoding format.Encoding `thrift:"4,required"`
	} `thrift:"5,required"`
}
