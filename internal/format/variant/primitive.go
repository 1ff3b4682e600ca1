package variant

import (
	"math"

	"bergfs/iceberg"
	"bergfs/internal/format/column"
)

// These are the most digits that the encoding's two shorter decimals may have.
const decimal4Precision, decimal8Precision = 9, 18

// integerTypes maps the kinds that are stored as one plain integer.
var integerTypes = [...]byte{
	iceberg.Int: typeInt32, iceberg.Long: typeInt64, iceberg.Date: typeDate, iceberg.Time: typeTime,
	iceberg.Timestamp: typeTimestamp, iceberg.TimestampTz: typeTimestampTz,
	iceberg.TimestampNs: typeTimestampNs, iceberg.TimestampTzNs: typeTimestampTzNs,
}

// appendPrimitive encodes a shredded value that is not null.
func appendPrimitive(dst []byte, v *column.Vector, row int) []byte {
	switch kind := v.Type.Kind; kind {
	case iceberg.Unknown:
		return append(dst, typeNull)
	case iceberg.Boolean:
		return append(dst, byte(typeFalse-v.Ints[row])<<2)
	case iceberg.Float:
		return appendNumber(append(dst, typeFloat<<2), uint64(math.Float32bits(float32(v.Floats[row]))), 4)
	case iceberg.Double:
		return appendNumber(append(dst, typeDouble<<2), math.Float64bits(v.Floats[row]), 8)
	case iceberg.Decimal:
		return appendDecimal(dst, v.Type, v.Decimals[row])
	case iceberg.UUID:
		return append(append(dst, typeUUID<<2), v.Bytes(row)...)
	case iceberg.String:
		return append(appendNumber(append(dst, typeString<<2), len(v.Bytes(row)), 4), v.Bytes(row)...)
	case iceberg.Binary:
		return append(appendNumber(append(dst, typeBinary<<2), len(v.Bytes(row)), 4), v.Bytes(row)...)
	default:
		id := integerTypes[kind]
		return appendNumber(append(dst, id<<2), v.Ints[row], primitives[id].size)
	}
}

func appendDecimal(dst []byte, t *iceberg.Type, unscaled iceberg.Int128) []byte {
	switch n, small := unscaled.Int64(); {
	case small && t.Precision <= decimal4Precision && n == int64(int32(n)):
		return appendNumber(append(dst, typeDecimal4<<2, byte(t.Scale)), n, 4)
	case small && t.Precision <= decimal8Precision:
		return appendNumber(append(dst, typeDecimal8<<2, byte(t.Scale)), n, 8)
	}
	return appendNumber(appendNumber(append(dst, typeDecimal16<<2, byte(t.Scale)), unscaled.Low, 8), unscaled.High, 8)
}
