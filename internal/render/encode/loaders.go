package encode

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"strconv"

	"bergfs/iceberg"
	"bergfs/internal/format/column"
)

const leaveOut = "leave out the row with where/, or read tsv into a text column"

var (
	errNotFinite = unwritable("is NaN or infinite, which MySQL cannot store").WithRemedy(leaveOut)
	errFarYear   = unwritable("lies outside the years 0 to 9999, which are all that MySQL stores").WithRemedy(leaveOut)
)

// spellForPostgres writes what the input functions of PostgreSQL's types read.
func (c *cells) spellForPostgres(dst []byte, v *column.Vector, row int) []byte {
	kind := v.Type.Kind
	if isBinary(kind) {
		dst = append(dst, `\x`...)
	}
	start := len(dst)
	dst = c.spellForAnyone(dst, v, row)
	if kind == iceberg.Time || !c.isISOMoment(kind) {
		return dst
	}
	moment := dst[start:]
	switch {
	case moment[0] == '+':
		return slices.Delete(dst, start, start+1)
	case moment[0] == '-' || bytes.HasPrefix(moment, []byte("0000")):
		return appendBeforeChrist(dst[:start], string(moment))
	}
	return dst
}

// appendBeforeChrist respells an ISO date of the year 0, which is 1 BC, or earlier.
func appendBeforeChrist(dst []byte, moment string) []byte {
	yearLength := 1 + bytes.IndexByte([]byte(moment[1:]), '-')
	year, _ := strconv.Atoi(moment[:yearLength]) // It has just been spelled.
	return fmt.Appendf(dst, "%04d%s BC", 1-year, moment[yearLength:])
}

// spellForMySQL writes what LOAD DATA reads without a warning.
func (c *cells) spellForMySQL(dst []byte, v *column.Vector, row int) ([]byte, error) {
	kind := v.Type.Kind
	switch {
	case isBinary(kind):
		return append(dst, v.Bytes(row)...), nil
	case kind.Layout() == iceberg.FloatLayout:
		return c.spellFloatForMySQL(dst, kind, v.Floats[row])
	case !c.isISOMoment(kind):
		return c.spellForAnyone(dst, v, row), nil
	}
	start := len(dst)
	dst = c.dialect.Calendar.appendPlain(dst, kind, v.Ints[row])
	if dst[start] == '+' || dst[start] == '-' {
		return nil, errFarYear
	}
	if kind.HasNanos() {
		// Digits past the sixth give a warning, which is then about a real loss.
		dst = bytes.TrimSuffix(dst, []byte("000"))
	}
	return dst, nil
}

func (c *cells) spellFloatForMySQL(dst []byte, kind iceberg.Kind, number float64) ([]byte, error) {
	if math.IsNaN(number) || math.IsInf(number, 0) {
		return nil, errNotFinite
	}
	// MySQL reads a double first, and the largest float's short spelling is out of range as one.
	if math.Abs(number) == math.MaxFloat32 {
		kind = iceberg.Double
	}
	return c.withDecimalMark(iceberg.AppendFloat(dst, kind, number), len(dst)), nil
}
