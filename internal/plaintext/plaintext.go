// Package plaintext decodes other people's text, and makes it safe to show on a terminal.
package plaintext

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Escape spells out what could break a line, move the cursor or reorder text:
// control characters, direction overrides and bytes that are not UTF-8.
func Escape(text string) string {
	if utf8.ValidString(text) && !strings.ContainsFunc(text, isControl) {
		return text
	}
	var escaped strings.Builder
	for len(text) > 0 {
		c, size := utf8.DecodeRuneInString(text)
		switch {
		case c == utf8.RuneError && size == 1:
			fmt.Fprintf(&escaped, `\x%02x`, text[0])
		case isControl(c):
			escaped.WriteString(strings.Trim(strconv.QuoteRuneToASCII(c), "'"))
		default:
			escaped.WriteRune(c)
		}
		text = text[size:]
	}
	return escaped.String()
}

func isControl(c rune) bool {
	return unicode.In(c, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// EscapeLines is Escape for a text of several lines.
func EscapeLines(text string) string {
	lines := strings.Split(strings.TrimRight(text, "\n"), "\n")
	for i, line := range lines {
		lines[i] = Escape(strings.ReplaceAll(line, "\t", "  "))
	}
	return strings.Join(lines, "\n")
}

var shellSafe = regexp.MustCompile(`^[\w./=:@+-]+$`)

// ShellWord quotes a word, if it needs that, for a command that will be pasted.
func ShellWord(word string) string {
	if shellSafe.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
