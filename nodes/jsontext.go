package nodes

import (
	"bytes"
	"encoding/json"
	"io"
	"strconv"

	"bergfs/iceberg"
)

// snapshotID is a string in JSON, because jq 1.6 and JavaScript round large numbers.
type snapshotID int64

func (id snapshotID) MarshalText() ([]byte, error) { return strconv.AppendInt(nil, int64(id), 10), nil }

func parentOf(s *iceberg.Snapshot) *snapshotID { return (*snapshotID)(s.ParentID) }

func newEncoder(w io.Writer) *json.Encoder {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder
}

func writeJSON(w io.Writer, value any) error {
	encoder := newEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

// writeIndented changes nothing but the space between tokens.
func writeIndented(w io.Writer, text []byte) error {
	var indented bytes.Buffer
	if err := json.Indent(&indented, text, "", "  "); err != nil {
		return err
	}
	_, err := w.Write(append(indented.Bytes(), '\n'))
	return err
}

// line builds one line of JSON without reflection, for files with millions.
type line []byte

// key starts a member. Its name must need no escapes; see name.
func (l *line) key(key string) *line {
	*l = append(append(append(*l.comma(), '"'), key...), `":`...)
	return l
}

// name starts a member whose name is the user's.
func (l *line) name(name string) *line {
	*l = append(iceberg.AppendJSONString(*l.comma(), name), ':')
	return l
}

func (l *line) comma() *line {
	if last := (*l)[len(*l)-1]; last != '{' && last != '[' {
		*l = append(*l, ',')
	}
	return l
}

func (l *line) raw(text string)    { *l = append(*l, text...) }
func (l *line) string(text string) { *l = iceberg.AppendJSONString(*l, text) }
func (l *line) number(n int64)     { *l = strconv.AppendInt(*l, n, 10) }
func (l *line) id(n int64)         { *l = append(strconv.AppendInt(append(*l, '"'), n, 10), '"') }

// optional adds a member unless the writer left its number out.
func (l *line) optional(key string, n int64) {
	if n != iceberg.Absent {
		l.key(key).number(n)
	}
}

func (l *line) start() { *l = append((*l)[:0], '{') }

func (l *line) end(w io.Writer) error {
	l.raw("}\n")
	_, err := w.Write(*l)
	return err
}

func numbers[N int | int64](l *line, key string, values []N) {
	if len(values) > 0 {
		l.key(key).raw("[")
		for _, n := range values {
			l.comma().number(int64(n))
		}
		l.raw("]")
	}
}
