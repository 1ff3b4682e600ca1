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

// JSON is the Printer that writes a line for each match. What holds the matches, and what
// could not be read, go to a report for people.
type JSON struct {
	output *bufio.Writer
	report *Text
	line   []byte
	// snapshotIDs spells those of holding, which the rows of a file repeat.
	holding     *Holding
	snapshotIDs []byte
}

// NewJSON writes nothing yet.
func NewJSON(output io.Writer, report *Text) *JSON {
	return &JSON{output: bufio.NewWriterSize(output, 64<<10), report: report}
}

// Match implements Printer.
func (j *JSON) Match(m *Match) error {
	if m.Holding != j.holding {
		j.holding = m.Holding
		j.snapshotIDs = m.Snapshots.appendJSON(j.snapshotIDs[:0])
	}
	line := j.line[:0]
	line = append(line, `{"table":`...)
	line = appendHarmless(line, iceberg.AppendJSONString(nil, m.Table))
	line = append(line, `,"file":`...)
	line = appendHarmless(line, iceberg.AppendJSONString(nil, m.File))
	line = append(line, `,"position":`...)
	if m.Position == nil {
		line = append(line, "null"...)
	} else {
		line = strconv.AppendInt(line, *m.Position, 10)
	}
	line = append(line, `,"state":`...)
	line = iceberg.AppendJSONString(line, string(m.State))
	line = append(line, `,"snapshot-ids":`...)
	line = append(line, j.snapshotIDs...)
	line = append(line, `,"row":`...)
	line = appendHarmless(line, m.Row)
	line = append(line, "}\n"...)
	j.line = line
	j.report.enterFile(m)
	_, err := j.output.Write(j.line)
	return err
}

func actsOnTerminal(r rune) bool {
	return r >= unicode.MaxASCII && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r))
}

// appendHarmless escapes the characters that JSON allows in a string and a terminal would
// obey. The values stay the same.
func appendHarmless(dst, text []byte) []byte {
	if !bytes.ContainsFunc(text, actsOnTerminal) {
		return append(dst, text...)
	}
	for _, r := range string(text) {
		if actsOnTerminal(r) {
			dst = fmt.Appendf(dst, `\u%04x`, r)
		} else {
			dst = utf8.AppendRune(dst, r)
		}
	}
	return dst
}

// Table implements Printer.
func (j *JSON) Table(outcome *Outcome) error {
	if err := j.output.Flush(); err != nil {
		return err
	}
	return j.report.Table(outcome)
}
