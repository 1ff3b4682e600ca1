package render

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"bergfs/internal/fault"
	"bergfs/internal/render/encode"
)

// escapable matches a delimiter that a backslash can be put before without changing its meaning.
var escapable = regexp.MustCompile(`^[^0-9A-Za-z.]`)

// checkConflicts refuses settings whose output no reader could take apart.
func (s *textSettings) checkConflicts() error {
	for _, check := range []func() error{s.checkDelimiter, s.checkWords, s.checkWidths, s.checkCharset} {
		if err := check(); err != nil {
			return err
		}
	}
	return nil
}

// blame puts a conflict down to the first of some options that was given.
func (s *textSettings) blame(err error, options ...string) error {
	for _, option := range options {
		if slices.Contains(s.given, option) {
			return &OptionError{Option: option, Err: err}
		}
	}
	return &OptionError{Option: FormatOption, Err: err}
}

func (s *textSettings) usesQuotes() bool {
	return s.Layout == encode.Delimited && s.Quoting != encode.QuoteNone
}

func (s *textSettings) checkDelimiter() error {
	delimiter := s.Delimiter
	var problem string
	switch {
	case delimiter == "" && s.Layout == encode.Delimited:
		problem = "is empty"
	case strings.ContainsAny(delimiter, "\r\n"):
		problem = "holds a line break"
	case s.usesQuotes() && strings.Contains(delimiter, `"`):
		problem = "holds the quote"
	case s.Backslashes && strings.Contains(delimiter, `\`):
		problem = "holds the backslash, which escapes"
	case s.Backslashes && !s.usesQuotes() && !escapable.MatchString(delimiter):
		problem = "would mean something else after a backslash"
	default:
		return nil
	}
	err := fault.Invalid.Errorf("the delimiter %q %s", delimiter, problem).WithRemedy("choose another; in a path, a comma is %%2C and a tab is %%09")
	return s.blame(err, "delimiter")
}

func (s *textSettings) checkWords() error {
	var problem string
	var options []string
	switch {
	case s.True == s.False:
		problem = "true and false are spelled alike"
		options = []string{"true", "false"}
	case s.Null != "" && (s.Null == s.True || s.Null == s.False):
		problem = "null is spelled like true or false"
		options = []string{"null", "true", "false"}
	case strings.ContainsAny(s.Null, "\r\n"):
		problem = "the text for null holds a line break"
		options = []string{"null"}
	case s.usesQuotes() && strings.Contains(s.Null, `"`):
		problem = "the text for null holds the quote"
		options = []string{"null"}
	case s.Layout == encode.Delimited && strings.Index(s.Null+s.Delimiter, s.Delimiter) < len(s.Null):
		problem = "the text for null holds the delimiter"
		options = []string{"null", "delimiter"}
	default:
		return nil
	}
	return s.blame(fault.Invalid.Errorf("%s", problem).WithRemedy("choose other text, so that a reader can tell them apart"), options...)
}

func (s *textSettings) checkWidths() error {
	if s.Layout != encode.FixedWidth {
		return nil
	}
	if len(s.Widths) == 0 {
		return s.blame(fault.Invalid.Errorf("fixed needs the option widths").WithRemedy(widthsRemedy))
	}
	space, err := s.Charset.Encode(" ")
	if err != nil {
		return s.blame(err, "encoding")
	}
	for _, width := range s.Widths {
		if width%len(space) != 0 {
			err := fault.Invalid.Errorf("spaces in %s cannot fill a width of %d bytes", s.Charset, width).
				WithRemedy("make each width a multiple of %d", len(space))
			return s.blame(err, "widths")
		}
	}
	return nil
}

func (s *textSettings) checkCharset() error {
	texts := []Option{
		{Name: "delimiter", Value: s.Delimiter},
		{Name: "null", Value: s.Null},
		{Name: "true", Value: s.True},
		{Name: "false", Value: s.False},
		{Name: "decimal", Value: s.DecimalMark},
		{Name: "date", Value: s.Calendar.Date},
		{Name: "time", Value: s.Calendar.Time},
		{Name: "timestamp", Value: s.Calendar.Timestamp},
	}
	for _, text := range texts {
		if _, err := s.Charset.Encode(text.Value); err != nil {
			return s.blame(fmt.Errorf("the value of %s %w", text.Name, err), text.Name, "encoding")
		}
	}
	if s.hasBOM && !hasByteOrderMark(s.Charset) {
		return s.blame(fault.Invalid.Errorf("%s has no byte order mark", s.Charset).WithRemedy("leave out bom"), "bom")
	}
	if s.EOL == "" && s.Layout != encode.FixedWidth && s.Charset.String() == shiftingCharset {
		return s.blame(fault.Invalid.Errorf("%s needs a line break after each row", s.Charset).WithRemedy("leave out eol"), "eol")
	}
	return nil
}
