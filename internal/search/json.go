package search

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"strconv"
	"unicode"
	"unicode/utf8"

	"bergfs/iceberg"
)

// JSON is the Printer that writes a line for each match, and leaves the rest to a report.
type JSON struct {
	output *bufio.Writer
	report *Text
	line   []byte
	// holdingText is holding's members, which the rows of a file repeat.
	holding     *Holding
	holdingText []byte
}

// NewJSON writes nothing yet.
func NewJSON(output io.Writer, report *Text) *JSON {
	return &JSON{output: bufio.NewWriterSize(output, 64<<10), report: report}
}

// Match implements Printer.
func (j *JSON) Match(m *Match) error {
	line := iceberg.AppendJSONString(append(j.line[:0], `{"table":`...), m.Table)
	line = appendText(line, "file", m.File)
	line = appendKey(line, "position")
	if m.Position == nil {
		line = append(line, "null"...)
	} else {
		line = strconv.AppendInt(line, *m.Position, 10)
	}
	line = appendText(line, "state", string(m.State))
	line = append(appendKey(line, "row"), m.Row...)
	line = appendText(line, "kind", string(m.Kind))
	if m.Position == nil {
		line = appendText(appendText(line, "place", m.Place), "about", m.About)
	}
	if len(m.Untested) > 0 {
		line = appendTexts(line, "untested-columns", m.Untested)
	}
	line = append(harmless(line), j.spellHolding(m.Holding)...)
	if m.VisibleIn != nil {
		line = m.VisibleIn.appendJSON(appendKey(line, "visible-in"))
	}
	j.line = append(line, '}', '\n')
	_, err := j.output.Write(j.line)
	return err
}

func (j *JSON) spellHolding(h *Holding) []byte {
	if h == j.holding {
		return j.holdingText
	}
	text := appendTexts(j.holdingText[:0], "refs", h.Refs)
	if len(h.Manifests) > 0 {
		text = appendTexts(text, "manifests", h.Manifests)
	}
	text = harmless(appendTexts(text, "to-remove", h.Removal))
	j.holding = h
	j.holdingText = h.Snapshots.appendJSON(appendKey(text, "snapshot-ids"))
	return j.holdingText
}

func appendKey(dst []byte, key string) []byte {
	return append(iceberg.AppendJSONString(append(dst, ','), key), ':')
}

func appendText(dst []byte, key, text string) []byte {
	return iceberg.AppendJSONString(appendKey(dst, key), text)
}

func appendTexts(dst []byte, key string, texts []string) []byte {
	dst = append(appendKey(dst, key), '[')
	for i, text := range texts {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = iceberg.AppendJSONString(dst, text)
	}
	return append(dst, ']')
}

func actsOnTerminal(r rune) bool {
	return r >= unicode.MaxASCII && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r))
}

// harmless escapes the characters that JSON allows in a string and a terminal would obey.
// The values stay the same.
func harmless(text []byte) []byte {
	if !bytes.ContainsFunc(text, actsOnTerminal) {
		return text
	}
	var escaped []byte
	for _, r := range string(text) {
		if actsOnTerminal(r) {
			escaped = fmt.Appendf(escaped, `\u%04x`, r)
		} else {
			escaped = utf8.AppendRune(escaped, r)
		}
	}
	return escaped
}

// Table implements Printer.
func (j *JSON) Table(outcome *Outcome) error {
	if err := j.output.Flush(); err != nil {
		return err
	}
	return j.report.Table(outcome)
}
