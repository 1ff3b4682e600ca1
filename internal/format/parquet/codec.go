package parquet

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"sync"

	"github.com/anchore/go-lzo"
	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"

	"bergfs/internal/fault"
)

var errInflatedSize = errors.New("it does not have the size that its header gives")

// inflaters each fill dst exactly, or fail. parquet-go's own grow their output for
// as long as the input asks.
var inflaters = map[format.CompressionCodec]func(dst, src []byte) error{
	format.Snappy: inflateSnappy,
	format.Gzip:   inflateGzip,
	format.LZO:    inflateLZO,
	format.Brotli: inflateBrotli,
	format.Lz4:    inflateLegacyLZ4,
	format.Zstd:   inflateZstd,
	format.Lz4Raw: inflateLZ4,
}

func checkCodec(codec format.CompressionCodec) error {
	if codec == format.Uncompressed || inflaters[codec] != nil {
		return nil
	}
	return fault.Unsupported.Errorf("it is compressed with codec %d, which bergfs cannot read", codec).
		WithRemedy("rewrite the table's files with zstd, gzip or snappy")
}

func checkSize(dst []byte, size int, err error) error {
	if err == nil && size != len(dst) {
		return errInflatedSize
	}
	return err
}

func inflateSnappy(dst, src []byte) error {
	size, err := s2.DecodedLen(src)
	err = checkSize(dst, size, err)
	if err == nil {
		_, err = s2.Decode(dst, src)
	}
	return err
}

var zstdDecoder = sync.OnceValues(func() (*zstd.Decoder, error) {
	return zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.WithDecoderLowmem(false), zstd.WithDecodeAllCapLimit(true))
})

func inflateZstd(dst, src []byte) error {
	decoder, err := zstdDecoder()
	if err != nil {
		return err
	}
	// The padding lets the decoder use its faster copies.
	inflated, err := decoder.DecodeAll(src, dst[:0:len(dst)+padding])
	err = checkSize(dst, len(inflated), err)
	if err == nil && &inflated[0] != &dst[0] {
		copy(dst, inflated)
	}
	return err
}

var (
	gzipReaders   = sync.Pool{New: func() any { return new(gzip.Reader) }}
	brotliReaders = sync.Pool{New: func() any { return brotli.NewReader(nil) }}
)

func inflateGzip(dst, src []byte) error {
	reader := gzipReaders.Get().(*gzip.Reader)
	defer gzipReaders.Put(reader)
	if err := reader.Reset(bytes.NewReader(src)); err != nil {
		return err
	}
	return inflateStream(dst, reader)
}

func inflateBrotli(dst, src []byte) error {
	reader := brotliReaders.Get().(*brotli.Reader)
	err := reader.Reset(bytes.NewReader(src))
	if err == nil {
		err = inflateStream(dst, reader)
	}
	if err == nil { // After a failure, it may hold input that Reset does not drop.
		brotliReaders.Put(reader)
	}
	return err
}

// inflateStream reads to the stream's end, where its checksum is.
func inflateStream(dst []byte, stream io.Reader) error {
	if _, err := io.ReadFull(stream, dst); err != nil {
		return err
	}
	extra, err := io.CopyN(io.Discard, stream, 1)
	switch {
	case extra > 0:
		return errInflatedSize
	case errors.Is(err, io.EOF):
		return nil
	}
	return err
}

func inflateLZ4(dst, src []byte) error {
	size, err := lz4.UncompressBlock(src, dst)
	return checkSize(dst, size, err)
}

// inflateLegacyLZ4 reads the codec that Java took to mean Hadoop's framing, and
// early C++ a bare block.
func inflateLegacyLZ4(dst, src []byte) error {
	if inflateHadoopFrames(dst, src, lz4.UncompressBlock) {
		return nil
	}
	return inflateLZ4(dst, src)
}

// inflateLZO reads Hadoop's framing, which Java writes, or else a bare block.
func inflateLZO(dst, src []byte) error {
	if inflateHadoopFrames(dst, src, lzo.Decompress) {
		return nil
	}
	size, err := lzo.Decompress(src, dst)
	return checkSize(dst, size, err)
}

// inflateHadoopFrames reads frames: an inflated size, then as many sized blocks as fill it.
func inflateHadoopFrames(dst, src []byte, inflateBlock func(src, dst []byte) (int, error)) bool {
	const sizeWidth = 4
	for len(src) >= sizeWidth {
		frame := int(binary.BigEndian.Uint32(src))
		src = src[sizeWidth:]
		if frame > len(dst) {
			return false
		}
		for frame > 0 {
			if len(src) < sizeWidth || int(binary.BigEndian.Uint32(src)) > len(src)-sizeWidth {
				return false
			}
			end := sizeWidth + int(binary.BigEndian.Uint32(src))
			size, err := inflateBlock(src[sizeWidth:end], dst[:frame])
			if err != nil {
				return false
			}
			src = src[end:]
			dst = dst[size:]
			frame -= size
		}
	}
	return len(src) == 0 && len(dst) == 0
}
