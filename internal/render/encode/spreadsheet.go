package encode

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"bergfs/iceberg"
	"bergfs/internal/format/column"
)

const (
	// spreadsheetDelimiters are where a spreadsheet may split a line, whatever the file meant.
	// Text that holds one gets quotes, or what follows it could start a formula.
	spreadsheetDelimiters = ",;\t"
	// formulaStarts include the full-width signs, which Excel takes alike in East Asian locales.
	formulaStarts = "=+-@＝＋－＠"
	// textMark keeps a spreadsheet from reading a field as anything but text.
	textMark = '\''
)

var (
	numberLike = regexp.MustCompile(`^(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][-+]?\d+)?$`)
	// safeInteger matches the numbers that a spreadsheet shows just as they are written.
	safeInteger = regexp.MustCompile(`^(?:0|[1-9]\d{0,14})$`)
)

// spellForSpreadsheet marks as text whatever a spreadsheet would run, round or shorten.
func (c *cells) spellForSpreadsheet(dst []byte, v *column.Vector, row int) []byte {
	start := len(dst)
	kind := v.Type.Kind
	var isMarked bool
	switch {
	case isNumber(kind):
		dst = c.text(dst, v, row)
		isMarked = isTextNumber(kind, dst[start:])
		dst = c.withDecimalMark(dst, start)
	case c.isISOMoment(kind):
		dst = c.dialect.Calendar.appendPlain(dst, kind, v.Ints[row])
		dst = c.withDecimalMark(withoutIdleZeros(dst, kind), start)
		isMarked = startsFormula(dst[start:])
	case isMoment(kind):
		dst = c.text(dst, v, row)
		isMarked = startsFormula(dst[start:])
	default:
		dst = c.text(dst, v, row)
		isMarked = needsTextMark(dst[start:])
	}
	if isMarked {
		return slices.Insert(dst, start, textMark)
	}
	return dst
}

// isTextNumber leaves floats numbers, as their last digits say little.
func isTextNumber(kind iceberg.Kind, number []byte) bool {
	if kind.Layout() == iceberg.FloatLayout {
		return string(number) == "-Infinity"
	}
	return len(number) > maxDigits && countDigits(number) > maxDigits
}

// withoutIdleZeros shortens the fraction of a second that dst ends with.
func withoutIdleZeros(dst []byte, kind iceberg.Kind) []byte {
	if kind == iceberg.Date {
		return dst
	}
	return bytes.TrimSuffix(bytes.TrimRight(dst, "0"), []byte("."))
}

// needsTextMark looks past marks that the text has already, so that ours can be told from them.
func needsTextMark(text []byte) bool {
	text = bytes.TrimLeft(text, string(textMark))
	return startsFormula(text) || isAlteredAsNumber(text)
}

func startsFormula(text []byte) bool {
	if len(text) > 0 && (text[0] == '\t' || text[0] == '\r') {
		return true
	}
	first, _ := utf8.DecodeRune(bytes.TrimLeftFunc(text, isUnseen))
	return strings.ContainsRune(formulaStarts, first)
}

// isUnseen reports whether a spreadsheet may drop a character at the start of a field.
func isUnseen(character rune) bool {
	return unicode.IsSpace(character) || !unicode.IsGraphic(character)
}

func isAlteredAsNumber(text []byte) bool {
	if len(text) == 0 || text[0] > '9' {
		return false
	}
	return numberLike.Match(text) && !safeInteger.Match(text)
}
