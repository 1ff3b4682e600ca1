package render

import (
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/ianaindex"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/unicode"

	"bergfs/internal/fault"
	"bergfs/internal/render/encode"
	"bergfs/internal/typo"
)

const (
	byteOrderMark = "\uFEFF"
	// markedCharset is the one whose byte order only a mark can tell.
	markedCharset = "UTF-16"
	// shiftingCharset has a state, which a line break resets.
	shiftingCharset = "ISO-2022-JP"
)

var (
	punctuation = regexp.MustCompile(`[-_ ]`)
	codePage    = regexp.MustCompile(`\d{3,}$`)
)

// parseCharset takes an IANA name or alias, in any case and with or without its hyphens.
func parseCharset(name string) (*encode.Charset, error) {
	found, err := ianaindex.MIME.Encoding(withUsualPunctuation(name))
	if err != nil {
		return nil, unknownCharset(name)
	}
	// HZ does not shift back at the end of a text, so its pieces could not be joined.
	if found == nil || found == simplifiedchinese.HZGB2312 {
		return nil, fault.Invalid.Errorf("the encoding %s cannot be written", name).WithRemedy(charsetRemedy)
	}
	if found == unicode.UTF8 {
		return nil, nil
	}
	charset := &encode.Charset{Encoding: found}
	charset.Name, err = ianaindex.MIME.Name(found)
	if charset.Name == markedCharset {
		// The mark belongs to the file, and not to each piece of it.
		charset.Encoding = unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	}
	return charset, err
}

func hasByteOrderMark(charset *encode.Charset) bool {
	_, err := charset.Encode(byteOrderMark)
	return err == nil
}

// charsetNames has the usual name of each encoding that can be written.
func charsetNames() []string {
	names := []string{
		"UTF-8", markedCharset, "UTF-16LE", "UTF-16BE", "US-ASCII", "latin1", "latin2", "Latin-9",
		"Shift_JIS", "EUC-JP", shiftingCharset, "EUC-KR", "GBK", "GB18030", "Big5",
	}
	for _, known := range charmap.All {
		if name, err := ianaindex.MIME.Name(known); err == nil {
			names = append(names, name)
		}
	}
	return names
}

func withUsualPunctuation(typed string) string {
	bare := punctuation.ReplaceAllString(typed, "")
	if strings.EqualFold(bare, "ASCII") {
		return "US-ASCII"
	}
	for _, name := range charsetNames() {
		if strings.EqualFold(punctuation.ReplaceAllString(name, ""), bare) {
			return name
		}
	}
	return typed
}

const charsetRemedy = "choose an IANA name, such as UTF-16LE, ISO-8859-1, windows-1252, or IBM037 for EBCDIC"

// unknownCharset also knows cp1252 by its number, and a name by its end.
func unknownCharset(typed string) error {
	err := fault.Invalid.Errorf("there is no encoding %q", typed)
	names := charsetNames()
	ending := strings.ToUpper(typed)
	if number := codePage.FindString(typed); number != "" {
		ending = number
	}
	meant := typo.Nearest(typed, names)
	if i := slices.IndexFunc(names, func(name string) bool { return strings.HasSuffix(name, ending) }); i >= 0 && ending != "" {
		meant = names[i]
	}
	if meant == "" {
		return err.WithRemedy(charsetRemedy)
	}
	return err.WithRemedy("did you mean %s?", meant)
}
