package render

import (
	"context"
	"fmt"
	"io"
	"slices"

	"bergfs/iceberg"
	"bergfs/internal/render/encode"
	"bergfs/internal/rows"
)

func newTextEncoder(format string, settings *textSettings, options []Option) (Encoder, error) {
	for _, option := range options {
		if err := settings.apply(format, option); err != nil {
			return nil, &OptionError{Option: option.Name, Err: err}
		}
	}
	if !slices.Contains(settings.given, "bom") {
		settings.hasBOM = settings.hasBOM && hasByteOrderMark(settings.Charset) || settings.Charset.String() == markedCharset
	}
	if err := settings.checkConflicts(); err != nil {
		return nil, err
	}

	lines := linesOf(&settings.Dialect)
	isUsualHeader := settings.hasHeader == (lines == CSV{})
	if (lines == CSV{} || lines == JSONL{}) && isUsualHeader && !settings.hasBOM && settings.codec == nil {
		return lines, nil
	}
	file := &textFile{Encoder: lines, settings: settings}
	if settings.codec != nil {
		file.Encoder = &compressed{Encoder: lines, lines: lines, codec: settings.codec}
	}
	return file, nil
}

// textFile is a text format with options. Formats that differ only in what comes before
// the rows embed the same Encoder, and so share the rows' bytes and sizes.
type textFile struct {
	Encoder
	settings *textSettings
}

func (f *textFile) Key() string {
	return fmt.Sprintf("%s,%s,header=%t,bom=%t", f.Encoder.Key(), f.Extension(), f.settings.hasHeader, f.settings.hasBOM)
}

func (f *textFile) Extension() string {
	if f.settings.codec == nil {
		return f.settings.extension
	}
	return f.settings.extension + "." + f.settings.codec.extension
}

func (f *textFile) Header(schema *iceberg.Type) (header []byte, err error) {
	settings := f.settings
	if err := settings.Check(schema.Fields); err != nil {
		return nil, err
	}
	if settings.hasBOM {
		header, err = settings.Charset.Encode(byteOrderMark)
		if err != nil {
			return nil, err
		}
	}
	if settings.hasHeader {
		names, err := settings.Header(schema.Fields)
		if err != nil {
			return nil, err
		}
		header = append(header, names...)
	}
	if settings.codec == nil || len(header) == 0 {
		return header, nil
	}
	return settings.codec.pack(header)
}

// bodyOf returns the encoder of all that follows an encoder's header.
func bodyOf(encoder Encoder) Encoder {
	if file, isTextFile := encoder.(*textFile); isTextFile {
		return file.Encoder
	}
	return encoder
}

// emptyFileOf returns what stands for a file of no bytes, which no decompressor would read.
func emptyFileOf(encoder Encoder) ([]byte, error) {
	if body, isCompressed := bodyOf(encoder).(*compressed); isCompressed {
		return body.codec.pack(nil)
	}
	return nil, nil
}

// linesOf returns CSV or JSONL for their dialects, so that all of one dialect share a cache.
func linesOf(dialect *encode.Dialect) lineEncoder {
	key := dialectKey(dialect)
	switch key {
	case dialectKey(&csvSettings().Dialect):
		return CSV{}
	case dialectKey(&jsonlSettings().Dialect):
		return JSONL{}
	}
	return &dialectLines{dialect: dialect, key: "text-" + key}
}

func dialectKey(d *encode.Dialect) string {
	calendar := d.Calendar
	return rows.Digest(
		int(d.Layout), int(d.Audience), d.Delimiter, int(d.Quoting), d.Backslashes, d.EOL, fmt.Sprint(d.Widths),
		d.Null, d.True, d.False, d.DecimalMark,
		calendar.Date, calendar.Time, calendar.Timestamp, zoneKey(calendar.Zone), d.Charset.String())
}

// dialectLines writes rows in any dialect, with nothing before them.
type dialectLines struct {
	dialect *encode.Dialect
	key     string
}

func (l *dialectLines) Key() string                          { return l.key }
func (l *dialectLines) Extension() string                    { return "txt" }
func (l *dialectLines) Header(*iceberg.Type) ([]byte, error) { return nil, nil }
func (l *dialectLines) Concatenates() bool                   { return true }
func (l *dialectLines) newLines() encode.Lines               { return l.dialect.Lines() }

func (l *dialectLines) Encode(ctx context.Context, w io.Writer, source rows.Source) error {
	return writeLines(ctx, w, source, l)
}
