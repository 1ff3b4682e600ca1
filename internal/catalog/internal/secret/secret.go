// Package secret finds the secrets in a configuration, and takes them out of
// text that a server or a driver wrote.
package secret

import (
	"cmp"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"bergfs/internal/catalog/internal/address"
)

const (
	// shortest keeps a value such as "1" from masking half of every message.
	shortest = 4
	// longestQuote leaves room for a cause, but not for a stack trace.
	longestQuote = 400
)

var (
	secretKey = regexp.MustCompile(`(?i)secret|passw|pwd|token|credential|signature|connection-string|` +
		`^header\.|^sig$|(account|shared|api|private|sse|encryption|decryption)[._-]?key|account\.key`)
	harmlessKey = regexp.MustCompile(`(?i)[._-](ur[il]|endpoint|enabled|path|file|type|provider|name)$|expires|` +
		`^header\.(x-iceberg-access-delegation|content-type|accept|user-agent|x-goog-user-project|.*realm)$`)
	// innerSecret finds the part that matters in a connection string or a SAS token.
	innerSecret = regexp.MustCompile(`(?i)(?:AccountKey|sig)=([^;&]+)`)
)

// IsKey reports whether a property or query parameter holds a secret.
func IsKey(key string) bool { return secretKey.MatchString(key) && !harmlessKey.MatchString(key) }

// Find returns the secrets of a URL and its properties, longest first.
func Find(uri string, properties map[string]string) []string {
	found := inURL(uri)
	for key, value := range properties {
		found = append(found, inURL(value)...)
		if IsKey(key) {
			found = append(found, spellings(key, value)...)
		}
	}
	return ordered(found)
}

func inURL(text string) []string {
	a, _ := address.Parse(text) // even a URL that is refused may be quoted
	found := []string{a.Password, a.RawPassword}
	if strings.HasPrefix(a.Scheme, "http") && a.Password == "" {
		found = append(found, a.User)
	}
	_, query, _ := strings.Cut(text, "?")
	for pair := range strings.SplitSeq(query, "&") {
		if key, value, _ := strings.Cut(pair, "="); IsKey(key) {
			found = append(found, value)
			found = append(found, spellings(key, address.Unescape(value))...)
		}
	}
	return found
}

// spellings returns a secret in the forms in which it may be echoed.
func spellings(key, value string) []string {
	found := []string{value}
	if _, rest, ok := strings.Cut(value, ":"); ok && key == "credential" {
		found = append(found, rest)
	}
	if _, rest, ok := strings.Cut(value, " "); ok && strings.HasSuffix(strings.ToLower(key), "authorization") {
		found = append(found, rest)
	}
	for _, match := range innerSecret.FindAllStringSubmatch(value, -1) {
		found = append(found, match[1], address.Unescape(match[1]))
	}
	for _, plain := range found {
		found = append(found, url.QueryEscape(plain))
	}
	return found
}

func ordered(secrets []string) []string {
	set := map[string]bool{}
	for _, s := range secrets {
		if len(s) >= shortest {
			set[s] = true
		}
	}
	return slices.SortedFunc(maps.Keys(set), func(a, b string) int {
		return cmp.Or(len(b)-len(a), strings.Compare(a, b))
	})
}

// Quote makes foreign text fit for an error: one short line without secrets.
func Quote(text string, secrets ...string) string {
	for _, s := range ordered(secrets) {
		text = strings.ReplaceAll(text, s, "***")
	}
	if len(text) > longestQuote {
		text = text[:longestQuote] + "…"
	}
	return strings.Join(strings.Fields(strings.ToValidUTF8(text, "")), " ")
}

// Hide quotes an error's text. The error can still be unwrapped.
func Hide(err error, secrets ...string) error { return hidden{Quote(err.Error(), secrets...), err} }

type hidden struct {
	text  string
	cause error
}

func (h hidden) Error() string { return h.text }
func (h hidden) Unwrap() error { return h.cause }
