package render

import (
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"bergfs/internal/fault"
	"bergfs/internal/render/encode"
	"bergfs/internal/typo"
)

// Option changes a format. Its value is not percent-encoded.
type Option struct{ Name, Value string }

// FormatOption is the OptionError's Option when the format itself is at fault.
const FormatOption = "format"

// OptionError says which option cannot be used, so that a caller can name its place.
type OptionError struct {
	Option string
	Err    error
}

func (e *OptionError) Error() string { return e.Err.Error() }

func (e *OptionError) Unwrap() error { return e.Err }

// binaryFormats take no options.
var binaryFormats = map[string]Encoder{"parquet": Parquet{}, "xlsx": Workbook{}}

// textFormats give the settings that options start from.
var textFormats = map[string]func() *textSettings{
	"csv":      csvSettings,
	"jsonl":    jsonlSettings,
	"tsv":      tsvSettings,
	"postgres": postgresSettings,
	"mysql":    mysqlSettings,
	"excel":    excelSettings,
	"excel-eu": europeanExcelSettings,
	"fixed":    fixedSettings,
}

func csvSettings() *textSettings {
	return &textSettings{Dialect: encode.CSVDialect(), extension: "csv", hasHeader: true}
}

func jsonlSettings() *textSettings {
	settings := &textSettings{Dialect: encode.CSVDialect(), extension: "jsonl"}
	settings.Layout = encode.Objects
	return settings
}

func tsvSettings() *textSettings {
	settings := &textSettings{Dialect: encode.CSVDialect(), extension: "tsv", hasHeader: true}
	settings.Delimiter = "\t"
	settings.Quoting = encode.QuoteNone
	settings.Backslashes = true
	settings.Null = `\N`
	return settings
}

func postgresSettings() *textSettings {
	settings := tsvSettings()
	settings.Audience = encode.Postgres
	settings.hasHeader = false
	return settings
}

func mysqlSettings() *textSettings {
	settings := tsvSettings()
	settings.Audience = encode.MySQL
	settings.hasHeader = false
	settings.True = "1"
	settings.False = "0"
	return settings
}

func excelSettings() *textSettings {
	settings := csvSettings()
	settings.Audience = encode.Spreadsheet
	settings.EOL = "\r\n"
	settings.True = "TRUE"
	settings.False = "FALSE"
	settings.hasBOM = true
	return settings
}

func europeanExcelSettings() *textSettings {
	settings := excelSettings()
	settings.Delimiter = ";"
	settings.DecimalMark = ","
	return settings
}

func fixedSettings() *textSettings {
	settings := &textSettings{Dialect: encode.CSVDialect(), extension: "txt"}
	settings.Layout = encode.FixedWidth
	settings.Delimiter = ""
	return settings
}

// Formats returns the names of the formats, in order.
func Formats() []string {
	names := slices.AppendSeq(slices.Collect(maps.Keys(textFormats)), maps.Keys(binaryFormats))
	slices.Sort(names)
	return names
}

// ParseFormat reads a directory's name, such as csv,delimiter=|,header=false. It splits the
// name at commas before it decodes percent signs.
func ParseFormat(name string) (Encoder, error) {
	pieces := strings.Split(name, ",")
	var options []Option
	for _, piece := range pieces[1:] {
		option, value, hasValue := strings.Cut(piece, "=")
		if !hasValue {
			err := fault.Invalid.Errorf("%q is not option=value", piece).WithRemedy("write options as header=false, and a comma in a value as %%2C")
			return nil, &OptionError{Option: piece, Err: err}
		}
		options = append(options, Option{Name: strings.TrimSpace(decodePercents(option)), Value: decodePercents(value)})
	}
	return NewFormat(strings.TrimSpace(decodePercents(pieces[0])), options)
}

var percentEscape = regexp.MustCompile(`%[[:xdigit:]]{2}`)

// decodePercents leaves alone a percent sign that starts no escape, as in date=%Y%m%d.
func decodePercents(text string) string {
	return percentEscape.ReplaceAllStringFunc(text, func(escape string) string {
		decoded, _ := url.PathUnescape(escape) // It is well formed.
		return decoded
	})
}

// NewFormat returns a format's encoder. Its errors are fault.Invalid and an *OptionError.
func NewFormat(format string, options []Option) (Encoder, error) {
	if newSettings := textFormats[format]; newSettings != nil {
		return newTextEncoder(format, newSettings(), options)
	}
	encoder := binaryFormats[format]
	if encoder == nil {
		err := withNearest(fault.Invalid.Errorf("there is no format %q", format), format, Formats())
		return nil, &OptionError{Option: FormatOption, Err: err}
	}
	if len(options) > 0 {
		err := fault.Invalid.Errorf("%s takes no options", format).WithRemedy("leave out %s, or choose a text format", options[0].Name)
		return nil, &OptionError{Option: options[0].Name, Err: err}
	}
	return encoder, nil
}

// otherFormats are names that a person may well try, although none is near a format's.
var otherFormats = []string{"avro", "orc", "arrow", "xml", "html", "txt", "text", "psv", "ndjson", "xls", "sql", "mariadb", "gzip", "zstd"}

// AttemptsFormat reports whether a name that ParseFormat refuses was meant as a format.
// Programs look for names of their own in every directory, and need a plain miss.
func AttemptsFormat(name string) bool {
	if strings.HasPrefix(name, ".") {
		return false
	}
	format, _, hasOptions := strings.Cut(name, ",")
	if hasOptions || strings.Contains(name, "=") {
		return true
	}
	stem, _, _ := strings.Cut(strings.ToLower(format), ".")
	if slices.Contains(Formats(), stem) {
		return true
	}
	return slices.Contains(otherFormats, format) || typo.Nearest(format, Formats()) != ""
}
