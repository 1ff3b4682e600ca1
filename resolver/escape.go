package resolver

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/cespare/xxhash/v2"
)

// maxName is the longest file name, in bytes, that Linux programs expect.
const maxName = 255

// Escape percent-escapes the bytes of a name that a test picks by position.
// Slashes, percent signs and control characters are always escaped.
func Escape(name string, also func(i int) bool) string {
	var escaped strings.Builder
	for i, c := range []byte(name) {
		if c == '/' || c == '%' || c < ' ' || c == 0x7f || also(i) {
			fmt.Fprintf(&escaped, "%%%02X", c)
		} else {
			escaped.WriteByte(c)
		}
	}
	return escaped.String()
}

// Unescape undoes Escape. A percent sign that starts no escape stands for itself,
// so that LIKE 'abc%' can be typed as it is.
func Unescape(name string) string {
	if !strings.Contains(name, "%") {
		return name
	}
	var plain strings.Builder
	for i := 0; i < len(name); i++ {
		c := name[i]
		if c == '%' && i+2 < len(name) {
			if n, err := strconv.ParseUint(name[i+1:i+3], 16, 8); err == nil {
				c, i = byte(n), i+2
			}
		}
		plain.WriteByte(c)
	}
	return plain.String()
}

// Fit shortens a name that is too long, and keeps it distinct.
func Fit(name string) string {
	if len(name) <= maxName {
		return name
	}
	return withHash(name, "", name)
}

// MayBeCut reports whether a name may be one that Fit shortened.
func MayBeCut(name string) bool {
	return len(name) > maxName-utf8.UTFMax && strings.Contains(name, "~")
}

// withHash returns stem~hash.extension, with the stem cut to fit.
func withHash(stem, extension, identity string) string {
	suffix := fmt.Sprintf("~%016x%s", xxhash.Sum64String(identity), extension)
	return shorten(stem, maxName-len(suffix)) + suffix
}

// shorten cuts text to at most length bytes, between characters.
func shorten(text string, length int) string {
	for length > 0 && length < len(text) && !utf8.RuneStart(text[length]) {
		length--
	}
	return text[:min(length, len(text))]
}
