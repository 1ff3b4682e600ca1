package avro

import (
	"bytes"
	"compress/bzip2"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"

	"bergfs/internal/fault"
	"bergfs/internal/inflate"
)

type codec func(stored []byte, buffers *Buffers) ([]byte, error)

// ErrBlockTooLarge is wrapped by the error of a block that inflates past the limit.
var ErrBlockTooLarge = fmt.Errorf("it is over %d MiB", maxBlockBytes>>20)

func findCodec(name string) (codec, error) {
	switch name {
	case "", "null":
		return func(stored []byte, _ *Buffers) ([]byte, error) { return stored, nil }, nil
	case "deflate":
		return undeflate, nil
	case "snappy":
		return unsnappy, nil
	case "zstandard", "zstd":
		return unzstd, nil
	case "bzip2":
		return func(stored []byte, buffers *Buffers) ([]byte, error) {
			return buffers.fill(func() (io.Reader, error) { return bzip2.NewReader(bytes.NewReader(stored)), nil })
		}, nil
	case "xz":
		return unxz, nil
	}
	return nil, fault.Unsupported.Errorf("the Avro codec %q is not supported", name)
}

// decompressors are kept between blocks, as PyIceberg writes a block for each entry.
type decompressors struct {
	deflate inflate.Decoder
	input   bytes.Reader
	zstd    *zstd.Decoder
}

func undeflate(stored []byte, b *Buffers) (_ []byte, err error) {
	if b.plain, err = b.deflate.Inflate(b.plain, stored, usualBlockBytes); !errors.Is(err, inflate.ErrTooLong) {
		return b.plain, err
	}
	return b.fill(func() (io.Reader, error) { return flate.NewReader(bytes.NewReader(stored)), nil })
}

// maxZstdWindow is enough for compression levels up to 20; the default is 3 or less.
const maxZstdWindow = 32 << 20

func unzstd(stored []byte, b *Buffers) ([]byte, error) {
	return b.fill(func() (_ io.Reader, err error) {
		if b.input.Reset(stored); b.zstd == nil {
			b.zstd, err = zstd.NewReader(&b.input, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
			return b.zstd, err
		}
		return b.zstd, b.zstd.Reset(&b.input)
	})
}

// maxXZDictionary is what the highest level, 9, uses.
const maxXZDictionary = 64 << 20

// CodecBytes returns what the codec allocates for itself, if that is much whatever the
// size of a block.
func (c *Container) CodecBytes() int64 {
	if c.Metadata["avro.codec"] == "xz" {
		return maxXZDictionary
	}
	return 0
}

func unxz(stored []byte, b *Buffers) ([]byte, error) {
	return b.fill(func() (io.Reader, error) {
		return xz.ReaderConfig{DictCap: maxXZDictionary}.NewReader(bytes.NewReader(stored))
	})
}

// fill measures an unusually large block before it makes room for it, so that a
// bomb is refused without being held.
func (b *Buffers) fill(start func() (io.Reader, error)) ([]byte, error) {
	reader, err := start()
	if err != nil {
		return nil, err
	}
	plain := bytes.NewBuffer(b.plain[:0])
	size, err := plain.ReadFrom(io.LimitReader(reader, usualBlockBytes))
	if b.plain = plain.Bytes(); size < usualBlockBytes || err != nil {
		return b.plain, err
	}
	rest, err := io.Copy(io.Discard, io.LimitReader(reader, maxBlockBytes))
	if err != nil {
		return nil, err
	} else if size+rest > maxBlockBytes {
		return nil, ErrBlockTooLarge
	}
	if err := b.reserve(size + rest); err != nil {
		return nil, err
	}
	if reader, err = start(); err != nil {
		return nil, err
	}
	whole := make([]byte, size+rest)
	_, err = io.ReadFull(reader, whole)
	return whole, err
}

// maxSnappyRatio is above what the format can reach: 64 bytes from 3.
const maxSnappyRatio = 32

func unsnappy(stored []byte, buffers *Buffers) ([]byte, error) {
	end := len(stored) - crc32.Size
	if end < 0 {
		return nil, io.ErrUnexpectedEOF
	}
	size, err := snappy.DecodedLen(stored[:end])
	if err != nil || size > min(maxBlockBytes, end*maxSnappyRatio) {
		return nil, snappy.ErrCorrupt
	}
	if err := buffers.reserve(int64(size)); err != nil {
		return nil, err
	}
	if buffers.plain, err = snappy.Decode(buffers.plain[:cap(buffers.plain)], stored[:end]); err != nil {
		return nil, err
	}
	if crc32.ChecksumIEEE(buffers.plain) != binary.BigEndian.Uint32(stored[end:]) {
		return nil, errors.New("its checksum is wrong")
	}
	return buffers.plain, nil
}
