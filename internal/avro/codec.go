package avro

import (
	"bytes"
	"compress/bzip2"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"sync"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"

	"bergfs/internal/fault"
)

type codec func(stored []byte, buffers *Buffers) ([]byte, error)

var errBlockTooLarge = fmt.Errorf("it is over %d MiB", maxBlockBytes>>20)

func findCodec(name string) (codec, error) {
	switch name {
	case "", "null":
		return func(stored []byte, _ *Buffers) ([]byte, error) { return stored, nil }, nil
	case "deflate":
		return inflate, nil
	case "snappy":
		return unsnappy, nil
	case "zstandard", "zstd":
		return unzstd, nil
	case "bzip2":
		return func(stored []byte, buffers *Buffers) ([]byte, error) {
			return buffers.fill(bzip2.NewReader(bytes.NewReader(stored)))
		}, nil
	}
	return nil, fault.Unsupported.Errorf("the Avro codec %q is not supported", name)
}

// inflater is kept between blocks, as PyIceberg writes a block for each entry.
type inflater struct {
	input  bytes.Reader
	reader io.ReadCloser
}

func inflate(stored []byte, buffers *Buffers) ([]byte, error) {
	state := &buffers.inflater
	state.input.Reset(stored)
	if state.reader == nil {
		state.reader = flate.NewReader(&state.input)
	} else if err := state.reader.(flate.Resetter).Reset(&state.input, nil); err != nil {
		return nil, err
	}
	return buffers.fill(state.reader)
}

func (b *Buffers) fill(from io.Reader) ([]byte, error) {
	plain := bytes.NewBuffer(b.plain[:0])
	size, err := plain.ReadFrom(io.LimitReader(from, maxBlockBytes+1))
	if size > maxBlockBytes {
		return nil, errBlockTooLarge
	}
	b.plain = plain.Bytes()
	return b.plain, err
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
	if buffers.plain, err = snappy.Decode(buffers.plain[:cap(buffers.plain)], stored[:end]); err != nil {
		return nil, err
	}
	if crc32.ChecksumIEEE(buffers.plain) != binary.BigEndian.Uint32(stored[end:]) {
		return nil, errors.New("its checksum is wrong")
	}
	return buffers.plain, nil
}

var zstdDecoder = sync.OnceValues(func() (*zstd.Decoder, error) {
	return zstd.NewReader(nil, zstd.WithDecoderMaxMemory(maxBlockBytes), zstd.WithDecoderConcurrency(0))
})

func unzstd(stored []byte, buffers *Buffers) ([]byte, error) {
	decoder, err := zstdDecoder()
	if err != nil {
		return nil, err
	}
	buffers.plain, err = decoder.DecodeAll(stored, buffers.plain[:0])
	return buffers.plain, err
}
