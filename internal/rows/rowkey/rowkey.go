// Package rowkey spells values as bytes that are equal exactly when the values
// are, and that sort as they do. Null equals null and NaN equals NaN, the two
// zeros differ, and the order of a map's entries does not count.
package rowkey

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"
	"math/bits"
	"slices"

	"bergfs/iceberg"
	"bergfs/internal/format/column"
	"bergfs/internal/format/variant"
)

const (
	null, present = 0, 1
	// An integer's first byte tells its sign and length, so that most are short.
	zero = 0x80
	// In bytes, a 0 is followed by escaped; 0 and then end closes them.
	end, escaped = 0, 0xff
	signBit      = 1 << 63
)

// Encoder keeps its first error. The zero value is ready for use.
type Encoder struct {
	Err     error
	scratch []byte
}

// Append adds one value. No value's bytes are the start of another's.
func (e *Encoder) Append(dst []byte, v *column.Vector, row int) []byte {
	kind := v.Type.Kind
	if v.IsNull(row) || kind == iceberg.Unknown {
		return append(dst, null)
	}
	switch kind.Layout() {
	case iceberg.IntLayout:
		return appendInt(dst, v.Ints[row])
	case iceberg.FloatLayout:
		// Floats sort as their bits do, with all of a negative one's flipped, and
		// only the sign of any other.
		n := iceberg.FloatBits(v.Floats[row])
		return binary.BigEndian.AppendUint64(append(dst, present), n^(uint64(int64(n)>>63)|signBit))
	case iceberg.DecimalLayout:
		// Carrying the top bit over keeps both halves of a small negative number short.
		n := v.Decimals[row]
		return appendInt(appendInt(dst, n.High+int64(n.Low>>63)), int64(n.Low))
	case iceberg.BytesLayout:
		data := v.Bytes(row)
		if kind == iceberg.Variant { // it has many encodings of one value
			var err error
			e.scratch, err = variant.AppendRow(e.scratch[:0], v, row)
			if err != nil {
				e.Err = cmp.Or(e.Err, err)
			}
			data = e.scratch
		}
		return appendBytes(append(dst, present), data)
	}
	dst = append(dst, present)
	if kind == iceberg.Struct {
		for _, child := range v.Children {
			dst = e.Append(dst, child, row)
		}
		return dst
	}
	return append(e.appendItems(dst, v, row), end)
}

func (e *Encoder) appendItems(dst []byte, v *column.Vector, row int) []byte {
	start := len(dst)
	var ends []int
	for item := v.Offsets[row]; item < v.Offsets[row+1]; item++ {
		dst = append(dst, present)
		for _, child := range v.Children {
			dst = e.Append(dst, child, item)
		}
		if v.Type.Kind == iceberg.Map {
			ends = append(ends, len(dst)-start)
		}
	}
	if len(ends) > 1 {
		sortEntries(dst[start:], ends)
	}
	return dst
}

// sortEntries sorts, in place, a map's entries, which end at the given offsets.
func sortEntries(data []byte, ends []int) {
	unsorted, entries, from := bytes.Clone(data), make([][]byte, len(ends)), 0
	for i, to := range ends {
		entries[i], from = unsorted[from:to], to
	}
	slices.SortFunc(entries, bytes.Compare)
	for _, entry := range entries {
		data = data[copy(data, entry):]
	}
}

func appendInt(dst []byte, n int64) []byte {
	sign := n >> 63
	length := (bits.Len64(uint64(n^sign)) + 7) / 8
	dst = append(dst, byte(zero+(int64(length)^sign)))
	return binary.BigEndian.AppendUint64(dst, uint64(n)<<(64-8*length))[:len(dst)+length]
}

func readInt(data []byte) (int64, []byte) {
	tag := int64(data[0]) - zero
	n := tag >> 63
	length := int(tag ^ n)
	for _, b := range data[1 : 1+length] {
		n = n<<8 | int64(b)
	}
	return n, data[1+length:]
}

func appendBytes(dst, data []byte) []byte {
	for nul := bytes.IndexByte(data, 0); nul >= 0; nul = bytes.IndexByte(data, 0) {
		dst, data = append(append(dst, data[:nul+1]...), escaped), data[nul+1:]
	}
	return append(append(dst, data...), 0, end)
}

// Decode appends the value at the start of data to a vector of its Decoded type,
// and returns what follows it.
func Decode(v *column.Vector, data []byte) []byte {
	if data[0] == null {
		v.Append(iceberg.Value{})
		return data[1:]
	}
	switch v.Type.Kind.Layout() {
	case iceberg.IntLayout:
		var n int64
		n, data = readInt(data)
		v.Ints = append(v.Ints, n)
	case iceberg.FloatLayout:
		n := binary.BigEndian.Uint64(data[1:])
		v.Floats, data = append(v.Floats, math.Float64frombits(n^(uint64(int64(^n)>>63)|signBit))), data[9:]
	case iceberg.DecimalLayout:
		var high, low int64
		high, data = readInt(data)
		low, data = readInt(data)
		v.Decimals = append(v.Decimals, iceberg.Int128{High: high + low>>63, Low: uint64(low)})
	case iceberg.BytesLayout:
		v.Data, data = readBytes(v.Data, data[1:])
	default:
		data = decodeNested(v, data[1:])
	}
	v.EndRow(false)
	return data
}

func readBytes(dst, data []byte) (text, rest []byte) {
	for {
		nul := bytes.IndexByte(data, 0)
		if data[nul+1] == end {
			return append(dst, data[:nul]...), data[nul+2:]
		}
		dst, data = append(dst, data[:nul+1]...), data[nul+2:]
	}
}

func decodeNested(v *column.Vector, data []byte) []byte {
	children := func(data []byte) []byte {
		for _, child := range v.Children {
			data = Decode(child, data)
		}
		return data
	}
	if v.Type.Kind == iceberg.Struct {
		return children(data)
	}
	for data[0] != end {
		data = children(data[1:])
	}
	return data[1:]
}

// Decoded returns the type in which values come back: variants are JSON text.
func Decoded(t iceberg.Type) iceberg.Type {
	if t.Kind == iceberg.Variant {
		t.Detail = variant.Spelled
	}
	t.Fields = slices.Clone(t.Fields)
	for i := range t.Fields {
		t.Fields[i].Type = Decoded(t.Fields[i].Type)
	}
	return t
}
