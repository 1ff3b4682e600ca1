package plaintext

import (
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode turns a file that an editor saved into UTF-8. A byte order mark, which is
// dropped, says whether it is UTF-8 or UTF-16. A file without one stays as it is.
func Decode(stored []byte) []byte {
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), stored) // bad input becomes U+FFFD, not an error
	return text
}
