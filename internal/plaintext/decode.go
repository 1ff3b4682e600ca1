package plaintext

import (
	"bytes"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// leftovers are what editors and shells leave around a text.
const leftovers = " \t\r\n\x1a\u00a0\ufeff"

// Decode turns a file that an editor saved into UTF-8, without the space around it. A
// byte order mark, which is dropped, says whether the file is UTF-8 or UTF-16.
func Decode(stored []byte) []byte {
	// Bad input becomes U+FFFD, so there is no error.
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), stored)
	// A line break that a shell appended to UTF-16 is half a character.
	text = bytes.TrimSuffix(text, []byte("\ufffd"))
	return bytes.Trim(text, leftovers)
}
