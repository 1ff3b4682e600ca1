package encode

import (
	"bytes"
	"slices"

	"bergfs/iceberg"
	"bergfs/internal/format/column"
)

// cells spells top-level values as a dialect has them, before any quotes or padding.
type cells struct {
	speller
	dialect *Dialect
}

func (d *Dialect) newCells() cells { return cells{speller: d.newSpeller(), dialect: d} }

func (d *Dialect) newSpeller() speller {
	if d.Calendar == (Calendar{}) {
		return speller{}
	}
	return speller{calendar: &d.Calendar}
}

// isUsual reports whether the values of a kind are spelled as in all.csv, and none is refused.
func (c *cells) isUsual(kind iceberg.Kind) bool {
	dialect := c.dialect
	switch {
	case kind == iceberg.Boolean:
		return dialect.True == "true" && dialect.False == "false"
	case dialect.Audience == Spreadsheet:
		return kind == iceberg.Int
	case kind.Layout() == iceberg.FloatLayout:
		return dialect.DecimalMark == "." && dialect.Audience != MySQL
	case kind == iceberg.Decimal:
		return dialect.DecimalMark == "."
	case isMoment(kind):
		return dialect.Audience == Anyone && !dialect.Calendar.changes(kind)
	}
	return dialect.Audience == Anyone || !isBinary(kind)
}

// spell writes a value that is not null.
func (c *cells) spell(dst []byte, v *column.Vector, row int) ([]byte, error) {
	dialect := c.dialect
	kind := v.Type.Kind
	switch {
	case kind == iceberg.Boolean && v.Ints[row] != 0:
		return append(dst, dialect.True...), nil
	case kind == iceberg.Boolean:
		return append(dst, dialect.False...), nil
	case dialect.Audience == MySQL:
		return c.spellForMySQL(dst, v, row)
	case dialect.Audience == Postgres:
		return c.spellForPostgres(dst, v, row), nil
	case dialect.Audience == Spreadsheet:
		return c.spellForSpreadsheet(dst, v, row), nil
	}
	return c.spellForAnyone(dst, v, row), nil
}

func (c *cells) spellForAnyone(dst []byte, v *column.Vector, row int) []byte {
	start := len(dst)
	dst = c.text(dst, v, row)
	if isNumber(v.Type.Kind) {
		return c.withDecimalMark(dst, start)
	}
	return dst
}

// withDecimalMark replaces the point in the number that dst ends with.
func (c *cells) withDecimalMark(dst []byte, start int) []byte {
	mark := c.dialect.DecimalMark
	if mark == "." {
		return dst
	}
	point := bytes.IndexByte(dst[start:], '.')
	if point < 0 {
		return dst
	}
	return slices.Replace(dst, start+point, start+point+1, []byte(mark)...)
}

// isISOMoment reports whether a kind is a date or a time for which no pattern was given.
func (c *cells) isISOMoment(kind iceberg.Kind) bool {
	return isMoment(kind) && c.dialect.Calendar.patternFor(kind) == ""
}

func isMoment(kind iceberg.Kind) bool { return kind >= iceberg.Date && kind <= iceberg.TimestampTzNs }

func isNumberOrMoment(kind iceberg.Kind) bool { return isNumber(kind) || isMoment(kind) }

func isBinary(kind iceberg.Kind) bool {
	return kind == iceberg.Fixed || kind == iceberg.Binary || kind == iceberg.Geometry || kind == iceberg.Geography
}
