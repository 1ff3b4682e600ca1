package encode

import (
	"bytes"
	"strings"

	"bergfs/iceberg"
	"bergfs/internal/format/column"
)

var csvDialect = CSVDialect()

// CSVHeader returns the line of column names.
func CSVHeader(fields []iceberg.Field) ([]byte, error) { return csvDialect.Header(fields) }

// CSV returns an encoder of RFC 4180 records that end in LF. Null is an empty
// field, and the empty string is "".
func CSV() Lines { return csvDialect.Lines() }

// csvLines writes the Delimited layout.
type csvLines struct {
	cells
	fields *fieldWriter
	// numbersAreBare is set if no number, date or boolean can need quotes or escapes.
	numbersAreBare bool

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

// numberAlphabet has all that numbers, dates, times and booleans are usually spelled with.
// The letters are the T of a timestamp, and those of NaN, Infinity, true and false.
const numberAlphabet = "0123456789+-.:INTaefilnrstuy"

func newCSVLines(dialect *Dialect) *csvLines {
	mayBeNull := dialect.Null != "" && strings.Trim(dialect.Null, numberAlphabet) == ""
	mayClash := strings.ContainsAny(dialect.Delimiter, numberAlphabet)
	return &csvLines{
		cells:          dialect.newCells(),
		fields:         newFieldWriter(dialect),
		numbersAreBare: dialect.Quoting != QuoteAll && !mayBeNull && !mayClash,
	}
}

func (c *csvLines) styleOf(v *column.Vector) style {
	kind := v.Type.Kind
	switch {
	case !c.isUsual(kind):
		return others
	case kind == iceberg.String:
		return c.styleOfStrings(v)
	case !c.numbersAreBare:
		return others
	case kind.Layout() == iceberg.IntLayout:
		return integers
	case kind.Layout() == iceberg.FloatLayout:
		return floats
	case kind == iceberg.Decimal:
		return decimals
	}
	return others
}

func (c *csvLines) styleOfStrings(v *column.Vector) style {
	if c.dialect.Quoting == QuoteAll {
		return anyStrings
	}
	// A few vectorized passes over the batch beat one look at each byte.
	for _, special := range c.fields.specials {
		if bytes.IndexByte(v.Data, special) >= 0 {
			return anyStrings
		}
	}
	return plainStrings
}

func (c *csvLines) Append(dst []byte, batch *column.Vector, rows []int32) (_ []byte, err error) {
	c.styles = c.styles[:0]
	for _, v := range batch.Children {
		c.styles = append(c.styles, c.styleOf(v))
	}
	c.fields.isAlone = len(batch.Children) == 1
	delimiter := c.dialect.Delimiter
	null := c.dialect.Null
	eol := c.dialect.EOL
	for _, selected := range rows {
		row := int(selected)
		for i, v := range batch.Children {
			if i > 0 {
				dst = appendMark(dst, delimiter)
			}
			if v.IsNull(row) {
				dst = appendMark(dst, null)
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
				text := v.Bytes(row)
				if len(text) > 0 && string(text) != null {
					dst = append(dst, text...)
				} else {
					dst, err = c.fields.append(dst, text, iceberg.String)
				}
			case anyStrings:
				dst, err = c.fields.append(dst, v.Bytes(row), iceberg.String)
			default:
				dst, err = c.appendOther(dst, v, row)
			}
			if err != nil {
				return nil, refuse(batch, row, i, err)
			}
		}
		dst = appendMark(dst, eol)
	}
	return dst, c.err
}

func (c *csvLines) appendOther(dst []byte, v *column.Vector, row int) (_ []byte, err error) {
	c.scratch, err = c.spell(c.scratch[:0], v, row)
	if err != nil {
		return nil, err
	}
	return c.fields.append(dst, c.scratch, v.Type.Kind)
}

// appendMark spares the usual marks, of one byte or none, a call to copy them.
func appendMark(dst []byte, mark string) []byte {
	switch len(mark) {
	case 0:
		return dst
	case 1:
		return append(dst, mark[0])
	}
	return append(dst, mark...)
}
