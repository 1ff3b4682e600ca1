package resolver

import (
	"fmt"
	"regexp"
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
		if c == '/' || c == '%' || isControl(c) || also(i) {
			fmt.Fprintf(&escaped, "%%%02X", c)
		} else {
			escaped.WriteByte(c)
		}
	}
	return escaped.String()
}

func isControl(c byte) bool { return c < ' ' || c == 0x7f }

// Unescape undoes Escape. A percent sign that starts no escape stands for itself,
// so that LIKE 'abc%' can be typed as it is.
func Unescape(name string) string {
	if !strings.Contains(name, "%") {
		return name
	}
	var plain strings.Builder
	for name != "" {
		c, length := firstByte(name)
		plain.WriteByte(c)
		name = name[length:]
	}
	return plain.String()
}

// firstByte returns the byte that an escaped name starts with, and the length of its
// spelling.
func firstByte(name string) (c byte, length int) {
	const escapeLength = len("%2F")
	if name[0] == '%' && len(name) >= escapeLength {
		n, err := strconv.ParseUint(name[1:escapeLength], 16, 8)
		if err == nil {
			return byte(n), escapeLength
		}
	}
	return name[0], 1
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

var hashSuffix = regexp.MustCompile(`~[0-9a-f]{16}$`)

// EndsInHash reports whether a name ends as those do that were cut, or made distinct.
func EndsInHash(name string) bool { return hashSuffix.MatchString(name) }

// WithHash makes a name distinct by the hash of an identity.
func WithHash(name, identity string) string { return withHash(name, "", identity) }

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
