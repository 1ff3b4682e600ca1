package render

import (
	"net/url"
	"strings"

	"github.com/agnivade/levenshtein"

	"bergfs/internal/fault"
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

// Formats returns the names of the formats.
func Formats() []string { return []string{"csv", "jsonl", "xlsx", "parquet"} }

// ParseFormat reads a directory's name, such as csv,delimiter=|,header=false. It splits the
// name at commas before it decodes percent signs.
func ParseFormat(name string) (Encoder, error) {
	pieces := strings.Split(name, ",")
	var options []Option
	for _, piece := range pieces[1:] {
		option, value, _ := strings.Cut(piece, "=")
		value, _ = url.PathUnescape(value)
		options = append(options, Option{Name: option, Value: value})
	}
	return NewFormat(pieces[0], options)
}

// NewFormat returns a format's encoder. Its errors are fault.Invalid and an *OptionError.
func NewFormat(format string, options []Option) (Encoder, error) {
	if len(options) > 0 {
		return nil, &OptionError{Option: options[0].Name, Err: fault.Invalid.Errorf("%s has no option %q", format, options[0].Name)}
	}
	for _, encoder := range []Encoder{CSV{}, JSONL{}, Workbook{}, Parquet{}} {
		if encoder.Key() == format {
			return encoder, nil
		}
	}
	return nil, &OptionError{Option: FormatOption, Err: fault.Invalid.Errorf("there is no format %q", format)}
}

// AttemptsFormat reports whether a name that ParseFormat refuses was meant as a format.
func AttemptsFormat(name string) bool {
	for _, format := range Formats() {
		if levenshtein.ComputeDistance(name, format) <= 1 {
			return true
		}
	}
	return strings.ContainsAny(name, ",=")
}
