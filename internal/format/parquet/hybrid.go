package parquet

import (
	"encoding/binary"
	"errors"
	"math"

	"github.com/parquet-go/bitpack"
)

// packedGroup is the number of values that are bit-packed together.
const packedGroup = 8

// hybrid streams the mix of repeated and bit-packed runs that holds levels,
// dictionary indexes and booleans.
type hybrid[T uint8 | uint32] struct {
	data  []byte
	width int
	// run values are left in the current run: the packed ones, or copies of value.
	run    int
	packed []byte
	value  T
	// decoded holds, from first, values that were decoded and not yet skipped.
	decoded []T
	first   int
}

// reset starts on data, which must be padded.
func (h *hybrid[T]) reset(data []byte, width int) {
	*h = hybrid[T]{data: data, width: width, decoded: h.decoded[:0]}
}

func (h *hybrid[T]) take(n int) ([]T, error) {
	values, err := h.peek(n)
	h.skip(len(values))
	return values, err
}

func (h *hybrid[T]) skip(n int) { h.first += n }

// peek returns the next n values. They last until the next call.
func (h *hybrid[T]) peek(n int) ([]T, error) {
	if len(h.decoded)-h.first >= n {
		return h.decoded[h.first:][:n], nil
	}
	h.decoded = h.decoded[:copy(h.decoded, h.decoded[h.first:])]
	h.first = 0
	for len(h.decoded) < n {
		for h.run == 0 {
			if err := h.startRun(); err != nil {
				return nil, err
			}
		}
		count := min(h.run, n-len(h.decoded))
		if h.packed == nil {
			fill(extend(&h.decoded, count), h.value)
		} else {
			groups := (count + packedGroup - 1) / packedGroup
			count = min(h.run, groups*packedGroup)
			unpack(extend(&h.decoded, groups*packedGroup), h.packed, h.width)
			h.decoded = h.decoded[:len(h.decoded)-groups*packedGroup+count]
			h.packed = h.packed[min(groups*h.width, len(h.packed)):]
		}
		h.run -= count
	}
	return h.decoded[:n], nil
}

func (h *hybrid[T]) startRun() error {
	header, size := binary.Uvarint(h.data)
	if size <= 0 || header > math.MaxUint32 {
		return errPageShort
	}
	h.data = h.data[size:]
	h.run = int(header >> 1)
	h.packed = nil
	h.value = 0
	switch isPacked := header&1 == 1; {
	case isPacked && h.width == 0:
		h.run *= packedGroup
	case isPacked && h.run*h.width <= len(h.data):
		h.packed = h.data[:h.run*h.width]
		h.data = h.data[h.run*h.width:]
		h.run *= packedGroup
	case isPacked: // Some writers leave out the unused end of the last run.
		h.packed = h.data
		h.run = len(h.data) * 8 / h.width
		h.data = nil
	default:
		size = (h.width + 7) / 8
		if len(h.data) < size {
			return errPageShort
		}
		for i, b := range h.data[:size] {
			h.value |= T(b) << (8 * i)
		}
		h.data = h.data[size:]
		if h.value>>h.width != 0 {
			return errors.New("a page repeats a number that is too wide for it")
		}
	}
	return nil
}

// unpack fills dst, which is whole groups, from src, which is padded.
func unpack[T uint8 | uint32](dst []T, src []byte, width int) {
	switch dst := any(dst).(type) {
	case []uint32:
		bitpack.Unpack(dst, src[:cap(src)], uint(width))
	case []uint8:
		unpackBytes(dst, src[:cap(src)], width)
	}
}

// bitsAsBytes spreads the bits of its index over eight bytes.
var bitsAsBytes = func() (table [256]uint64) {
	for i := range table {
		for bit := range packedGroup {
			table[i] |= uint64(i>>bit&1) << (8 * bit)
		}
	}
	return table
}()

func unpackBytes(dst, src []byte, width int) {
	if width == 1 {
		for i, b := range src[:len(dst)/packedGroup] {
			binary.LittleEndian.PutUint64(dst[i*packedGroup:], bitsAsBytes[b])
		}
		return
	}
	for mask := uint64(1)<<width - 1; len(dst) > 0; dst, src = dst[packedGroup:], src[width:] {
		word := binary.LittleEndian.Uint64(src)
		for i := range packedGroup {
			dst[i] = byte(word & mask)
			word >>= width
		}
	}
}
