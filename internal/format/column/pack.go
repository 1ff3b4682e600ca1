package column

import (
	"encoding/binary"
	"math"

	"bergfs/iceberg"
)

// A packed value starts with one of these.
const packedNull, packedPresent = 0, 1

// PackFields appends a row of a struct vector as bytes from which UnpackFields restores it
// exactly. They are only for this process to read.
func (v *Vector) PackFields(dst []byte, row int) []byte {
	for _, child := range v.Children {
		dst = child.pack(dst, row)
	}
	return dst
}

func (v *Vector) pack(dst []byte, row int) []byte {
	if v.IsNull(row) {
		return append(dst, packedNull)
	}
	dst = append(dst, packedPresent)
	switch v.Type.Kind.Layout() {
	case iceberg.IntLayout:
		return binary.AppendVarint(dst, v.Ints[row])
	case iceberg.FloatLayout:
		return binary.LittleEndian.AppendUint64(dst, math.Float64bits(v.Floats[row]))
	case iceberg.DecimalLayout:
		dst = binary.AppendVarint(dst, v.Decimals[row].High)
		return binary.AppendVarint(dst, int64(v.Decimals[row].Low))
	case iceberg.BytesLayout:
		data := v.Bytes(row)
		return append(binary.AppendUvarint(dst, uint64(len(data))), data...)
	}
	if !v.hasItems() {
		return v.PackFields(dst, row)
	}
	dst = binary.AppendUvarint(dst, uint64(v.Offsets[row+1]-v.Offsets[row]))
	for item := v.Offsets[row]; item < v.Offsets[row+1]; item++ {
		dst = v.PackFields(dst, item)
	}
	return dst
}

func (v *Vector) hasItems() bool { return v.Type.Kind == iceberg.List || v.Type.Kind == iceberg.Map }

// UnpackFields appends the row at the start of data to a struct vector of the type that it
// was packed from, and returns what follows it.
func (v *Vector) UnpackFields(data []byte) []byte {
	data = v.unpackChildren(data)
	v.EndRow(false)
	return data
}

func (v *Vector) unpackChildren(data []byte) []byte {
	for _, child := range v.Children {
		if data[0] == packedNull {
			child.Append(iceberg.Value{})
			data = data[1:]
			continue
		}
		data = child.unpackValue(data[1:])
		child.EndRow(false)
	}
	return data
}

func (v *Vector) unpackValue(data []byte) []byte {
	switch v.Type.Kind.Layout() {
	case iceberg.IntLayout:
		n, size := binary.Varint(data)
		v.Ints = append(v.Ints, n)
		return data[size:]
	case iceberg.FloatLayout:
		v.Floats = append(v.Floats, math.Float64frombits(binary.LittleEndian.Uint64(data)))
		return data[wordBytes:]
	case iceberg.DecimalLayout:
		high, highSize := binary.Varint(data)
		low, lowSize := binary.Varint(data[highSize:])
		v.Decimals = append(v.Decimals, iceberg.Int128{High: high, Low: uint64(low)})
		return data[highSize+lowSize:]
	case iceberg.BytesLayout:
		length, size := binary.Uvarint(data)
		end := size + int(length)
		v.Data = append(v.Data, data[size:end]...)
		return data[end:]
	}
	if !v.hasItems() {
		return v.unpackChildren(data)
	}
	items, size := binary.Uvarint(data)
	data = data[size:]
	for range items {
		data = v.unpackChildren(data)
	}
	return data
}
