package parquet

import (
	"encoding/binary"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/parquet-go/parquet-go/format"

	"bergfs/iceberg"
	"bergfs/internal/fault"
	"bergfs/internal/format/column"
)

const (
	// lengthWidth is the size of the length before each byte array.
	lengthWidth = 4
	// shortValue is the size up to which one fixed copy beats a call to memmove.
	shortValue = 32
)

var (
	errUnsignedRange = fault.Unsupported.Errorf("an unsigned number is outside the range of a long")
	errDecimalSize   = errors.New("a decimal is empty or wider than 128 bits")
)

// converter turns plain values into the slots of a vector. It leaves the vector's
// Len and Nulls alone.
type converter struct {
	primitive
	// wanted is the unit in which times and timestamps come out.
	wanted time.Duration
}

func newConverter(p primitive, wantNanos bool) converter {
	if wantNanos && p.kind.IsTimestamp() {
		return converter{primitive: p, wanted: time.Nanosecond}
	}
	return converter{primitive: p, wanted: time.Microsecond}
}

// append adds n values from data, which is padded, and returns the rest of it.
func (c *converter) append(v *column.Vector, data []byte, n int) (rest []byte, err error) {
	if n > len(data)/max(c.width, 1) {
		return nil, errPageShort
	}
	fixed := data[:n*c.width]
	rest = data[n*c.width:]
	switch layout := c.kind.Layout(); {
	case layout == iceberg.IntLayout:
		err = c.convertInts(extend(&v.Ints, n), fixed)
	case layout == iceberg.FloatLayout:
		c.convertFloats(extend(&v.Floats, n), fixed)
	case layout == iceberg.DecimalLayout && c.width == 0:
		return convertSizedDecimals(extend(&v.Decimals, n), data)
	case layout == iceberg.DecimalLayout:
		err = c.convertDecimals(extend(&v.Decimals, n), fixed)
	case c.width == 0:
		return appendByteArrays(v, data, n)
	default:
		ends := extend(&v.Offsets, n)
		for i := range ends {
			ends[i] = len(v.Data) + (i+1)*c.width
		}
		v.Data = append(v.Data, fixed...)
	}
	return rest, err
}

func (c *converter) convertInts(dst []int64, data []byte) error {
	switch {
	case c.physical == format.Boolean:
		for i := range dst {
			dst[i] = int64(data[i])
		}
	case c.physical == format.Int96:
		return c.convertInt96(dst, data)
	case c.physical == format.Int64:
		for i := range dst {
			dst[i] = int64(binary.LittleEndian.Uint64(data[i*8 : i*8+8]))
		}
		if c.unsigned && slices.ContainsFunc(dst, func(n int64) bool { return n < 0 }) {
			return errUnsignedRange
		}
	case c.unsigned:
		for i := range dst {
			dst[i] = int64(binary.LittleEndian.Uint32(data[i*4 : i*4+4]))
		}
	default:
		for i := range dst {
			dst[i] = int64(int32(binary.LittleEndian.Uint32(data[i*4 : i*4+4])))
		}
	}
	return c.rescale(dst)
}

func (c *converter) convertFloats(dst []float64, data []byte) {
	switch c.physical {
	case format.Double:
		for i := range dst {
			dst[i] = math.Float64frombits(binary.LittleEndian.Uint64(data[i*8 : i*8+8]))
		}
	case format.Float:
		for i := range dst {
			dst[i] = float64(math.Float32frombits(binary.LittleEndian.Uint32(data[i*4 : i*4+4])))
		}
	default:
		for i := range dst {
			dst[i] = float16(binary.LittleEndian.Uint16(data[i*float16Width:]))
		}
	}
}

// float16 widens a sign, 5 bits of exponent and 10 of fraction.
func float16(half uint16) (f float64) {
	exponent := int(half >> 10 & 0x1f)
	fraction := float64(half & 0x3ff)
	switch {
	case exponent == 0:
		f = math.Ldexp(fraction, -24)
	case exponent < 0x1f:
		f = math.Ldexp(0x400+fraction, exponent-25)
	case fraction == 0:
		f = math.Inf(1)
	default:
		return math.NaN()
	}
	return math.Copysign(f, float64(int16(half)))
}

func (c *converter) convertDecimals(dst []iceberg.Int128, data []byte) error {
	switch width := c.width; {
	case c.physical == format.Int32:
		for i := range dst {
			dst[i] = iceberg.Int128Of(int64(int32(binary.LittleEndian.Uint32(data[i*4 : i*4+4]))))
		}
	case c.physical == format.Int64:
		for i := range dst {
			dst[i] = iceberg.Int128Of(int64(binary.LittleEndian.Uint64(data[i*8 : i*8+8])))
		}
	case width <= 8:
		for i := range dst { // The word may reach into the padding.
			dst[i] = iceberg.Int128Of(int64(binary.BigEndian.Uint64(data[i*width:i*width+8])) >> uint(64-8*width))
		}
	case width <= 16:
		for i := range dst {
			value := data[i*width : i*width+width]
			dst[i].High = int64(binary.BigEndian.Uint64(value)) >> uint(128-8*width)
			dst[i].Low = binary.BigEndian.Uint64(value[width-8:])
		}
	default:
		for i := range dst {
			var ok bool
			dst[i], ok = iceberg.Int128FromBytes(data[i*width:][:width])
			if !ok {
				return errDecimalSize
			}
		}
	}
	return nil
}

func convertSizedDecimals(dst []iceberg.Int128, data []byte) (rest []byte, err error) {
	for i := range dst {
		var value []byte
		value, data, err = cutSized(data)
		if err != nil {
			return nil, err
		}
		var ok bool
		dst[i], ok = iceberg.Int128FromBytes(value)
		if !ok {
			return nil, errDecimalSize
		}
	}
	return data, nil
}

// cutSized splits off a run of bytes that starts with its length.
func cutSized(data []byte) (sized, rest []byte, err error) {
	if len(data) < lengthWidth || int(binary.LittleEndian.Uint32(data)) > len(data)-lengthWidth {
		return nil, nil, errPageShort
	}
	end := lengthWidth + int(binary.LittleEndian.Uint32(data))
	return data[lengthWidth:end], data[end:], nil
}

func appendByteArrays(v *column.Vector, data []byte, n int) (rest []byte, err error) {
	ends := extend(&v.Offsets, n)
	dst := v.Data
	at := 0
	for i := range ends {
		length := int(binary.LittleEndian.Uint32(data[at : at+lengthWidth])) // This may read the padding.
		at += lengthWidth
		if length > len(data)-at {
			return nil, errPageShort
		}
		dst = appendPadded(dst, data, at, length)
		ends[i] = len(dst)
		at += length
	}
	v.Data = dst
	return data[at:], nil
}

// appendPadded appends length bytes of src, which is padded, from start.
func appendPadded(dst, src []byte, start, length int) []byte {
	if end := len(dst); length <= shortValue && cap(dst)-end >= shortValue {
		to := dst[end : end+shortValue]
		from := src[start : start+shortValue]
		// The compiler moves 16 bytes inline, but calls memmove for more.
		*(*[16]byte)(to) = [16]byte(from)
		*(*[16]byte)(to[16:]) = [16]byte(from[16:])
		return dst[:end+length]
	}
	return append(dst, src[start:start+length]...)
}
