package encode

import (
	"errors"
	"fmt"

	"bergfs/iceberg"
	"bergfs/internal/format/column"
)

// Layout is how a row's values are put on a line.
type Layout uint8

const (
	// Delimited fields are quoted or escaped where they hold the delimiter.
	Delimited Layout = iota
	// FixedWidth fields are padded with spaces.
	FixedWidth
	// Objects are JSON.
	Objects
)

// Quoting says which delimited fields get quotes. Null never does.
type Quoting uint8

// The ways of quoting.
const (
	QuoteNeeded Quoting = iota
	QuoteAll
	QuoteNone
)

// Audience is a program that needs some values spelled in its own way.
type Audience uint8

// The audiences. Anyone gets the spellings of all.csv.
const (
	Anyone Audience = iota
	Postgres
	MySQL
	Spreadsheet
)

// Dialect is all that decides the bytes of a row. It is not changed once in use.
type Dialect struct {
	Layout    Layout
	Audience  Audience
	Delimiter string
	Quoting   Quoting
	// Backslashes escape a quote within quotes, or under QuoteNone, all that would end a field.
	Backslashes bool
	EOL         string
	// Widths are those of FixedWidth fields, in bytes of the Charset.
	Widths []int

	Null, True, False string
	DecimalMark       string
	Calendar          Calendar
	// Charset is nil for UTF-8.
	Charset *Charset
}

// CSVDialect returns the dialect of all.csv.
func CSVDialect() Dialect {
	return Dialect{Delimiter: ",", EOL: "\n", True: "true", False: "false", DecimalMark: "."}
}

// Lines returns an encoder for one worker. The schema must have passed Check.
func (d *Dialect) Lines() Lines {
	var lines Lines
	switch d.Layout {
	case FixedWidth:
		return newFixedLines(d)
	case Objects:
		lines = &jsonLines{speller: d.newSpeller(), eol: d.EOL}
	default:
		lines = newCSVLines(d)
	}
	if d.Charset == nil {
		return lines
	}
	return &transcodedLines{lines: lines, cells: d.newCells(), transcoder: d.Charset.newTranscoder()}
}

// Check refuses columns that no row could be written in.
func (d *Dialect) Check(fields []iceberg.Field) error {
	if d.Layout == FixedWidth && len(d.Widths) != len(fields) {
		return widthCountError(d.Widths, fields)
	}
	for _, field := range fields {
		if d.Audience == MySQL && d.Charset != nil && isBinary(field.Type.Kind) {
			return unwritable("column %q is binary, which mysql writes as raw bytes, not in %s", field.Name, d.Charset).
				WithRemedy("leave out the encoding, or that column")
		}
		if d.Layout != Objects {
			continue
		}
		if _, err := d.Charset.Encode(field.Name); err != nil {
			return fmt.Errorf("the name of column %q %w", field.Name, err)
		}
	}
	return nil
}

// Header returns the line of column names, which are written as any other text is.
func (d *Dialect) Header(fields []iceberg.Field) ([]byte, error) {
	namesType := &iceberg.Type{Kind: iceberg.Struct}
	for _, field := range fields {
		namesType.Fields = append(namesType.Fields, iceberg.Field{Name: field.Name, Type: iceberg.Type{Kind: iceberg.String}})
	}
	names := column.New(namesType)
	for i, field := range fields {
		names.Children[i].Append(iceberg.BytesValue(field.Name))
	}
	names.EndRow(false)

	line, err := d.Lines().Append(nil, names, []int32{0})
	if refused, isRefused := errors.AsType[*ValueError](err); isRefused {
		return nil, fmt.Errorf("the name of column %q %w", refused.Column, refused.Cause)
	}
	return line, err
}
