package encode

import (
	"bytes"
	"slices"
	"unicode/utf8"

	"bergfs/iceberg"
)

// endOfCopy, alone on a line, would end PostgreSQL's \copy early.
const endOfCopy = `\.`

var (
	errHasDelimiter = unwritable("holds the delimiter, and quote=none").
			WithRemedy("choose another delimiter, or add quote=needed or escape=backslash")
	errHasLineBreak = unwritable("holds a line break, and quote=none").WithRemedy("add quote=needed or escape=backslash")
	errReadsAsNull  = unwritable("is the text that stands for null").WithRemedy("choose other text with null=")
	errHasNUL       = unwritable("holds a NUL character, which PostgreSQL cannot store as text").
			WithRemedy("leave out the row with where/, or the column with select/")
)

// fieldWriter quotes or escapes the text of delimited fields.
type fieldWriter struct {
	dialect   *Dialect
	delimiter []byte
	// Text without any of the specials is written as it is, unless it is empty or reads as null.
	specials  []byte
	isSpecial [256]bool
	// isAlone is set if a line has one field, so that an empty one would leave the line blank.
	isAlone bool
}

func newFieldWriter(dialect *Dialect) *fieldWriter {
	w := &fieldWriter{dialect: dialect, delimiter: []byte(dialect.Delimiter)}
	specials := []byte{w.delimiter[0], '\n', '\r', '\\'}
	switch {
	case dialect.Quoting != QuoteNone:
		specials = append(specials, '"')
	case dialect.Backslashes:
		specials = append(specials, '\t')
	}
	switch dialect.Audience {
	case Postgres, MySQL:
		specials = append(specials, 0)
	case Spreadsheet:
		specials = append(specials, spreadsheetDelimiters...)
	}
	slices.Sort(specials)
	w.specials = slices.Compact(specials)
	for _, special := range w.specials {
		w.isSpecial[special] = true
	}
	return w
}

// append writes the text of a value that is not null.
func (w *fieldWriter) append(dst, text []byte, kind iceberg.Kind) ([]byte, error) {
	dialect := w.dialect
	isRaw := dialect.Audience == MySQL && isBinary(kind)
	if !isRaw && dialect.Quoting != QuoteAll && w.isPlain(text) {
		return append(dst, text...), nil
	}
	switch {
	case dialect.Audience == Postgres && bytes.IndexByte(text, 0) >= 0:
		return nil, errHasNUL
	case dialect.Quoting == QuoteNone:
		return w.appendUnquoted(dst, text, isRaw)
	case dialect.Quoting == QuoteAll || w.needsQuotes(text, kind):
		return w.appendQuoted(dst, text), nil
	}
	return append(dst, text...), nil
}

func (w *fieldWriter) isPlain(text []byte) bool {
	for _, character := range text {
		if w.isSpecial[character] {
			return false
		}
	}
	return len(text) > 0 && string(text) != w.dialect.Null
}

func (w *fieldWriter) needsQuotes(text []byte, kind iceberg.Kind) bool {
	dialect := w.dialect
	for _, character := range text {
		if character == '"' || character == '\n' || character == '\r' || character == '\\' && dialect.Backslashes {
			return true
		}
	}
	switch {
	case string(text) == dialect.Null || string(text) == endOfCopy:
		return true
	case len(text) == 0:
		return w.isAlone
	case dialect.Audience == Spreadsheet && !isNumberOrMoment(kind) && bytes.ContainsAny(text, spreadsheetDelimiters):
		return true
	}
	return w.hasDelimiter(text)
}

// hasDelimiter also looks for one that begins in the text and ends in the real delimiter
// after it, as || does after a|.
func (w *fieldWriter) hasDelimiter(text []byte) bool {
	for split := 1; split < len(w.delimiter); split++ {
		if bytes.HasSuffix(text, w.delimiter[:split]) && bytes.HasPrefix(w.delimiter, w.delimiter[split:]) {
			return true
		}
	}
	return bytes.Contains(text, w.delimiter)
}

func (w *fieldWriter) appendQuoted(dst, text []byte) []byte {
	dst = append(dst, '"')
	if w.dialect.Backslashes {
		for _, character := range text {
			if character == '"' || character == '\\' {
				dst = append(dst, '\\')
			}
			dst = append(dst, character)
		}
		return append(dst, '"')
	}
	for quote := bytes.IndexByte(text, '"'); quote >= 0; quote = bytes.IndexByte(text, '"') {
		dst = append(append(dst, text[:quote+1]...), '"')
		text = text[quote+1:]
	}
	return append(append(dst, text...), '"')
}

func (w *fieldWriter) appendUnquoted(dst, text []byte, isRaw bool) ([]byte, error) {
	start := len(dst)
	switch {
	case w.dialect.Backslashes:
		dst = w.appendEscaped(dst, text, isRaw)
	case bytes.ContainsAny(text, "\r\n"):
		return nil, errHasLineBreak
	case w.hasDelimiter(text):
		return nil, errHasDelimiter
	default:
		dst = append(dst, text...)
	}
	// Whoever asks for no quotes and no mark for null knows that the empty string looks the same.
	if len(text) > 0 && string(dst[start:]) == w.dialect.Null {
		return nil, errReadsAsNull
	}
	return dst, nil
}

// appendEscaped also marks each raw byte that a reader could take for part of a character.
func (w *fieldWriter) appendEscaped(dst, text []byte, isRaw bool) []byte {
	_, firstLength := utf8.DecodeRune(w.delimiter)
	startOfDelimiter := w.delimiter[:firstLength]
	for i, character := range text {
		isHigh := isRaw && character >= utf8.RuneSelf
		switch {
		case !w.isSpecial[character] && !isHigh:
			dst = append(dst, character)
		case escapeLetters[character] != 0:
			dst = append(dst, '\\', escapeLetters[character])
		case isHigh || bytes.HasPrefix(text[i:], startOfDelimiter):
			dst = append(dst, '\\', character)
		default:
			dst = append(dst, character)
		}
	}
	return dst
}

var escapeLetters = [256]byte{0: '0', '\t': 't', '\n': 'n', '\r': 'r', '\\': '\\'}
