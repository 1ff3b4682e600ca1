package orc

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"sync"

	"github.com/anchore/go-lzo"
	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"

	"bergfs/internal/fault"
	"bergfs/internal/inflate"
	"bergfs/internal/memory"
)

const (
	codecNone = iota
	codecZlib
	codecSnappy
	codecLZO
	codecLZ4
	codecZstd
	codecBrotli
)

const (
	// defaultChunkBytes is what Java assumes of a file that gives no block size.
	defaultChunkBytes = 256 << 10
	// maxChunkBytes is what the 23 bits of a chunk's header can count.
	maxChunkBytes = 1 << 23
)

var errChunkTooLarge = errors.New("it is larger than the file's block size")

type compression struct {
	codec      uint64
	chunkBytes int
}

func newCompression(codec, chunkBytes uint64) (compression, error) {
	if codec > codecBrotli {
		return compression{}, fault.Unsupported.Errorf("the ORC codec number %d is not supported", codec).
			WithRemedy("rewrite the file with zlib, snappy, lz4 or zstd")
	}
	if chunkBytes == 0 {
		chunkBytes = defaultChunkBytes
	}
	return compression{codec: codec, chunkBytes: int(min(chunkBytes, maxChunkBytes))}, nil
}

// inflater decompresses for all the streams of one reader.
type inflater struct {
	compression
	plain   []byte
	deflate inflate.Decoder
}

var spareInflaters memory.Spares[inflater]

func newInflater(c compression) *inflater {
	in := spareInflaters.Get()
	in.compression = c
	return in
}

func (in *inflater) release() { spareInflaters.Put(in) }

var zstdDecoder = sync.OnceValues(func() (*zstd.Decoder, error) {
	return zstd.NewReader(nil, zstd.WithDecodeAllCapLimit(true), zstd.WithDecoderConcurrency(0))
})

// inflate returns one chunk's bytes, which are valid until the next call.
func (in *inflater) inflate(chunk []byte) ([]byte, error) {
	in.plain = slices.Grow(in.plain[:0], in.chunkBytes+inflate.Slack)
	plain := in.plain[:in.chunkBytes:in.chunkBytes]
	switch in.codec {
	case codecZlib:
		return in.inflateZlib(chunk)
	case codecSnappy:
		if size, err := snappy.DecodedLen(chunk); err == nil && size > len(plain) {
			return nil, errChunkTooLarge
		}
		return snappy.Decode(plain, chunk)
	case codecLZ4:
		size, err := lz4.UncompressBlock(chunk, plain)
		return plain[:size], err
	case codecLZO:
		size, err := lzo.Decompress(chunk, plain)
		return plain[:size], err
	case codecBrotli:
		return in.inflateBrotli(chunk)
	}
	decoder, err := zstdDecoder()
	if err != nil {
		return nil, err
	}
	return decoder.DecodeAll(chunk, plain[:0])
}

func (in *inflater) inflateBrotli(chunk []byte) ([]byte, error) {
	plain := bytes.NewBuffer(in.plain[:0])
	size, err := plain.ReadFrom(io.LimitReader(brotli.NewReader(bytes.NewReader(chunk)), int64(in.chunkBytes)+1))
	if size > int64(in.chunkBytes) {
		return nil, errChunkTooLarge
	}
	return plain.Bytes(), err
}

// inflateZlib reads raw deflate: despite the codec's name, there is no wrapper.
func (in *inflater) inflateZlib(chunk []byte) (_ []byte, err error) {
	in.plain, err = in.deflate.Inflate(in.plain, chunk, in.chunkBytes)
	if errors.Is(err, inflate.ErrTooLong) {
		return nil, errChunkTooLarge
	}
	return in.plain, err
}
