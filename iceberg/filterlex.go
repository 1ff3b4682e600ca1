package iceberg

import (
	"regexp"
	"strings"
)

type tokenKind uint8

const (
	endToken tokenKind = iota
	wordToken
	quotedNameToken
	stringToken
	numberToken
	symbolToken
	badToken
)

type token struct {
	kind tokenKind
	// text has its quotes taken off.
	text string
	// offset is where the token starts, in bytes.
	offset int
}

// The groups are in the order of the kinds.
var tokenSpelling = regexp.MustCompile(`^(?:([\pL_][\pL\pM\pN_]*)` +
	"|(\"(?:[^\"]|\"\")*\"|`(?:[^`]|``)*`)" +
	`|('(?:[^']|'')*')` +
	`|([+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?)` +
	`|(<=|>=|<>|!=|==|[<>=(),.]))`)

// tokenize ends its result with an endToken or a badToken.
func tokenize(text string) []token {
	var tokens []token
	for rest := strings.TrimSpace(text); ; rest = strings.TrimSpace(rest) {
		next := token{kind: endToken, offset: len(strings.TrimRight(text, " \t\r\n")) - len(rest)}
		m := tokenSpelling.FindStringSubmatch(rest)
		if m == nil {
			if rest != "" {
				next.kind, next.text = badToken, rest
			}
			return append(tokens, next)
		}
		for next.kind = wordToken; m[next.kind] == ""; {
			next.kind++
		}
		next.text, rest = m[0], rest[len(m[0]):]
		if next.kind == quotedNameToken || next.kind == stringToken {
			quote := next.text[:1]
			next.text = strings.ReplaceAll(next.text[1:len(next.text)-1], quote+quote, quote)
		}
		tokens = append(tokens, next)
	}
}

// is reports whether the token is a keyword, in either case, or a symbol.
func (t token) is(spelling string) bool {
	return (t.kind == wordToken || t.kind == symbolToken) && strings.EqualFold(t.text, spelling)
}
