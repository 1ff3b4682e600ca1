package encode

import (
	"bytes"

	"bergfs/iceberg"
	"bergfs/internal/format/column"
)

// CSVHeader returns the line of column names.
func CSVHeader(fields []iceberg.Field) []byte {
	var line []byte
	for i, field := range fields {
		if i > 0 {
			line = append(line, ',')
		}
		line = appendField(line, []byte(field.Name))
	}
	return append(line, '\n')
}

// CSV returns an encoder of RFC 4180 records that end in LF. Null is an empty
// field, and the empty string is "".
func CSV() Lines { return new(csvLines) }

type csvLines struct {
	speller
	styles  []style
	scratch []byte
}

// style is how a column's fields are written. It is chosen once for each batch.
type style uint8

const (
	integers style = iota
	floats
	decimals
	// plainStrings hold nothing that needs quotes, anywhere in the batch.
	plainStrings
	anyStrings
	// others are spelled first and quoted afterwards.
	others
)

func styleOf(v *column.Vector) style {
	switch kind := v.Type.Kind; {
	case kind.Layout() == iceberg.IntLayout:
		return integers
	case kind.Layout() == iceberg.FloatLayout:
		return floats
	case kind == iceberg.Decimal:
		return decimals
	case kind != iceberg.String:
		return others
	}
	// Five vectorized passes over the batch beat one look at each byte. The backslash
	// stands for endOfCopy.
	for _, special := range []byte(",\"\n\r\\") {
		if bytes.IndexByte(v.Data, special) >= 0 {
			return anyStrings
		}
	}
	return plainStrings
}

func (c *csvLines) Append(dst []byte, batch *column.Vector, rows []int32) ([]byte, error) {
	c.styles = c.styles[:0]
	for _, v := range batch.Children {
		c.styles = append(c.styles, styleOf(v))
	}
	for _, selected := range rows {
		row := int(selected)
		for i, v := range batch.Children {
			if v.IsNull(row) {
				dst = append(dst, ',')
				continue
			}
			switch c.styles[i] {
			case integers:
				dst = iceberg.AppendInt(dst, v.Type.Kind, v.Ints[row])
			case floats:
				dst = iceberg.AppendFloat(dst, v.Type.Kind, v.Floats[row])
			case decimals:
				dst = iceberg.AppendDecimal(dst, v.Decimals[row], v.Type.Scale)
			case plainStrings:
				if text := v.Bytes(row); len(text) > 0 {
					dst = append(dst, text...)
				} else {
					dst = append(dst, `""`...)
				}
			case anyStrings:
				dst = appendField(dst, v.Bytes(row))
			default:
				c.scratch = c.text(c.scratch[:0], v, row)
				dst = appendField(dst, c.scratch)
			}
			dst = append(dst, ',')
		}
		dst = append(dst[:len(dst)-min(len(batch.Children), 1)], '\n') // over the last comma, if there is one
	}
	return dst, c.err
}

var needsQuotes = [256]bool{',': true, '"': true, '\n': true, '\r': true}

// endOfCopy, alone on a line, would end PostgreSQL's \copy early.
const endOfCopy = `\.`

// isPlainField reports whether text needs no quotes.
func isPlainField(text []byte) bool {
	for _, character := range text {
		if needsQuotes[character] {
			return false
		}
	}
	return len(text) > 0 && string(text) != endOfCopy
}

func appendField(dst, text []byte) []byte {
	if isPlainField(text) {
		return append(dst, text...)
	}
	dst = append(dst, '"')
	for quote := bytes.IndexByte(text, '"'); quote >= 0; quote = bytes.IndexByte(text, '"') {
		dst, text = append(append(dst, text[:quote+1]...), '"'), text[quote+1:]
	}
	return append(append(dst, text...), '"')
}
