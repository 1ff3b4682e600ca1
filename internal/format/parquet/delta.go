package parquet

import (
	"encoding/binary"
	"errors"
	"math"

	"github.com/parquet-go/bitpack"
)

// deltaStride is how many deltas are unpacked at once: a multiple of packedGroup.
const deltaStride = 128

var errDelta = errors.New("a delta-encoded page is damaged")

// deltas streams DELTA_BINARY_PACKED. A copy reads on by itself.
type deltas struct {
	data                     []byte // The data is padded.
	miniblocks, perMiniblock int
	// left counts the values that are in no miniblock started so far.
	left int

	// These describe the current block.
	minDelta int64
	widths   []byte
	// These describe the current miniblock.
	packed      []byte
	width, todo int

	last       int64
	decoded    [deltaStride]int64
	first, end int // These mark the part of decoded that is unread.
}

func (d *deltas) reset(data []byte) error {
	var header [4]uint64
	for i := range header {
		var size int
		header[i], size = binary.Uvarint(data)
		if size <= 0 {
			return errDelta
		}
		data = data[size:]
	}
	perBlock := header[0]
	miniblocks := header[1]
	count := header[2]
	if miniblocks == 0 || perBlock < miniblocks || max(perBlock, count) > math.MaxInt32 || perBlock%(miniblocks*packedGroup) != 0 {
		return errDelta
	}
	*d = deltas{data: data, miniblocks: int(miniblocks), perMiniblock: int(perBlock / miniblocks), last: unzigzag(header[3])}
	if count > 0 {
		d.decoded[0] = d.last
		d.end = 1
		d.left = int(count) - 1
	}
	return nil
}

func (d *deltas) startMiniblock() error {
	if d.left == 0 {
		return errPageShort
	}
	if len(d.widths) == 0 {
		minDelta, size := binary.Uvarint(d.data)
		if size <= 0 || len(d.data)-size < d.miniblocks {
			return errPageShort
		}
		d.minDelta = unzigzag(minDelta)
		d.widths = d.data[size:][:d.miniblocks]
		d.data = d.data[size+d.miniblocks:]
	}
	d.width = int(d.widths[0])
	d.widths = d.widths[1:]
	d.todo = min(d.left, d.perMiniblock)
	if d.width > 64 || d.todo*d.width > len(d.data)*8 {
		return errDelta
	}
	d.packed = d.data
	d.data = d.data[min(d.perMiniblock*d.width/8, len(d.data)):]
	d.left -= d.todo
	return nil
}

// take returns at least one value and at most n. They last until the next call.
func (d *deltas) take(n int) ([]int64, error) {
	if d.first == d.end {
		if d.todo == 0 {
			if err := d.startMiniblock(); err != nil {
				return nil, err
			}
		}
		values := d.decoded[:min(d.todo, deltaStride)]
		if d.width == 0 {
			clear(values)
		} else {
			bitpack.Unpack(values, d.packed[:cap(d.packed)], uint(d.width))
		}
		last := d.last
		for i, delta := range values {
			last += d.minDelta + delta
			values[i] = last
		}
		d.packed = d.packed[len(values)*d.width/8:]
		d.todo -= len(values)
		d.last = last
		d.first = 0
		d.end = len(values)
	}
	values := d.decoded[d.first:min(d.first+n, d.end)]
	d.first += len(values)
	return values, nil
}

// length returns the next value, which must be from 0 to limit.
func (d *deltas) length(limit int) (int, error) {
	values, err := d.take(1)
	if err != nil {
		return 0, err
	}
	if n := int(int32(values[0])); n >= 0 && n <= limit {
		return n, nil
	}
	return 0, errDelta
}

// following returns the bytes that come after the last value.
func (d *deltas) following() ([]byte, error) {
	ahead := *d
	for ahead.left > 0 {
		if err := ahead.startMiniblock(); err != nil {
			return nil, err
		}
	}
	return ahead.data, nil
}

// deltaIntegers decodes DELTA_BINARY_PACKED for a column of integers.
type deltaIntegers struct {
	deltas
	width int
}

func (d *deltaIntegers) appendPlain(dst []byte, n int) ([]byte, error) {
	for n > 0 {
		values, err := d.take(n)
		if err != nil {
			return nil, err
		}
		// Each word overwrites the unused half of the one before.
		plain := extend(&dst, len(values)*d.width+8)
		for i, value := range values {
			binary.LittleEndian.PutUint64(plain[i*d.width:], uint64(value))
		}
		dst = dst[:len(dst)-8]
		n -= len(values)
	}
	return dst, nil
}

// deltaBytes decodes DELTA_LENGTH_BYTE_ARRAY, and DELTA_BYTE_ARRAY, in which each
// value also starts with a prefix of the one before.
type deltaBytes struct {
	prefixes *deltas
	lengths  deltas
	data     []byte
	previous []byte
	width    int // This is set for a fixed-length column.
}

func newDeltaBytes(data []byte, hasPrefixes bool, width int) (d *deltaBytes, err error) {
	d = &deltaBytes{width: width}
	if hasPrefixes {
		d.prefixes = new(deltas)
		if err := d.prefixes.reset(data); err != nil {
			return nil, err
		}
		data, err = d.prefixes.following()
		if err != nil {
			return nil, err
		}
	}
	if err := d.lengths.reset(data); err != nil {
		return nil, err
	}
	d.data, err = d.lengths.following()
	return d, err
}

// longestPrefix tells how much longer a value may be than the bytes stored for it.
func (d *deltaBytes) longestPrefix(count int) (longest int) {
	if d.prefixes == nil {
		return 0
	}
	for ahead := *d.prefixes; count > 0; {
		values, err := ahead.take(count)
		if err != nil {
			break // The count includes nulls.
		}
		for _, value := range values {
			longest = max(longest, int(int32(value)))
		}
		count -= len(values)
	}
	return longest
}

func (d *deltaBytes) appendPlain(dst []byte, n int) ([]byte, error) {
	for range n {
		length, err := d.lengths.length(len(d.data))
		if err != nil {
			return nil, err
		}
		value := d.data[:length]
		d.data = d.data[length:]
		if d.prefixes != nil {
			shared, err := d.prefixes.length(len(d.previous))
			if err != nil {
				return nil, err
			}
			d.previous = append(d.previous[:shared], value...)
			value = d.previous
		}
		if d.width == 0 {
			dst = binary.LittleEndian.AppendUint32(dst, uint32(len(value)))
		} else if len(value) != d.width {
			return nil, errDelta
		}
		dst = append(dst, value...)
	}
	return dst, nil
}
