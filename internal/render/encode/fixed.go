package encode

import (
	"bytes"
	"strings"

	"github.com/dustin/go-humanize/english"

	"bergfs/iceberg"
	"bergfs/internal/format/column"
)

var errBreaksRecord = unwritable("holds a line break, which would end its record early").
	WithRemedy("leave out the row with where/, or add eol=none")

// fixedLines writes the FixedWidth layout. It encodes each field by itself, to learn its length.
type fixedLines struct {
	cells
	transcoder *transcoder
	// These three are in the dialect's charset. Padding fills the widest field.
	delimiter, eol, padding []byte

	spelled, encoded []byte
}

func newFixedLines(dialect *Dialect) *fixedLines {
	lines := &fixedLines{
		cells:     dialect.newCells(),
		delimiter: dialect.encodeMark(dialect.Delimiter),
		eol:       dialect.encodeMark(dialect.EOL),
	}
	widest := 0
	for _, width := range dialect.Widths {
		widest = max(widest, width)
	}
	lines.padding = bytes.Repeat(dialect.encodeMark(" "), widest)
	if dialect.Charset != nil {
		lines.transcoder = dialect.Charset.newTranscoder()
	}
	return lines
}

// encodeMark is for the dialect's own text, which is known to be in its charset.
func (d *Dialect) encodeMark(mark string) []byte {
	encoded, _ := d.Charset.Encode(mark)
	return encoded
}

// RecordLength returns the bytes of each row of a FixedWidth dialect.
func (d *Dialect) RecordLength() int64 {
	length := len(d.encodeMark(d.EOL)) + (len(d.Widths)-1)*len(d.encodeMark(d.Delimiter))
	for _, width := range d.Widths {
		length += width
	}
	return int64(length)
}

func (f *fixedLines) Append(dst []byte, batch *column.Vector, rows []int32) ([]byte, error) {
	for _, selected := range rows {
		row := int(selected)
		for i, v := range batch.Children {
			if i > 0 {
				dst = append(dst, f.delimiter...)
			}
			field, err := f.field(v, row, f.dialect.Widths[i])
			if err != nil {
				return nil, refuse(batch, row, i, err)
			}
			padding := f.padding[:f.dialect.Widths[i]-len(field)]
			if isNumber(v.Type.Kind) {
				dst = append(append(dst, padding...), field...)
			} else {
				dst = append(append(dst, field...), padding...)
			}
		}
		dst = append(dst, f.eol...)
	}
	return dst, f.err
}

// field returns a value's bytes without padding. They are valid until the next call.
func (f *fixedLines) field(v *column.Vector, row, width int) ([]byte, error) {
	text, err := f.textOf(v, row)
	if err != nil {
		return nil, err
	}
	if f.transcoder != nil {
		f.encoded, err = f.transcoder.append(f.encoded[:0], text)
		if err != nil {
			return nil, err
		}
		text = f.encoded
	}
	if len(text) > width {
		return nil, unwritable("takes %d bytes, and the column's width is %d", len(text), width).WithRemedy("widen the column in widths=")
	}
	return text, nil
}

func (f *fixedLines) textOf(v *column.Vector, row int) (_ []byte, err error) {
	if v.IsNull(row) {
		f.spelled = append(f.spelled[:0], f.dialect.Null...)
		return f.spelled, nil
	}
	f.spelled, err = f.spell(f.spelled[:0], v, row)
	text := f.spelled
	switch {
	case err != nil:
		return nil, err
	case len(text) > 0 && string(text) == f.dialect.Null:
		return nil, errReadsAsNull
	case len(f.eol) > 0 && !isNumber(v.Type.Kind) && hasLineBreak(text):
		return nil, errBreaksRecord
	}
	return text, nil
}

func hasLineBreak(text []byte) bool {
	return bytes.IndexByte(text, '\n') >= 0 || bytes.IndexByte(text, '\r') >= 0
}

func widthCountError(widths []int, fields []iceberg.Field) error {
	names := make([]string, len(fields))
	for i, field := range fields {
		names[i] = field.Name
	}
	return unwritable("widths gives %s for %s", english.Plural(len(widths), "width", ""), english.Plural(len(fields), "column", "")).
		WithRemedy("give one width for each of %s", strings.Join(names, ", "))
}
