package parquet

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"math/bits"
	"slices"
	"sync"

	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go/encoding/rle"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// dataPageHeader is format.PageHeader without the statistics that it always writes.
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

// zstdEncoder gives the same bytes on every processor, which snappy's does not.
var zstdEncoder = sync.OnceValues(func() (*zstd.Encoder, error) {
	return zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderCRC(false), zstd.WithWindowSize(1<<20))
})

// sealer is the scratch memory in which pages are put together.
type sealer struct{ levels, body, compressed []byte }

func (s *sealer) appendLevels(levels []uint8, highest uint8) (err error) {
	if highest > 0 {
		s.levels, err = (&rle.Encoding{BitWidth: bits.Len8(highest)}).EncodeLevels(s.levels, levels)
		s.body = append(binary.LittleEndian.AppendUint32(s.body, uint32(len(s.levels))), s.levels...)
	}
	return err
}

// endPage compresses the open page, if it has entries.
func (l *leafWriter) endPage(s *sealer) error {
	if len(l.defs) == 0 {
		return nil
	}
	s.body = s.body[:0]
	encoder, err := zstdEncoder()
	if err := errors.Join(err, s.appendLevels(l.reps, l.rep), s.appendLevels(l.defs, l.def)); err != nil {
		return err
	}
	if l.physical == format.Boolean {
		s.body = appendBits(s.body, l.plain)
	} else {
		s.body = append(s.body, l.plain...)
	}
	if len(s.body) > maxPageSize {
		return tooLarge("one row", maxPageSize)
	}
	s.compressed = encoder.EncodeAll(s.body, s.compressed[:0])

	header := dataPageHeader{InflatedSize: int32(len(s.body)), Size: int32(len(s.compressed)), Checksum: int32(crc32.ChecksumIEEE(s.compressed))}
	header.Data.Count, header.Data.DefEncoding, header.Data.RepEncoding = int32(len(l.defs)), format.RLE, format.RLE
	encoded, err := thrift.Marshal(new(thrift.CompactProtocol), &header)
	if err != nil {
		return err
	}
	l.pages = append(l.pages, slices.Concat(encoded, s.compressed))
	l.metadata.NumValues += int64(len(l.defs))
	l.metadata.TotalUncompressedSize += int64(len(encoded) + len(s.body))
	l.metadata.TotalCompressedSize += int64(len(encoded) + len(s.compressed))
	l.defs, l.reps, l.plain = emptied(l.defs), emptied(l.reps), emptied(l.plain)
	return nil
}

// emptied lets go of a buffer that was mostly unused, so that columns which take
// turns at being large do not each keep the memory.
func emptied(data []byte) []byte {
	if len(data) < cap(data)/4 {
		return nil
	}
	return data[:0]
}

func appendBits(dst, flags []byte) []byte {
	packed := extend(&dst, (len(flags)+7)/8)
	clear(packed)
	for i, flag := range flags {
		packed[i/8] |= flag << (i % 8)
	}
	return dst
}
