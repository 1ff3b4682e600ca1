// Package names holds what catalogs have in common about names. Shells and
// tools probe for names such as ".git" and "*", which must be plain misses.
package names

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// Sendable reports whether the names are text that a service could hold.
func Sendable(names ...string) bool {
	return !slices.ContainsFunc(names, func(name string) bool {
		return name == "" || !utf8.ValidString(name) || strings.ContainsRune(name, 0)
	})
}

// Plain reports whether the names are made of letters, digits, "_" and "-".
// Services disagree on every other character.
func Plain(names ...string) bool {
	return !slices.ContainsFunc(names, func(name string) bool {
		return strings.ContainsFunc(name, func(c rune) bool {
			return (c < 'a' || c > 'z') && (c < 'A' || c > 'Z') && (c < '0' || c > '9') && c != '_' && c != '-'
		})
	})
}

// HasCapitals reports whether a service that folds case would change a name.
func HasCapitals(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return name != strings.ToLower(name) })
}

// Probed reports whether a name is a dot file or a pattern that matched nothing.
// A service that will not say whether it exists is taken to mean no.
func Probed(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		return strings.HasPrefix(name, ".") || strings.ContainsAny(name, "*?[")
	})
}
