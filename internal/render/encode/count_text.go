package encode

import (
	"bytes"
	"encoding/binary"
	"math/bits"

	"bergfs/iceberg"
	"bergfs/internal/format/column"
)

const (
	uuidBytes  = 16
	uuidDashes = 4
)

// emptyField is how CSV tells an empty value from null.
var emptyField = Lengths{CSV: int64(len(`""`)), JSONL: 0}

func countBinaries(v *column.Vector, rows []int32) Lengths {
	length := 0
	empty := 0
	for _, row := range rows {
		size := v.Offsets[row+1] - v.Offsets[row]
		length += 2 * size
		if size == 0 {
			empty++
		}
		if size == uuidBytes && v.Type.Kind == iceberg.UUID {
			length += uuidDashes
		}
	}
	return bare(length).Plus(emptyField.Times(empty)).Plus(jsonQuotes.Times(len(rows)))
}

// countStrings looks at the text of the whole batch in one pass, and closely only at the
// rows in which that finds a byte to quote or escape.
func countStrings(v *column.Vector, rows []int32) Lengths {
	offsets := v.Offsets
	data := v.Data[:offsets[v.Len]]
	var added Lengths
	length := 0
	empty := 0
	special := nextSpecial(data, offsets[rows[0]])
	for _, row := range rows {
		start := offsets[row]
		end := offsets[row+1]
		length += end - start
		if start == end {
			empty++
		}
		if special >= end || start == end {
			continue
		}
		text := data[start:end]
		added.CSV += fieldLength(text) - int64(len(text))
		for _, character := range text {
			added.JSONL += int64(jsonEscapeLength[character])
		}
		special = nextSpecial(data, end)
	}
	return added.Plus(bare(length)).Plus(emptyField.Times(empty)).Plus(jsonQuotes.Times(len(rows)))
}

// jsonEscapeLength is how much longer each byte becomes inside a JSON string.
var jsonEscapeLength = func() (added [256]uint8) {
	for character := range byte(0x80) {
		added[character] = uint8(len(iceberg.AppendJSONString(nil, []byte{character})) - len(`"x"`))
	}
	return added
}()

// nextSpecial returns where the next comma, quote, backslash or control character is, or
// else the end. It looks at eight bytes at a time.
func nextSpecial(data []byte, from int) int {
	const ones, tops = 0x0101010101010101, 0x8080808080808080
	for ; from+8 <= len(data); from += 8 {
		word := binary.LittleEndian.Uint64(data[from:])
		// Each subtraction wraps around in the first byte that is sought, and in none before it.
		wrapped := (word - ones*' ') | ((word ^ ones*',') - ones) | ((word ^ ones*'"') - ones) | ((word ^ ones*'\\') - ones)
		if found := wrapped &^ word & tops; found != 0 {
			return from + bits.TrailingZeros64(found)/8
		}
	}
	for from < len(data) && data[from] != ',' && jsonEscapeLength[data[from]] == 0 {
		from++
	}
	return from
}

var quotedInCSV = [256]bool{',': true, '"': true, '\n': true, '\r': true}

// isPlainField reports whether text needs no quotes in all.csv.
func isPlainField(text []byte) bool {
	for _, character := range text {
		if quotedInCSV[character] {
			return false
		}
	}
	return len(text) > 0 && string(text) != endOfCopy
}

// fieldLength returns how many bytes some text takes in all.csv.
func fieldLength(text []byte) int64 {
	if isPlainField(text) {
		return int64(len(text))
	}
	return int64(len(text) + len(`""`) + bytes.Count(text, []byte{'"'}))
}
