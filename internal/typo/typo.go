// Package typo finds the name that someone meant to type.
package typo

import (
	"strings"

	"github.com/agnivade/levenshtein"
)

// maxEdits is how far a long name may be from the one that was meant.
const maxEdits = 2

func edits(typed, known string) int {
	return levenshtein.ComputeDistance(strings.ToLower(typed), strings.ToLower(known))
}

// Nearest returns the first of the known names that is closest to a mistyped one, or "" if
// none is worth suggesting. Letter case does not count.
func Nearest(typed string, known []string) string {
	nearest := ""
	least := maxEdits + 1
	for _, name := range known {
		distance := edits(typed, name)
		if distance < least && distance <= (len(name)+1)/2 && distance < len(typed) {
			nearest = name
			least = distance
		}
	}
	return nearest
}

// IsNear reports whether a typed name is likely to be a misspelling of a known one. It is
// stricter than Nearest, as it is also asked about names that no person has typed.
func IsNear(typed, known string) bool {
	const lettersPerEdit = 3
	return edits(typed, known) <= min(maxEdits, len(known)/lettersPerEdit)
}
