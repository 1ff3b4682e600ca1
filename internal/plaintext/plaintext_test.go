package plaintext

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestEscape(t *testing.T) {
	for text, want := range map[string]string{
		"":                   "",
		`é 日本 😀 "quoted" \`:  `é 日本 😀 "quoted" \`,
		"a\nb\r\tc":          `a\nb\r\tc`,
		"\x1b[2J\x00\x7f":    `\x1b[2J\x00\x7f`,
		"\u009b\u2028\u2029": `\u009b\u2028\u2029`,
		"\u202egpj.exe":      `\u202egpj.exe`,
		"\xff\xc3 \ufffd":    `\xff\xc3 ` + "\ufffd",
	} {
		assert.Equal(t, want, Escape(text))
	}
}

func TestEscapeLinesKeepsOnlyLineBreaks(t *testing.T) {
	assert.Equal(t, "one\\r\n  two\\x1b", EscapeLines("one\r\n\ttwo\x1b\n\n"))
}

func TestDecode(t *testing.T) {
	for stored, want := range map[string]string{
		"":                              "",
		"1":                             "1",
		"caf\xe9\r\n":                   "caf\xe9",
		"\xef\xbb\xbfcaf\xe9":           "caf\xe9",
		"\xff\xfea\x00\x3d\xd8\x00\xde": "a😀",
		"\xfe\xff\x00a\xd8\x3d\xde\x00": "a😀",
		"\xff\xfe":                      "",
		"\xff\xfe\x3d\xd8a\x00\n":       "\ufffda",
	} {
		assert.Equal(t, want, string(Decode([]byte(stored))), "%q", stored)
	}
}
