package render

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/dustin/go-humanize/english"
	"github.com/ncruces/go-strftime"

	"bergfs/internal/fault"
	"bergfs/internal/render/encode"
	"bergfs/internal/typo"
)

// maxRecordBytes is the most that the widths of a record may add up to.
const maxRecordBytes = 1 << 20

// textSettings are a text format with the options that have been applied so far.
type textSettings struct {
	encode.Dialect
	extension string
	hasHeader bool
	hasBOM    bool
	// codec is nil for text that is not compressed.
	codec *codec
	// given are the names of the options that have been applied.
	given []string
}

// optionsOf names the options that mean something in each layout.
var optionsOf = map[encode.Layout][]string{
	encode.Delimited:  slices.Concat([]string{"delimiter", "quote", "escape"}, fieldOptions, lineOptions),
	encode.FixedWidth: slices.Concat([]string{"widths", "delimiter"}, fieldOptions, lineOptions),
	encode.Objects:    lineOptions,
}

var (
	fieldOptions = []string{"header", "null", "true", "false", "decimal"}
	lineOptions  = []string{"eol", "date", "time", "timestamp", "timezone", "encoding", "bom", "compress"}

	quotings = map[string]encode.Quoting{"needed": encode.QuoteNeeded, "all": encode.QuoteAll, "none": encode.QuoteNone}
	escapes  = map[string]bool{"double": false, "backslash": true}
	eols     = map[string]string{"lf": "\n", "crlf": "\r\n", "none": ""}
	switches = map[string]bool{"true": true, "false": false, "yes": true, "no": false}
	codecs   = map[string]*codec{"gzip": gzipCodec, "zstd": zstdCodec, "none": nil}
	// namedDelimiters are hard to type in a path.
	namedDelimiters = map[string]string{"tab": "\t", `\t`: "\t", "comma": ",", "pipe": "|", "semicolon": ";", "space": " "}
)

func (s *textSettings) apply(format string, option Option) error {
	if err := s.checkName(format, option.Name); err != nil {
		return err
	}
	if !utf8.ValidString(option.Value) {
		return fault.Invalid.Errorf("the value of %s is not UTF-8", option.Name).
			WithRemedy("write each character as its bytes in UTF-8, and a percent sign before two hex digits as %%25")
	}
	s.given = append(s.given, option.Name)
	return s.set(option)
}

func (s *textSettings) checkName(format, name string) error {
	known := optionsOf[s.Layout]
	switch {
	case slices.Contains(s.given, name):
		return fault.Invalid.Errorf("the option %s is given twice", name).WithRemedy("leave out one")
	case slices.Contains(known, name):
		return nil
	case name == "widths" || slices.Contains(optionsOf[encode.Delimited], name):
		return fault.Invalid.Errorf("%s does not apply to %s", name, format).WithRemedy("its options are %s", strings.Join(known, ", "))
	}
	return withNearest(fault.Invalid.Errorf("%s has no option %q", format, name), name, known)
}

func (s *textSettings) set(option Option) (err error) {
	value := option.Value
	switch option.Name {
	case "delimiter":
		s.Delimiter = cmp.Or(namedDelimiters[value], value)
	case "quote":
		s.Quoting, err = choose(option, quotings)
	case "escape":
		s.Backslashes, err = choose(option, escapes)
	case "widths":
		s.Widths, err = parseWidths(value)
	case "header":
		s.hasHeader, err = choose(option, switches)
	case "null":
		s.Null = value
	case "true":
		s.True = value
	case "false":
		s.False = value
	case "decimal":
		s.DecimalMark, err = parseDecimalMark(value)
	case "eol":
		s.EOL, err = choose(option, eols)
	case "date":
		s.Calendar.Date, err = parsePattern(option)
	case "time":
		s.Calendar.Time, err = parsePattern(option)
	case "timestamp":
		s.Calendar.Timestamp, err = parsePattern(option)
	case "timezone":
		s.Calendar.Zone, err = parseZone(strings.TrimSpace(value))
	case "encoding":
		s.Charset, err = parseCharset(strings.TrimSpace(value))
	case "bom":
		s.hasBOM, err = choose(option, switches)
	case "compress":
		s.codec, err = choose(option, codecs)
	}
	return err
}

func choose[T any](option Option, choices map[string]T) (T, error) {
	choice, isKnown := choices[strings.ToLower(strings.TrimSpace(option.Value))]
	if !isKnown {
		err := fault.Invalid.Errorf("%s cannot be %q", option.Name, option.Value)
		return choice, withNearest(err, option.Value, slices.Sorted(maps.Keys(choices)))
	}
	return choice, nil
}

const widthsRemedy = "give each column's bytes, as in widths=10:8:20"

func parseWidths(text string) ([]int, error) {
	var widths []int
	total := 0
	for piece := range strings.SplitSeq(text, ":") {
		width, err := strconv.Atoi(strings.TrimSpace(piece))
		if err != nil || width < 1 {
			return nil, fault.Invalid.Errorf("%q is not a width", piece).WithRemedy(widthsRemedy)
		}
		if width > maxRecordBytes-total {
			return nil, fault.Invalid.Errorf("the widths add up to over %d bytes", maxRecordBytes).WithRemedy("choose narrower ones")
		}
		total += width
		widths = append(widths, width)
	}
	return widths, nil
}

func parseDecimalMark(text string) (string, error) {
	if text == "comma" {
		return ",", nil
	}
	mark, length := utf8.DecodeRuneInString(text)
	if length != len(text) || !unicode.IsPunct(mark) || mark == '-' {
		return "", fault.Invalid.Errorf("%q cannot be a decimal mark", text).WithRemedy("choose a point or a comma, which is %%2C in a path")
	}
	return text, nil
}

var directive = regexp.MustCompile(`(?s)%[-:]?[EO]?.?`)

// parsePattern refuses what strftime would copy to every row as it stands.
func parsePattern(option Option) (string, error) {
	const remedy = "write a strftime pattern, such as %Y-%m-%d or %H:%M:%S"
	directives := directive.FindAllString(option.Value, -1)
	if len(directives) == 0 {
		return "", fault.Invalid.Errorf("%s=%q has no directive", option.Name, option.Value).WithRemedy("%s", remedy)
	}
	for _, text := range directives {
		if text != "%%" && strings.HasPrefix(strftime.Format(text, time.Time{}), "%") {
			return "", fault.Invalid.Errorf("%s has the unknown directive %q", option.Name, text).WithRemedy("%s", remedy)
		}
	}
	return option.Value, nil
}

// withNearest offers the nearest of a few known names, or else all of them.
func withNearest(err *fault.Error, typed string, known []string) error {
	if meant := typo.Nearest(typed, known); meant != "" {
		return err.WithRemedy("did you mean %s?", meant)
	}
	return err.WithRemedy("choose %s", english.WordSeries(known, "or"))
}
