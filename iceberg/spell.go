package iceberg

import (
	"encoding/hex"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"
)

const uuidLength = 16

// AppendText spells a non-null value as it appears in CSV and inside JSON.
func (v Value) AppendText(dst []byte, t Type) []byte {
	switch t.Kind.Layout() {
	case IntLayout:
		return AppendInt(dst, t.Kind, v.Int)
	case FloatLayout:
		return AppendFloat(dst, t.Kind, v.Float)
	case DecimalLayout:
		return AppendDecimal(dst, v.Decimal, t.Scale)
	}
	return AppendBytes(dst, t.Kind, []byte(v.Bytes))
}

// AppendJSON spells a value as JSON.
func (v Value) AppendJSON(dst []byte, t Type) []byte {
	switch {
	case !v.Valid:
		return append(dst, "null"...)
	case t.Kind == String:
		return AppendJSONString(dst, v.Bytes)
	case t.Kind >= Boolean && t.Kind <= Double && !math.IsNaN(v.Float) && !math.IsInf(v.Float, 0):
		return v.AppendText(dst, t)
	}
	return append(v.AppendText(append(dst, '"'), t), '"')
}

// AppendInt spells a value of any kind that has IntLayout.
func AppendInt(dst []byte, kind Kind, n int64) []byte {
	switch kind {
	case Boolean:
		return strconv.AppendBool(dst, n != 0)
	case Date:
		return appendDate(dst, n)
	case Time:
		return appendClock(dst, n)
	case Timestamp, TimestampTz, TimestampNs, TimestampTzNs:
		return appendTimestamp(dst, kind, n)
	}
	return appendUnsigned(appendSign(dst, n))
}

// AppendFloat spells the shortest number that reads back the same at the kind's
// width. A whole number keeps ".0", so that readers infer a float column.
func AppendFloat(dst []byte, kind Kind, f float64) []byte {
	if kind == Double {
		if spelled, ok := appendShortDouble(dst, f); ok {
			return spelled
		}
		if spelled, ok := appendLongDouble(dst, f); ok {
			return spelled
		}
	}
	bits := floatWidth(kind)
	switch size := math.Abs(f); {
	case math.IsNaN(f):
		return append(dst, "NaN"...)
	case math.IsInf(f, 1):
		return append(dst, "Infinity"...)
	case math.IsInf(f, -1):
		return append(dst, "-Infinity"...)
	case size != 0 && (size < 1e-4 || size >= 1e16):
		return strconv.AppendFloat(dst, f, 'e', -1, bits)
	}
	if dst = strconv.AppendFloat(dst, f, 'f', -1, bits); f == math.Trunc(f) {
		dst = append(dst, ".0"...)
	}
	return dst
}

func floatWidth(kind Kind) int {
	if kind == Float {
		return 32
	}
	return 64
}

// AppendDecimal spells a decimal with its full scale.
func AppendDecimal(dst []byte, unscaled Int128, scale int) []byte {
	if n, ok := unscaled.Int64(); ok && scale > 0 && scale < len(powersOfTen) {
		dst, size := appendSign(dst, n)
		unit := powersOfTen[scale]
		return appendPadded(append(appendUnsigned(dst, size/unit), '.'), uint32(size%unit), scale)
	}
	var buffer [48]byte
	digits := appendInt128(buffer[:0], unscaled)
	if digits[0] == '-' {
		dst, digits = append(dst, '-'), digits[1:]
	}
	whole := len(digits) - scale
	switch {
	case scale <= 0:
		return append(dst, digits...)
	case whole <= 0:
		return append(append(append(dst, "0."...), strings.Repeat("0", -whole)...), digits...)
	}
	return append(append(append(dst, digits[:whole]...), '.'), digits[whole:]...)
}

// AppendBytes spells a string as it is, a UUID with dashes, and the rest in hex.
func AppendBytes(dst []byte, kind Kind, data []byte) []byte {
	switch {
	case kind == String:
		return append(dst, data...)
	case kind == UUID && len(data) == uuidLength:
		for _, group := range [...]int{4, 2, 2, 2} {
			dst, data = append(hex.AppendEncode(dst, data[:group]), '-'), data[group:]
		}
	}
	return hex.AppendEncode(dst, data)
}

// AppendJSONString quotes text. Bytes that are not UTF-8 become U+FFFD, as JSON
// cannot hold them.
func AppendJSONString[Text string | []byte](dst []byte, text Text) []byte {
	const hexDigits = "0123456789abcdef"
	dst = append(dst, '"')
	copied := 0
	for i := 0; i < len(text); i++ {
		c := text[i]
		if c >= ' ' && c != '"' && c != '\\' && c < utf8.RuneSelf {
			continue
		}
		if c >= utf8.RuneSelf {
			if _, size := utf8.DecodeRuneInString(string(text[i:min(i+utf8.UTFMax, len(text))])); size > 1 {
				i += size - 1
				continue
			}
		}
		dst, copied = append(dst, text[copied:i]...), i+1
		switch short := strings.IndexByte("\"\\\n\r\t", c); {
		case short >= 0:
			dst = append(dst, '\\', `"\nrt`[short])
		case c < ' ':
			dst = append(dst, '\\', 'u', '0', '0', hexDigits[c>>4], hexDigits[c&15])
		default:
			dst = utf8.AppendRune(dst, utf8.RuneError)
		}
	}
	return append(append(dst, text[copied:]...), '"')
}
