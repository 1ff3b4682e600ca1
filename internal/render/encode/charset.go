package encode

import (
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/transform"

	"bergfs/internal/format/column"
)

// Charset is a character encoding. A nil Charset is UTF-8.
type Charset struct {
	Name string
	// Encoding must write no byte order mark of its own.
	Encoding encoding.Encoding
}

func (c *Charset) String() string {
	if c == nil {
		return "UTF-8"
	}
	return c.Name
}

// Encode fails for a character that the charset lacks.
func (c *Charset) Encode(text string) ([]byte, error) {
	if c == nil {
		return []byte(text), nil
	}
	return c.newTranscoder().append(nil, []byte(text))
}

// transcoder turns UTF-8 into a charset. Each worker needs its own.
type transcoder struct {
	charset *Charset
	encoder *encoding.Encoder
	// codePage is set if each character is one byte. Looking the common ones up in ascii
	// spares EBCDIC a search for each.
	codePage *charmap.Charmap
	ascii    [utf8.RuneSelf]byte
}

func (c *Charset) newTranscoder() *transcoder {
	t := &transcoder{charset: c, encoder: c.Encoding.NewEncoder()}
	codePage, isCodePage := c.Encoding.(*charmap.Charmap)
	if !isCodePage {
		return t
	}
	for character := range t.ascii {
		encoded, isKnown := codePage.EncodeRune(rune(character))
		if !isKnown {
			return t
		}
		t.ascii[character] = encoded
	}
	t.codePage = codePage
	return t
}

func (t *transcoder) append(dst, text []byte) ([]byte, error) {
	if t.codePage != nil {
		return t.appendInCodePage(dst, text)
	}
	dst, done, err := transform.Append(t.encoder, dst, text)
	if err != nil {
		character, _ := utf8.DecodeRune(text[done:])
		return nil, t.lacks(character)
	}
	return dst, nil
}

func (t *transcoder) appendInCodePage(dst, text []byte) ([]byte, error) {
	for i := 0; i < len(text); {
		if text[i] < utf8.RuneSelf {
			dst = append(dst, t.ascii[text[i]])
			i++
			continue
		}
		character, length := utf8.DecodeRune(text[i:])
		encoded, isKnown := t.codePage.EncodeRune(character)
		if !isKnown {
			return nil, t.lacks(character)
		}
		dst = append(dst, encoded)
		i += length
	}
	return dst, nil
}

func (t *transcoder) lacks(character rune) error {
	return unwritable("holds the character %U, which %s lacks", character, t.charset).WithRemedy("choose another encoding")
}

// transcodedLines turns the text of a whole batch into a charset at once.
type transcodedLines struct {
	lines      Lines
	cells      cells
	transcoder *transcoder
	text       []byte
}

func (l *transcodedLines) Append(dst []byte, batch *column.Vector, rows []int32) (_ []byte, err error) {
	l.text, err = l.lines.Append(l.text[:0], batch, rows)
	if err != nil {
		return nil, err
	}
	dst, err = l.transcoder.append(dst, l.text)
	if err != nil {
		return nil, l.locate(batch, rows, err)
	}
	return dst, nil
}

// locate finds the value that caused an error.
func (l *transcodedLines) locate(batch *column.Vector, rows []int32, cause error) error {
	for _, selected := range rows {
		row := int(selected)
		for i, v := range batch.Children {
			if v.IsNull(row) {
				continue
			}
			if _, err := l.transcoder.append(nil, l.cells.text(nil, v, row)); err != nil {
				return refuse(batch, row, i, err)
			}
		}
	}
	return cause
}
