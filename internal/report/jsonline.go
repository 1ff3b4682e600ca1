package report

import (
	"encoding/hex"
	"io"
	"strconv"

	"bergfs/iceberg"
)

// jsonLine builds JSON without reflection, for files that have millions of lines.
type jsonLine struct {
	text []byte
}

// start begins a new line, which is an object, and reuses the last one's memory.
func (l *jsonLine) start() { l.text = append(l.text[:0], '{') }

// end closes the line's object and writes it.
func (l *jsonLine) end(w io.Writer) error {
	l.raw("}\n")
	_, err := w.Write(l.text)
	return err
}

// comma separates what comes next from the member or element before it, if there is one.
func (l *jsonLine) comma() *jsonLine {
	last := l.text[len(l.text)-1]
	if last != '{' && last != '[' {
		l.raw(",")
	}
	return l
}

// key starts a member whose name needs no escapes.
func (l *jsonLine) key(name string) *jsonLine {
	l.comma()
	l.raw(`"`)
	l.raw(name)
	l.raw(`":`)
	return l
}

// escapedKey starts a member whose name comes from the table.
func (l *jsonLine) escapedKey(name string) *jsonLine {
	l.comma()
	l.string(name)
	l.raw(":")
	return l
}

func (l *jsonLine) raw(text string)    { l.text = append(l.text, text...) }
func (l *jsonLine) string(text string) { l.text = iceberg.AppendJSONString(l.text, text) }
func (l *jsonLine) number(n int64)     { l.text = strconv.AppendInt(l.text, n, 10) }

func (l *jsonLine) value(value iceberg.Value, valueType iceberg.Type) {
	l.text = value.AppendJSON(l.text, valueType)
}

// snapshotID adds an id as a string, as the type of that name does.
func (l *jsonLine) snapshotID(id int64) {
	l.raw(`"`)
	l.number(id)
	l.raw(`"`)
}

// bound adds a lower or upper bound. One that cannot be decoded is shown in hex.
func (l *jsonLine) bound(boundType iceberg.Type, data []byte) {
	if data == nil {
		l.raw("null")
		return
	}
	value, isDecoded := iceberg.DecodeBound(boundType, data)
	if isDecoded {
		l.value(value, boundType)
	} else {
		l.string(hex.EncodeToString(data))
	}
}

// optionalNumber adds a member unless the writer left it out.
func (l *jsonLine) optionalNumber(key string, n int64) {
	if n != iceberg.Absent {
		l.key(key).number(n)
	}
}

// optionalBool adds a member unless the writer left it out.
func (l *jsonLine) optionalBool(key string, value *bool) {
	if value != nil {
		l.key(key).raw(strconv.FormatBool(*value))
	}
}

// optionalNumbers adds an array unless it is empty.
func optionalNumbers[N int | int64](l *jsonLine, key string, values []N) {
	if len(values) == 0 {
		return
	}
	l.key(key).raw("[")
	for _, n := range values {
		l.comma().number(int64(n))
	}
	l.raw("]")
}
