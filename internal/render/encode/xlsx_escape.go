package encode

import (
	"bytes"
	"io"
	"regexp"
	"strings"

	"github.com/klauspost/compress/zip"
)

// A spreadsheet reads _xHHHH_ as the character of that number, so the first underscore
// of such a text has to be written as _x005F_. excelize escapes whatever it is given,
// but misses a sequence that begins with the last underscore of another. So those
// underscores pass through it as a mark, which is replaced on the way into the archive.
const (
	// underscoreMark is DEL, which XML leaves alone. A DEL in the text is doubled.
	underscoreMark    = "\x7f"
	escapedUnderscore = "_x005F_"
)

var startsWithEscape = regexp.MustCompile(`^_x[0-9A-Fa-f]{4}_`)

// markUnderscores prepares a cell's text for an unmarkingWriter.
func markUnderscores(text string) string {
	text = strings.ReplaceAll(text, underscoreMark, underscoreMark+underscoreMark)
	if !strings.Contains(text, "_x") {
		return text
	}
	marked := []byte(text)
	for i := range marked {
		if text[i] == '_' && startsWithEscape.MatchString(text[i:]) {
			marked[i] = underscoreMark[0]
		}
	}
	return string(marked)
}

// unmarkingArchive is a zip archive whose files are written through an unmarkingWriter.
type unmarkingArchive struct{ *zip.Writer }

func (a unmarkingArchive) Create(name string) (io.Writer, error) {
	file, err := a.Writer.Create(name)
	return &unmarkingWriter{output: file}, err
}

// unmarkingWriter turns a doubled mark into a DEL, and a single one into an escaped
// underscore.
type unmarkingWriter struct {
	output io.Writer
	// afterMark is set when the last byte was a mark, whose meaning the next one decides.
	afterMark bool
	buffer    []byte
}

func (w *unmarkingWriter) Write(data []byte) (int, error) {
	if !w.afterMark && !bytes.Contains(data, []byte(underscoreMark)) {
		return w.output.Write(data)
	}
	w.buffer = w.buffer[:0]
	for _, c := range data {
		isMark := c == underscoreMark[0]
		if isMark && !w.afterMark {
			w.afterMark = true
			continue
		}
		if w.afterMark && !isMark {
			w.buffer = append(w.buffer, escapedUnderscore...)
		}
		w.buffer = append(w.buffer, c)
		w.afterMark = false
	}
	if _, err := w.output.Write(w.buffer); err != nil {
		return 0, err
	}
	return len(data), nil
}
